"""The frequencies and decay of an object, from recordings of it ringing after blows.

Each peak of the mean spectrum is fitted in each ring as one pole, or two, on a smooth background. Medians over
the rings make the answer, so a pitch that wanders from tap to tap does not pass for damping.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.fft import prev_fast_len, rfft
from scipy.linalg import solve_toeplitz
from scipy.ndimage import maximum_filter1d
from scipy.signal import find_peaks, peak_widths

from ...rig.streams import SAMPLE_RATE
from ...rig.strikes import find_strikes

LOWEST_HZ, HIGHEST_HZ = 100.0, 18_000.0
MOST_RINGS = 120
_SHORTEST, _LONGEST = SAMPLE_RATE // 20, 3 * SAMPLE_RATE // 2  # samples of a ring
_BLOCK = 44  # samples
_LEAD_BLOCKS, _CONTACT_BLOCKS, _BOUNCE_BLOCKS = 30, 3, 150
_PREDICTOR = 32  # samples
_FADES = (4.0, 25.0, 150.0)  # 1/s; each brings out the modes that decay about so fast
_PEAKS = 30  # for each fade
_SURROUNDINGS = 600.0  # Hz over which the height of a peak is judged
_BAND = 6  # half-widths on each side of a peak


@dataclass(frozen=True)
class Mode:
    frequency_hz: float
    decay_rate: float  # 1/s, of amplitude
    level_db: float  # its energy, below the strongest mode's
    rings: int  # in which it was found
    decay_error: float  # standard error, as a share of the decay rate


def cut_rings(samples: np.ndarray) -> list[np.ndarray]:
    """What follows each blow in `samples` (channels, n) at 44.1 kHz, once for each channel."""
    sharp = np.diff(samples, prepend=samples[:, :1])  # hum and rumble must not hide a light blow
    peaks, rings = find_strikes(sharp, SAMPLE_RATE).tolist(), []
    ends = [*(peak - SAMPLE_RATE // 50 for peak in peaks[1:]), samples.shape[1]]
    for peak, end in zip(peaks, ends, strict=False):
        for channel in samples:
            begin = max(peak - _LEAD_BLOCKS * _BLOCK, 0)
            start = begin + _free_from(channel[begin:end])
            ring = np.trim_zeros(channel[start : min(end, start + _LONGEST)], "b")
            if len(ring) >= _SHORTEST:
                rings.append(ring)
    return rings


def find_modes(rings: Sequence[np.ndarray], least_quality: float = 10, highest_hz: float = np.inf) -> list[Mode]:
    """By rising frequency, those modes that at least a quarter of the `rings` show clearly."""
    if not rings:
        return []
    length = cast(int, prev_fast_len(int(np.quantile(list(map(len, rings)), 0.3, method="lower")), real=True))
    usable = [ring[:length] for ring in rings if len(ring) >= length]
    sounds = np.array(usable[:: -(-len(usable) // MOST_RINGS)], np.float32)
    sounds -= sounds.mean(axis=1, keepdims=True)
    sounds /= np.linalg.norm(np.diff(sounds), axis=1, keepdims=True) + 1e-20
    spectra = {count: np.asarray(rfft(sounds[:, :count])) for count in (length // 16, length // 4, length)}
    least = max(-(-len(sounds) // 4), min(len(sounds), 2))
    found = []
    for hertz, decay in _candidates(sounds):
        poles = np.zeros((0, 3))
        for _ in range(2):  # the second time in a band of the right width
            poles = _fit_peak(spectra, hertz, decay)
            if len(poles) < least:
                break
            hertz, decay, _ = np.median(poles, axis=0)
        else:
            if np.pi * hertz / decay >= least_quality and hertz < highest_hz:
                spread = 1.48 * np.median(np.abs(np.log(poles[:, 1] / decay))) if len(poles) > 2 else 0.3
                found.append((np.median(poles[:, 2]) * len(poles), hertz, decay, len(poles), 1.25 * spread))
    modes: list[Mode] = []
    for energy, hertz, decay, count, spread in sorted(found, reverse=True):
        level = 10 * np.log10(energy / max(found)[0])
        steady = decay * length < 3 * SAMPLE_RATE and level < -15 and count < 0.8 * len(sounds)  # hum, or a whine
        apart = (2 * np.pi * abs(hertz - m.frequency_hz) > max(decay, m.decay_rate, 1e-3 * hertz) for m in modes)
        if all(apart) and not steady:
            modes.append(Mode(float(hertz), float(decay), float(level), count, float(spread / np.sqrt(count))))
    return sorted(modes, key=lambda mode: mode.frequency_hz)


def _free_from(sound: np.ndarray) -> int:
    """Samples from just before a blow until it has stopped bouncing and clipping.

    Ringing can be predicted from the samples before it, and a new blow cannot.
    """
    count = min(len(sound) // _BLOCK, _BOUNCE_BLOCKS)
    early = sound[: count * _BLOCK].astype(float)
    if count <= _LEAD_BLOCKS or not np.ptp(early):
        return len(sound)
    faded = (early - early.mean()) * np.minimum(np.linspace(3, 0, len(early)), 1)
    lags = np.array([faded[lag:] @ faded[: len(faded) - lag] for lag in range(_PREDICTOR + 1)])
    lags[0] *= 1 + 1e-6
    surprise = np.convolve(early - early[0], np.append(1, -solve_toeplitz(lags[:-1], lags[1:])))[: len(early)]
    peaks, levels = (np.abs(each).reshape(count, _BLOCK).max(axis=1) for each in (early, surprise))
    recent = np.append(np.inf, maximum_filter1d(levels, 5, origin=2)[:-1])
    bounced = levels > np.maximum(3 * recent, 0.1 * levels.max())
    bounced[_LEAD_BLOCKS] = True
    clipped = (peaks > 0.95) & (peaks < 1.2)
    return (int(np.flatnonzero(bounced | clipped)[-1]) + _CONTACT_BLOCKS) * _BLOCK


def _candidates(sounds: np.ndarray) -> list[tuple[float, float]]:
    """Frequencies and rough decay rates of the peaks."""
    found: list[tuple[float, float]] = []
    for fade in _FADES:
        count = min(sounds.shape[1], round(5 / fade * SAMPLE_RATE))
        times = np.arange(count) / SAMPLE_RATE
        window = np.exp(-fade * times) * np.minimum(times / 5e-4, np.linspace(4, 0, count)).clip(max=1)
        power = np.mean(np.abs(np.asarray(rfft(sounds[:, :count] * window.astype(np.float32), 2 * count))) ** 2, 0)
        spacing = SAMPLE_RATE / (2 * count)
        levels = 10 * np.log10(power[: round(HIGHEST_HZ / spacing)] + 1e-30)
        span = round(_SURROUNDINGS / spacing)
        peaks = find_peaks(levels, prominence=3 + 5 / np.sqrt(len(sounds)), wlen=2 * span)[0]
        floors = np.median(levels[: len(levels) // span * span].reshape(-1, span), axis=1)
        peaks = peaks[np.argsort(np.interp(peaks, (np.arange(len(floors)) + 0.5) * span, floors) - levels[peaks])]
        peaks = peaks[peaks * spacing > LOWEST_HZ][:_PEAKS]
        widths = peak_widths(power[: len(levels)], peaks)[0] * spacing
        for hertz, width in zip(peaks * spacing, widths, strict=True):
            decay = max(np.pi * width - fade, fade / 2)
            if all(abs(hertz - known) > width / 2 or decay > 5 * rate for known, rate in found):
                found.append((hertz, decay))
    return found


def _fit_peak(spectra: dict[int, np.ndarray], hertz: float, decay: float) -> np.ndarray:
    """(k, 3) frequency, decay rate and energy in the k rings that show a mode near `hertz`."""
    count = next((count for count in spectra if decay * count > 8 * SAMPLE_RATE), max(spectra))
    spacing = SAMPLE_RATE / count
    reach = max(_BAND * decay / (2 * np.pi), 12 * spacing, 2e-3 * hertz)
    first, last = max(round((hertz - reach) / spacing), 1), min(round((hertz + reach) / spacing), count // 2)
    places = (np.arange(first, last + 1) * spacing - hertz) / reach
    lines = spectra[count][:, first : last + 1].astype(complex)
    single, double = (_fit_poles(places, lines, order, decay / (2 * np.pi * reach)) for order in (1, 2))
    two = np.sum(np.abs(double[2]) ** 2, axis=1) < 0.5 * np.sum(np.abs(single[2]) ** 2, axis=1)
    pole, amplitude, residual = (np.where(two[:, None], *pair) for pair in zip(double, single, strict=True))
    powers = np.abs(amplitude[..., None] / (places - pole[..., None])) ** 2
    energies = powers.sum(axis=2) * (np.abs(np.real(pole)) < 0.4) * (np.imag(pole) > 0)
    rivals = energies > 0.05 * energies.max(axis=1, keepdims=True)
    rows, best = np.arange(len(lines)), np.where(rivals, np.abs(np.real(pole)), np.inf).argmin(axis=1)
    pole, energy, power, noise = pole[rows, best], energies[rows, best], powers[rows, best], np.abs(residual) ** 2
    rates = 2 * np.pi * reach * np.imag(pole)
    # It must explain its own peak, unlike a steady tone, and stand above its surroundings, unlike a room's echo.
    clear = (energy > 30 * noise.mean(axis=1)) & (np.sum(power**2, axis=1) > 4 * np.sum(power * noise, axis=1))
    around, gap = spectra[count][:, max(first - 2 * len(places), 1) : last + 2 * len(places)], len(places) // 5
    # Second differences keep an echo's roughness, and drop the smooth skirts of other modes.
    rough = np.abs(around[:, 2 * gap :] - 2 * around[:, gap:-gap] + around[:, : -2 * gap]) ** 2 / 6
    clear &= power.max(axis=1) > 15 * np.median(rough, axis=1)
    clear &= (rates * count > 0.3 * SAMPLE_RATE) & (np.imag(pole) < 0.7)
    return np.column_stack([hertz + reach * np.real(pole), rates, energy * spacing])[clear]


def _fit_poles(places: np.ndarray, lines: np.ndarray, order: int, width: float) -> tuple[np.ndarray, ...]:
    """Poles and residues (rings, order) of `lines` (rings, n) at `places` (n,), and what they leave (rings, n).

    It is Sanathanan and Koerner's iteration, which after two rounds takes its own fit as the instrument, so
    that noise does not bias it.
    """
    powers = places[:, None] ** np.arange(order + 2)
    denominator = np.broadcast_to((places - 1j * width) ** order, lines.shape)
    fitted, upper, lower = lines, np.zeros(0), np.zeros(0)
    for number in range(6):
        terms, instruments = (
            np.concatenate([powers / denominator[..., None], -(each / denominator)[..., None] * powers[:, :order]], 2)
            for each in (lines, fitted if number > 1 else lines)
        )
        adjoint = instruments.conj().transpose(0, 2, 1)
        matrix = adjoint @ terms
        matrix += 1e-12 * np.abs(matrix) * np.eye(2 * order + 2) + 1e-200 * np.eye(2 * order + 2)
        solved = np.linalg.solve(matrix, adjoint @ (lines / denominator * powers[:, order])[..., None])[..., 0]
        upper, lower = solved[:, : order + 2], solved[:, order + 2 :]
        denominator = lower @ powers[:, :order].T + powers[:, order] + 1e-12j
        fitted = upper @ powers.T / denominator
    if order == 1:
        poles, slopes = -lower, 1.0
    else:
        slopes = np.sqrt(lower[:, 1:] ** 2 - 4 * lower[:, :1]) * [1, -1] + 1e-12
        poles = (slopes - lower[:, 1:]) / 2
    return poles, np.sum(upper[:, None] * poles[..., None] ** np.arange(order + 2), axis=2) / slopes, lines - fitted
