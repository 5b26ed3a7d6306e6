"""Human touches heard through a surface: stroke, tickle, tap, slap, or gestures of your own."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ...errors import InputError
from ...perception.clips import Clip, gesture_clips
from ...perception.metrics import class_mask, classification_scores
from ...perception.model_files import check_destination
from ...perception.touch import Touch, TouchClassifier, TouchExamples, find_touches
from ...perception.touch.classifier import strongest
from ...twin.profile import Profile
from . import Classes, Data, Files, Model, Out, Report, Seed
from ._clip_options import Calibration, Label, Rate, open_episodes, origin, read_clips, twin_profile
from ._inputs import read_steps

TRAINING_PEOPLE = 192

Group = Annotated[str | None, "The label or column that names the person. Default: person, else each episode."]
People = Annotated[int, "How many twin people make each gesture, when no data is given."]


def train(
    *,
    out: Out = Path("touch.safetensors"),
    data: Data = (),
    label: Label = None,
    group: Group = None,
    extend: Annotated[bool, "Add the data's gestures to those of --model, or of the shipped model."] = False,
    model: Model = None,
    objects: People = TRAINING_PEOPLE,
    profile: Calibration = None,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Learn gestures from labelled recordings, each with one gesture made once or more."""
    check_destination(out)
    base = TouchClassifier.load(model) if extend or model else None
    rig = twin_profile(profile, data)
    clips = _clips(data, label, group, "train", objects, rig, seed, progress)
    examples = TouchExamples.measure(read_clips(clips, progress), len(clips), seed)
    card = origin(clips, rig) | {
        "recordings_without_a_touch": len(clips) - len(np.unique(examples.recording)),
        "seed": seed,
    }
    card |= {"extends": base.card} if base else {}
    learnt = TouchClassifier(seed, card)
    learnt.fit(examples, [clip.label for clip in clips], [clip.group for clip in clips], extending=base)
    return {"model": str(learnt.save(out)), "classes": learnt.classes_.tolist(), "silence": learnt.quiet_label_} | card


def evaluate(
    *,
    data: Data = (),
    model: Model = None,
    label: Label = None,
    group: Group = None,
    objects: People = 40,
    profile: Calibration = None,
    seed: Seed = 0,
    baseline: Annotated[bool, "Also compare the paper's five classifiers; with --data, on a split of it."] = False,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Weighted F-score on the gestures that were heard; by default, those of new twin people."""
    learnt, rig = TouchClassifier.load(model), twin_profile(profile, data)
    clips = _clips(data, label, group, "test", objects, rig, seed, progress)
    result: dict[str, Any] = {}
    if baseline:
        from ._touch_comparison import compare_classifiers, split_people

        if data and model:
            raise InputError("--baseline trains every model on a part of --data, so leave out --model")
        taught, clips = (
            split_people(clips, seed)
            if data
            else (_clips((), None, None, "train", TRAINING_PEOPLE, rig, 0, progress), clips)
        )
        ours, methods = compare_classifiers(taught, clips, seed=seed, progress=progress)
        learnt = ours if data else learnt
        best = max(scores["new_people"] for name, scores in methods.items() if name != "ours")
        result = {"paper_model_score": best, "methods": methods}
    result = _scores(learnt, clips, progress) | result
    if report:
        from ._report import write_report

        result["report"] = str(write_report(report, "Touches", result))
    return result


def predict(
    files: Files = (),
    *,
    model: Model = None,
    classes: Classes = (),
    each: Annotated[bool, "One row for each touch, rather than for each file."] = False,
    rate: Rate = None,
    live: Annotated[bool, "Listen to a microphone until Ctrl-C."] = False,
    device: Annotated[str | None, "With --live: a part of the sound card's name, or its number."] = None,
    channels: Annotated[int, "With --live: how many of the card's channels to hear."] = 1,
    seconds: Annotated[float | None, "With --live: stop after this long."] = None,
    progress: bool = False,
) -> list[dict[str, Any]] | Iterator[dict[str, Any]]:
    """Find and name the touches in recordings, folders or data sets, or live. No touch is labelled "none"."""
    files = [Path(files)] if isinstance(files, str | Path) else files
    if bool(files) == (live or device is not None):
        raise InputError("give either files or --live")
    learnt = TouchClassifier.load(model)
    class_mask(learnt.classes_.tolist(), classes)

    def described(touches: Sequence[Touch]) -> dict[str, Any]:
        return dict(zip(("label", "confidence"), learnt.name(touches, classes), strict=True))

    def timed(touch: Touch) -> dict[str, Any]:
        return described([touch]) | {"start": touch.start, "end": touch.end, "channel": touch.channel}

    if not files:
        from ..listening import live_touches

        card = int(device) if device and device.isdecimal() else device
        return map(timed, live_touches(card, channels=channels, seconds=seconds))
    rows = []
    for place, recording in read_steps(files, "listen", rate, progress=progress):
        touches = find_touches(recording.samples, recording.rate)
        found = list(map(timed, touches))
        rows += [place | row for row in (found if each else [described(strongest(touches)) | {"touches": found}])]
    return rows


def _clips(
    data: Sequence[Path],
    label: str | None,
    group: str | None,
    split: str,
    people: int,
    rig: Profile | None,
    seed: int,
    progress: bool,
) -> list[Clip]:
    if data:
        return gesture_clips(open_episodes(data), label=label, group=group)
    from ._twin_clips import twin_touches

    return gesture_clips(twin_touches(split, people, seed, profile=rig, progress=progress).episodes, channel=0)


def _scores(model: TouchClassifier, clips: Sequence[Clip], progress: bool) -> dict[str, Any]:
    truth = np.array([clip.label for clip in clips])
    if not np.isin(truth, model.classes_).any():
        raise InputError(f"the model knows {', '.join(model.classes_)}, none of them in the data; train one on it")
    predicted = model.predict(read_clips(clips, progress))
    missed = (predicted == model.quiet_label_) & (truth != model.quiet_label_)
    if missed.all():
        raise InputError(
            f"no touch was heard in any of the {len(clips)} recordings; are the microphones on the object?"
        )
    scores = classification_scores(truth[~missed], predicted[~missed])
    return {
        "score": scores["weighted_f1"],
        "score_with_misses": classification_scores(truth, predicted)["weighted_f1"],
        "missed": int(missed.sum()),
        "data": ", ".join(sorted({clip.episode.info.source for clip in clips})),
    } | scores
