"""The audio-rate loop: the fingertips and a bank of modes, coupled both ways. Modes advance exactly between samples."""

import numpy as np

from ..kernels import fast_kernel, helper
from .fingertips import (
    FORCE,
    LENGTH,
    MASS,
    OTHERS,
    OWN,
    RATIO,
    ROUGHNESS,
    SLIP,
    STEP,
    approach,
    linearise,
    press,
    roughen,
)
from .lanes import WIDTH, Lanes, eight, four, larger, load, store, totals
from .servos import TICK

_INAUDIBLE, _QUIET_TICKS = 3e-5, 12  # one step of 16 bits, for this long
_FLUSH = 1e-18  # subnormal floats are slow

# Rows of the `bank` (12, modes): the step's matrix, each finger's shapes, and each channel's weights.
SHAPES, SENSES = 4, 8
TIP_MODES = 16  # the first of the bank, whose width is a multiple of the lanes'
_PLACE, _VELOCITY = range(2)  # rows of the `state`; the velocity is multiplied by STEP


def step_matrices(frequencies_hz: np.ndarray, decay_rates: np.ndarray) -> np.ndarray:
    """(4, modes) entries of the matrix that advances each mode's displacement, and velocity times STEP."""
    omega, decay = 2 * np.pi * frequencies_hz * STEP, decay_rates * STEP
    damped = np.sqrt(omega**2 - decay**2 + 0j)
    fade, cosine, sinc = np.exp(-decay), np.real(np.cos(damped)), np.real(np.sinc(damped / np.pi))
    return fade * np.array([cosine + decay * sinc, sinc, -(omega**2) * sinc, cosine - decay * sinc])


def steady_states(matrices: np.ndarray) -> np.ndarray:
    """(2, modes) the state that these step matrices keep unchanged under a unit modal force."""
    first, second, third, fourth = matrices.astype(float)
    determinant = (1 - first) * (1 - fourth) - second * third
    return STEP**2 * np.array([second, second * third + (1 - first) * fourth]) / np.maximum(determinant, 1e-9)


@fast_kernel
def vibrate(
    bank: np.ndarray,
    state: np.ndarray,
    tips: np.ndarray,
    trace: np.ndarray,
    shear: np.ndarray,
    drive_shapes: np.ndarray,
    drive_forces: np.ndarray,
    on_object: bool,
    highpass: np.ndarray,
    awake: int,
    seed: int,
    first_sample: int,
    signal: np.ndarray,
    sounding: np.ndarray,
) -> int:
    """Advance `state` (2, modes) and `tips` over the servos' `trace`, and fill `signal` (4, samples).

    `shear` (4 or 0, modes) is the friction's pull per newton of contact. `drive_forces` (samples or 0, k) act
    through `drive_shapes` (k, modes). `highpass` (3, 4) holds each channel's pole, last input and last output.
    Once nothing moves and nothing can be heard, the loop sleeps: `sounding` (ticks,) marks the ticks that were
    filled, and the number of ticks left `awake` is returned.
    """
    count = bank.shape[1]
    if count < TIP_MODES or count % WIDTH:
        raise ValueError("the bank must hold the tips' modes and fill whole lanes")
    compliance, patches = _one_step_compliance(bank, tips), np.empty(len(drive_shapes) + 4, np.int64)
    coming = four(0, 0, 0, 0)  # the surface's next displacement under each finger, if no force acted
    for mode in range(count):
        moved = bank[0, mode] * state[_PLACE, mode] + bank[1, mode] * state[_VELOCITY, mode]
        coming += four(bank[4, mode], bank[5, mode], bank[6, mode], bank[7, mode]) * moved
    rough = max(tips[ROUGHNESS, 0], tips[ROUGHNESS, 1], tips[ROUGHNESS, 2], tips[ROUGHNESS, 3]) > 0
    for tick in range(len(sounding)):
        near, moving = approach(tips, trace, tick, coming)
        if moving or len(drive_forces):
            awake = _QUIET_TICKS
        sounding[tick] = awake > 0
        if not awake:
            continue
        (motor, speed), (next_motor, next_speed) = _motors(tips, trace, tick), _motors(tips, trace, tick + 1)
        law, force, loudest = linearise(tips, compliance), load(tips, FORCE, 0), four(0, 0, 0, 0)
        for within in range(TICK):
            sample, share = tick * TICK + within, within / TICK
            if rough:
                roughen(tips, seed, first_sample + sample)
            if near:
                now = motor + share * (next_motor - motor), speed + share * (next_speed - speed)
                force = press(tips, compliance, law, now[0], now[1], coming)
                law = linearise(tips, compliance)  # early, so that its roots are taken while the modes step
            kicks = force * STEP**2
            if len(shear):
                _rub(bank, state, kicks, load(tips, SLIP, 0), shear)
            if len(drive_forces):
                _drive(state, drive_shapes, drive_forces, sample, patches)
            coming = _advance(bank, state, kicks)
            sensed = _sense(bank, state, count if on_object else TIP_MODES)
            passed = load(highpass, 0, 0) * (load(highpass, 2, 0) + sensed - load(highpass, 1, 0))
            store(highpass, 1, 0, sensed)
            store(highpass, 2, 0, passed)
            loudest = larger(loudest, passed * passed)
            for channel in range(4):
                signal[channel, sample] = passed[channel]
        heard = max(loudest[0], loudest[1], loudest[2], loudest[3]) > _INAUDIBLE**2
        awake = _QUIET_TICKS if heard else awake - 1
        # What still rings unheard is dropped. Under a finger the state is kept, as it holds the steady load.
        dropped = not awake and force[0] + force[1] + force[2] + force[3] == 0
        for mode in range(count):
            if dropped or abs(state[_PLACE, mode]) + abs(state[_VELOCITY, mode]) < _FLUSH:
                state[_PLACE, mode] = state[_VELOCITY, mode] = 0
        if dropped:
            coming = four(0, 0, 0, 0)
            store(highpass, 1, 0, coming)
        for channel in range(4):
            if not awake or abs(highpass[2, channel]) < _FLUSH:
                highpass[2, channel] = 0
    return awake


@helper
def _motors(tips: np.ndarray, trace: np.ndarray, tick: int) -> tuple[Lanes, Lanes]:
    """The places in m and speeds in m/s that the servos give the tips."""
    angles = four(trace[tick, 0, 0], trace[tick, 1, 0], trace[tick, 2, 0], trace[tick, 3, 0])
    rates = four(trace[tick, 0, 1], trace[tick, 1, 1], trace[tick, 2, 1], trace[tick, 3, 1])
    return angles * load(tips, LENGTH, 0), rates * load(tips, LENGTH, 0)


@helper
def _kicked(bank: np.ndarray, state: np.ndarray, kicks: Lanes, mode: int) -> Lanes:
    """The velocities of eight modes from `mode` on, once each finger has given its kick."""
    velocity = load(state, _VELOCITY, mode)
    for finger in range(4):
        velocity += kicks[finger] * load(bank, SHAPES + finger, mode)
    return velocity


@helper
def _advance(bank: np.ndarray, state: np.ndarray, kicks: Lanes) -> Lanes:
    """Step the modes by a sample, and return the displacement under each finger that the next step would give."""
    d0 = d1 = d2 = d3 = eight(0)
    for mode in range(0, bank.shape[1], WIDTH):
        u0, u1, u2, u3 = load(bank, 4, mode), load(bank, 5, mode), load(bank, 6, mode), load(bank, 7, mode)
        place, kicked = load(state, _PLACE, mode), _kicked(bank, state, kicks, mode)
        moved = load(bank, 0, mode) * place + load(bank, 1, mode) * kicked
        velocity = load(bank, 2, mode) * place + load(bank, 3, mode) * kicked
        coming = load(bank, 0, mode) * moved + load(bank, 1, mode) * velocity
        store(state, _PLACE, mode, moved)
        store(state, _VELOCITY, mode, velocity)
        d0, d1, d2, d3 = d0 + u0 * coming, d1 + u1 * coming, d2 + u2 * coming, d3 + u3 * coming
    return totals(d0, d1, d2, d3)


@helper
def _sense(bank: np.ndarray, state: np.ndarray, count: int) -> Lanes:
    """What each channel senses of the first `count` modes."""
    s0 = s1 = s2 = s3 = eight(0)
    for mode in range(0, count, WIDTH):
        place = load(state, _PLACE, mode)
        s0, s1 = s0 + load(bank, SENSES, mode) * place, s1 + load(bank, SENSES + 1, mode) * place
        s2, s3 = s2 + load(bank, SENSES + 2, mode) * place, s3 + load(bank, SENSES + 3, mode) * place
    return totals(s0, s1, s2, s3)


@helper
def _drive(state: np.ndarray, shapes: np.ndarray, forces: np.ndarray, sample: int, patches: np.ndarray) -> None:
    """Kick the modes with one sample's forces, four patches at a time. `patches` is room to list those in use."""
    used = 0
    for patch in range(len(shapes)):
        patches[used] = patch
        used += forces[sample, patch] != 0
    for first in range(0, used, 4):
        a = patches[first]
        b, c, d = (
            patches[min(first + 1, used - 1)],
            patches[min(first + 2, used - 1)],
            patches[min(first + 3, used - 1)],
        )
        kicks = four(
            forces[sample, a], forces[sample, b] * (b > a), forces[sample, c] * (c > b), forces[sample, d] * (d > c)
        )
        kicks *= STEP**2
        for mode in range(0, state.shape[1], WIDTH):
            velocity = (
                load(state, _VELOCITY, mode) + kicks[0] * load(shapes, a, mode) + kicks[1] * load(shapes, b, mode)
            )
            store(
                state, _VELOCITY, mode, velocity + kicks[2] * load(shapes, c, mode) + kicks[3] * load(shapes, d, mode)
            )


@helper
def _rub(bank: np.ndarray, state: np.ndarray, kicks: Lanes, slips: Lanes, shear: np.ndarray) -> None:
    """Coulomb friction: a tip drags the surface with its full force, unless less makes the surface keep up."""
    for finger in range(4):
        if not kicks[finger]:
            continue
        stride = give = eight(0)
        for mode in range(0, bank.shape[1], WIDTH):
            dragged, kicked = load(shear, finger, mode), _kicked(bank, state, kicks, mode)
            stride += dragged * ((load(bank, 0, mode) - 1) * load(state, _PLACE, mode) + load(bank, 1, mode) * kicked)
            give += dragged * dragged * load(bank, 1, mode)
        sums = totals(stride, give, stride, give)
        pull = min(max((slips[finger] - sums[0]) / (sums[1] + 1e-20), -kicks[finger]), kicks[finger])
        for mode in range(0, bank.shape[1], WIDTH):
            store(state, _VELOCITY, mode, load(state, _VELOCITY, mode) + pull * load(shear, finger, mode))


@helper
def _one_step_compliance(bank: np.ndarray, tips: np.ndarray) -> np.ndarray:
    compliance = np.empty((6, 4))
    for first in range(4):
        compliance[OTHERS, first] = 0.0
        for second in range(4):
            total = 0.0
            for mode in range(bank.shape[1]):
                total += STEP**2 * bank[1, mode] * bank[SHAPES + first, mode] * bank[SHAPES + second, mode]
            if first == second:
                total += (tips[RATIO, first] * STEP) ** 2 / tips[MASS, first]
                compliance[OWN, first] = total
            else:
                compliance[OTHERS, first] += abs(total)
            compliance[first, second] = total
    return compliance
