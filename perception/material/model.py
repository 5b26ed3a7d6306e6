"""Predicting materials with a trained model. No torch is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...assets.robot import RobotSource
from ...threads import one_thread
from ..metrics import UNKNOWN, chances_among, class_mask
from ..model_files import ModelFile, load_model, save_model, shipped_model
from ..tap_encoder import (
    PREPROCESSING,
    check_preprocessing,
    dense,
    encode,
    loaded_weights,
    standardised,
    stored_weights,
)
from ..taps import Observations, Taps, evenly, place_features
from .network import closeness, contact_states, map_logits

KIND = "fingertip-taps"
CALIBRATED_COUNTS = (1, 4, 16, 64)  # numbers of contacts at which the map's temperature is fitted
_MOST_NEIGHBOURS = 400
_USUAL_ODDNESS = 2.0  # mean square of standardised features; 99% of the twin's taps stay under it


@dataclass(frozen=True, eq=False)
class MaterialMap:
    """One row for each contact, in order of step and finger. A silent contact has even probabilities and no label."""

    classes: list[str]
    probabilities: np.ndarray  # (n, classes), in the light of the other contacts
    tap_probabilities: np.ndarray  # (n, classes), from each strike's own sound and place
    heard: np.ndarray  # (n,)
    points: np.ndarray  # (n, 3) m, in the observations' frame
    steps: np.ndarray  # (n,)
    fingers: np.ndarray  # (n,)

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.heard, np.array(self.classes)[self.probabilities.argmax(axis=1)], UNKNOWN)

    @property
    def shares(self) -> dict[str, float]:
        """The share of the heard contacts that each material has, the largest first."""
        names, counts = np.unique(self.labels[self.heard], return_counts=True)
        sureness = [self.probabilities[:, self.classes.index(name)].sum() for name in names]
        return {str(names[at]): float(counts[at] / counts.sum()) for at in np.lexsort((sureness, counts))[::-1]}

    @property
    def label(self) -> str:
        """The material of most contacts, or "unknown" if none was heard."""
        return next(iter(self.shares), UNKNOWN)

    @property
    def confidence(self) -> float:
        """The chance that a contact which bears the object's `label` is of that material."""
        bearing = self.probabilities[self.heard & (self.labels == self.label)]
        return float(bearing.max(axis=1).mean()) if len(bearing) else 0.0

    def labels_at(self, points: ArrayLike) -> np.ndarray:
        """(m,) the label of the contact nearest to each of `points` (m, 3), in the observations' frame."""
        from scipy.spatial import KDTree

        points, usable = np.atleast_2d(points), self.heard & np.isfinite(self.points).all(axis=1)
        if not usable.any():
            return np.full(len(points), self.label)
        return self.labels[usable][KDTree(self.points[usable]).query(points)[1]]


@dataclass(eq=False)
class MaterialModel:
    """`temperatures` calibrate a strike alone, and then the map at each of `CALIBRATED_COUNTS`."""

    classes: list[str]
    weights: dict[str, np.ndarray]
    temperatures: Sequence[float] = (1.0,) * (1 + len(CALIBRATED_COUNTS))
    card: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | Path | None = None) -> "MaterialModel":
        """A file from `sonictap train material`, or else the shipped model."""
        return cls.from_file(load_model(path or shipped_model("material"), "material", kinds=[KIND]))

    @classmethod
    def from_file(cls, file: ModelFile) -> "MaterialModel":
        check_preprocessing(file)
        return cls(file.classes, loaded_weights(file.arrays), file.settings["temperatures"], file.card)

    def save(self, path: str | Path) -> Path:
        settings, arrays = {"temperatures": list(self.temperatures)}, stored_weights(self.weights)
        return save_model(path, ModelFile("material", KIND, arrays, self.classes, PREPROCESSING, settings, self.card))

    def predict(
        self, observations: Observations, robot: RobotSource = None, *, classes: Sequence[str] = ()
    ) -> MaterialMap:
        """The materials of one object, from anything that `Taps.from_observations` takes, among `classes` if given."""
        taps, allowed = Taps.from_observations(observations, robot), class_mask(self.classes, classes)
        logits, count = np.zeros((2, len(taps), len(self.classes))), int(taps.eventful.sum())
        if count:
            alone, together = self.logits(taps[taps.eventful])
            # A network grows surer the further a sound is from all that it has heard. It should grow less sure.
            oddness = np.mean(standardised(self.weights, taps.features[taps.eventful]) ** 2, axis=1, keepdims=True)
            doubt = np.maximum(oddness / _USUAL_ODDNESS, 1) ** 3
            temperature = np.interp(np.log(count), np.log(CALIBRATED_COUNTS), self.temperatures[1:])
            logits[:, taps.eventful] = np.array((together / temperature, alone / self.temperatures[0])) / doubt
        mapped, single = chances_among(logits, allowed)
        return MaterialMap(self.classes, mapped, single, taps.eventful, taps.points, taps.steps, taps.fingers)

    @one_thread()
    def logits(self, taps: Taps) -> tuple[np.ndarray, np.ndarray]:
        """Uncalibrated (n, classes), for each strike alone and among the others."""
        weights = self.weights
        codes = encode(weights, standardised(weights, taps.features))
        states = contact_states(weights, codes, place_features(taps.places, taps.directions))
        others = evenly(len(taps), _MOST_NEIGHBOURS)
        together = [
            map_logits(weights, states[rows], states[others], closeness(taps.places[rows], taps.places[others]), np)
            for rows in np.array_split(np.arange(len(taps)), len(taps) // _MOST_NEIGHBOURS + 1)
        ]
        return dense(weights, "tap", states), np.concatenate(together)
