"""What is in a shaken container: dice and how many, water and how much, grains, or kinds of your own."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from tqdm import tqdm

from ...errors import InputError
from ...perception.contents import (
    ContentsRecognizer,
    TrialTable,
    shake_features,
    split_label,
    stored_trials,
    study_features,
)
from ...perception.contents.trials import POUR, Measures
from ...perception.metrics import class_mask
from ...perception.model_files import TWIN_CAVEAT, check_destination
from ...recordings import Episode, Signal
from . import Classes, Data, Files, Model, Out, Report, Seed
from ._clip_options import Calibration, Label, Rate, open_episodes, twin_profile
from ._inputs import Origin, blaming, read_inputs

if TYPE_CHECKING:
    from ._contents_twin import Shaker

TRAINING_VESSELS = 120

_OURS: Measures = {"ours": shake_features}
_BOTH: Measures = {"ours": shake_features, "paper": study_features}

Vessels = Annotated[int, "The most catalogue vessels to fill and shake, when no data is given."]


def train(
    *,
    out: Out = Path("contents.safetensors"),
    data: Data = (),
    label: Label = None,
    objects: Vessels = TRAINING_VESSELS,
    seed: Seed = 0,
    profile: Calibration = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Learn kinds of contents, and amounts of dice and liquids, from labelled shakes."""
    check_destination(out)
    twin = _shaker(data, profile, False, progress)
    table = _everyday(twin, "train", objects, seed, _OURS) if twin else _stored(data, label, _OURS, progress)
    card: dict[str, Any] = {
        "trained_on": _sources(data),
        "episodes": len(np.unique(table.episode)),
        "motions": sorted(set(table.motion.tolist()) - {""}),
        "trials": dict(sorted(Counter(split_label(each)[0] for each in table.label.tolist()).items())),
        "seed": seed,
    }
    if card["trained_on"] == "twin":
        card["caveat"] = TWIN_CAVEAT
    if twin and twin.profile:
        card["profile"] = twin.profile.record()
    learnt = _fit(table, seed, card)
    return {"model": str(learnt.save(out)), "classes": learnt.classes_.tolist(), "amounts": learnt.measured_} | card


def evaluate(
    *,
    data: Data = (),
    model: Model = None,
    label: Label = None,
    objects: Vessels = 5,
    seed: Seed = 0,
    profile: Calibration = None,
    baseline: Annotated[bool, "Also train and score the paper's kernel k-NN; with --data, on a split of it."] = False,
    experiment: Annotated[
        Literal["status", "open-set"] | None, "Repeat a paper's experiments, training every model anew."
    ] = None,
    trials: Annotated[int, "With --experiment in the twin: trials of each state or kind of contents."] = 30,
    one_hand: Annotated[bool, "In the twin: the same microphones in every episode."] = False,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Accuracy of the kind, and errors of the amount; by default, in twin vessels that were not seen in training."""
    from . import _contents_pictures as pictures
    from ._contents_scores import score_model, score_paper
    from ._contents_study import split_episodes

    if model and (experiment or (baseline and data)):
        raise InputError("this comparison trains every model on a part of the data, so leave out --model")
    twin = _shaker(data, profile, one_hand, progress)
    if experiment:
        if trials < 9 and not data:
            raise InputError(f"an experiment needs at least 9 trials of each state, not {trials}")
        run = _status if experiment == "status" else _study
        result, figures = run(twin, data, label, trials, seed, progress)
    else:
        learnt, measures, result = ContentsRecognizer.load(model), _BOTH if baseline else _OURS, {}
        asked = _everyday(twin, "test", objects, seed, measures) if twin else _stored(data, label, measures, progress)
        if baseline:
            if twin:
                taught = _everyday(twin, "train", TRAINING_VESSELS, 0, measures)
            else:
                taught, asked = split_episodes(asked, seed)
                learnt = _fit(taught, seed, {})
            result = score_paper(taught, asked)
        scores, estimates = score_model(learnt, asked)
        result, figures = {"score": scores["score"]} | result | scores, lambda: pictures.amount_pictures(estimates)
    result["data"] = _sources(data)
    if report:
        result["report"] = str(pictures.write_contents_page(report, "Contents", result, figures()))
    return result


def predict(
    files: Files,
    *,
    model: Model = None,
    classes: Classes = (),
    together: Annotated[bool, "The files are shakes of one container: give all of them one answer."] = False,
    rate: Rate = None,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Name the contents, and their amount, in each recording of one whole shake or each episode of a data set."""
    learnt = ContentsRecognizer.load(model)
    class_mask(learnt.classes_.tolist(), classes)
    places, measured = [], []
    for origin, source in read_inputs(files, rate, progress=progress):
        for place, sounds in _fillings(origin, source):
            with blaming(place):
                measured.append(np.array([shake_features(sound) for sound in sounds]))
            places.append(place)
    if not places:
        raise InputError("the data holds no imported recording, shake or pour; collect with --policy shake")
    guesses = (
        [learnt.guess(np.concatenate(measured), classes)] * len(places)
        if together
        else [learnt.guess(rows, classes) for rows in measured]
    )
    return [place | guess._asdict() for place, guess in zip(places, guesses, strict=True)]


def _fillings(origin: Origin, source: Episode | Signal) -> list[tuple[Origin, list[Signal]]]:
    """The sounds that get one answer: a file, all the shakes of an episode, or one pour."""
    if isinstance(source, Signal):
        return [(origin, [source])]
    trials = list(stored_trials([source], unlabelled=True))
    shakes, pours = ([trial.sound for trial in trials if (trial.motion == POUR) == poured] for poured in (False, True))
    return [(origin, shakes)] * bool(shakes) + [(origin | {"pour": n}, [pour]) for n, pour in enumerate(pours, 1)]


def _fit(table: TrialTable, seed: int, card: dict[str, Any]) -> ContentsRecognizer:
    names, amounts = zip(*map(split_label, table.label.tolist()), strict=True)
    card = card | {"containers": np.unique(table.container).tolist()}
    return ContentsRecognizer(random_state=seed, card=card).fit(table.features["ours"], names, table.episode, amounts)


def _sources(data: Sequence[Path]) -> str:
    return ", ".join(sorted({episode.info.source for episode in open_episodes(data)})) if data else "twin"


def _stored(data: Sequence[Path], label: str | None, measures: Measures, progress: bool) -> TrialTable:
    trials = stored_trials(open_episodes(data), label)
    return TrialTable.measure(tqdm(trials, "measuring", unit="trial", disable=not progress, leave=False), measures)


def _shaker(data: Sequence[Path], profile: Path | None, one_hand: bool, progress: bool) -> "Shaker | None":
    """None when there is `data`."""
    rig = twin_profile(profile, data)
    if data:
        return None
    from ._contents_twin import Shaker

    return Shaker(one_hand, rig, progress)


def _everyday(twin: "Shaker", split: str, vessels: int, seed: int, measures: Measures) -> TrialTable:
    from ._contents_twin import everyday_plan

    return twin.table(everyday_plan(split, vessels, seed), f"{split}-{seed}", measures)


def _study(
    twin: "Shaker | None", data: Sequence[Path], label: str | None, trials: int, seed: int, progress: bool
) -> Any:
    from ._contents_pictures import study_pictures
    from ._contents_study import run_study
    from ._contents_twin import study_plan

    table = (
        twin.table(study_plan(trials // 2), f"study-{seed}", _BOTH) if twin else _stored(data, label, _BOTH, progress)
    )
    result = run_study(table, seed)
    return result, lambda: study_pictures(result)


def _status(
    twin: "Shaker | None", data: Sequence[Path], label: str | None, trials: int, seed: int, progress: bool
) -> Any:
    from ._contents_pictures import status_pictures
    from ._contents_status import run_status, status_measures, stored_experiments
    from ._contents_twin import status_plans

    if twin:
        plans = status_plans(trials).items()
        tables = {name: twin.table(plan, f"{name}-{seed}", status_measures(name)) for name, plan in plans}
    else:
        tables = stored_experiments(open_episodes(data), label)
    return run_status(tables), lambda: status_pictures(tables, seed)
