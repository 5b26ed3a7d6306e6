"""Fits the twin's noise to a rig's. A closing servo shakes its fingertip broadly, which shows the tip's resonances."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.fft import irfft, rfft
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.optimize import least_squares
from scipy.signal import find_peaks, peak_widths

from ...rig.streams import SAMPLE_RATE
from ...twin.conditions import SPECTRUM_HZ, VARIED, Conditions
from ...twin.microphones import GRAIN, HUM_HARMONICS, card_amplitudes, fingertip_response, servo_amplitudes
from .sounds import FRAME, FRAME_HZ, TAPER, Step, is_whole, mean_power

_HZ = np.fft.rfftfreq(2 * FRAME, 1 / SAMPLE_RATE).clip(min=4)
_LAGS = np.minimum(np.arange(2 * FRAME), np.arange(2 * FRAME, 0, -1))
_FITTED = (FRAME_HZ > 40) & (FRAME_HZ < 20_000)
_ROUNDING = 1 / (12 * 32768**2)  # the power that 16 bits add
_KNOTS = len(SPECTRUM_HZ)
_SPECTRUM_DOUBT = 4.0  # dB
_DECIBELS = 10 / np.log(10)
_NOMINAL = {name: varied.nominal for name, varied in VARIED.items()}
_TONES_HZ = np.geomspace(150, 2500, 1200)
# Logarithms, in this order, and then the spectrum's decibels.
_FREQUENCIES, _LOSSES, _WEIGHTS, _HIGHPASS, _TONE, _LEVEL = slice(0, 4), slice(4, 8), slice(8, 12), 12, 13, 14


class Fit(NamedTuple):
    values: np.ndarray
    cost: float
    misfit: np.ndarray  # (1025,) logarithm of the measured power over the model's


def fit_rest(frames: np.ndarray, closing: np.ndarray) -> list[tuple[float, Conditions]]:
    """One finger's card and hum from `frames` (n, FRAME) at rest: a cost and conditions for 50 Hz mains, then 60."""
    measured, servo = mean_power(frames), mean_power(closing)
    floor = np.log(np.median(measured)) / 2

    def conditions(values: np.ndarray) -> Conditions:
        return {"noise_floor": np.exp(values[:, 0]), "hum": np.exp(values[:, 1]), "floor_spectrum": values[:, 3:]}

    fits = []
    for mains in (50, 60):
        lines = sum(np.cos(2 * np.pi * mains * k * _LAGS / SAMPLE_RATE) / (2 * k**2) for k in HUM_HARMONICS)
        hum = _seen(np.asarray(lines) * _FRAMING)

        def model(values: np.ndarray, hum: np.ndarray = hum) -> np.ndarray:
            rows = conditions(values)
            card = _seen(irfft(card_amplitudes(rows, _HZ) ** 2) * _FRAMING * _SPLICING)
            # A servo that holds its place still whispers.
            return card + rows["hum"][:, None] ** 2 * hum + np.exp(values[:, 2:3]) * servo + _ROUNDING

        centre = np.array([floor, floor, -9, *np.zeros(_KNOTS)])
        fit = _fit(model, measured, len(frames), centre, centre, np.array([5, 3, 3, *[_SPECTRUM_DOUBT] * _KNOTS]))
        fits.append((fit.cost, {name: rows[0] for name, rows in conditions(fit.values[None]).items()}))
    return fits


def fit_closing(frames: np.ndarray, rest: np.ndarray) -> tuple[Conditions, float]:
    """One finger's resonances and servo from `frames` (n, FRAME) of it closing, and the misfit's RMS in dB."""
    measured, background = mean_power(frames), mean_power(rest)
    background = np.minimum(background, 0.9 * measured)

    def model(values: np.ndarray) -> np.ndarray:
        rows = _closing_conditions(values)
        amplitudes = servo_amplitudes(rows, np.abs(fingertip_response(rows, _HZ)), _HZ)
        return _seen(irfft(amplitudes**2) * _FRAMING * _CROSSFADING) + background

    names = ("tip_frequencies", "tip_losses", "tip_weights", "highpass_hz", "servo_tone_hz")
    centre = np.hstack([*(np.log(_NOMINAL[name][0]) for name in names), np.log(measured.mean()) / 2, np.zeros(_KNOTS)])
    doubt = np.hstack([np.full(4, 2.0), np.full(8, 1.0), 0.5, 2, 5, np.full(_KNOTS, _SPECTRUM_DOUBT)])
    heard = np.log(measured - background)
    # Noise that sinks under the card's has no peaks to offer.
    heard = np.maximum(heard, np.log(gaussian_filter1d(background, 8)) - 1)

    def fit(start: np.ndarray) -> Fit:
        return _fit(model, measured, len(frames), start, centre, doubt)

    start = centre.copy()
    start[_TONE] = np.log(_gear_tone(heard))
    start[_FREQUENCIES] = np.log(_broad_peaks(heard))
    best = fit(start)
    for _ in range(3):
        # A resonance that was missed leaves a bump. The one with the least to explain is tried there.
        bumps = gaussian_filter1d(best.misfit * _FITTED, 4)
        if bumps.max() < 0.15 + 1.5 / np.sqrt(len(frames)):
            break
        start = best.values.copy()
        moved = int(np.argmin(start[_WEIGHTS] - start[_LOSSES]))
        start[[moved, 4 + moved, 8 + moved]] = np.log(FRAME_HZ[bumps.argmax()]), *centre[[4 + moved, 8 + moved]]
        start[-_KNOTS:] = 0
        trial = fit(start)
        if trial.cost >= best.cost:
            break
        best = trial
    found = {name: rows[0] for name, rows in _closing_conditions(best.values[None]).items()}
    order = np.argsort(found["tip_frequencies"])
    found |= {name: found[name][order] for name in names[:3]}
    # Only their product with the gain can be heard, so the weights keep their usual sum.
    found["tip_weights"] *= _NOMINAL["tip_weights"][0].sum() / found["tip_weights"].sum()
    return found, float(_DECIBELS * np.sqrt(np.mean(gaussian_filter1d(best.misfit, 2)[_FITTED] ** 2)))


def arm_noise(steps: Sequence[Step]) -> float | None:
    """From probes that met nothing: what the moving arm adds to the moments after it has stopped."""
    found = []
    for step in steps:
        if step.get("primitive") == "probe" and "recording" in step and is_whole(step) and not step["contact"].any():
            samples, times = step["recording"].samples, step["recording.arm_times"] - step["recording.start"]
            rest = samples.shape[1] - SAMPLE_RATE // 5
            travel = np.abs(np.diff(step["recording.arm_joints"][:: max(len(times) // 40, 1)], axis=0)).sum()
            added = np.mean(samples[:, :rest].var(axis=1) - samples[:, rest:].var(axis=1))
            found.append(added * rest / SAMPLE_RATE / max(travel, 1e-3))
    return float(np.sqrt(max(np.median(found), 0))) if found else None


def _closing_conditions(values: np.ndarray) -> Conditions:
    """With a row for each row of `values`, where the twin has one for each finger."""
    sizes = np.exp(values[:, :-_KNOTS].clip(-30, 12))
    return {
        "tip_frequencies": sizes[:, _FREQUENCIES],
        "tip_losses": sizes[:, _LOSSES],
        "tip_weights": sizes[:, _WEIGHTS],
        "highpass_hz": sizes[:, _HIGHPASS],
        "servo_tone_hz": sizes[:, _TONE],
        "servo_noise": sizes[:, _LEVEL],
        "servo_spectrum": values[:, -_KNOTS:],
        "microphone_gain": np.full(len(values), _NOMINAL["microphone_gain"][0]),
    }


def _gear_tone(levels: np.ndarray) -> float:
    """The fundamental whose first multiples stand out most from their surroundings."""
    sharp = levels - median_filter(levels, 15)
    return float(_TONES_HZ[np.argmax(sum(np.interp(k * _TONES_HZ, FRAME_HZ, sharp) / k for k in (1, 2, 3)))])


def _broad_peaks(levels: np.ndarray) -> np.ndarray:
    """(4,) Hz of the most prominent peaks that are too wide to be tones, or usual ones where there are too few."""
    hertz = np.geomspace(200, 18_000, 400)
    smooth = gaussian_filter1d(np.interp(hertz, FRAME_HZ, median_filter(levels, 7)) + 2 * np.log(hertz), 2)
    peaks, traits = find_peaks(smooth, prominence=0.1)
    sizes = traits["prominences"] * np.sqrt(peak_widths(smooth, peaks)[0].clip(max=15))
    found = hertz[peaks[np.argsort(-sizes)[:4]]]
    usual = _NOMINAL["tip_frequencies"][0]
    apart = np.abs(np.log(usual[:, None] / found)).min(axis=1, initial=9)
    return np.sort([*found, *usual[np.argsort(-apart)]][:4])


def _fit(
    model: Callable[[np.ndarray], np.ndarray],
    measured: np.ndarray,
    frames: int,
    start: np.ndarray,
    centre: np.ndarray,
    doubt: np.ndarray,
) -> Fit:
    """Match `model`, which turns rows of values into spectra, to the mean of `frames`, near `centre` by `doubt`."""
    # The second term is the model's own error, and keeps the many high lines from outvoting the few low ones.
    weights = (2 / frames + 0.02**2 * FRAME_HZ / 1000) ** -0.5 * _FITTED

    def misfit(values: np.ndarray) -> np.ndarray:
        return np.log((measured + 1e-20) / model(values).clip(min=1e-20))

    def residuals(values: np.ndarray) -> np.ndarray:
        errors = misfit(values) * weights
        # Lines that the model has no term for count less and less.
        return np.hstack([errors / (1 + (errors / 4) ** 2) ** 0.25, (values - centre) / doubt])

    def jacobian(values: np.ndarray) -> np.ndarray:
        rows = residuals(values + 1e-5 * np.eye(len(values) + 1, len(values), -1))
        return (rows[1:] - rows[0]).T / 1e-5

    solution = least_squares(lambda x: residuals(x[None])[0], start, jacobian, x_scale=doubt, ftol=2e-3, max_nfev=40)  # pyright: ignore
    return Fit(solution.x, solution.cost, misfit(solution.x[None])[0])


def _correlation(window: np.ndarray) -> np.ndarray:
    """What cutting a noise with `window` does to its correlation at _LAGS."""
    correlation = irfft(np.abs(rfft(window.astype(float), 2 * FRAME)) ** 2)
    return correlation / correlation[0]


def _seen(correlations: np.ndarray) -> np.ndarray:
    return np.real(rfft(correlations))[..., ::2]


# A spectrum is blurred by the frames that measure it, and by the grains in which the twin plays it.
_FRAMING = _correlation(TAPER)
_SPLICING = _correlation(np.ones(GRAIN))
_CROSSFADING = _correlation(np.sin(np.pi * (np.arange(2 * GRAIN) + 0.5) / (2 * GRAIN)))
