"""`predict material`: each recording goes to the model that knows its kind of sound."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...perception.knock.features import Knocks
from ...perception.knock.model import KIND as KNOCKS
from ...perception.knock.model import KnockModel
from ...perception.material.model import KIND as TAPS
from ...perception.material.model import MaterialModel
from ...perception.model_files import load_model, shipped_model
from ...perception.taps import Taps
from ...recordings import Episode
from ._inputs import blaming, read_inputs
from ._knock_files import episode_knocks, is_hand_episode, is_hand_signal, is_ordinary

Rows = list[dict[str, Any]]


def predict_materials(
    files: Sequence[Path], model: Path | None, recording: str, classes: Sequence[str], each: bool, progress: bool
) -> Rows:
    @cache
    def loaded(ordinary: bool) -> KnockModel | MaterialModel:
        path = model or shipped_model("knock" if ordinary else "material")
        file = load_model(path, "material", kinds=[TAPS, KNOCKS])
        return (KnockModel if ordinary else MaterialModel).from_file(file)

    chosen = is_ordinary(recording, (), model) if model or recording != "auto" else None
    rows = []
    for origin, source in read_inputs(files, progress=progress):
        stored = isinstance(source, Episode)
        learnt = loaded(
            not (is_hand_episode(source) if stored else is_hand_signal(source)) if chosen is None else chosen
        )
        with blaming(origin):
            if isinstance(learnt, KnockModel):
                measured = episode_knocks(source) if stored else Knocks.from_recording(source.samples, source.rate)
            else:
                measured = (
                    Taps.from_observations(source) if stored else Taps.from_recording(source.samples, source.rate)
                )
        found: Any = _knock_rows if isinstance(measured, Knocks) else _tap_rows
        kind = {"recording": "ordinary" if isinstance(measured, Knocks) else "hand"}
        rows += [origin | row | kind for row in found(learnt, measured, classes, each)]
    return rows


def _knock_rows(model: KnockModel, knocks: Knocks, classes: Sequence[str], each: bool) -> Rows:
    found = model.predict(knocks, classes=classes)
    if not each or not len(found.times):
        whole = {"label": found.label, "confidence": found.confidence, "strikes": len(found.times)}
        return [whole | {"probabilities": found.probabilities}]
    return [
        {"label": model.classes[chances.argmax()], "confidence": float(chances.max()), "time": float(time)}
        for time, chances in zip(found.times, found.knock_probabilities, strict=True)
    ]


def _tap_rows(model: MaterialModel, taps: Taps, classes: Sequence[str], each: bool) -> Rows:
    found, rows = model.predict(taps, classes=classes), []
    if not each:
        whole = {"label": found.label, "confidence": found.confidence, "strikes": int(found.heard.sum())}
        return [whole | {"shares": found.shares}]
    for at, (label, point) in enumerate(zip(found.labels.tolist(), found.points, strict=True)):
        strike = {"label": label, "confidence": float(found.probabilities[at].max() * found.heard[at])}
        strike |= {"step": int(found.steps[at]), "channel": int(found.fingers[at])}
        rows.append(strike | ({"point": point.tolist()} if np.isfinite(point).all() else {}))
    return rows
