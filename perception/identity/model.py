"""Enrolling objects and naming them again. No torch is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from ...assets.robot import RobotSource
from ...errors import InputError, unknown_name
from ...threads import one_thread
from ..metrics import UNKNOWN, class_mask
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from ..tap_encoder import PREPROCESSING, check_preprocessing, encode, loaded_weights, standardised, stored_weights
from ..taps import Observations, Taps, evenly, place_features
from .network import SIGNATURE, contact_matches, match_logits, signatures

KIND = "contact-gallery"
FEWEST_CONTACTS = 3
FEWEST_ENROLLED = 5
CALIBRATED_COUNTS = (3, 15, 64)  # numbers of contacts at which the calibration is fitted
_KEPT = 96  # signatures in the gallery for each exploration
MOST_ASKED = 64
_GALLERY_BATCH = 32
_CANDIDATES = 5


@dataclass(frozen=True)
class Identification:
    """`label` is an enrolled name or "unknown", and `confidence` the chance that it is right.

    `candidates` are the likeliest names, with chances that leave `novelty` to an object never enrolled.
    """

    label: str
    confidence: float
    candidates: list[tuple[str, float]]
    novelty: float
    contacts: int


@dataclass(eq=False)
class IdentityModel:
    """A network and a gallery of explorations, each with its name in `owners`.

    `calibration` has a row for each of `CALIBRATED_COUNTS`: a temperature, and the logit at which one enrolled
    object is as likely as a stranger.
    """

    weights: dict[str, np.ndarray]
    calibration: Sequence[Sequence[float]] = ((1.0, 0.0),) * len(CALIBRATED_COUNTS)
    owners: list[str] = field(default_factory=list)
    gallery: np.ndarray = field(default_factory=lambda: np.zeros((0, 2, _KEPT, SIGNATURE), np.float16))
    card: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | Path | None = None) -> "IdentityModel":
        """A file from `sonictap train identity`, or else the shipped model with its catalogue objects."""
        file = load_model(path or shipped_model("identity"), "identity", kinds=[KIND])
        check_preprocessing(file)
        weights, settings = loaded_weights(file.arrays_under("network")), file.settings
        return cls(weights, settings["calibration"], settings["owners"], file.arrays["gallery"], file.card)

    def save(self, path: str | Path) -> Path:
        arrays = prefixed("network", stored_weights(self.weights)) | {"gallery": self.gallery}
        settings = {"calibration": self.calibration, "owners": self.owners}
        return save_model(path, ModelFile("identity", KIND, arrays, self.names, PREPROCESSING, settings, self.card))

    @property
    def names(self) -> list[str]:
        return sorted(set(self.owners))

    def emptied(self) -> "IdentityModel":
        """The same network with no object enrolled."""
        return IdentityModel(self.weights, self.calibration, card=dict(self.card))

    @one_thread()
    def enrol(self, name: str, observations: Observations, robot: RobotSource = None) -> None:
        """Remember one exploration of an object. Further ones under the same name add to it."""
        if not isinstance(name, str) or name.strip().casefold() in ("", UNKNOWN):
            raise InputError(f"an object needs a name, other than {UNKNOWN!r}, not {name!r}")
        taps = _heard(observations, robot, _KEPT)
        if len(taps) < FEWEST_ENROLLED:
            raise InputError(f"enrolling {name} needs at least {FEWEST_ENROLLED} audible contacts, not {len(taps)}")
        taps = taps[np.linspace(0, len(taps), _KEPT, endpoint=False).astype(int)]
        # Also by sound alone, for recordings that come with no points.
        entry = np.stack([self._signatures(taps, placed=placed) for placed in (False, True)])
        self.gallery = np.concatenate((self.gallery, entry[None].astype(np.float16)))
        self.owners = [*self.owners, name]

    def forget(self, name: str) -> None:
        if name not in self.owners:
            raise unknown_name("object", name, self.names)
        self.gallery = self.gallery[np.array(self.owners) != name]
        self.owners = [owner for owner in self.owners if owner != name]

    def predict(
        self, observations: Observations, robot: RobotSource = None, *, classes: Sequence[str] = ()
    ) -> Identification:
        """Name the object in anything that `Taps.from_observations` takes, among `classes` if given."""
        if not self.owners:
            raise InputError("no object is enrolled")
        taps, allowed = _heard(observations, robot, MOST_ASKED), class_mask(self.names, classes)
        if len(taps) < FEWEST_CONTACTS:
            return Identification(UNKNOWN, 0.0, [], 1.0, len(taps))
        temperature, even = (
            np.interp(np.log(len(taps)), np.log(CALIBRATED_COUNTS), column) for column in np.transpose(self.calibration)
        )
        names = np.array(self.names)[allowed].tolist()
        *chances, novelty = softmax(np.append(self.logits(taps)[allowed], even) / temperature).tolist()
        candidates = sorted(zip(names, chances, strict=True), key=lambda pair: -pair[1])[:_CANDIDATES]
        label, confidence = max((candidates[0], (UNKNOWN, novelty)), key=lambda pair: pair[1])
        return Identification(label, confidence, candidates, novelty, len(taps))

    @one_thread()
    def logits(self, taps: Taps) -> np.ndarray:
        """Uncalibrated (names,): the mean over each object's enrolled explorations."""
        taps = taps[evenly(len(taps), MOST_ASKED)]
        # An exploration enrolled with no points has the same signatures in both rows.
        placed = np.isfinite(taps.places).all() & (self.gallery[:, 0, 0] != self.gallery[:, 1, 0]).any(axis=1)
        logits = np.zeros(len(self.owners))
        for row in np.unique(placed).tolist():
            asked, chosen = self._signatures(taps, placed=row), np.flatnonzero(placed == row)
            for entries in np.array_split(chosen, len(chosen) // _GALLERY_BATCH + 1):
                enrolled = self.gallery[entries, int(row)].astype(np.float32)
                logits[entries] = match_logits(self.weights, asked, enrolled, contact_matches(asked, enrolled, np), np)
        owners = np.unique(self.owners, return_inverse=True)[1]
        return np.bincount(owners, logits) / np.bincount(owners)

    def _signatures(self, taps: Taps, *, placed: bool) -> np.ndarray:
        codes = encode(self.weights, standardised(self.weights, taps.features))
        return signatures(self.weights, codes, place_features(taps.places, taps.directions) * placed, np)


def _heard(observations: Observations, robot: RobotSource, most: int) -> Taps:
    taps = Taps.from_observations(observations, robot, most=most)
    return taps[taps.eventful]
