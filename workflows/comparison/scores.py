"""The figures that say how far apart two sides are."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.model_selection import GroupKFold

from ...rig.streams import FINGERS
from .sides import NOISES, Side

FOLDS = 5
LEAST_STRIKES = 10  # on each side, for the classifier
_COPY_DB = 0.1  # RMS over features, within which two strikes are one recording; noise alone parts others by more


def score(first: Side, second: Side, *, paired: bool) -> dict[str, Any]:
    """Differences are the second's less the first's. `paired` sides made the same moves. None where data lack."""
    scores: dict[str, Any] = dict.fromkeys(
        ("spectral_distance_db", "level_difference_db", "decay_ratio", "classifier_accuracy", "classifier_margin")
    )
    if len(first.windows) and len(second.windows):
        scores["spectral_distance_db"] = _distance(*mean_spectra(first, second))
        scores["level_difference_db"] = float(np.median(second.peaks_db) - np.median(first.peaks_db))
        scores["decay_ratio"] = float(np.median(second.decay_seconds) / max(np.median(first.decay_seconds), 1e-5))
        scores["classifier_accuracy"], scores["classifier_margin"] = two_sample_score(first, second, paired=paired)
    for kind in NOISES:
        scores[f"{kind}_distance_db"] = _distance(first.noise(kind), second.noise(kind))
    if paired:
        scores["tap_distance_db"] = _distance(first.spectra, second.spectra)
        gaps = list(contact_gaps(first, second).values())
        disputed = len(first.contacts.keys() ^ second.contacts.keys())
        scores["contact_agreement"] = 1 - disputed / len(first.tried) if first.tried else None
        scores["contact_distance_m"] = float(np.median(gaps)) if gaps else None
    return scores


def mean_spectra(*sides: Side) -> list[np.ndarray]:
    """For each side, (4, bands) dB with NaN for a finger without strikes; or (1, bands), unless all have fingers."""
    fingered = all(side.fingered for side in sides)

    def mean(spectra: np.ndarray) -> np.ndarray:
        return spectra.mean(axis=0) if len(spectra) else np.full(spectra.shape[1], np.nan)

    return [
        np.array(
            [mean(side.spectra[side.places[:, 2] == n]) for n in range(FINGERS)] if fingered else [mean(side.spectra)]
        )
        for side in sides
    ]


def contact_gaps(first: Side, second: Side) -> dict[tuple[int, int, int], float]:
    shared = sorted(first.contacts.keys() & second.contacts.keys())
    return {place: float(np.linalg.norm(first.contacts[place] - second.contacts[place])) for place in shared}


def two_sample_score(first: Side, second: Side, *, paired: bool) -> tuple[float | None, float | None]:
    """Balanced accuracy at naming the side of unseen strikes, where guessing gives 0.5, and its 95% margin.

    Strikes of one step, or of one episode where there are enough, are held out together. So are the two sides'
    strikes of a step that they share, and a strike and its copy, or else the classifier would learn the step
    and do worse than chance.
    """
    if min(len(first.windows), len(second.windows)) < LEAST_STRIKES:
        return None, None
    labels = np.repeat([0, 1], [len(first.windows), len(second.windows)])
    places, features = np.vstack([first.places, second.places]), np.vstack([first.features, second.features])
    if first.fingered and second.fingered:
        features = np.column_stack([features, places[:, 2]])
    by_episode = not paired and all(len(set(side.places[:, 0])) >= FOLDS for side in (first, second))
    groups = np.unique(places[:, : 1 if by_episode else 2], axis=0, return_inverse=True)[1].ravel()
    nearest, gaps = pairwise_distances_argmin_min(second.features.astype(float), first.features.astype(float))
    copies = np.flatnonzero(gaps < _COPY_DB * np.sqrt(first.features.shape[1]))
    groups[len(first.windows) + copies] = groups[nearest[copies]]
    if min(len(set(groups[labels == side])) for side in (0, 1)) < FOLDS:
        return None, None
    right = np.zeros(len(labels), bool)
    for train, test in GroupKFold(FOLDS).split(features, labels, groups):
        forest = ExtraTreesClassifier(50, min_samples_leaf=2, class_weight="balanced", random_state=0)
        right[test] = forest.fit(features[train], labels[train]).predict(features[test]) == labels[test]
    recalls, counts = np.array([right[labels == side].mean() for side in (0, 1)]), np.bincount(labels)
    doubted = (recalls * counts + 2) / (counts + 4)  # Agresti and Coull's, so that a perfect score has a margin too
    return float(recalls.mean()), float(0.98 * np.sqrt(np.sum(doubted * (1 - doubted) / counts)))


def _distance(first: np.ndarray | None, second: np.ndarray | None) -> float | None:
    """The RMS over bands of the difference in dB, averaged over the rows that both (rows, bands) have."""
    if first is None or second is None:
        return None
    rows = np.sqrt(np.mean((second - first) ** 2, axis=1))
    return float(np.nanmean(rows)) if np.isfinite(rows).any() else None
