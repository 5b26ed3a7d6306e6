"""Name the material in an ordinary recording of knocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ...errors import InputError
from ...rig.streams import SAMPLE_RATE
from ...threads import one_thread
from ..metrics import UNKNOWN, chances_among, class_mask
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from .examples import Examples, Heard, material_columns
from .features import FEATURE_VERSION, Knocks
from .network import forward

KIND = "knocks"
_SURELY_OTHER = 0.8  # the chance of being no knock at which a sound is passed over
_SITTING = 4  # the second temperature is for this many knocks; more bring no more certainty


class KnockPrediction(NamedTuple):
    label: str  # "unknown" if no knock was heard
    confidence: float
    probabilities: dict[str, float]
    times: np.ndarray  # (n,) s, of each knock
    knock_probabilities: np.ndarray  # (n, classes) from each knock alone


@dataclass(eq=False)
class KnockModel:
    """`temperatures` are for one knock and for several. With `examples`, it names their classes, not its own."""

    weights: Mapping[str, np.ndarray]
    materials: list[str]
    temperatures: list[float]
    recipes: dict[str, list[float]] = field(default_factory=dict)  # the cues' weights: "materials" and "others"
    examples: Examples | None = None
    card: dict[str, Any] = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        return self.examples.classes if self.examples else self.materials

    @cached_property
    def _unpacked(self) -> dict[str, np.ndarray]:
        return {name: array.astype(np.float32) for name, array in self.weights.items()}

    @staticmethod
    def load(path: str | Path | None = None) -> "KnockModel":
        """The shipped model, or a file from `sonictap train material`."""
        file = load_model(path or shipped_model("knock"), "material")
        if file.kind != KIND:
            raise InputError(f"{path} is not a model for ordinary recordings of knocks")
        return KnockModel.from_file(file)

    @staticmethod
    def from_file(file: ModelFile) -> "KnockModel":
        if file.preprocessing["features"] != FEATURE_VERSION:
            raise InputError("the model measures knocks in a way that this release lacks; upgrade sonictap")
        stored = file.arrays_under("examples")
        examples = Examples.from_arrays(file.classes, stored) if stored else None
        return KnockModel(file.arrays_under("network"), **file.settings, examples=examples, card=file.card)

    def save(self, path: str | Path) -> Path:
        arrays = prefixed("network", self.weights) | prefixed(
            "examples", self.examples.arrays() if self.examples else {}
        )
        settings = {"materials": self.materials, "temperatures": self.temperatures, "recipes": self.recipes}
        preprocessing = {"sample_rate": SAMPLE_RATE, "features": FEATURE_VERSION}
        return save_model(path, ModelFile("material", KIND, arrays, self.classes, preprocessing, settings, self.card))

    def hear(self, knocks: Knocks) -> Heard:
        """What the network makes of each of one or more knocks."""
        weights = self._unpacked
        batches = (knocks[at : at + 512] for at in range(0, len(knocks), 512))
        outputs = [forward(np, weights, k.bands.astype(np.float32), k.peaks.astype(np.float32)) for k in batches]
        logits, embeddings = map(np.concatenate, zip(*outputs, strict=True))
        return Heard(logits, embeddings, knocks.fingerprints)

    def taught(self, knocks: Knocks, labels: Sequence[str] | np.ndarray) -> "KnockModel":
        """A model of your own classes, from one or more labelled knocks on each."""
        names, targets = np.unique(labels, return_inverse=True)
        if len(labels) != len(knocks) or len(names) < 2:
            raise InputError(f"give a label for each of the {len(knocks)} knocks, and at least two classes")
        columns = material_columns(names.tolist(), self.materials)
        recipe = self.recipes["materials" if columns[0] >= 0 else "others"]
        return replace(self, examples=Examples(names.tolist(), self.hear(knocks), targets, columns, recipe), card={})

    @one_thread()
    def predict(
        self, recording: ArrayLike | Knocks, rate: float | None = None, *, classes: Sequence[str] = ()
    ) -> KnockPrediction:
        """The one material that is knocked on in samples, (n,) or (channels, n), at `rate` Hz and any level."""
        allowed = class_mask(self.classes, classes)
        if not isinstance(recording, Knocks):
            if rate is None:
                raise InputError("give the samples' rate in Hz")
            recording = Knocks.from_recording(recording, rate)
        if len(recording):
            heard = self.hear(recording)
            real = softmax(heard.logits, axis=1)[:, -1] < _SURELY_OTHER
            if real.any():
                return self._named(heard[real], recording[real], allowed)
        return KnockPrediction(UNKNOWN, 0.0, {}, np.zeros(0), np.zeros((0, len(allowed))))

    def _named(self, heard: Heard, knocks: Knocks, allowed: np.ndarray) -> KnockPrediction:
        if self.examples:
            alone = self.examples.logits(heard)
            together = pooled(alone, knocks.levels)
        else:
            count = knocks.levels.sum() / knocks.levels.max()
            alone = heard.logits[:, :-1] / self.temperatures[0]
            together = pooled(heard.logits[:, :-1], knocks.levels) / np.interp(count, [1, _SITTING], self.temperatures)
        alone, together = (chances_among(logits, allowed) for logits in (alone, together))
        chances = {name: float(chance) for name, chance, ok in zip(self.classes, together, allowed, strict=True) if ok}
        return KnockPrediction(self.classes[together.argmax()], float(together.max()), chances, knocks.times, alone)


def pooled(logits: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The mean (classes,) over knocks. Faint ones count less, as they may be stray clicks."""
    return np.average(logits, axis=0, weights=levels**2)
