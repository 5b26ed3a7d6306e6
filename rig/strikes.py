"""Strike extraction: where in a recording the blow lies, and the fixed window around it."""

import numba
import numpy as np

from .streams import SAMPLE_RATE

WINDOW = 20_000
STRIKE_INDEX = 4_000  # where the strike's peak lies in a window at 44.1 kHz
_BLOCK = 1_000
# A strike is audible when at most this share of the recording comes within this factor of its level.
_AUDIBLE, _RIVAL_SHARE = 1.5, 0.1


@numba.njit(cache=True, fastmath=True)
def locate_strike(samples: np.ndarray, first: int, last: int) -> tuple[int, bool]:
    """The peak sample of the strike in `samples[first:last]`, and whether it stands out from the noise.

    Mean levels of 1,000-sample blocks are compared with their neighbours', and the most prominent block
    wins. With no strike, as on foam, that is a ripple of the servo's noise.
    """
    count = len(samples) // _BLOCK
    if count == 0:
        return 0, False
    low = min(max(first // _BLOCK, 0), count - 1)
    high = min(max(-(-last // _BLOCK), low + 1), count)
    levels = np.empty(count)
    for block in range(count):
        piece, total = samples[block * _BLOCK : (block + 1) * _BLOCK], np.float32(0)
        for index in range(_BLOCK):
            total += abs(piece[index])
        levels[block] = total
    best, best_prominence = low, -1e30
    for block in range(low, high):
        # A strike may straddle two blocks, so each side is judged by the quieter of its nearest two.
        before = min(levels[max(block - 1, 0)], levels[max(block - 2, 0)]) if block else 0.0
        after = min(levels[block + 1], levels[min(block + 2, count - 1)]) if block + 1 < count else 0.0
        if levels[block] - max(before, after) > best_prominence:
            best, best_prominence = block, levels[block] - max(before, after)
    peak = max(best - 1, 0) * _BLOCK
    for index in range(peak, (best + 1) * _BLOCK):
        if abs(samples[index]) > abs(samples[peak]):
            peak = index
    rivals = 0
    for block in range(count):
        rivals += _AUDIBLE * levels[block] >= levels[best]
    return peak, rivals <= _RIVAL_SHARE * count + 1


def strike_window(samples: np.ndarray, peak: int, sample_rate: int = SAMPLE_RATE) -> np.ndarray:
    """The 0.45 s of `samples` (..., n) around a strike's `peak` sample, padded with zeros at the ends."""
    length = round(WINDOW * sample_rate / SAMPLE_RATE)
    start = peak - round(STRIKE_INDEX * sample_rate / SAMPLE_RATE)
    piece = samples[..., max(start, 0) : max(start + length, 0)]
    if piece.shape[-1] == length:
        return piece
    window = np.zeros((*samples.shape[:-1], length), samples.dtype)
    window[..., max(-start, 0) :][..., : piece.shape[-1]] = piece
    return window


def find_strikes(samples: np.ndarray, sample_rate: int, *, least_gap: float = 0.25) -> np.ndarray:
    """Peak samples (k,) of the separate strikes in a long recording (n,) or (channels, n), at any gain.

    A strike is a sudden rise to at least five times the background and a tenth of the loudest one.
    """
    from scipy.signal import find_peaks

    channels = np.atleast_2d(samples)
    block = max(round(0.005 * sample_rate), 1)
    count = channels.shape[1] // block
    if count < 3:
        return np.zeros(0, np.int64)
    blocks = channels[:, : count * block].reshape(len(channels), count, block)
    offsets = channels.mean(axis=1, keepdims=True)
    envelope = np.maximum(blocks.max(axis=2) - offsets, offsets - blocks.min(axis=2)).max(axis=0)
    background = np.quantile(envelope, 0.1)
    padded = np.pad(envelope, (10, 1), constant_values=background)
    peaks, _ = find_peaks(
        padded,
        height=max(5 * background, 0.1 * envelope.max(), 1e-12),
        distance=max(least_gap * sample_rate / block, 1),
    )
    # Beats within a long ring are peaks too, but they do not rise suddenly.
    sudden = [peak - 10 for peak in peaks if padded[peak] > 2 * np.median(padded[peak - 10 : peak])]
    within = [np.abs(blocks[:, index] - offsets).max(axis=0).argmax() for index in sudden]
    return np.array(sudden, np.int64) * block + np.array(within, np.int64)
