"""A user's own classes, from a few knocks on each: what the twin taught, joined with likeness to those knocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import log_softmax, logsumexp, softmax

from ...assets.materials import material
from ...errors import InputError

CUES = 5  # the material's chance, the embedding's likeness, and three likenesses of spectra that need no twin
_SHARPNESS, _LEAST_CHANCE, _LEEWAY = 5.0, 0.01, 3.0


@dataclass(frozen=True, eq=False)
class Heard:
    """One row for each knock."""

    logits: np.ndarray  # (n, materials + 1), the last for sounds that are no knocks
    embeddings: np.ndarray  # (n, k) unit
    fingerprints: np.ndarray  # (n, 2, m) dB

    def __getitem__(self, chosen: np.ndarray) -> "Heard":
        return Heard(self.logits[chosen], self.embeddings[chosen], self.fingerprints[chosen])


def cues(
    heard: Heard, known: Heard, targets: np.ndarray, columns: np.ndarray, allowed: np.ndarray | bool = True
) -> np.ndarray:
    """(n, classes, CUES) of evidence that knocks `heard` are of each class, given `known` ones with `targets` (m,).

    `columns` (classes,) is each class's material among the logits, or -1 throughout. Only the pairs (n, m) of
    knocks that are `allowed` are compared.
    """
    likeness = np.stack([a @ b.T for a, b in zip(_views(heard), _views(known), strict=True)])
    pairs, members = np.broadcast_to(allowed, likeness.shape[1:]), np.eye(len(columns), dtype=np.float32)[targets]
    # Between the mean and the nearest, since a class may be one object or many.
    near = np.log((np.exp(_SHARPNESS * likeness) * pairs) @ members / (pairs @ members)) / _SHARPNESS
    chances = np.logaddexp(log_softmax(heard.logits[:, :-1], axis=1), np.log(_LEAST_CHANCE))
    return np.dstack([chances[:, columns] * (columns >= 0) / 10, *near])


def _views(heard: Heard) -> list[np.ndarray]:
    """Unit vectors: the embedding, where the resonances lie early and late, and the spectrum's outline."""
    spectra = heard.fingerprints.astype(np.float32)
    outline = ndimage.uniform_filter1d(spectra, 41)
    prominent = np.maximum(spectra - outline, 0)
    # A resonance matters by how far it stands out, and far less if it is faint.
    resonances = ndimage.gaussian_filter1d(prominent * 10 ** ((spectra - spectra.max(axis=2, keepdims=True)) / 80), 1)
    plain = [resonances[:, 0], resonances[:, 1], outline[..., ::8].reshape(len(spectra), -1)]
    centred = [view - view.mean(axis=1, keepdims=True) for view in plain]
    return [heard.embeddings, *(view / (np.linalg.norm(view, axis=1, keepdims=True) + 1e-9) for view in centred)]


def fit_weights(evidence: np.ndarray, targets: np.ndarray, start: Sequence[float] = (0.0,) * CUES) -> list[float]:
    """The weights of `evidence` (n, classes, CUES) that make `targets` (n,) likeliest, kept near `start`."""
    from scipy.optimize import minimize

    right = evidence[np.arange(len(targets)), targets].sum(axis=0)

    def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, moved = evidence @ weights, (weights - start) / _LEEWAY
        value = np.sum(logsumexp(logits, axis=1)) - right @ weights + moved @ moved / 2
        return value, np.einsum("nc,nck->k", softmax(logits, axis=1), evidence) - right + moved / _LEEWAY

    return minimize(surprise, np.array(start), jac=True, method="L-BFGS-B", bounds=[(0, None)] * CUES).x.tolist()


def material_columns(classes: Sequence[str], materials: Sequence[str]) -> np.ndarray:
    """Each class's place among `materials` if all of them name one, as "steel" and "oak" do; else -1 for all."""
    try:
        return np.array([materials.index(material(name).label) for name in classes])
    except InputError:
        return np.full(len(classes), -1)


@dataclass(frozen=True, eq=False)
class Examples:
    classes: list[str]
    known: Heard
    targets: np.ndarray  # (m,) index of each known knock's class
    columns: np.ndarray  # (classes,)
    weights: Sequence[float]  # of the cues

    def logits(self, heard: Heard) -> np.ndarray:
        return cues(heard, self.known, self.targets, self.columns) @ self.weights

    def held_out(self, groups: np.ndarray) -> np.ndarray | None:
        """The cues of each known knock from those of other `groups` (m,), or None if some class has just one."""
        if any(len(set(groups[self.targets == number])) < 2 for number in range(len(self.classes))):
            return None
        batches = np.array_split(np.arange(len(groups)), -(-len(groups) // 200))
        others = (
            cues(self.known[at], self.known, self.targets, self.columns, groups[at, None] != groups) for at in batches
        )
        return np.concatenate(list(others))

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self.known) | {"targets": self.targets, "columns": self.columns, "weights": np.array(self.weights)}

    @staticmethod
    def from_arrays(classes: list[str], arrays: Mapping[str, np.ndarray]) -> "Examples":
        known = Heard(arrays["logits"], arrays["embeddings"], arrays["fingerprints"])
        return Examples(classes, known, arrays["targets"], arrays["columns"], arrays["weights"].tolist())
