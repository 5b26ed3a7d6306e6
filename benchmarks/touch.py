"""Human touches: the detector's speed beside librosa's onset detector, real recordings, and the twin.

python benchmarks/touch.py [speed] [real] [twin] [--quick] [--recordings FOLDER]
"""

import argparse
import csv
import time
from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
from sklearn.ensemble import RandomForestClassifier

from sonictap.perception.cepstra import mfcc_summary
from sonictap.perception.metrics import classification_scores
from sonictap.perception.touch import TouchClassifier, TouchDetector, find_touches, main_touches, paper_features
from sonictap.perception.touch.paper_models import paper_classifiers
from sonictap.recordings import Signal
from sonictap.recordings.importers.audio import read_audio
from sonictap.workflows.tasks import touch

RATE = 44_100


def read_set(folder: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The columns of a set's manifest, and its recordings."""
    with (folder / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    sounds = [read_audio(folder / row["file"]) for row in rows]
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return columns, np.array([Signal(sound.samples, sound.sample_rate) for sound in sounds])


def speed(seconds: int) -> None:
    random = np.random.default_rng(0)
    sound = random.normal(0, 1e-3, seconds * RATE).astype(np.float32)
    sound.reshape(-1, 2 * RATE)[:, RATE : RATE + 2000] *= 1 + 100 * np.exp(-np.arange(2000) / 300)

    def streamed(block: int) -> Callable[[np.ndarray], object]:
        def run(samples: np.ndarray) -> None:
            detector = TouchDetector(RATE)
            for start in range(0, len(samples), block):
                detector.push(samples[start : start + block])

        return run

    model = TouchClassifier.load()
    jobs = {
        "detector, blocks of 256": streamed(256),
        "detector, blocks of 4,096": streamed(4096),
        "detector, whole file": lambda samples: find_touches(samples, RATE),
        "detector and classifier": lambda samples: [model.name([each]) for each in find_touches(samples, RATE)],
        "librosa onset_detect, whole file": lambda samples: librosa.onset.onset_detect(
            y=samples, sr=RATE, hop_length=256
        ),
    }
    for name, job in jobs.items():
        job(sound[: 4 * RATE])
        start = time.process_time()
        job(sound)
        print(f"{name:36}{seconds / (time.process_time() - start):7.0f} x real time")


def real(recordings: Path, seeds: int) -> None:
    columns, sounds = read_set(recordings / "piezo-racket")
    hit = columns["label"] != "neutral"
    right = np.array([bool(find_touches(sound.samples, sound.rate)) for sound in sounds]) == hit
    print(f"piezo-racket, hit or no hit: {right.mean():.3f}; held-out odd rows alone: {right[1::2].mean():.3f}")

    columns, sounds = read_set(recordings / "mini-tapsense")
    labels, train = columns["label"], columns["split"] == "train"
    plain = np.array([mfcc_summary(sound.samples[0], round(sound.rate)) for sound in sounds])
    paper = np.array([paper_features(main_touches(sound)[0]) for sound in sounds])
    scores: dict[str, list[float]] = {}
    for seed in range(seeds):
        methods = {
            "MFCC and random forest": (RandomForestClassifier(random_state=seed), plain),
            **{f"paper's {name}": (model, paper) for name, model in paper_classifiers(seed).items()},
            "ours": (TouchClassifier(seed), sounds),
        }
        for name, (model, inputs) in methods.items():
            predicted = model.fit(inputs[train], labels[train]).predict(inputs[~train])
            scores.setdefault(name, []).append(classification_scores(labels[~train], predicted)["weighted_f1"])
    print("mini-tapsense, train to test, weighted F1")
    for name, values in scores.items():
        print(f"  {name:30}{np.mean(values):.3f} +- {np.std(values):.3f}")


def twin() -> None:
    result = touch.evaluate(baseline=True, progress=True)
    print(f"twin, weighted F1; {result['missed']} gestures not heard\n{'':24}ten-fold  new people")
    for name, scores in result["methods"].items():
        print(f"  {name:22}{scores['ten_fold']:8.3f}{scores['new_people']:12.3f}")
    print(f"  {'shipped':30}{result['score']:12.3f}; with the unheard as errors {result['score_with_misses']:.3f}")


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--recordings", type=Path, default=Path(__file__).parents[2] / "shared/data/recordings")
    return parser.parse_args()


if __name__ == "__main__":
    given = arguments(__doc__)
    parts = given.parts or ("speed", "real", *(() if given.quick else ("twin",)))
    if "speed" in parts:
        speed(20 if given.quick else 120)
    if "real" in parts:
        real(given.recordings, 1 if given.quick else 3)
    if "twin" in parts:
        twin()
