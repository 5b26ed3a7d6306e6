"""The audio-rate loop: sprung fingertips in nonlinear contact with a bank of modes, coupled both ways.

Modes advance exactly between samples. Each contact keeps the square root of its stored energy as a variable
of its own, which makes the implicit step a small linear problem and lets no contact create energy.
"""

import numba
import numpy as np

from ..rig.streams import SAMPLE_RATE
from .hashing import noise_at
from .servos import TICK

STEP = 1 / SAMPLE_RATE
_NEAR = 0.001  # m from the surface within which a finger is followed sample by sample
_INAUDIBLE, _QUIET_TICKS = 3e-5, 12  # one step of 16 bits, for this long
_WEAK_COUPLING, _MOST_SWEEPS = 0.05, 20
_SHIFT_KEPT = 1 - STEP / 0.15
_LOAD_FOLLOWING = STEP / 0.003
_FLUSH = 1e-18  # subnormal floats are slow

# Rows of the `bank` (12, modes): the step's matrix, each finger's shapes, and each channel's weights.
SHAPES, SENSES = 4, 8

TIP = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("mass", "spring", "dashpot", "length"),  # of the finger behind the tip
            *("stiffness", "damping", "ratio"),  # of the contact
            *("roughness", "smoothing"),  # while sliding: RMS height, and its correlation across one sample
            *("near", "place", "last_place"),  # the tip along its arc, from where the surface begins
            *("depth", "last_depth", "older_depth", "root_energy", "force", "bump"),
            "slip",  # while sliding: the tip's travel in one sample, times the coefficient of friction
            "load",  # the force without its vibration
            "shift",  # of the surface, which hides a change of modes or contacts and then fades
        )
    ]
)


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


@numba.njit(cache=True, fastmath=True, error_model="numpy")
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
    place, velocity = state[0], state[1]
    compliance = _one_step_compliance(bank, tips)
    # Rows: the object's coming displacement, the depth if no force acted, the force's offset and slope, the
    # square root of the tangent stiffness, the inverse diagonal, and the tip's place if no force acted.
    work = np.zeros((7, 4))
    for mode in range(count):
        for finger in range(4):
            work[0, finger] += bank[SHAPES + finger, mode] * (
                bank[0, mode] * place[mode] + bank[1, mode] * velocity[mode]
            )
    for tick in range(len(sounding)):
        if _approach(tips, trace, tick, work) or len(drive_forces):
            awake = _QUIET_TICKS
        sounding[tick] = awake > 0
        if not awake:
            continue
        loudest = 0.0
        for within in range(TICK):
            sample = tick * TICK + within
            _press(tips, trace, tick, within / TICK, compliance, work, seed, first_sample + sample)
            if len(shear):
                _rub(bank, state, tips, shear)
            for patch in range(drive_forces.shape[1] if len(drive_forces) else 0):
                push = drive_forces[sample, patch] * np.float32(STEP**2)
                if push:
                    for mode in range(count):
                        velocity[mode] += push * drive_shapes[patch, mode]
            f0, f1 = np.float32(tips[0].force * STEP**2), np.float32(tips[1].force * STEP**2)
            f2, f3 = np.float32(tips[2].force * STEP**2), np.float32(tips[3].force * STEP**2)
            d0 = d1 = d2 = d3 = s0 = s1 = s2 = s3 = np.float32(0)
            for mode in range(count):
                u0, u1, u2, u3 = bank[4, mode], bank[5, mode], bank[6, mode], bank[7, mode]
                kicked = velocity[mode] + f0 * u0 + f1 * u1 + f2 * u2 + f3 * u3
                moved = bank[0, mode] * place[mode] + bank[1, mode] * kicked
                kicked = bank[2, mode] * place[mode] + bank[3, mode] * kicked
                place[mode], velocity[mode] = moved, kicked
                coming = bank[0, mode] * moved + bank[1, mode] * kicked
                d0, d1, d2, d3 = d0 + u0 * coming, d1 + u1 * coming, d2 + u2 * coming, d3 + u3 * coming
            if on_object:
                for mode in range(count):
                    s0, s1 = s0 + bank[8, mode] * place[mode], s1 + bank[9, mode] * place[mode]
                    s2, s3 = s2 + bank[10, mode] * place[mode], s3 + bank[11, mode] * place[mode]
            else:  # each channel senses only its own tip's four modes, which come first
                for mode in range(4):
                    s0, s1 = s0 + bank[8, mode] * place[mode], s1 + bank[9, mode + 4] * place[mode + 4]
                    s2, s3 = s2 + bank[10, mode + 8] * place[mode + 8], s3 + bank[11, mode + 12] * place[mode + 12]
            work[0, 0], work[0, 1], work[0, 2], work[0, 3] = d0, d1, d2, d3
            for channel, sensed in enumerate((s0, s1, s2, s3)):
                passed = highpass[0, channel] * (highpass[2, channel] + sensed - highpass[1, channel])
                highpass[1, channel], highpass[2, channel], signal[channel, sample] = sensed, passed, passed
                loudest = max(loudest, abs(passed))
        awake = _QUIET_TICKS if loudest > _INAUDIBLE else awake - 1
        # What still rings unheard is dropped. Under a finger the state is kept, as it holds the steady load.
        dropped = not awake and tips[0].force + tips[1].force + tips[2].force + tips[3].force == 0
        for mode in range(count):
            if dropped or abs(place[mode]) + abs(velocity[mode]) < _FLUSH:
                place[mode] = velocity[mode] = 0
        for channel in range(4):
            if dropped:
                work[0, channel] = highpass[1, channel] = 0
            if not awake or abs(highpass[2, channel]) < _FLUSH:
                highpass[2, channel] = 0
    return awake


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _rub(bank: np.ndarray, state: np.ndarray, tips: np.ndarray, shear: np.ndarray) -> None:
    """Coulomb friction: a tip drags the surface with its full force, unless less makes the surface keep up."""
    f0, f1 = np.float32(tips[0].force * STEP**2), np.float32(tips[1].force * STEP**2)
    f2, f3 = np.float32(tips[2].force * STEP**2), np.float32(tips[3].force * STEP**2)
    for finger, most in enumerate((f0, f1, f2, f3)):
        if not most:
            continue
        stride, give = np.float32(0), np.float32(1e-20)
        for mode in range(bank.shape[1]):
            kicked = state[1, mode] + f0 * bank[4, mode] + f1 * bank[5, mode] + f2 * bank[6, mode] + f3 * bank[7, mode]
            stride += shear[finger, mode] * ((bank[0, mode] - np.float32(1)) * state[0, mode] + bank[1, mode] * kicked)
            give += shear[finger, mode] ** 2 * bank[1, mode]
        pull = min(max((np.float32(tips[finger].slip) - stride) / give, -most), most)
        for mode in range(bank.shape[1]):
            state[1, mode] += pull * shear[finger, mode]


@numba.njit(cache=True, fastmath=True)
def _one_step_compliance(bank: np.ndarray, tips: np.ndarray) -> np.ndarray:
    """(4, 5) how much a newton at one contact lessens the next depth at another, then the others' sum."""
    compliance = np.zeros((4, 5))
    for first in range(4):
        compliance[first, first] = (tips[first].ratio * STEP) ** 2 / tips[first].mass
        for second in range(4):
            for mode in range(bank.shape[1]):
                compliance[first, second] += (
                    STEP**2 * bank[1, mode] * bank[SHAPES + first, mode] * bank[SHAPES + second, mode]
                )
            if first != second:
                compliance[first, 4] += abs(compliance[first, second])
    return compliance


@numba.njit(cache=True, fastmath=True, inline="always")
def _approach(tips: np.ndarray, trace: np.ndarray, tick: int, work: np.ndarray) -> bool:
    """Take up the fingers that come near the surface in this tick, and drop those that have left. True if any moves."""
    moving = False
    for finger in range(4):
        tip = tips[finger]
        # Other fingers may have bent the surface by millimetres.
        motor, surface = trace[tick, finger, 0] * tip.length, (work[0, finger] - tip.shift) / max(tip.ratio, 1e-3)
        if not tip.near and trace[tick + 1, finger, 0] * tip.length > surface - _NEAR:
            tip.near, tip.place = 1.0, min(motor, surface)
            tip.last_place = tip.place - trace[tick + 1, finger, 1] * tip.length * STEP
            tip.depth = tip.last_depth = tip.older_depth = tip.ratio * (tip.place - surface)
        elif tip.near and max(motor, tip.place) < surface - 2 * _NEAR:
            tip.near = tip.force = tip.load = tip.root_energy = tip.shift = tip.bump = 0.0
        if tip.near and (
            tip.roughness or abs(tip.shift) > 1e-7 or trace[tick, finger, 0] != trace[tick + 1, finger, 0]
        ):
            moving = True
    return moving


@numba.njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def _press(
    tips: np.ndarray,
    trace: np.ndarray,
    tick: int,
    share: float,
    compliance: np.ndarray,
    work: np.ndarray,
    seed: int,
    sample: int,
) -> None:
    """Find this sample's contact forces, and move the tips."""
    coupling = 0.0
    for finger in range(4):
        tip = tips[finger]
        work[5, finger] = 0.0
        if not tip.near:
            continue
        motor = tip.length * (trace[tick, finger, 0] + share * (trace[tick + 1, finger, 0] - trace[tick, finger, 0]))
        speed = tip.length * (trace[tick, finger, 1] + share * (trace[tick + 1, finger, 1] - trace[tick, finger, 1]))
        stride = tip.place - tip.last_place
        pull = tip.spring * (motor - tip.place) + tip.dashpot * (speed - stride * SAMPLE_RATE)
        work[6, finger] = tip.place + stride + pull * STEP**2 / tip.mass
        if tip.roughness:
            fresh = tip.roughness * np.sqrt(1 - tip.smoothing**2) * noise_at(seed, 8 + finger, sample)
            tip.bump = tip.smoothing * tip.bump + fresh
        work[1, finger] = tip.ratio * work[6, finger] + tip.bump + tip.shift - work[0, finger]
        tip.shift *= _SHIFT_KEPT
        # This estimate of the present depth is blind to a zigzag from one sample to the next, which a light
        # wall under a steady load would otherwise feed.
        half_ago = (tip.depth + tip.last_depth) / 2
        smooth_depth = half_ago + (tip.depth - tip.older_depth) / 4
        if smooth_depth <= 0:
            tip.force = tip.root_energy = work[4, finger] = 0.0
            continue
        tangent = 1.25 * tip.stiffness * np.sqrt(smooth_depth)
        root = np.sqrt(tangent)
        # Never more energy than the depth half a sample ago accounts for.
        tip.root_energy = max(min(tip.root_energy, root * (half_ago - 0.2 * smooth_depth)), 0.0)
        elastic = root * tip.root_energy
        slope = tangent / 4 + tip.damping * elastic * (SAMPLE_RATE / 2)
        work[2, finger] = elastic + slope * (work[1, finger] - tip.last_depth)
        work[3, finger], work[4, finger] = slope, root
        work[5, finger] = 1 / (1 + slope * compliance[finger, finger])
        coupling = max(coupling, slope * work[5, finger] * compliance[finger, 4])
    sweeps = 1
    if coupling > _WEAK_COUPLING:
        sweeps = 0 if _solve_together(tips, compliance, work) else _MOST_SWEEPS
    for _ in range(sweeps):  # Gauss-Seidel, from the last forces
        for finger in range(4):
            if work[5, finger]:
                others = 0.0
                for other in range(4):
                    if other != finger:
                        others += compliance[finger, other] * tips[other].force
                tips[finger].force = max((work[2, finger] - work[3, finger] * others) * work[5, finger], 0.0)
    for finger in range(4):
        tip = tips[finger]
        if tip.near:
            depth = work[1, finger]
            for other in range(4):
                depth -= compliance[finger, other] * tips[other].force
            tip.load += _LOAD_FOLLOWING * (tip.force - tip.load)
            tip.root_energy += work[4, finger] * (depth - tip.last_depth) / 2
            tip.older_depth, tip.last_depth, tip.depth = tip.last_depth, tip.depth, depth
            tip.last_place, tip.place = (
                tip.place,
                work[6, finger] - tip.ratio * tip.force * STEP**2 / tip.mass,
            )


@numba.njit(cache=True, fastmath=True, inline="always", error_model="numpy")
def _solve_together(tips: np.ndarray, compliance: np.ndarray, work: np.ndarray) -> bool:
    """The exact forces of contacts that share a light wall, where a few sweeps would leave it unstable.

    False, with nothing changed, when one of them would pull: then that finger is leaving.
    """
    k0, k1 = work[3, 0] * work[5, 0], work[3, 1] * work[5, 1]
    k2, k3 = work[3, 2] * work[5, 2], work[3, 3] * work[5, 3]
    b0, b1 = work[2, 0] * work[5, 0], work[2, 1] * work[5, 1]
    b2, b3 = work[2, 2] * work[5, 2], work[2, 3] * work[5, 3]
    c01, c02, c03 = compliance[0, 1], compliance[0, 2], compliance[0, 3]
    c12, c13, c23 = compliance[1, 2], compliance[1, 3], compliance[2, 3]
    # Fingers 0 and 1 as a pair: their forces are (f0, f1) less (p, q) times the forces of fingers 2 and 3.
    scale = 1 / (1 - k0 * k1 * c01 * c01)
    f0, f1 = scale * (b0 - k0 * c01 * b1), scale * (b1 - k1 * c01 * b0)
    p2, p3 = scale * k0 * (c02 - c01 * k1 * c12), scale * k0 * (c03 - c01 * k1 * c13)
    q2, q3 = scale * k1 * (c12 - c01 * k0 * c02), scale * k1 * (c13 - c01 * k0 * c03)
    a22, a23 = 1 - k2 * (c02 * p2 + c12 * q2), k2 * (c23 - c02 * p3 - c12 * q3)
    a32, a33 = k3 * (c23 - c03 * p2 - c13 * q2), 1 - k3 * (c03 * p3 + c13 * q3)
    b2, b3 = b2 - k2 * (c02 * f0 + c12 * f1), b3 - k3 * (c03 * f0 + c13 * f1)
    scale = 1 / (a22 * a33 - a23 * a32)
    f2, f3 = scale * (b2 * a33 - b3 * a23), scale * (b3 * a22 - b2 * a32)
    f0, f1 = f0 - p2 * f2 - p3 * f3, f1 - q2 * f2 - q3 * f3
    if min(f0, f1, f2, f3) < 0:
        return False
    tips[0].force, tips[1].force, tips[2].force, tips[3].force = f0, f1, f2, f3
    return True
