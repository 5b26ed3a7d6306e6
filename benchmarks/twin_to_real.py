"""The model for ordinary knocks: on the twin, on real recordings, and taught with a few knocks of one tool.

Name the sections to run, or none for all. `real`, `real-tools` and `hammer` need the DiffImpact recordings.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sonictap.perception.cepstra import mfcc_summary
from sonictap.perception.knock.examples import cues, material_columns
from sonictap.perception.knock.features import Knocks
from sonictap.perception.knock.learning import disturbed, new_network
from sonictap.perception.knock.model import KnockModel
from sonictap.perception.knock.network import OTHER, forward
from sonictap.perception.knock.trials import SHOTS, Trials
from sonictap.perception.metrics import calibration_error, classification_scores
from sonictap.perception.training import Schedule, fit
from sonictap.recordings.importers.audio import read_audio
from sonictap.recordings.importers.sources import list_recordings
from sonictap.rig.strikes import strike_window
from sonictap.workflows.tasks import _knock_twin as twin

ROBOT = Path(__file__).resolve().parents[2] / "shared" / "data" / "recordings" / "diffimpact-robot"
FOUR = ["ceramic", "metal", "plastic", "wood"]

Method = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # rows taught, their classes, rows tested


def report(title: str, model: KnockModel, takes: list[Knocks], labels: np.ndarray, classes: list[str]) -> np.ndarray:
    found = [model.predict(knocks, classes=classes) for knocks in takes]
    named, confidence = np.array([one.label for one in found]), np.array([one.confidence for one in found])
    gap = calibration_error(confidence, named == labels)
    print(f"{title:44} {len(takes):6} {np.mean(named == labels):9.3f} {confidence.mean():11.3f} {gap:12.3f}")
    return named


def header() -> None:
    print(f"{'':44} {'count':>6} {'accuracy':>9} {'confidence':>11} {'calib. error':>12}")


def on_twin(model: KnockModel, quick: bool) -> None:
    header()
    for shifted in (False, True):
        knocks, labels = twin.sittings("test", 40 if quick else 500, 0, shifted=shifted)
        for classes in (model.materials, FOUR):
            objects = np.flatnonzero(np.isin(labels, classes))
            for count in (1, 4):
                takes = [knocks[at : at + count] for one in objects for at in range(4 * one, 4 * one + 4, count)]
                title = f"twin, {'shifted' if shifted else 'usual'}, {len(classes)} classes, {count} knocks"
                report(title, model, takes, labels[objects].repeat(4 // count), classes)
        others = np.flatnonzero(labels.repeat(4) == OTHER)
        refused = sum(not len(model.predict(knocks[at : at + 1]).times) for at in others)
        print(f"{refused} of {len(others)} sudden sounds that are no knocks got no label")


def robot_taps() -> tuple[list[np.ndarray], list[int], Trials]:
    entries = list_recordings(ROBOT).entries
    clips = [read_audio(entry.path) for entry in entries]
    labels, tools = np.array([(entry.labels["label"], entry.metadata["tool"]) for entry in entries]).T
    return (
        [clip.samples for clip in clips],
        [clip.sample_rate for clip in clips],
        Trials(labels, tools, np.zeros(len(tools))),
    )


def on_real(model: KnockModel, quick: bool) -> None:
    clips, rates, trials = robot_taps()
    started = time.process_time()
    takes = list(map(Knocks.from_recording, clips, rates))
    header()
    named = report("real, 4 classes", model, takes, trials.labels, FOUR)
    seconds = time.process_time() - started
    report("real, 9 classes", model, takes, trials.labels, model.materials)
    scores = classification_scores(trials.labels, named)
    for name, row in zip(scores["classes"], scores["confusion"], strict=True):
        print(f"{name:8}", *(f"{count:3}" for count in row))
    for tool in np.unique(trials.tools):
        print(f"{tool}: {np.sum((named == trials.labels)[trials.tools == tool])} of {np.sum(trials.tools == tool)}")
    print(f"{1e3 * seconds / len(clips):.1f} ms a clip, from samples to label")


def on_hammer(model: KnockModel, quick: bool) -> None:
    for entry in list_recordings(ROBOT.with_name("diffimpact-hammer")).entries:
        clip, truth = read_audio(entry.path), entry.labels["label"]
        found = model.predict(clip.samples[0], clip.sample_rate, classes=FOUR)  # the other channel is force
        each = np.array(model.classes)[found.knock_probabilities.argmax(axis=1)]
        print(f"{truth}: {found.label} at {found.confidence:.2f}; {np.sum(each == truth)} of {len(each)} knocks right")


def fitted(classifier: Callable[[], object], features: np.ndarray) -> Method:
    pipeline = make_pipeline(StandardScaler(), classifier())
    return lambda taught, targets, tested: pipeline.fit(features[taught], targets).predict(features[tested])


def methods(model: KnockModel, knocks: Knocks, labels: np.ndarray, *, network: bool) -> dict[str, Method]:
    heard = model.hear(knocks)

    def recipe(name: str) -> Method:
        def method(taught: np.ndarray, targets: np.ndarray, tested: np.ndarray) -> np.ndarray:
            columns = material_columns(np.unique(labels[taught]).tolist(), model.materials)
            return np.argmax(cues(heard[tested], heard[taught], targets, columns) @ model.recipes[name], axis=1)

        return method

    def from_random_weights(taught: np.ndarray, targets: np.ndarray, tested: np.ndarray) -> np.ndarray:
        weights = new_network(targets.max() + 1, 0)
        tokens = [torch.from_numpy(array).float() for array in (knocks.bands, knocks.peaks)]

        def loss(*_: object) -> torch.Tensor:
            logits = forward(torch, dict(weights), *disturbed(*(array[taught] for array in tokens)))[0]
            return torch.nn.functional.cross_entropy(logits, torch.from_numpy(targets))

        fit(weights, lambda *_: range(40), loss, Schedule(epochs=1, learning_rate=2e-3), device=torch.device("cpu"))
        return forward(torch, dict(weights), *(array[tested] for array in tokens))[0].argmax(1).numpy()

    flat = np.hstack([array.reshape(len(knocks), -1) for array in (knocks.bands, knocks.fingerprints)])
    return {
        "twin, classes named as materials": recipe("materials"),
        "twin, classes of any name": recipe("others"),
        "nothing: the same recipe's spectra alone": recipe("spectra"),
        "nothing: our features, logistic regression": fitted(LogisticRegression, flat.astype(np.float32)),
    } | ({"nothing: our network from random weights": from_random_weights} if network else {})


def compare(candidates: dict[str, Method], trials: Trials, draws: int) -> None:
    print(f"{'error (deviation over draws), knocks a class':46}", *(f"{shots:>14}" for shots in SHOTS))
    for name, method in candidates.items():
        cells = []
        for shots in SHOTS:
            errors = defaultdict(list)
            for draw, taught, tested in trials.splits(shots, draws):
                names, targets = np.unique(trials.labels[taught], return_inverse=True)
                errors[draw].append(np.mean(names[method(taught, targets, tested)] != trials.labels[tested]))
            means = [np.mean(values) for values in errors.values()]
            cells.append(f"{np.mean(means):.3f} ({np.std(means):.3f})")
        print(f"{name:46}", *(f"{cell:>14}" for cell in cells), flush=True)


def tools_on_twin(model: KnockModel, quick: bool) -> None:
    knocks, trials = twin.tool_trials("test", 3 if quick else 34, 0)
    compare(methods(model, knocks, trials.labels, network=False), trials, 1 if quick else 2)


def tools_on_real(model: KnockModel, quick: bool) -> None:
    clips, rates, trials = robot_taps()
    takes = list(map(Knocks.from_recording, clips, rates))
    knocks = Knocks.join([take[take.levels.argmax(keepdims=True)] for take in takes])
    windows = (
        strike_window(clip[0], round(at * rate), rate)
        for clip, rate, at in zip(clips, rates, knocks.times, strict=True)
    )
    cepstra = np.array(
        [mfcc_summary(window / np.abs(window).max(), rate) for window, rate in zip(windows, rates, strict=True)]
    )
    candidates = methods(model, knocks, trials.labels, network=not quick) | {
        "nothing: MFCC, nearest neighbour": fitted(lambda: KNeighborsClassifier(1), cepstra),
        "nothing: MFCC, logistic regression": fitted(LogisticRegression, cepstra),
        "nothing: MFCC, random forest": fitted(lambda: RandomForestClassifier(random_state=0), cepstra),
    }
    compare(candidates, trials, 1 if quick else 10)


SECTIONS = {
    "twin": on_twin,
    "twin-tools": tools_on_twin,
    "real": on_real,
    "hammer": on_hammer,
    "real-tools": tools_on_real,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="few objects, and one draw")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for name in options.sections or SECTIONS:
        print(f"\n{name}")
        SECTIONS[name](KnockModel.load(options.model), options.quick)


if __name__ == "__main__":
    main()
