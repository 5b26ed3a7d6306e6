"""Surfaces from the sound or vibration of sliding over them, with "unknown" for one never met."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import InputError
from ...perception.clips import Clip, surface_clips
from ...perception.metrics import class_mask
from ...perception.model_files import check_destination
from ...perception.open_set import open_set_scores
from ...perception.texture import TextureClassifier
from ...rig.streams import SAMPLE_RATE
from ...twin.profile import Profile
from . import Classes, Data, Files, Model, Objects, Out, Report, Seed, task_cache
from ._clip_options import Calibration, Label, Rate, open_episodes, origin, read_clips, twin_profile
from ._inputs import blaming, read_steps

TRAINING_OBJECTS = 360

Primitive = Annotated[Literal["slide", "tap"], "Which steps of twin or rig data to use."]
NewObjects = Annotated[bool, "Expect other objects of each class, not the same ones again. Always so on the twin."]


def train(
    *,
    out: Out = Path("texture.safetensors"),
    data: Data = (),
    label: Label = None,
    primitive: Primitive = "slide",
    new_objects: NewObjects = False,
    keep: Annotated[float, "The share of known recordings to accept. Less catches more strangers."] = 0.95,
    objects: Objects = TRAINING_OBJECTS,
    profile: Calibration = None,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Learn the classes of labelled slides or imported recordings."""
    check_destination(out)
    if not 0 < keep <= 1:
        raise InputError(f"--keep is a share above 0 and up to 1, not {keep}")
    rig = twin_profile(profile, data)
    clips = _clips(data, label, primitive, "train", objects, rig, seed, progress)
    card = origin(clips, rig) | {"primitive": primitive}
    card |= {"objects": len(named)} if (named := {clip.group for clip in clips} - {""}) else {}
    learnt = TextureClassifier(_lowest_rate(clips), new_objects or not data, keep, card)
    learnt.fit(read_clips(clips, progress), [clip.label for clip in clips], [clip.group for clip in clips])
    return {"model": str(learnt.save(out)), "classes": learnt.classes_.tolist()} | card


def evaluate(
    *,
    data: Data = (),
    model: Model = None,
    label: Label = None,
    primitive: Primitive = "slide",
    objects: Objects = 63,
    profile: Calibration = None,
    seed: Seed = 0,
    baseline: Annotated[bool, "Also train and score the paper's method and its baselines."] = False,
    known: Annotated[int | None, "Also train with only this many classes, so that the rest are strangers."] = None,
    draws: Annotated[int, "With --known: how many random choices of the known classes."] = 10,
    sweep: Annotated[Literal["openness", "alpha", "lambda"] | None, "Also vary this."] = None,
    train_data: Annotated[Sequence[Path], "What those experiments learn from, when --data is given."] = (),
    new_objects: NewObjects = False,
    fine_tune: Annotated[bool, "Train the whole ResNet-18 of the paper's methods; slow without a GPU."] = False,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Macro F1 among the known classes, and how well strangers are told apart; by default on new twin objects."""
    experiments = baseline or known is not None or sweep
    if data and experiments and not train_data:
        raise InputError("--baseline, --known and --sweep train models, so give --train-data beside --data")
    if draws < 1:
        raise InputError("--draws must be at least 1")
    rig = twin_profile(profile, data)
    clips = _clips(data, label, primitive, "test", objects, rig, seed, progress)
    taught = []
    if experiments or train_data:
        taught = _clips(train_data, label, primitive, "train", TRAINING_OBJECTS, rig, 0, progress)
    new_objects = new_objects or not train_data
    if taught and not model and (train_data or rig or primitive != "slide"):
        learnt = TextureClassifier(_lowest_rate(taught), new_objects)
        learnt.fit(read_clips(taught, progress), [clip.label for clip in taught], [clip.group for clip in taught])
    else:
        learnt = TextureClassifier.load(model)
    result = _scores(learnt, clips, progress)
    if experiments:
        from ...perception.texture.comparison import PAPER_METHODS, Comparison, Measured

        rate = _lowest_rate([*taught, *clips])
        parts = [
            Measured.of(read_clips(part, progress), [clip.label for clip in part], [clip.group for clip in part], rate)
            for part in (taught, clips)
        ]
        comparison = Comparison(parts[0], parts[1], draws, seed, new_objects, fine_tune, task_cache("texture"))
        count = len(np.unique(parts[0].labels))
        if baseline:
            result["paper_model_score"] = comparison.scores("gaussian_prototypes", count)["known_macro_f1"]
        if known is not None:
            result["methods"] = comparison.methods(known, ("ours", *PAPER_METHODS) if baseline else ("ours",))
        if sweep:
            result["sweep"] = comparison.sweep(sweep, known or max(round(2 * count / 3), 2))
    if report:
        from ._report import write_report

        result["report"] = str(write_report(report, "Textures", result))
    return result


def predict(
    files: Files, *, model: Model = None, classes: Classes = (), rate: Rate = None, progress: bool = False
) -> list[dict[str, Any]]:
    """Name the surface in audio files, accelerometer traces, folders or data sets. A novelty over 1 is "unknown"."""
    learnt, rows = TextureClassifier.load(model), []
    class_mask(learnt.classes_.tolist(), classes)
    for place, recording in read_steps(files, learnt.card.get("primitive", "slide"), rate, progress=progress):
        with blaming(place):
            rows.append(place | learnt.name(recording, classes))
    return rows


def _clips(
    data: Sequence[Path],
    label: str | None,
    primitive: str,
    split: str,
    objects: int,
    rig: Profile | None,
    seed: int,
    progress: bool,
) -> list[Clip]:
    if data:
        return surface_clips(open_episodes(data), primitive, label=label)
    from ._twin_clips import twin_textures

    return surface_clips(twin_textures(split, objects, seed, profile=rig, progress=progress).episodes, primitive)


def _lowest_rate(clips: Sequence[Clip]) -> float:
    return min(SAMPLE_RATE, *(clip.rate for clip in clips))


def _scores(model: TextureClassifier, clips: Sequence[Clip], progress: bool) -> dict[str, Any]:
    nearest, novelty = model.judge(read_clips(clips, progress))
    scores = open_set_scores([clip.label for clip in clips], nearest, novelty, model.threshold_, model.classes_)
    sources = ", ".join(sorted({clip.episode.info.source for clip in clips}))
    return {"score": scores["known_macro_f1"], "data": sources} | scores
