"""Our model of contents: the kind, "unknown" for a stranger, and the amount of dice or liquid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ...errors import InputError, unknown_name
from ...rig.streams import SAMPLE_RATE
from ...threads import one_thread
from ..metrics import UNKNOWN, chances_among, class_mask, fit_temperature
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from ..open_set import OpenSetClassifier
from ..open_set.neighbours import checked_rows, group_numbers
from ..open_set.radii import fit_radii
from .amounts import fit_amounts, pooled_amount
from .discriminant import class_distances, fit_discriminant
from .features import shake_features
from .labels import join_label, unit_of
from .network import fit_network, network_logits, stacked
from .sounds import Sound

KIND = "shake-network-1"

_FOLDS = 5
_ROWS_FOR_NETWORKS = 2000  # with fewer, the discriminant names the kind

Shakes = Sequence[Sound] | np.ndarray


class Guess(NamedTuple):
    """`confidence` is the chance of the `label` among the known kinds, and 0 for "unknown"."""

    label: str
    confidence: float
    amount: float | None = None
    amount_error: float | None = None  # the mean error on single held-out shakes like these
    unit: str | None = None

    def __str__(self) -> str:
        return join_label(self.label, self.amount)


@dataclass(eq=False, repr=False)
class ContentsRecognizer(OpenSetClassifier):
    """Takes sounds of whole shakes, or rows of their `shake_features`.

    Its thresholds keep about the share `keep` of known shakes from episodes that it has not met.
    """

    keep: float = 0.95
    random_state: int = 0
    card: dict[str, Any] = field(default_factory=dict)

    def fit(self, X: Shakes, y: ArrayLike, groups: ArrayLike | None = None, amounts: ArrayLike | None = None) -> Self:
        """Learn the kinds `y` (n,) and, for each kind whose `amounts` (n,) vary, those. NaN is no amount.

        `groups` (n,), such as episodes, are kept whole when confidence and thresholds are set. A group's shakes
        of the same contents are learnt together, as `guess` will be given them.
        """
        rows, labels = _rows(X), np.asarray(y, str)
        if len(rows) < 2 or labels.shape != (len(rows),):
            raise InputError(f"give two or more shakes and a label for each, not {len(rows)} and {labels.size}")
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.weights_ = {"mean": rows.mean(axis=0), "scale": rows.std(axis=0) + 0.02}
        rows, groups = self._standardised(rows), group_numbers(groups, len(rows))
        amounts = np.full(len(rows), np.nan) if amounts is None else np.asarray(amounts, float)
        fillings = np.column_stack([groups, numbers, np.nan_to_num(amounts, nan=-1)])
        grasps, folds = np.unique(fillings, axis=0, return_inverse=True)[1], _folds(groups, numbers)
        held_out, self.networks_ = self._fit_discriminant(rows, numbers, folds), {}
        if len(rows) >= _ROWS_FOR_NETWORKS:
            held_out = self._fit_networks(rows, numbers, grasps, folds)
        self.temperature_ = max(fit_temperature(held_out, numbers), 1.0)
        self.amounts_, random = {}, np.random.default_rng(self.random_state)
        for kind in self.classes_.tolist():
            own = (labels == kind) & np.isfinite(amounts)
            if len(np.unique(amounts[own])) > 1:
                folds = _folds(group_numbers(groups[own], own.sum()), numbers[own])
                self.amounts_[kind] = fit_amounts(rows[own], amounts[own], grasps[own], folds, random)
        return self

    @property
    def measured_(self) -> list[str]:
        """The kinds whose amounts it estimates."""
        return list(self.amounts_)

    @one_thread()
    def guess(self, shakes: Sound | Shakes, classes: Sequence[str] = ()) -> Guess:
        """One answer, among `classes` if given, from one or more shakes of the same container."""
        rows = _rows([shakes] if isinstance(shakes, Sound) else shakes)
        chances = self.pooled_proba(rows, classes)
        kind = str(self.classes_[chances.argmax()])
        if np.median(self.judge(rows)[1]) > self.threshold_:
            return Guess(UNKNOWN, 0.0)
        if kind not in self.amounts_:
            return Guess(kind, float(chances.max()))
        return Guess(kind, float(chances.max()), *self.amount(rows, kind), unit_of(kind))

    def amount(self, shakes: Shakes, kind: str) -> tuple[float, float]:
        """Dice or millilitres, and their expected error, from shakes of one container that holds this `kind`."""
        if kind not in self.amounts_:
            raise unknown_name("kind with amounts", kind, self.amounts_)
        return pooled_amount(self.amounts_[kind], self._standardised(_rows(shakes)))

    def judge(self, X: Shakes) -> tuple[np.ndarray, np.ndarray]:
        rows = self._standardised(_rows(X))
        novelty = self._novelty(*class_distances(self.weights_, rows))
        return self.classes_[self._logits(rows).argmax(axis=1)], novelty

    def predict_proba(self, X: Shakes) -> np.ndarray:
        """(n, classes), among the known kinds."""
        return softmax(self._logits(self._standardised(_rows(X))), axis=1)

    def pooled_proba(self, shakes: Shakes, classes: Sequence[str] = ()) -> np.ndarray:
        """(classes,) from shakes of one container."""
        logits = self._logits(self._standardised(_rows(shakes)), pooled=True)[0]
        return chances_among(logits, class_mask(self.classes_.tolist(), classes))

    def save(self, path: str | Path) -> Path:
        arrays = prefixed("kinds", self.weights_) | prefixed("networks", self.networks_)
        for number, weights in enumerate(self.amounts_.values()):
            arrays |= prefixed(f"amounts{number}", weights)
        settings = {
            "keep": self.keep,
            "temperature": self.temperature_,
            "threshold": self.threshold_,
            "amounts": self.measured_,
        }
        preprocessing = {"sample_rate": SAMPLE_RATE, "level": "ignored"}
        return save_model(
            path, ModelFile("contents", KIND, arrays, self.classes_.tolist(), preprocessing, settings, self.card)
        )

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A saved model, or the shipped one."""
        file = load_model(path or shipped_model("contents"), "contents", kinds=[KIND])
        model = cls(file.settings["keep"], card=file.card)
        model.classes_, model.weights_ = np.array(file.classes), file.arrays_under("kinds")
        model.networks_ = file.arrays_under("networks")
        model.temperature_, model.threshold_ = file.settings["temperature"], file.settings["threshold"]
        model.amounts_ = {kind: file.arrays_under(f"amounts{n}") for n, kind in enumerate(file.settings["amounts"])}
        return model

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        mean, scale = self.weights_["mean"], self.weights_["scale"]
        if rows.shape[1] != len(mean):
            raise InputError(
                f"expected rows of {len(mean)} features, not {rows.shape}; give sound as Signal(samples, rate)"
            )
        return np.clip((rows - mean) / scale, -8, 8)

    def _logits(self, rows: np.ndarray, *, pooled: bool = False) -> np.ndarray:
        if self.networks_:
            return network_logits(self.networks_, rows, pooled=pooled).mean(axis=0, dtype=float) / self.temperature_
        logits = -class_distances(self.weights_, rows)[0] / (2 * self.temperature_)
        # Shakes of one container share its quirks, so n of them count as root n.
        return logits.sum(axis=0, keepdims=True) / np.sqrt(len(logits)) if pooled else logits

    def _novelty(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        return (_sizes(along, across) / self.weights_["radii"][:, along.argmin(axis=1)]).max(axis=0)

    def _fit_discriminant(self, rows: np.ndarray, numbers: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """With the threshold of novelty. Returns each row's logits (n, classes) while its fold was held out."""
        count = len(self.classes_)
        self.weights_ |= fit_discriminant(rows, numbers, count)
        along, across = np.empty((len(rows), count)), np.empty(len(rows))
        for held in folds == np.unique(folds)[:, None]:
            others = fit_discriminant(rows[~held], numbers[~held], count)
            along[held], across[held] = class_distances(others, rows[held])
        nearest, sizes = along.argmin(axis=1), _sizes(along, across)
        self.weights_["radii"] = np.array([fit_radii(each, nearest, count, self.keep) for each in sizes])
        self.threshold_ = float(np.quantile(self._novelty(along, across), self.keep, method="weibull"))
        return -along / 2

    def _fit_networks(self, rows: np.ndarray, numbers: np.ndarray, grasps: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """One without each fold. Returns each row's logits (n, classes) from the network that never saw it."""
        networks, count = [], len(self.classes_)
        for fold in range(folds.max() + 1):
            kept, seed = folds != fold, _FOLDS * self.random_state + fold
            networks.append(fit_network(rows[kept], numbers[kept], grasps[kept], count, seed))
        self.networks_ = stacked(networks)
        return network_logits(self.networks_, rows)[folds, np.arange(len(rows))]


def _rows(shakes: Shakes) -> np.ndarray:
    if not len(shakes):
        raise InputError("there are no shakes to judge")
    if isinstance(shakes[0], np.ndarray | list | np.number):
        return checked_rows(shakes)  # pyright: ignore[reportArgumentType]
    return np.array([shake_features(sound) for sound in shakes], float)


def _sizes(along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(2, n): how far each row is from its nearest kind along the axes that part the kinds, and in all."""
    nearest = along.min(axis=1)
    return np.sqrt(np.array([nearest, nearest + across]) + 1)


def _folds(groups: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """(n,) whole groups dealt out in order of class, so that no fold takes all of a class."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(numbers[firsts], kind="stable"))[places] % _FOLDS
