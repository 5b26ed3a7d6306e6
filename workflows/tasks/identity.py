"""Which enrolled object was tapped, or that it is none of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import InputError
from ...perception.identity import IdentityModel
from ...perception.model_files import TWIN_CAVEAT, check_destination
from ...perception.tap_encoder import encoder_of
from ...perception.taps import Taps
from ..collect_plan import catalogue_sample
from . import Classes, Data, Files, Model, Objects, Out, PaperEpochs, Report, Seed, task_cache
from . import _tap_sets as sets
from ._clip_options import Calibration, twin_profile
from ._twin_taps import TRAINING_OBJECTS, TwinTaps

GALLERY_OBJECTS = 90  # numbers 000 to 005 of each category
_GALLERY_PLACEMENTS = (100, 101)  # which no evaluation uses
_MOST_VALIDATED = 300  # training objects, whose share of validation objects is enough to calibrate
_HELD_OUT_EVERY = 4

Name = Annotated[str, "The label, or the imported table's column, that names the objects."]


def train(
    *,
    out: Out = Path("identity.safetensors"),
    data: Data = (),
    label: Name = "object",
    model: Annotated[Path | None, "The model whose network to use. Default: with --data, the shipped one."] = None,
    extend: Annotated[bool, "Keep the objects that the model already knows."] = False,
    fine_tune: Annotated[bool, "Also adapt the network to the data: needs two explorations of 8 objects."] = False,
    objects: Objects = TRAINING_OBJECTS,
    epochs: Annotated[int | None, "How many times to go through the data, when the network is trained."] = None,
    profile: Calibration = None,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Enrol the objects in your data, with no retraining. With no data, rebuild the shipped model from the twin."""
    from ...perception.identity.scoring import usable

    check_destination(out)
    if extend and (fine_tune or not data):
        raise InputError("--extend needs --data, and cannot go with --fine-tune, which outdates what is enrolled")
    twin = TwinTaps(seed, twin_profile(profile, data), progress=progress)
    learnt = IdentityModel.load(model) if data or model else None
    if data:
        gallery, sources = _stored(data, label, mels=False, progress=progress)
        names = [name for name, explorations in gallery.items() if len(usable(explorations)) > 1]
        if fine_tune and len(names) < 2 * _HELD_OUT_EVERY:
            raise InputError(f"--fine-tune needs 8 objects that were each explored twice, not {len(names)}")
        validation = {name: gallery[name] for name in names[::_HELD_OUT_EVERY]}
        training = [gallery[name] for name in names if name not in validation]
    else:
        training, sources = twin.training(objects), ["twin"]
        validation = twin.validation(min(objects, _MOST_VALIDATED), 2)
        gallery = twin.explorations(catalogue_sample(min(objects, GALLERY_OBJECTS)), _GALLERY_PLACEMENTS)
    if learnt is None or fine_tune or not data:
        learnt = _learnt(learnt, training, validation, sources, epochs, seed, progress)
    learnt = learnt if extend else learnt.emptied()
    for name, explorations in gallery.items():
        # Files with a strike or two each make one exploration together.
        whole = len(usable(explorations)) == len(explorations)
        for taps in explorations if whole else [Taps.join(explorations)]:
            learnt.enrol(name, taps)
    learnt.card |= {"profile": twin.profile.record()} if twin.profile else {}
    learnt.card["enrolled_from"] = sorted({*sources, *(learnt.card.get("enrolled_from", ()) if extend else ())})
    return {"model": str(learnt.save(out)), "objects": learnt.names} | learnt.card


def evaluate(
    *,
    data: Data = (),
    model: Model = None,
    label: Name = "object",
    objects: Objects = 40,
    profile: Calibration = None,
    seed: Seed = 0,
    split: Annotated[Literal["placement", "tap"], "By tap is the paper's way, and flatters every model."] = "placement",
    splits: Annotated[int, "Repeat with this many splits, for a mean and deviation."] = 1,
    baseline: Annotated[bool, "Also train and score the paper's network, its ablations and its baselines."] = False,
    epochs: PaperEpochs = None,
    gallery: Annotated[bool, "Enrol nothing: ask the model's own gallery about every exploration."] = False,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Enrol objects from some explorations, and name them from 15 and from 5 contacts of another."""
    from ...perception.identity.scoring import identity_scores, protocol_scores, split_objects
    from ...perception.metrics import mean_and_deviation

    if splits < 1 or (gallery and (baseline or not data)):
        raise InputError("--splits must be 1 or more; --gallery needs --data, and cannot go with --baseline")
    learnt, twin = IdentityModel.load(model), TwinTaps(seed, twin_profile(profile, data), baseline, progress)
    if data:
        explored, sources = _stored(data, label, mels=baseline, progress=progress)
    else:
        explored, sources = twin.test(objects, 4 if baseline else 2), ["twin"]
    result: dict[str, Any] = {"data": ", ".join(sources)}
    if gallery:
        scores = identity_scores(learnt, [(name, taps) for name, each in explored.items() for taps in each])
        result = {"score": scores.get("accuracy", scores.get("unknown_caught"))} | result | scores
    else:
        seeds = range(seed, seed + splits)
        parts = [split_objects(explored, number, by_tap=split == "tap") for number in seeds]
        runs = [protocol_scores(learnt, part, number) for part, number in zip(parts, seeds, strict=True)]
        if baseline:
            from ._identity_comparison import baseline_scores

            runs = [run | baseline_scores(*job, epochs, progress) for run, *job in zip(runs, parts, seeds, strict=True)]
        means = mean_and_deviation(runs) if splits > 1 else {k: v for k, v in runs[0].items() if isinstance(v, float)}
        result = {"score": means["accuracy_15"]} | result | {"objects": len(parts[0].test), "split_by": parts[0].by}
        result |= ({"paper_model_score": means["paper_15"]} if baseline else {}) | means
        result |= {name: runs[0][name] for name in ("classes", "confusion") if report}
    if report:
        from ._report import write_report

        result["report"] = str(write_report(report, "Identities", result))
    return result


def predict(
    files: Files,
    *,
    model: Model = None,
    classes: Classes = (),
    together: Annotated[bool, "All the files are taps on one object: give one answer."] = False,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Name the object in each episode of a data set, or audio file of three or more strikes, or say "unknown"."""
    learnt, found = IdentityModel.load(model), sets.file_taps(files, progress=progress)
    if together:
        names = dict.fromkeys(origin["file"] for origin, _ in found)
        found = [({"file": ", ".join(names)}, Taps.join([taps for _, taps in found]))]
    answers = [(origin, learnt.predict(taps, classes=classes)) for origin, taps in found]
    return [origin | vars(answer) | {"candidates": dict(answer.candidates)} for origin, answer in answers]


def _learnt(
    start: IdentityModel | None,
    training: Sequence[Sequence[Taps]],
    validation: dict[str, list[Taps]],
    sources: list[str],
    epochs: int | None,
    seed: int,
    progress: bool,
) -> IdentityModel:
    from ...perception.identity.learning import SCHEDULE, learn_identities
    from ...perception.material import MaterialModel

    base = start or MaterialModel.load()
    weights = base.weights if start else encoder_of(base.weights)
    schedule = replace(SCHEDULE, seed=seed, epochs=SCHEDULE.epochs if epochs is None else epochs)
    learnt = learn_identities(
        training, validation, weights, schedule, checkpoints=task_cache("checkpoints"), progress=progress
    )
    contacts = int(np.sum([len(taps) for explorations in training for taps in explorations]))
    learnt.card = {"trained_on": sources, "training_objects": len(training), "contacts": contacts}
    learnt.card |= {"epochs": schedule.epochs, "seed": seed}
    learnt.card |= {"started_from": start.card if start else "the shipped material model's encoder"}
    learnt.card |= {"caveat": TWIN_CAVEAT} if sources == ["twin"] else {}
    return learnt


def _stored(data: Sequence[Path], label: str, *, mels: bool, progress: bool) -> tuple[dict[str, list[Taps]], list[str]]:
    """Each object's explorations, and where they came from."""
    objects: dict[str, list[Taps]] = {}
    stored = sets.stored_taps(data, mels=mels, progress=progress)
    for episode, taps in stored:
        # Files that were sorted into a folder for each object have only a label.
        name = sets.episode_value(episode, label) or (label == "object" and sets.episode_value(episode, "label"))
        if not name:
            raise InputError(f"episode {episode.key} has no {label!r}; {sets.label_choices([episode])}")
        objects.setdefault(name, []).append(taps)
    return objects, sorted({episode.info.source for episode, _ in stored})
