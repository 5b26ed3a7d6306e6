"""Open-set surfaces: ours beside Gaussian prototypes and their baselines, on LMT-108 strokes and on the twin.

python benchmarks/texture.py [real] [sweeps] [fine-tune] [twin] [limit] [--quick] [--recordings FOLDER]
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from touch import arguments, read_set

from sonictap.assets import catalogue
from sonictap.assets.robot import load_robot
from sonictap.perception.cepstra import mfcc_summary
from sonictap.perception.metrics import classification_scores
from sonictap.perception.open_set import OpenSetClassifier, draw_classes, run_protocol
from sonictap.perception.texture.comparison import Comparison, Measured
from sonictap.twin.conditions import VARIED
from sonictap.twin.contact import contact_law
from sonictap.twin.profile import Profile
from sonictap.workflows.tasks import texture

RATE, KNOWN = 44_100, 6
COLUMNS = ("auc", "known_accuracy", "accuracy", "macro_f1")


class NearestNeighbour(OpenSetClassifier):
    """The plain baseline. It has no threshold, so only its AUC and its accuracy on known groups count."""

    threshold_ = np.inf

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.scaler_, self.labels_ = StandardScaler().fit(X), y
        self.index_ = NearestNeighbors(n_neighbors=1).fit(self.scaler_.transform(X))
        return self

    def judge(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        distances, nearest = self.index_.kneighbors(self.scaler_.transform(X))
        return self.labels_[nearest[:, 0]], distances[:, 0]


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    print(f"{title:44}" + "".join(f"{column:>16}" for column in COLUMNS))
    for name, scores in rows.items():
        cells = (f"{scores[column]:.3f} +- {scores[f'{column}_deviation']:.2f}" for column in COLUMNS)
        print(f"  {name:42}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def lmt(folder: Path, parts: list[str], draws: int) -> None:
    columns, sounds = read_set(folder)
    groups, trial = columns["group"], np.char.lstrip(columns["trial"], "train").astype(int)

    def measured(chosen: np.ndarray) -> Measured:
        return Measured.of(sounds[chosen], groups[chosen], columns["object_id"][chosen], RATE)

    if "real" in parts:
        comparison = Comparison(measured(trial <= 6), measured(trial > 6), draws)
        plain = np.array([mfcc_summary(sound.samples[0], RATE) for sound in sounds])
        split = [(plain[chosen], groups[chosen]) for chosen in (trial <= 6, trial > 6)]
        rows = {
            "MFCC and nearest neighbour": run_protocol(
                NearestNeighbour().fit, *split, draw_classes(groups, KNOWN, draws=draws)
            )
        }
        unnamed = replace(comparison, train=replace(comparison.train, objects=comparison.train.labels))
        rows["ours, not told the surfaces' names"] = unnamed.scores("ours", KNOWN)
        show("LMT-108, trials 1-6 against 7-10", rows | comparison.methods(KNOWN))
    if {"sweeps", "fine-tune"} & set(parts):
        comparison = Comparison(measured(trial <= 4), measured((trial > 4) & (trial <= 6)), min(draws, 3))
    if "sweeps" in parts:
        for over in ("alpha", "lambda"):
            show(f"{over}, trials 1-4 against 5-6", comparison.sweep(over, KNOWN))
        for name, rows in comparison.sweep("openness", KNOWN).items():
            show(f"{name}, openness {rows['ours']['openness']:.2f}", rows)
    if "fine-tune" in parts:
        start = time.process_time()
        rows = replace(comparison, fine_tune=True).methods(KNOWN, ["ours", "gaussian_prototypes"])
        show(f"fine-tuned, trials 1-4 against 5-6, {time.process_time() - start:.0f} s", rows)


def twin(draws: int) -> None:
    for primitive in ("slide", "tap"):
        result = texture.evaluate(primitive=primitive, baseline=True, known=KNOWN, draws=draws, progress=True)
        show(f"twin {primitive}s on new objects", result["methods"])
        print(f"  all nine known, macro F1: ours {result['score']:.3f}, paper's {result['paper_model_score']:.3f}")


def contact_constants(split: str) -> tuple[np.ndarray, np.ndarray]:
    """Logarithms (objects, 3) of the force that roughness stirs, the contact's stiffness and friction; and labels."""
    tip, rows, labels = (load_robot().hand.tip_radius, float(VARIED["tip_modulus"].nominal)), [], []
    for name in catalogue.names(split):
        model = catalogue.build(name)
        part = model.parts[0]
        law = contact_law(*tip, part.material, part.wall_thickness, model.covers[-1] if model.covers else None)
        stiffness = law.stiffness ** (2 / 3)  # Hertz's, under a given load
        rows.append([stiffness * law.roughness / law.material.roughness_length**0.5, stiffness, law.material.friction])
        labels.append(law.material.label)
    return np.log(rows), np.array(labels)


def limit() -> None:
    """What holds the twin's score down: the classes' overlap, or the hand's changes?"""
    (train, taught), (test, truth) = contact_constants("train"), contact_constants("test")
    print("twin slides, macro F1")
    for count, name in enumerate(("force of roughness", "and stiffness", "and friction"), 1):
        forest = ExtraTreesClassifier(min_samples_leaf=3, class_weight="balanced", random_state=0)
        predicted = forest.fit(train[:, :count], taught).predict(test[:, :count])
        print(f"  told the true {name:20}{classification_scores(truth, predicted)['macro_f1']:.3f}", flush=True)
    one_hand = Profile(Profile({}).completed(), spread=0)
    with tempfile.TemporaryDirectory() as folder:
        model = texture.train(out=Path(folder, "one-hand.safetensors"), profile=one_hand)["model"]
        print(f"  {'ours, always with the same hand':34}{texture.evaluate(model=model, profile=one_hand)['score']:.3f}")


if __name__ == "__main__":
    given = arguments(__doc__)
    chosen, count = (
        given.parts or ["real", *(() if given.quick else ("sweeps", "twin", "limit"))],
        1 if given.quick else 10,
    )
    if set(chosen) - {"twin", "limit"}:
        lmt(given.recordings / "lmt108-sound-movement", chosen, count)
    if "twin" in chosen:
        twin(min(count, 3))
    if "limit" in chosen:
        limit()
