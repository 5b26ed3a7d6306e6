"""Strike extraction: where in a recording the blow lies, and the fixed window around it."""

import numpy as np

from ..kernels import kernel_with
from .streams import SAMPLE_RATE

WINDOW = 20_000
STRIKE_INDEX = 4_000  # where the strike's peak lies in a window at 44.1 kHz
_BLOCK = 1_000
# A strike is audible when at most this share of the recording comes within this factor of its level.
_AUDIBLE, _RIVAL_SHARE = 1.5, 0.1
_HOP_SECONDS, _MEMORY = 128 / SAMPLE_RATE, 17  # a frame is compared with the median of 17 before it: 50 ms
_RISE, _LASTING_RISE = 5.0, 40.0  # of amplitude; what does not fade at once may be a motor that starts
_FAINTEST, _ECHO_SECONDS = 0.05, 0.3


@kernel_with(fastmath=True)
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


def find_strikes(samples: np.ndarray, sample_rate: int, *, least_gap: float = 0.15) -> np.ndarray:
    """Peak samples (k,) of the separate strikes in a long recording (n,) or (channels, n), at any gain.

    A strike is a sudden fivefold rise in some octave, so it is found over the ring of an earlier one too.
    It adds at least a twentieth of what the loudest adds. Within 0.3 s of one twice as loud, it is a bounce.
    """
    from scipy.signal import find_peaks

    channels = np.atleast_2d(samples)
    hop = max(round(_HOP_SECONDS * sample_rate), 4)
    if channels.shape[1] < 5 * hop:
        return np.zeros(0, np.int64)
    offsets = channels.mean(axis=1, keepdims=True)
    added = np.sqrt(sum(_added_power(channel, hop) for channel in channels - offsets))
    frames, _ = find_peaks(
        np.pad(added, 1), height=max(_FAINTEST * added.max(), 1e-12), distance=max(least_gap * sample_rate / hop, 1)
    )
    frames = frames - 1
    echoes = (np.diff(frames) < _ECHO_SECONDS * sample_rate / hop) & (added[frames[1:]] < added[frames[:-1]] / 2)
    starts = np.maximum(np.delete(frames, np.flatnonzero(echoes) + 1) - 2, 0) * hop
    within = [np.abs(channels[:, start : start + 7 * hop] - offsets).max(axis=0).argmax() for start in starts]
    return starts + np.array(within, np.int64)


def _added_power(samples: np.ndarray, hop: int) -> np.ndarray:
    """The power (frames,) in those octaves that have just risen, in frames that start at multiples of `hop`."""
    from scipy.fft import rfft
    from scipy.ndimage import median_filter

    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(np.float32), 2 * hop)[::hop]
    window = np.hanning(2 * hop).astype(np.float32)
    edges = np.append(0, 2 ** np.arange(2, int(np.log2(hop - 1)) + 1))
    pieces = (np.asarray(rfft(frames[at : at + 4096] * window)) for at in range(0, len(frames), 4096))
    power = np.concatenate([np.add.reduceat(np.abs(piece) ** 2, edges, axis=1) for piece in pieces]).T
    background, lag = np.sort(power)[:, [len(frames) // 10]], _MEMORY // 2 + 3
    margin = np.repeat(background, lag, axis=1)
    usual = median_filter(np.hstack([margin, power, margin]).ravel(), _MEMORY, mode="nearest").reshape(len(power), -1)
    before = np.maximum(usual[:, : -2 * lag], background)
    before[0] *= 6  # rumble has few degrees of freedom in a frame, and so varies more than other noise
    fading = power > 4 * usual[:, 2 * lag :]
    return np.sum(power * (power > before * np.where(fading, _RISE, _LASTING_RISE) ** 2), axis=0)
