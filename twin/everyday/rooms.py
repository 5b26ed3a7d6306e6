"""All between a sound and its file: the room, the microphone, noise, and what recorders do to a signal."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import soxr
from scipy import fft, signal

from ...rig.streams import SAMPLE_RATE
from .draws import between, decibels, scatter

_ECHO_SAMPLES, _NOISE_SAMPLES, _NOISES = 24_000, 65_536, 600
_BAND_EDGES_HZ = (0, 500, 2000, 6000, np.inf)
_RATES = {44_100: 0.6, 32_000: 0.17, 24_000: 0.04, 22_050: 0.05, 16_000: 0.09, 11_025: 0.02, 8_000: 0.03}


@dataclass(frozen=True, eq=False)
class Room:
    """A recording set-up. Its `rate` also stands for the low-pass filter of a lossy codec."""

    on_object: bool  # a contact pickup, and not a microphone in the air
    echoes: np.ndarray  # (n,) impulse response at 44.1 kHz
    colouring: np.ndarray  # (k, 6) second-order sections
    noise: np.ndarray  # (n,) as a share of a knock's peak
    overdrive: float  # the peak, as a share of what would clip
    squeeze: float  # 0 for none; a compressor is above it, and a noise gate below
    rate: int


def draw_room(rng: np.random.Generator, *, harsh: bool = False) -> Room:
    """With `harsh`, the echoes, colouring and noise reach beyond their usual ranges."""
    on_object = rng.random() < 0.15
    reach = 1.6 if harsh else 1.0
    sections = [_section(between(rng, 20, 250 * reach), (1, 0, 0), 0.7)]
    for _ in range(3):
        gain, q = decibels(rng, -8 * reach, 8 * reach) ** 0.5, between(rng, 0.4, 3)
        sections.append(_section(between(rng, 150, 14e3), (1, gain / q, 1), q * gain))
    if on_object or rng.random() < 0.25:  # the pickup's own resonance, or a dull microphone
        sections.append(_section(between(rng, 3e3, 16e3), (0, 0, 1), between(rng, 0.5, 8 if on_object else 1.5)))
    return Room(
        on_object=on_object,
        echoes=np.ones(1, np.float32) if on_object else _echoes(rng, harsh),
        colouring=np.array(sections),
        noise=_noise(int(rng.integers(_NOISES))) * (decibels(rng, -55, -27) if harsh else decibels(rng, -80, -32)),
        overdrive=decibels(rng, 0, 18) if rng.random() < 0.25 else 1.0,
        squeeze=rng.uniform(-0.5, 0.6) if rng.random() < 0.2 else 0.0,
        rate=int(rng.choice(list(_RATES), p=list(_RATES.values()))),
    )


def capture(sound: np.ndarray, room: Room, rng: np.random.Generator) -> np.ndarray:
    """The recording (m,) at `room.rate`, with full scale at 1, of a `sound` (n,) at 44.1 kHz that has its echoes."""
    heard = np.asarray(signal.sosfilt(room.colouring, sound), np.float32)
    heard /= np.abs(heard).max()
    noise = room.noise[rng.integers(_NOISE_SAMPLES - len(heard)) :][: len(heard)]
    if rng.random() < 0.3:  # people and machines move
        noise = noise * np.interp(np.linspace(0, 9, len(noise)), range(10), scatter(rng, 0.6, 10))
    heard += noise
    if room.squeeze:
        follow = 1 / (between(rng, 0.005, 0.08) * SAMPLE_RATE)
        level = np.asarray(signal.lfilter([follow], [1, follow - 1], np.abs(heard)), np.float32)
        over = level / (level.max() * decibels(rng, -30, -10))
        heard *= (np.maximum(over, 1) if room.squeeze > 0 else np.minimum(over + 1e-3, 1)) ** -room.squeeze
    heard = np.clip(heard * (room.overdrive / np.abs(heard).max()), -1, 1)
    return heard if room.rate == SAMPLE_RATE else soxr.resample(heard, SAMPLE_RATE, room.rate)


def _section(hertz: float, numerator: tuple[float, float, float], q: float) -> np.ndarray:
    """The digital form of (a s**2 + b s + c) / (s**2 + s / q + 1), by the bilinear transform."""
    k = 1 / np.tan(np.pi * hertz / SAMPLE_RATE)
    above, below = np.array([numerator, (1, 1 / q, 1)]) @ [[k * k, -2 * k * k, k * k], [k, 0, -k], [1, 2, 1]]
    return np.append(above, below) / below[0]


@cache
def _banded_noise() -> np.ndarray:
    """(bands, n) that sum to white noise of unit power."""
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(8 * _NOISE_SAMPLES))
    bands = np.digitize(np.linspace(0, SAMPLE_RATE / 2, len(spectrum)), _BAND_EDGES_HZ)
    return np.array([np.fft.irfft(spectrum * (bands == band)) for band in range(1, len(_BAND_EDGES_HZ))], np.float32)


def _echoes(rng: np.random.Generator, harsh: bool) -> np.ndarray:
    """The direct sound, a few reflections, and a diffuse tail that dies sooner at high frequencies."""
    seconds = between(rng, 0.5, 1.4) if harsh else between(rng, 0.12, 0.9)
    times = seconds * between(rng, 0.65, 0.95) ** np.array([rng.uniform(-1, 1), 0, 1, 2.5])
    start, time = rng.integers(7 * _NOISE_SAMPLES), np.arange(_ECHO_SAMPLES, dtype=np.float32) / SAMPLE_RATE
    envelopes = np.exp(np.outer(-np.log(1000) / times, time).astype(np.float32))
    echoes = np.sum(_banded_noise()[:, start : start + _ECHO_SAMPLES] * envelopes, axis=0)
    echoes *= np.minimum(time / between(rng, 0.003, 0.02), 1) * np.minimum(10 * (time[-1] - time), 1)
    diffuse = decibels(rng, -12, 6) if harsh else decibels(rng, -28, 3)
    echoes *= diffuse / np.linalg.norm(echoes)
    echoes[0] = 1
    echoes[round(between(rng, 8, 130))] += rng.uniform(0, 0.7)  # off the table
    echoes[rng.integers(100, 900, 4)] += min(diffuse, 1) * rng.uniform(-0.5, 0.5, 4)
    return echoes


@cache
def _noise(number: int) -> np.ndarray:
    """Hiss and rumble of unit power, now and then with mains hum or the whine of a motor."""
    rng, bins = np.random.default_rng(number), _NOISE_SAMPLES // 2 + 1
    octaves = np.log2(np.maximum(np.linspace(0, SAMPLE_RATE / 2, bins, dtype=np.float32), 30) / 30)
    knots = np.arange(11)
    levels = np.interp(octaves, knots, -rng.uniform(0, 0.75) * knots + rng.normal(0, 0.35, 11))
    spectrum = rng.standard_normal(2 * bins, np.float32).view(np.complex64) * np.exp(levels.astype(np.float32))
    if rng.random() < 0.5:
        pitch = rng.choice([50, 60, between(rng, 80, 1500)])
        tones = np.append(pitch * rng.integers(1, 12, 4), [between(rng, 300, 15e3) for _ in range(2)])
        spectrum[np.round(tones * _NOISE_SAMPLES / SAMPLE_RATE).astype(int)] *= 10 ** rng.uniform(0.5, 2.2, 6)
    noise = np.asarray(fft.irfft(spectrum))
    return noise / noise.std()
