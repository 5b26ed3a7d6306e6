"""One recorded knock, with all that sounds beside the object: the striker, the table, the air inside, and rattles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, signal

from ...assets.materials import draw_material
from ...rig.streams import SAMPLE_RATE
from ..ringing import ring
from .bodies import SPEED_IN_AIR, TOP_HZ, Body, build_body, draw_body
from .draws import between, decibels
from .rooms import Room, capture
from .shapes import Shape
from .strikers import Striker, contact_force

LEAD_SECONDS = 0.12  # of a recording, before its knock
_LEAD, _LENGTH = round(LEAD_SECONDS * SAMPLE_RATE), 36_000
_SOFT = 1e9  # Pa; below this modulus an object may well be drowned by what surrounds it


class _Voice(NamedTuple):
    """Modes as the microphone hears them after a unit impulse."""

    frequencies_hz: np.ndarray
    decay_rates: np.ndarray
    amplitudes: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """An object where it stands."""

    body: Body
    held: float  # from 0, if it recoils freely, to 1
    table: Body | None
    cavity_hz: float | None  # the lowest resonance of the air inside
    rattles: bool


def draw_scene(shapes: Sequence[Shape], label: str, rng: np.random.Generator) -> Scene:
    body, table = draw_body(shapes, label, rng), None
    if rng.random() < 0.6:
        top = draw_material(str(rng.choice(["wood", "plastic", "metal"], p=[0.7, 0.15, 0.15])), rng)
        legs = between(rng, 15, 80), between(rng, 0.01, 0.06)
        table = build_body(shapes, top, between(rng, 0.4, 1.5), between(rng, 0.008, 0.03), legs, rng)
    cavity_hz = SPEED_IN_AIR / body.size * between(rng, 0.1, 0.7) if rng.random() < 0.4 else None
    return Scene(body, rng.uniform(0, 0.9), table, cavity_hz, table is not None and rng.random() < 0.25)


def record_knock(scene: Scene, striker: Striker, room: Room, rng: np.random.Generator) -> np.ndarray:
    """(n,) float32 at `room.rate`, with full scale at 1: a blow at a random place, after `LEAD_SECONDS`."""
    body, point = scene.body, int(rng.integers(len(scene.body.motions)))
    force = contact_force(body, point, striker, between(rng, 0.08, 1.2), held=scene.held)
    # Roughness makes the force crackle, as finely as the patch of contact lets it.
    fineness = between(rng, 0.02, 0.3)
    crackle = signal.lfilter([fineness**1.5], np.poly([1 - fineness] * 2), rng.standard_normal(len(force)))
    force *= 1 + np.sqrt(body.material.roughness) * between(rng, 1, 20) * np.asarray(crackle)
    hertz, rates, amplitudes = map(np.concatenate, zip(*_voices(scene, point, striker, force, room, rng), strict=True))
    earlier = round(between(rng, 0.25, 0.9) * SAMPLE_RATE) if rng.random() < 0.2 else 0
    length = _LENGTH + earlier
    blows = np.zeros(length, np.float32)
    blows[_LEAD] = decibels(rng, -8, 6) if earlier else 0
    for delay, strength in _blows(scene, rng):
        blows[_LEAD + earlier + round(delay * SAMPLE_RATE)] += strength

    # Sound follows a surface's velocity when that is wide against the wavelength, and else its acceleration.
    order = int(rng.integers(1, 3))
    ringing = ring(hertz, rates, amplitudes / (2 * np.sin(np.pi * hertz / SAMPLE_RATE)) ** order, length - _LEAD)
    pulse = np.diff(np.pad(force / force.max(), order), order).astype(np.float32)
    drive = np.zeros(length + len(pulse), np.float32)
    for at in np.flatnonzero(blows):
        drive[at : at + len(pulse)] += blows[at] * pulse
    sound = _convolved(drive[:length], ringing / np.abs(ringing).max(), room.echoes)[earlier:]
    if rng.random() < 0.2:  # a click of the hand or the machine that swings the striker
        at = _LEAD - round(between(rng, 0.004, 0.11) * SAMPLE_RATE)
        click = ring(rng.uniform(500, 12e3, 12), rng.uniform(150, 2000, 12), rng.standard_normal(12), 2000)
        sound[at : at + 2000] += click * (np.abs(sound).max() / np.abs(click).max() * decibels(rng, -40, -10))
    return capture(sound, room, rng)


def record_other(room: Room, rng: np.random.Generator) -> np.ndarray:
    """As `record_knock`, but of something that starts suddenly and is no knock: a voice, a hiss or a motor."""
    count = round(between(rng, 0.08, 0.65) * SAMPLE_RATE)
    along = np.linspace(0, 1, count)
    source = rng.standard_normal(count)
    if rng.random() < 0.6:
        pitch = between(rng, 80, 900) * np.exp(np.interp(along, np.linspace(0, 1, 4), rng.normal(0, 0.12, 4)))
        source = source * between(rng, 1e-3, 0.03) + np.diff(np.floor(np.cumsum(pitch) / SAMPLE_RATE), prepend=0)
    formants = ring(np.array([between(rng, 250, 6e3) for _ in range(4)]), rng.uniform(200, 3e3, 4), np.ones(4), 1024)
    envelope = np.interp(along, [0, between(rng, 0.005, 0.2), 0.5, 0.85, 1], [0, *rng.uniform(0.4, 1, 3), 0])
    sound = np.zeros(_LENGTH, np.float32)
    sound[_LEAD : _LEAD + count] = signal.fftconvolve(source, formants)[:count] * envelope
    return capture(_convolved(sound, room.echoes), room, rng)


def _convolved(*parts: np.ndarray) -> np.ndarray:
    """As long as the first part. Only the faint last echoes of a late bounce wrap round to its start."""
    size = -(-(len(parts[0]) + 29_000) // 2**15) * 2**15  # few sizes, so that the transforms' plans are reused
    return np.asarray(fft.irfft(math.prod(np.asarray(fft.rfft(part, size)) for part in parts), size))[: len(parts[0])]


def _blows(scene: Scene, rng: np.random.Generator) -> list[tuple[float, float]]:
    """The delay (s) and strength of the blow, its bounces, and the object's rattle on the table."""
    blows = [(0.0, 1.0)]
    trains = [(between(rng, 0.004, 0.12), rng.uniform(0.15, 0.7), 1.0)] if rng.random() < 0.3 else []
    if scene.rattles:
        trains.append((between(rng, 0.004, 0.05), rng.uniform(0.5, 0.85), decibels(rng, -26, -6)))
    for gap, restitution, strength in trains:
        shrinking = restitution ** np.arange(1, rng.integers(2, 8))
        blows += zip(np.cumsum(gap * shrinking / restitution), strength * shrinking, strict=True)
    return blows


def _voices(
    scene: Scene, point: int, striker: Striker, force: np.ndarray, room: Room, rng: np.random.Generator
) -> list[_Voice]:
    body = scene.body
    if room.on_object:
        sensed = body.motions[rng.integers(len(body.motions))] * (body.frequencies_hz / 1e3) ** rng.uniform(0, 1)
        own = _Voice(body.frequencies_hz, body.decay_rates, body.motions[point] * sensed)
        return [own, _damped([between(rng, 30, 300)], 0.15, body.recoils[point] * between(rng, 0.03, 0.5))]
    click_hz = min(SPEED_IN_AIR / body.size * between(rng, 0.4, 1.2), TOP_HZ / 2)
    voices = [_radiated(body, point, rng), _damped([click_hz], 0.6, body.bulk * between(rng, 0.2, 1))]
    spectrum = np.abs(np.fft.rfft(force, 2048))

    def loudness(voice: _Voice) -> float:
        driven = voice.amplitudes * spectrum[(voice.frequencies_hz * 2048 / SAMPLE_RATE).astype(int)]
        return float(np.sqrt(np.sum(driven**2 / (voice.decay_rates + 10)))) + 1e-30

    own = np.hypot(loudness(voices[0]), loudness(voices[1]))

    def add(voice: _Voice, gain: float, most: float) -> None:
        gain = min(gain, most * own / loudness(voice) * (30 if body.material.youngs_modulus < _SOFT else 1))
        voices.append(voice._replace(amplitudes=gain * voice.amplitudes))

    if striker.body:
        add(_radiated(striker.body, 0, rng), decibels(rng, -20, 3), decibels(rng, -18, 5))
    if scene.table:
        table = _radiated(scene.table, 0, rng)
        passed = 1 / (1 + (table.frequencies_hz / between(rng, 100, 1500)) ** 2)
        add(table._replace(amplitudes=passed * table.amplitudes), decibels(rng, -12, 6), decibels(rng, -15, 5))
    if scene.cavity_hz:
        air = _damped(scene.cavity_hz * np.array([1, 2.7, 4.1]), between(rng, 0.008, 0.06), 1.0)
        add(air, own / loudness(air) * decibels(rng, -28, -4), 1.0)
    return voices


def _radiated(body: Body, point: int, rng: np.random.Generator) -> _Voice:
    """Each mode has lobes of its own, so what reaches the microphone is random."""
    lobes = rng.standard_normal(len(body.radiation))
    return _Voice(body.frequencies_hz, body.decay_rates, body.motions[point] * body.radiation * lobes)


def _damped(frequencies_hz: Sequence[float] | np.ndarray, damping_ratio: float, amplitude: float) -> _Voice:
    hertz = np.minimum(frequencies_hz, TOP_HZ)
    return _Voice(hertz, 2 * np.pi * damping_ratio * hertz, np.full(len(hertz), amplitude))
