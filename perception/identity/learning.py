"""Training and calibrating our identity network, on objects that each have two or more explorations."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...errors import InputError
from ..tap_encoder import Weights, encode, loaded_weights, stored_weights
from ..tap_training import TapNetwork, digest, draw_sets, thinned_geometry
from ..taps import Taps
from ..training import Schedule, fit, network_arrays, shuffled_batches
from .model import CALIBRATED_COUNTS, IdentityModel
from .network import contact_matches, match_logits, new_head, signatures
from .scoring import enrolled, usable

SCHEDULE = Schedule(epochs=20, learning_rate=2e-3, weight_decay=0.1, warmup_epochs=1, clip_norm=2.0)
_OBJECTS_IN_BATCH, _ASKED, _ENROLLED = 40, 12, 24
_ASKED_SIZES = (3, 12)
_STRANGER_SHARE = 0.3


def learn_identities(
    training: Sequence[Sequence[Taps]],
    validation: Mapping[str, Sequence[Taps]],
    start: Weights,
    schedule: Schedule = SCHEDULE,
    *,
    checkpoints: Path | None = None,
    progress: bool = False,
) -> IdentityModel:
    """Learn what stays the same between explorations of one object. The model's gallery is empty.

    `start` is an encoder's weights or a whole identity network's. `validation`, other objects, only calibrates.
    """
    objects = [kept for explorations in training if len(kept := usable(explorations)) > 1]
    if len(objects) < 2:
        raise InputError("learning needs at least two objects that were each explored twice; collect with --repeats 2")
    everything = [taps for explorations in objects for taps in explorations]
    first = new_head(np.random.default_rng(schedule.seed)) | dict(start)
    network = TapNetwork(dict(sorted(first.items())), everything)

    def batches(_: int, random: np.random.Generator) -> list[tuple[np.ndarray, np.random.Generator]]:
        return [(batch, random) for batch in shuffled_batches(len(objects), _OBJECTS_IN_BATCH, random)]

    def loss(batch: tuple[np.ndarray, np.random.Generator], device: torch.device) -> torch.Tensor:
        chosen, random = batch
        pairs = [[objects[number][at] for at in random.permutation(len(objects[number]))[:2]] for number in chosen]
        weights, sides = network.weights, []
        thinning = int(random.integers(2**32))  # the same on both sides
        for explorations, size in zip(zip(*pairs, strict=True), (_ASKED, _ENROLLED), strict=True):
            sets = draw_sets(explorations, size, random)
            places = torch.from_numpy(thinned_geometry(sets, np.random.default_rng(thinning))[1]).to(device)
            codes = encode(weights, network.inputs(sets, random, device), network.dropout)
            sides.append(signatures(weights, codes, places, torch, network.dropout))
        asked, known = sides
        matches, total = contact_matches(asked, known, torch), torch.zeros((), device=device)
        for size in _ASKED_SIZES:
            cut = (values.reshape(-1, size, values.shape[-1]) for values in (asked, matches))
            logits = match_logits(weights, next(cut), known, next(cut), torch)
            targets = torch.arange(len(pairs), device=device).repeat_interleave(_ASKED // size)
            total = total + _open_set_loss(logits, targets)
        return total

    fit(network, batches, loss, schedule, checkpoints=checkpoints, data_key=digest(everything), progress=progress)
    model = IdentityModel(loaded_weights(stored_weights(network_arrays(network))))
    model.calibration = calibration(model, validation, np.random.default_rng(schedule.seed))
    return model


def calibration(
    model: IdentityModel, validation: Mapping[str, Sequence[Taps]], random: np.random.Generator
) -> list[list[float]]:
    """Enrol each object's first exploration and ask with its others, with the object in the gallery and out of it."""
    objects = {name: kept for name, explorations in validation.items() if len(kept := usable(explorations)) > 1}
    if len(objects) < 2:
        raise InputError("calibrating needs at least two validation objects that were each explored twice")
    gallery = enrolled(model, {name: explorations[:1] for name, explorations in objects.items()})
    rows = []
    for count in CALIBRATED_COUNTS:
        asked = [
            (taps[random.permutation(len(taps))[:count]], gallery.names.index(name))
            for name, explorations in objects.items()
            for taps in explorations[1:]
            for _ in range(16 // count + 1)
        ]
        rows.append(_fitted(np.array([gallery.logits(taps) for taps, _ in asked]), np.array([at for _, at in asked])))
    return rows


def _open_set_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """A stranger has the logit zero: it should lose to the right object, and win once that is taken away."""
    padded = torch.nn.functional.pad(logits, (0, 1))
    without = padded.scatter(1, targets[:, None], -1e4)
    return torch.nn.functional.cross_entropy(padded, targets) + _STRANGER_SHARE * without.logsumexp(1).mean()


def _fitted(logits: np.ndarray, targets: np.ndarray) -> list[float]:
    rows = np.arange(len(targets))
    without = logits.copy()
    without[rows, targets] = -np.inf

    def surprise(values: np.ndarray) -> float:
        known, strange = (
            log_softmax(np.column_stack((each, np.full(len(each), values[1]))) / np.exp(values[0]), axis=1)
            for each in (logits, without)
        )
        # The small penalty keeps a few objects that all come out right from proving certainty.
        return -(known[rows, targets].mean() + strange[:, -1].mean()) / 2 + values @ (values * (1, 0.1)) / len(rows)

    log_temperature, even = minimize(surprise, np.zeros(2), method="Nelder-Mead").x
    return [float(np.exp(log_temperature)), float(even)]
