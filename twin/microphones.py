"""From vibration to samples: noise of servos, arm, room and card, and 16 bits.

Noise is played from tables made once an episode, in grains that start at random places, since filtering
fresh noise for every sample would cost more than all of the physics.
"""

import numpy as np

from ..kernels import helper, kernel_with
from ..rig.streams import FINGERS, SAMPLE_RATE
from .conditions import SPECTRUM_HZ, Conditions
from .hashing import uniform_at
from .servos import TICK

_TABLE = 16_384
_GRAIN_TICKS = 16
GRAIN = _GRAIN_TICKS * TICK  # samples
_FADE_IN = np.sin(np.pi / 2 * (np.arange(GRAIN) + 0.5) / GRAIN).astype(np.float32)
_FADE_OUT = _FADE_IN[::-1].copy()
_HZ = np.fft.rfftfreq(_TABLE, 1 / SAMPLE_RATE).clip(min=1)
CLOSING_SPEED = 2.4  # rad/s at which `servo_noise` is stated
NEIGHBOUR_SHARE = 0.2  # of a servo's noise that the palm carries to the other fingers
_HOLDING_POWER = 0.002  # per ampere, of the power while closing: with its gears still, a servo is nearly silent
_TIP_AREA = 5.7e-4  # m2 of a 27 mm disc, on which the room's sound presses
_JOINT_TONES_HZ = (410, 450, 490, 530, 780, 850, 930)  # at 1 rad/s; estimates
HUM_HARMONICS = (1, 2, 3, 5, 7)  # each with the amplitude `hum` over its number
ARM_STATE = 7 + 2 * TICK


def fingertip_response(conditions: Conditions, frequencies_hz: np.ndarray) -> np.ndarray:
    """(4, n) complex signal, in full scales per newton of force on each fingertip."""
    ratio = frequencies_hz / conditions["tip_frequencies"][..., None]
    resonances = conditions["tip_weights"][..., None] / (
        1 - ratio**2 + 1j * conditions["tip_losses"][..., None] * ratio
    )
    highpass = 1j * frequencies_hz / (conditions["highpass_hz"][:, None] + 1j * frequencies_hz)
    return conditions["microphone_gain"][:, None] * resonances.sum(axis=1) * highpass


def servo_amplitudes(conditions: Conditions, response: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """(4, n) spectrum of a closing servo heard through the fingertips' `response`, with the noise's RMS."""
    gears = _tones(conditions["servo_tone_hz"], hertz) / np.hypot(1, hertz / 2500) ** 1.5
    return _unit(response * gears * _shaping(conditions["servo_spectrum"], hertz)) * conditions["servo_noise"][:, None]


def card_amplitudes(conditions: Conditions, hertz: np.ndarray) -> np.ndarray:
    """(4, n) spectrum of the sound card's noise, with the noise's RMS."""
    shape = np.hypot(1, np.sqrt(300 / hertz)) * _shaping(conditions["floor_spectrum"], hertz)
    return _unit(shape) * conditions["noise_floor"][:, None]


class Microphones:
    """The fixed properties of one episode's four channels."""

    def __init__(self, conditions: Conditions, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**62))
        response = np.abs(fingertip_response(conditions, _HZ))
        servo = servo_amplitudes(conditions, response, _HZ)
        room = 20e-6 * 10 ** (conditions["ambient_db"] / 20) * _TIP_AREA * response
        floor = np.hypot(card_amplitudes(conditions, _HZ), room)
        arm = _unit(_tones(np.array(_JOINT_TONES_HZ), _HZ) / np.hypot(1, _HZ / 1500) ** 2) * conditions["arm_noise"]
        self._tables = _noise(np.concatenate((servo, floor, arm)), rng)
        period = round(SAMPLE_RATE / float(conditions["mains_hz"]))
        phases = 2 * np.pi * np.arange(period + TICK) / period + rng.uniform(0, 2 * np.pi)
        hum = sum(np.sin(harmonic * phases) / harmonic for harmonic in HUM_HARMONICS)
        self._hum = (conditions["hum"][:, None] * hum).astype(np.float32)
        # The arm's noise reaches each finger by its own few paths, so one channel cannot cancel it in another.
        gains = rng.normal(size=(FINGERS, 3)) * [1, 0.5, 0.5] + [2, 0, 0]
        self._paths = np.stack((rng.integers(TICK, size=gains.shape), gains / np.linalg.norm(gains, axis=1)[:, None]))

    def record(
        self,
        signal: np.ndarray,
        sounding: np.ndarray,
        trace: np.ndarray,
        joint_speeds: np.ndarray,
        arm_state: np.ndarray,
        first_tick: int,
        audio: np.ndarray,
        offset: int,
    ) -> None:
        """Write the `sounding` ticks of `signal` (4, n) and all the noise into `audio`, from `offset` on.

        `joint_speeds` is (ticks, 7) rad/s, or empty while the arm rests. `arm_state` (7 + 126,) is state:
        how far each joint has played its table, then the arm's noise in the last two ticks.
        """
        tables = self._tables, self._hum, self._paths
        _mix(signal, sounding, trace, joint_speeds, *tables, arm_state, self._seed, first_tick, audio, offset)


def _tones(fundamentals_hz: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    """(k, n) amplitude: a broad bed with a peak at each multiple of the fundamental."""
    order = hertz / fundamentals_hz[:, None]
    nearest = np.maximum(np.rint(order), 1)
    return 1 + 6 / nearest / (1 + ((order - nearest) / (0.02 * nearest)) ** 2)


def _shaping(decibels: np.ndarray, hertz: np.ndarray) -> np.ndarray:
    return np.exp(np.log(10) / 20 * np.array([np.interp(hertz, SPECTRUM_HZ, row) for row in decibels]))


def _unit(amplitudes: np.ndarray) -> np.ndarray:
    return amplitudes / np.sqrt(np.mean(amplitudes**2, axis=-1, keepdims=True) + 1e-60)


def _noise(amplitudes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Looping noise whose RMS is that of each row of `amplitudes`, with its start repeated past its end."""
    phases = rng.random(amplitudes.shape, np.float32) * np.float32(2 * np.pi)
    spectra = (amplitudes * _TABLE**0.5).astype(np.float32) * (np.cos(phases) + 1j * np.sin(phases))
    noise = np.fft.irfft(spectra)
    return np.concatenate((noise, noise[:, : 2 * GRAIN]), axis=1, dtype=np.float32)


@kernel_with(fastmath=True)
def _mix(
    signal: np.ndarray,
    sounding: np.ndarray,
    trace: np.ndarray,
    joint_speeds: np.ndarray,
    tables: np.ndarray,
    hum: np.ndarray,
    paths: np.ndarray,
    arm_state: np.ndarray,
    seed: int,
    first_tick: int,
    audio: np.ndarray,
    offset: int,
) -> None:
    arm, powers, starts = np.zeros((FINGERS, TICK), np.float32), np.empty(FINGERS), np.empty((FINGERS, 3), np.uint64)
    for tick in range(len(sounding)):
        grain, within = divmod(first_tick + tick, _GRAIN_TICKS)
        if len(joint_speeds):
            _arm_noise(joint_speeds, tick, tables, paths, arm_state, arm)
        every_servo = 0.0
        for channel in range(FINGERS):
            powers[channel] = (
                abs(trace[tick + 1, channel, 2]) / CLOSING_SPEED + _HOLDING_POWER * trace[tick + 1, channel, 3]
            )
            every_servo += NEIGHBOUR_SHARE**2 * powers[channel]
            if tick == 0 or within == 0:
                starts[channel, 0] = int(uniform_at(seed, channel, grain + 1) * _TABLE)
                starts[channel, 1] = int(uniform_at(seed, channel, grain) * _TABLE) + GRAIN
                starts[channel, 2] = int(uniform_at(seed, 4 + channel, grain) * _TABLE)
        # Unsigned indices spare the check for negative ones, which would stop the loop from vectorising.
        at, source, out = np.uint64(within * TICK), np.uint64(tick * TICK), np.uint64(offset + tick * TICK)
        mains = np.uint64((first_tick + tick) * TICK % (hum.shape[1] - TICK))
        for channel in range(FINGERS):
            level = np.float32(np.sqrt(powers[channel] + every_servo))
            rising, falling, floor = starts[channel, 0] + at, starts[channel, 1] + at, starts[channel, 2] + at
            heard = sounding[tick]
            for index in range(np.uint64(TICK)):
                servo = (
                    _FADE_IN[at + index] * tables[channel, rising + index]
                    + _FADE_OUT[at + index] * tables[channel, falling + index]
                )
                value = (
                    level * servo
                    + tables[4 + channel, floor + index]
                    + hum[channel, mains + index]
                    + arm[channel, index]
                )
                if heard:
                    value += signal[channel, source + index]
                steps = min(max(np.rint(value * np.float32(32768)), np.float32(-32768)), np.float32(32767))
                audio[channel, out + index] = steps * np.float32(1 / 32768)


@helper
def _arm_noise(
    joint_speeds: np.ndarray, tick: int, tables: np.ndarray, paths: np.ndarray, state: np.ndarray, arm: np.ndarray
) -> None:
    """Each joint plays its table at a rate and a level that follow its speed. `paths` holds delays and gains."""
    for index in range(TICK):
        state[7 + index], state[7 + TICK + index] = state[7 + TICK + index], 0
    for joint in range(7):
        speed = np.float32(min(abs(joint_speeds[tick, joint]), 4.0))
        if speed < 0.01:
            continue
        level, whole, part = np.sqrt(speed), np.uint64(state[joint]), np.float32(state[joint] % 1)
        for index in range(TICK):
            place = part + speed * np.float32(index)
            step = np.uint32(place)
            first, second = tables[8 + joint, whole + step], tables[8 + joint, whole + step + np.uint64(1)]
            state[7 + TICK + index] += level * (first + (place - np.float32(step)) * (second - first))
        state[joint] = (state[joint] + speed * TICK) % _TABLE
    for channel in range(FINGERS):
        for index in range(TICK):
            arm[channel, index] = 0
        for path in range(paths.shape[2]):
            start, gain = np.uint64(7 + TICK - paths[0, channel, path]), paths[1, channel, path]
            for index in range(np.uint64(TICK)):
                arm[channel, index] += gain * state[start + index]
