"""What an object is made of, at every place that was tapped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from ...errors import InputError
from ...perception.material.model import MaterialModel
from ...perception.material.scoring import held_out, labelled, material_scores
from ...perception.model_files import TWIN_CAVEAT, check_destination
from ...perception.taps import Taps
from . import Classes, Data, Files, Model, Objects, Out, PaperEpochs, Report, Seed, task_cache
from . import _knock_task as knocks
from . import _tap_sets as sets
from ._clip_options import Calibration, Label, twin_profile
from ._knock_files import Recording, is_ordinary
from ._material_predicting import Rows, predict_materials
from ._twin_taps import TRAINING_OBJECTS, TwinTaps

_FLAT_TEMPERATURE = 10.0  # logits divided by more than this leave all classes about equally likely


def train(
    *,
    out: Out = Path("material.safetensors"),
    data: Data = (),
    label: Label = None,
    model: Annotated[Path | None, "The model to start from. Default: with --data the shipped one, else none."] = None,
    from_scratch: Annotated[bool, "With --data: start from random weights."] = False,
    recording: Recording = "auto",
    objects: Annotated[int | None, "How many twin objects to use. Default: as for the shipped model."] = None,
    epochs: Annotated[int | None, "How many times to go through the data."] = None,
    profile: Calibration = None,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Rebuild the shipped model from the twin, or fine-tune it on your taps, with your own classes."""
    check_destination(out)
    twin = TwinTaps(seed, twin_profile(profile, data), progress=progress)
    if is_ordinary(recording, data, model):
        _refuse_profile(profile)
        if from_scratch or (epochs if data else model):
            raise InputError(
                "for ordinary recordings, --from-scratch has no use, nor --epochs with --data, nor --model without"
            )
        return (
            knocks.teach(out, data, label, model, progress)
            if data
            else knocks.rebuild(out, objects, epochs, seed, progress)
        )
    from ...perception.material.learning import SCHEDULE, learn_materials

    objects = objects or TRAINING_OBJECTS
    if model and from_scratch:
        raise InputError("give either --model or --from-scratch")
    schedule = replace(SCHEDULE, seed=seed, epochs=SCHEDULE.epochs if epochs is None else epochs)
    start = MaterialModel.load(model) if model or (data and not from_scratch) else None
    if data:
        explorations, groups, sources = _stored(data, label, mels=False, progress=progress)
        training, validation = held_out(explorations, groups, seed, parts=1)
        objects = len(set(groups))
    else:
        training = [taps for pair in twin.training(objects) for taps in pair]
        validation = [taps for (taps,) in twin.validation(objects, 1).values()]
        sources = ["twin"]
    learnt = learn_materials(
        training, validation, schedule, start=start, checkpoints=task_cache("checkpoints"), progress=progress
    )
    scores = material_scores(learnt, validation)
    learnt.card = {
        "trained_on": sources,
        "objects": objects,
        "contacts": dict(sorted(Counter(np.concatenate([t.materials for t in labelled(training)]).tolist()).items())),
        "epochs": schedule.epochs,
        "seed": seed,
        "validation_f1": {name: scores[name]["macro_f1"] for name in ("one_tap", "refined")},
    }
    learnt.card |= {"profile": twin.profile.record()} if twin.profile else {}
    learnt.card |= {"caveat": TWIN_CAVEAT} if sources == ["twin"] else {}
    if data:
        kept_back = {id(taps) for taps in validation}
        learnt.card["held_out"] = sorted(
            {g for g, taps in zip(groups, explorations, strict=True) if id(taps) in kept_back}
        )
    if max(learnt.temperatures) > _FLAT_TEMPERATURE:
        learnt.card["warning"] = (
            "the held-out objects were mostly misnamed, so every confidence is near chance; "
            "record more objects of each class"
        )
    result = {"classes": learnt.classes} | learnt.card
    learnt.card |= {"started_from": start.card} if start else {}
    return {"model": str(learnt.save(out))} | result


def evaluate(
    *,
    data: Data = (),
    model: Model = None,
    label: Label = None,
    recording: Recording = "auto",
    objects: Objects = 45,
    profile: Calibration = None,
    seed: Seed = 0,
    baseline: Annotated[bool, "Also score the paper's network and baselines; with --data, as for --splits 3."] = False,
    splits: Annotated[int, "The paper's protocol: train every model afresh on this many splits by object."] = 0,
    epochs: PaperEpochs = None,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Macro F1 over contacts, for one tap and refined; by default on twin objects that no training has seen."""
    if is_ordinary(recording, data, model):
        _refuse_profile(profile)
        if baseline or splits:
            raise InputError("--baseline and --splits are for the hand's taps: give a data set, and --recording hand")
        return knocks.score(data, label, model, objects, seed, report, progress)
    splits = splits or (3 if data and baseline else 0)
    if splits < 0 or (splits and model):
        raise InputError("--splits takes a positive number, and trains every model itself, so leave out --model")
    learnt, mels = None if splits else MaterialModel.load(model), baseline or splits > 0
    twin = TwinTaps(seed, twin_profile(profile, data), mels, progress)
    if data:
        explorations, groups, sources = _stored(data, label, mels=mels, progress=progress)
    else:
        made = twin.test(objects, 1)
        explorations, groups, sources = [taps for (taps,) in made.values()], list(made), ["twin"]
    result: dict[str, Any] = {"data": ", ".join(sources), "objects": len(set(groups))}
    if learnt is None:
        from ._material_comparison import compare_on_splits

        result = compare_on_splits(explorations, groups, range(seed, seed + splits), epochs, progress) | result
    else:
        scores = material_scores(learnt, explorations)
        result = {"score": scores["refined"]["macro_f1"], "one_tap_score": scores["one_tap"]["macro_f1"]} | result
        if baseline:
            from ._material_comparison import twin_baselines

            result |= twin_baselines(explorations, twin, epochs)
        result |= scores
    if report:
        from ._report import write_report

        result["report"] = str(write_report(report, "Materials", result))
    return result


def predict(
    files: Files,
    *,
    model: Model = None,
    recording: Recording = "auto",
    classes: Classes = (),
    each: Annotated[bool, "One row for each strike, rather than for each file or episode."] = False,
    progress: bool = False,
) -> Rows:
    """Name the material in audio files, folders of them, or data sets. Silence is labelled "unknown"."""
    return predict_materials(files, model, recording, classes, each, progress)


def _refuse_profile(profile: Path | None) -> None:
    if profile:
        raise InputError("--profile describes the hand's fingertips, which ordinary recordings are not made with")


def _stored(
    data: Sequence[Path], label: str | None, *, mels: bool, progress: bool
) -> tuple[list[Taps], list[str], list[str]]:
    """The labelled explorations, the object or family of each, and where they came from."""
    explorations, groups, sources = [], [], set()
    stored = sets.stored_taps(data, mels=mels, progress=progress)
    for episode, taps in stored:
        # An imported label is the user's own word for the class, where "material" only holds those of the nine.
        named = sets.episode_value(episode, label or "label")
        taps = sets.relabelled(taps, named) if named or label else taps
        if (taps.eventful & (taps.materials != "")).any():
            explorations.append(taps)
            groups.append(sets.episode_value(episode, "family") or episode.info.object or episode.digest)
            sources.add(episode.info.source)
    if not explorations:
        choices = sets.label_choices(episode for episode, _ in stored)
        raise InputError(f"no audible tap has a {label or 'material'!r}; {choices}")
    return labelled(explorations), groups, sorted(sources)
