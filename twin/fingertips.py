"""One sample of the four sprung fingertips in nonlinear contact, with a finger in each lane.

Each contact keeps the square root of its stored energy as a variable of its own, which makes the implicit step
a small linear problem and lets no contact create energy.
"""

import numpy as np

from ..kernels import helper
from ..rig.streams import SAMPLE_RATE
from .hashing import noise_at
from .lanes import Lanes, four, if_above, larger, load, smaller, square_root, store

STEP = 1 / SAMPLE_RATE
_NEAR = 0.001  # m from the surface within which a finger is followed sample by sample
_WEAK_COUPLING, _MOST_SWEEPS = 0.05, 20
_SHIFT_KEPT = 1 - STEP / 0.15
_LOAD_FOLLOWING = STEP / 0.003

# Rows of `tips` (TIP_ROWS, 4).
MASS, SPRING, DASHPOT, LENGTH = range(4)  # of the finger behind the tip
STIFFNESS, DAMPING, RATIO = range(4, 7)  # of the contact
ROUGHNESS, SMOOTHING = range(7, 9)  # while sliding: RMS height, and its correlation across one sample
SLIP = 9  # while sliding: the tip's travel in one sample, times the coefficient of friction
NEAR, PLACE, LAST_PLACE = range(10, 13)  # the tip along its arc, from where the surface begins
DEPTH, LAST_DEPTH, OLDER_DEPTH, ROOT_ENERGY, FORCE, BUMP = range(13, 19)
LOAD = 19  # the force without its vibration
SHIFT = 20  # of the surface, which hides a change of modes or contacts and then fades
TIP_ROWS = 21

# Rows of `compliance` (6, 4). In rows 0 to 3, how much a newton at one contact lessens the next depth at another.
OWN, OTHERS = 4, 5  # that matrix's diagonal, and the sum of the sizes of each row's other entries


@helper
def approach(tips: np.ndarray, trace: np.ndarray, tick: int, coming: Lanes) -> tuple[bool, bool]:
    """Take up the fingers that come near the surface in this tick, and drop those that have left.

    `coming` is the surface's next displacement under each. Returns whether any is near, and whether one of those moves.
    """
    near = moving = False
    for finger in range(4):
        length, ratio = tips[LENGTH, finger], tips[RATIO, finger]
        motor, next_motor = trace[tick, finger, 0] * length, trace[tick + 1, finger, 0] * length
        # Other fingers may have bent the surface by millimetres.
        surface = (coming[finger] - tips[SHIFT, finger]) / max(ratio, 1e-3)
        if not tips[NEAR, finger] and next_motor > surface - _NEAR:
            place = min(motor, surface)
            tips[NEAR, finger], tips[PLACE, finger] = 1.0, place
            tips[LAST_PLACE, finger] = place - trace[tick + 1, finger, 1] * length * STEP
            for row in (DEPTH, LAST_DEPTH, OLDER_DEPTH):
                tips[row, finger] = ratio * (place - surface)
        elif tips[NEAR, finger] and max(motor, tips[PLACE, finger]) < surface - 2 * _NEAR:
            for row in (NEAR, FORCE, LOAD, ROOT_ENERGY, SHIFT, BUMP):
                tips[row, finger] = 0.0
        if tips[NEAR, finger]:
            near = True
            moving |= tips[ROUGHNESS, finger] != 0 or abs(tips[SHIFT, finger]) > 1e-7 or motor != next_motor
    return near, moving


@helper
def roughen(tips: np.ndarray, seed: int, sample: int) -> None:
    """Draw the height of the surface under each sliding tip."""
    for finger in range(4):
        kept = tips[SMOOTHING, finger]
        if tips[NEAR, finger] and tips[ROUGHNESS, finger]:
            fresh = tips[ROUGHNESS, finger] * np.sqrt(1 - kept * kept) * noise_at(seed, 8 + finger, sample)
            tips[BUMP, finger] = kept * tips[BUMP, finger] + fresh


@helper
def linearise(tips: np.ndarray, compliance: np.ndarray) -> tuple[Lanes, ...]:
    """The contact law about the present depth, for the next `press`."""
    # This estimate of the present depth is blind to a zigzag from one sample to the next, which a light wall
    # under a steady load would otherwise feed.
    half_ago = (load(tips, DEPTH, 0) + load(tips, LAST_DEPTH, 0)) * 0.5
    depth = larger(half_ago + (load(tips, DEPTH, 0) - load(tips, OLDER_DEPTH, 0)) * 0.25, 0.0) * load(tips, NEAR, 0)
    tangent = 1.25 * load(tips, STIFFNESS, 0) * square_root(depth)
    root = square_root(tangent)
    # Never more energy than the depth half a sample ago accounts for.
    root_energy = larger(smaller(load(tips, ROOT_ENERGY, 0), root * (half_ago - 0.2 * depth)), 0.0)
    slope = tangent * 0.25 + load(tips, DAMPING, 0) * root * root_energy * (SAMPLE_RATE / 2)
    inverse = 1 / (1 + slope * load(compliance, OWN, 0))
    return root, root_energy, root * root_energy * inverse, slope * inverse, if_above(depth, 0, load(tips, FORCE, 0), 0)


@helper
def press(
    tips: np.ndarray, compliance: np.ndarray, law: tuple[Lanes, ...], motor: Lanes, speed: Lanes, coming: Lanes
) -> Lanes:
    """Find this sample's contact forces and move the tips, whose motors are at `motor` m with `speed` m/s."""
    root, root_energy, elastic, slope, last_force = law
    place, ratio, mobility = load(tips, PLACE, 0), load(tips, RATIO, 0), STEP**2 / load(tips, MASS, 0)
    depth, last_depth, shift = load(tips, DEPTH, 0), load(tips, LAST_DEPTH, 0), load(tips, SHIFT, 0)
    stride = place - load(tips, LAST_PLACE, 0)
    pull = load(tips, SPRING, 0) * (motor - place) + load(tips, DASHPOT, 0) * (speed - stride * SAMPLE_RATE)
    free_place = place + stride + pull * mobility  # if no contact force acted
    free_depth = ratio * free_place + load(tips, BUMP, 0) + shift - coming
    force = _forces(elastic + slope * (free_depth - last_depth), slope, last_force, compliance)

    next_depth = free_depth
    for other in range(4):
        next_depth -= load(compliance, other, 0) * force[other]
    store(tips, FORCE, 0, force)
    store(tips, LOAD, 0, load(tips, LOAD, 0) * (1 - _LOAD_FOLLOWING) + force * _LOAD_FOLLOWING)
    store(tips, ROOT_ENERGY, 0, root_energy + root * (next_depth - last_depth) * 0.5)
    store(tips, OLDER_DEPTH, 0, last_depth)
    store(tips, LAST_DEPTH, 0, depth)
    store(tips, DEPTH, 0, next_depth)
    store(tips, LAST_PLACE, 0, place)
    store(tips, PLACE, 0, free_place - ratio * force * mobility)
    store(tips, SHIFT, 0, shift * _SHIFT_KEPT)
    return force


@helper
def _forces(alone: Lanes, relief: Lanes, last: Lanes, compliance: np.ndarray) -> Lanes:
    """Each force is what it would be `alone`, less `relief` times the depth that the others take from it."""
    b0, b1, b2, b3, k0, k1, k2, k3 = alone[0], alone[1], alone[2], alone[3], relief[0], relief[1], relief[2], relief[3]
    c01, c02, c03 = compliance[0, 1], compliance[0, 2], compliance[0, 3]
    c12, c13, c23 = compliance[1, 2], compliance[1, 3], compliance[2, 3]
    sweeps, coupling = 1, relief * load(compliance, OTHERS, 0)
    if max(coupling[0], coupling[1], coupling[2], coupling[3]) > _WEAK_COUPLING:
        # Solve exactly, as a few sweeps would leave a light wall unstable. Fingers 0 and 1 are a pair, whose
        # forces are (f0, f1) less (p, q) times those of fingers 2 and 3.
        scale = 1 / (1 - k0 * k1 * c01 * c01)
        f0, f1 = scale * (b0 - k0 * c01 * b1), scale * (b1 - k1 * c01 * b0)
        p2, p3 = scale * k0 * (c02 - c01 * k1 * c12), scale * k0 * (c03 - c01 * k1 * c13)
        q2, q3 = scale * k1 * (c12 - c01 * k0 * c02), scale * k1 * (c13 - c01 * k0 * c03)
        a22, a23 = 1 - k2 * (c02 * p2 + c12 * q2), k2 * (c23 - c02 * p3 - c12 * q3)
        a32, a33 = k3 * (c23 - c03 * p2 - c13 * q2), 1 - k3 * (c03 * p3 + c13 * q3)
        r2, r3 = b2 - k2 * (c02 * f0 + c12 * f1), b3 - k3 * (c03 * f0 + c13 * f1)
        scale = 1 / (a22 * a33 - a23 * a32)
        f2, f3 = scale * (r2 * a33 - r3 * a23), scale * (r3 * a22 - r2 * a32)
        f0, f1 = f0 - p2 * f2 - p3 * f3, f1 - q2 * f2 - q3 * f3
        if min(f0, f1, f2, f3) >= 0:
            return four(f0, f1, f2, f3)
        sweeps = _MOST_SWEEPS  # one of them would pull, so that finger is leaving
    f0, f1, f2, f3 = last[0], last[1], last[2], last[3]
    for _ in range(sweeps):  # Gauss-Seidel
        f0 = max(b0 - k0 * (c01 * f1 + c02 * f2 + c03 * f3), 0.0)
        f1 = max(b1 - k1 * (c01 * f0 + c12 * f2 + c13 * f3), 0.0)
        f2 = max(b2 - k2 * (c02 * f0 + c12 * f1 + c23 * f3), 0.0)
        f3 = max(b3 - k3 * (c03 * f0 + c13 * f1 + c23 * f2), 0.0)
    return four(f0, f1, f2, f3)
