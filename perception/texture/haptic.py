"""BioTac trials, as in the PHAC-2 corpus: reading, the paper's preprocessing, and the haptic CNN."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import uniform_filter1d
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from torch import nn

from ...errors import InputError
from ...recordings.importers.series import read_series

LENGTH = 150
COMPONENTS = 4

_FINGERS = ("F0", "F1")
_CHANNELS = {"pdc": 1, "pac": 22, "tdc": 1, "tac": 1, "Electrodes": 19}


def biotac_signals(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """(2 fingers, 23, 150) for one procedure: P_DC, P_AC, T_DC, T_AC and 19 electrodes, each standardised.

    `arrays` are named as in PHAC-2, from "F0pdc" to "F1Electrodes", each (channels, n) at 100 Hz. P_AC has 22
    samples in each of those frames, which are averaged.
    """
    fingers = []
    for finger in _FINGERS:
        rows = []
        for name, channels in _CHANNELS.items():
            values = np.atleast_2d(arrays.get(finger + name, [])).astype(float)
            if len(values) != channels or values.shape[1] < 2 or not np.isfinite(values).all():
                raise InputError(f"a BioTac trial needs {finger + name}, finite and of shape ({channels}, n)")
            rows.append(_to_length(values.mean(axis=0, keepdims=True) if name == "pac" else values))
        fingers.append(np.vstack(rows))
    return np.array(fingers)


def read_biotac(path: str | Path) -> np.ndarray:
    """The `biotac_signals` of an NPZ file."""
    signals = read_series(path, rate=100).signals
    try:
        return biotac_signals(signals)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _to_length(values: np.ndarray) -> np.ndarray:
    count = values.shape[1]
    values = (values - values.mean(axis=1, keepdims=True)) / np.maximum(values.std(axis=1, keepdims=True), 1e-9)
    smooth = uniform_filter1d(values, max(round(count / LENGTH), 1), axis=1)
    return make_interp_spline(np.arange(count), smooth, k=1, axis=1)(np.linspace(0, count - 1, LENGTH))


class HapticPreprocessor(TransformerMixin, BaseEstimator):
    """Trials (n, procedures, 2, 23, 150) to (n, 16 * procedures, 150): 64 signals for PHAC-2's four.

    Each procedure's electrodes are reduced to their four principal components in the training trials.
    """

    def fit(self, X: np.ndarray | Sequence[np.ndarray], y: object = None) -> Self:
        electrodes = np.moveaxis(np.asarray(X)[..., 4:, :], (1, 3), (0, 4))
        self.components_ = np.array([PCA(COMPONENTS).fit(each.reshape(-1, 19)).components_ for each in electrodes])
        return self

    def transform(self, X: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
        trials = np.asarray(X)
        reduced = np.einsum("pce,npfet->npfct", self.components_, trials[..., 4:, :])
        signals = np.concatenate([trials[..., :4, :], reduced], axis=3)
        return signals.reshape(len(trials), -1, LENGTH).astype(np.float32)


def haptic_cnn(signals: int = 64, width: int = 32) -> nn.Module:
    """(batch, signals, 150) to (batch, width), after Gao and others (2016); the layers' sizes are ours.

    Three grouped convolutions keep the signals apart until the fully connected layer.
    """
    layers: list[nn.Module] = []
    for inputs, kernel in ((1, 7), (4, 5), (4, 3)):
        layers += [nn.Conv1d(inputs * signals, 4 * signals, kernel, 2, kernel // 2, groups=signals), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.3), nn.Linear(4 * signals * -(-LENGTH // 8), width))
