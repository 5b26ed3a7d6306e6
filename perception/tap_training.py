"""What the material and identity networks share in training: weights as a torch module, and batches of contacts."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from .tap_encoder import standardised
from .taps import Taps, draw_contacts, place_features

_RECOLOURING, _DROPOUT = 0.5, 0.1
_NO_POINTS_SHARE, _NO_DIRECTIONS_SHARE = 0.08, 0.05


class TapNetwork(torch.nn.Module):
    """Named arrays as parameters, to be trained on `explorations`. The features' scales are not learnt."""

    def __init__(self, weights: Mapping[str, np.ndarray], explorations: Sequence[Taps]) -> None:
        super().__init__()
        self._colourings = _finger_differences(explorations)
        for name, array in weights.items():
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(array), not name.startswith("feature_")))
        self.weights = dict(self.named_parameters())

    def dropout(self, values: torch.Tensor) -> torch.Tensor:
        return values * ((torch.rand_like(values) >= _DROPOUT) / (1 - _DROPOUT))

    def inputs(self, sets: Sequence[Taps], random: np.random.Generator, device: torch.device) -> torch.Tensor:
        """Standardised features (sets, n, k), each finger's changed as if it had another microphone and servo.

        Otherwise the network learns each exploration by heart from its microphones.
        """
        fingers = stacked(sets, "fingers")
        drawn = random.integers(len(self._colourings), size=(len(sets), fingers.max() + 1))
        colouring = self._colourings[np.take_along_axis(drawn, fingers, axis=1)]
        features = torch.from_numpy(stacked(sets, "features")).to(device).float()
        return standardised(self.weights, features.add_(torch.from_numpy(colouring).to(device), alpha=_RECOLOURING))


def _finger_differences(explorations: Sequence[Taps]) -> np.ndarray:
    """(m, k) differences between the mean features of two fingers on one object, and a row of zeros."""
    rows = [np.zeros(explorations[0].features.shape[1], np.float32)]
    for taps in explorations:
        fingers, counts = np.unique(taps.fingers, return_counts=True)
        means = [taps.features[taps.fingers == f].mean(axis=0, dtype=np.float32) for f in fingers[counts >= 4]]
        rows += [mean - means[at - 1] for at, mean in enumerate(means) if len(means) > 1]
    return np.array(rows)


def draw_sets(explorations: Sequence[Taps], size: int, random: np.random.Generator) -> list[Taps]:
    return [taps[draw_contacts(taps, size, random)] for taps in explorations]


def stacked(sets: Sequence[Taps], name: str) -> np.ndarray:
    return np.stack([getattr(taps, name) for taps in sets])


def thinned_geometry(sets: Sequence[Taps], random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Places (sets, n, 3) and their features (sets, n, 6). Some sets lose their points or directions, as files do."""
    chance = random.random((len(sets), 1, 1))
    places = np.where(chance < _NO_POINTS_SHARE, np.nan, stacked(sets, "places"))
    return places, place_features(places, stacked(sets, "directions") * (chance < 1 - _NO_DIRECTIONS_SHARE))


def digest(explorations: Sequence[Taps], *more: object) -> str:
    """Names the data of a run, for its checkpoints."""
    summary = hashlib.sha256(repr(more).encode())
    for taps in explorations:
        summary.update(taps.features[:, :8].tobytes() + taps.places.tobytes() + taps.materials.tobytes())
    return summary.hexdigest()
