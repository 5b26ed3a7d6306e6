"""Our classifier of surfaces, which may answer "unknown": whitened prototypes of `texture_statistics`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError
from ...recordings import Signal
from ...threads import one_thread
from ..metrics import UNKNOWN, chances_among, class_mask
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from ..open_set import OpenSetClassifier
from ..open_set.whitened import WhitenedPrototypes
from .statistics import one_channel, texture_statistics

KIND = "whitened-statistics-2"

# A recording at a lower rate lacks the upper bands, so a model is also learnt without them.
_SHARES_OF_RATE = (1.0, 0.5, 0.36, 0.18)
_RATE_TOLERANCE = 1.01  # a rate worked out from time stamps is never exact
_FAINTEST = 0.5  # of the loudest microphone's RMS; a fainter one may be a finger that touches nothing


@dataclass(eq=False, repr=False)
class TextureClassifier(OpenSetClassifier):
    """Names the surface in a `Signal` of sound or vibration, at any level, from its rate down to 0.18 of it.

    `sample_rate` is that of the training data, in Hz. `new_objects` and `keep` are `WhitenedPrototypes`'s.
    A model that learnt from single channels, such as fingers, measures each loud channel alone and pools them.
    """

    sample_rate: float = 44_100
    new_objects: bool = False
    keep: float = 0.95
    card: dict[str, Any] = field(default_factory=dict)
    threshold_ = 1.0

    def fit(self, X: Iterable[Signal], y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` name each recording's object."""
        rates = [share * self.sample_rate for share in _SHARES_OF_RATE]
        rows, self.single_channels_ = [], True
        for recording in X:
            if recording.rate < self.sample_rate:
                raise InputError(f"a recording has {recording.rate:g} Hz; set sample_rate to the data's lowest rate")
            self.single_channels_ &= len(recording.samples) == 1
            rows.append([texture_statistics(one_channel(recording, rate)) for rate in rates])
        self.models_ = {
            rate: WhitenedPrototypes(self.new_objects, keep=self.keep).fit([row[n] for row in rows], y, groups)
            for n, rate in enumerate(rates)
        }
        self.classes_ = self.models_[rates[0]].classes_
        return self

    @one_thread()
    def name(self, recording: Signal, classes: Sequence[str] = ()) -> dict[str, Any]:
        """The `label`, `confidence`, `nearest` known class and `novelty`, which is over 1 for a stranger.

        With `classes`, the answer is one of them however novel the recording. Silence is always unknown.
        """
        allowed = class_mask(self.classes_.tolist(), classes)
        rate = max((rate for rate in self.models_ if rate <= _RATE_TOLERANCE * recording.rate), default=None)
        if rate is None:
            raise InputError(f"this model needs {min(self.models_):g} Hz or more, not {recording.rate:g}")
        parts = _loud_channels(recording) if self.single_channels_ else [recording]
        channels, model = [one_channel(part, rate) for part in parts], self.models_[rate]
        if not np.ptp(recording.samples, axis=1).any():
            return {"label": UNKNOWN, "confidence": 0.0, "nearest": UNKNOWN, "novelty": 100.0}
        row = np.mean([texture_statistics(samples) for samples in channels], axis=0, keepdims=True)
        likely = chances_among(np.log(model.predict_proba(row)[0] + 1e-30), allowed)
        novelty = float(model.judge(row)[1][0])
        nearest, stranger = str(self.classes_[likely.argmax()]), novelty > 1 and not classes
        return {
            "label": UNKNOWN if stranger else nearest,
            "confidence": 0.0 if stranger else float(likely.max()),
            "nearest": nearest,
            "novelty": novelty,
        }

    def judge(self, X: Iterable[Signal]) -> tuple[np.ndarray, np.ndarray]:
        answers = [self.name(recording) for recording in X]
        return np.array([each["nearest"] for each in answers]), np.array([each["novelty"] for each in answers])

    def save(self, path: str | Path) -> Path:
        arrays = {}
        for number, model in enumerate(self.models_.values()):
            arrays |= prefixed(str(number), model.arrays())
        preprocessing = {
            "sample_rates": list(self.models_),
            "level": "ignored",
            "single_channels": self.single_channels_,
        }
        settings = {"new_objects": self.new_objects, "keep": self.keep}
        file = ModelFile("texture", KIND, arrays, self.classes_.tolist(), preprocessing, settings, self.card)
        return save_model(path, file)

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A saved model, or the shipped one."""
        file = load_model(path or shipped_model("texture"), "texture", kinds=[KIND])
        rates = file.preprocessing["sample_rates"]
        model = cls(rates[0], file.settings["new_objects"], file.settings["keep"], file.card)
        model.classes_, model.single_channels_ = np.array(file.classes), file.preprocessing["single_channels"]
        model.models_ = {
            rate: WhitenedPrototypes.from_arrays(file.classes, file.arrays_under(str(number)))
            for number, rate in enumerate(rates)
        }
        return model


def _loud_channels(recording: Signal) -> list[Signal]:
    levels = recording.samples.std(axis=1)
    faint = levels < _FAINTEST * levels.max()
    return [Signal(samples, recording.rate) for samples in recording.samples[~faint]]
