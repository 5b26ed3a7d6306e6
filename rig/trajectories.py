"""Timing of joint paths within speed and acceleration limits."""

import numpy as np

from ..kernels import kernel
from .kinematics import reach
from .motions import ARM_INTERVAL

_KNOT_SPACING = 0.035  # m; cubics through knots this close stay within 0.1 mm of a straight line


@kernel
def trapezoid(speed: float, acceleration: float) -> np.ndarray:
    """Progress from 0 to 1 at each ARM_INTERVAL, as fast as these limits on its rate and their change allow."""
    speed = min(speed, np.sqrt(acceleration))
    ramp = speed / acceleration
    duration = 1 / speed + ramp
    steps = max(int(np.ceil(duration / ARM_INTERVAL - 1e-9)), 2)
    progress = np.empty(steps + 1)
    for step in range(steps + 1):
        time = duration * step / steps
        if time < ramp:
            progress[step] = acceleration * time**2 / 2
        elif time < duration - ramp:
            progress[step] = speed * (time - ramp / 2)
        else:
            progress[step] = 1 - acceleration * (duration - time) ** 2 / 2
    return progress


@kernel
def timed_path(knots: np.ndarray, limits: np.ndarray, fastest: float) -> np.ndarray:
    """(n, 7) rows through evenly spaced `knots` (k, 7), within `limits` (2, 7) of speed and acceleration.

    `fastest` caps the share of the path covered each second.
    """
    spans = len(knots) - 1
    slopes = np.empty_like(knots)
    speed, acceleration = fastest, 1e9
    for joint in range(7):
        steepest = sharpest = 1e-9
        for knot in range(spans + 1):
            if spans == 1:
                slopes[knot, joint] = knots[1, joint] - knots[0, joint]
            else:
                middle = min(max(knot, 1), spans - 1)
                before, after = knots[middle - 1, joint], knots[middle + 1, joint]
                bend = after - 2 * knots[middle, joint] + before
                slopes[knot, joint] = (after - before) / 2 + (knot - middle) * bend
                sharpest = max(sharpest, 1.5 * abs(bend) * spans**2)
            steepest = max(steepest, abs(slopes[knot, joint]) * spans)
        # Speeding up gets 70% of the acceleration, and the path's own curvature the rest.
        speed = min(speed, limits[0, joint] / steepest, np.sqrt(0.3 * limits[1, joint] / sharpest))
        acceleration = min(acceleration, 0.7 * limits[1, joint] / steepest)
    progress = trapezoid(speed, acceleration)
    rows = np.empty((len(progress), 7))
    for row in range(len(progress)):
        knot = min(int(progress[row] * spans), spans - 1)
        t = progress[row] * spans - knot
        for joint in range(7):
            rise = knots[knot + 1, joint] - knots[knot, joint]
            rows[row, joint] = (
                knots[knot, joint]
                + t * t * (3 - 2 * t) * rise
                + t * (1 - t) * ((1 - t) * slopes[knot, joint] - t * slopes[knot + 1, joint])
            )
    return rows


@kernel
def straight_path(
    table: np.ndarray,
    rotation: np.ndarray,
    elbow: np.ndarray,
    joints: np.ndarray,
    ends: np.ndarray,
    limits: np.ndarray,
    speed: float,
) -> np.ndarray:
    """Timed rows from `joints` that carry the hand straight between `ends` (2, 4); none if out of reach.

    An end is the hand's position and its roll from `rotation`, which is joint 7's alone.
    """
    length = np.sqrt((ends[1, 0] - ends[0, 0]) ** 2 + (ends[1, 1] - ends[0, 1]) ** 2 + (ends[1, 2] - ends[0, 2]) ** 2)
    spans = max(int(np.ceil(length / _KNOT_SPACING)), 2)
    knots, position = np.empty((spans + 1, 7)), np.empty(3)
    for joint in range(7):
        knots[0, joint] = joints[joint]
    knots[0, 6] -= ends[0, 3]
    for knot in range(1, spans + 1):
        for axis in range(3):
            position[axis] = ends[0, axis] + (ends[1, axis] - ends[0, axis]) * knot / spans
        for joint in range(7):
            knots[knot, joint] = 2 * knots[knot - 1, joint] - knots[max(knot - 2, 0), joint]
        if not reach(table, rotation, position, elbow, knots[knot]):
            return np.empty((0, 7))
    for knot in range(spans + 1):
        knots[knot, 6] += ends[0, 3] + (ends[1, 3] - ends[0, 3]) * knot / spans
    return timed_path(knots, limits, speed / max(length, 1e-6))


@kernel
def broken_limit(joints: np.ndarray, bounds: np.ndarray, limits: np.ndarray) -> tuple[int, int]:
    """The first (kind, joint) that `joints` (n, 7) break, or (-1, -1). Kinds: position, speed, acceleration.

    A path may start outside `bounds` (2, 7), so long as it goes no further out.
    """
    last = len(joints) - 1
    for row in range(1, last + 1):
        for joint in range(7):
            here, before, after = (
                joints[row, joint],
                joints[row - 1, joint],
                joints[min(row + 1, last), joint],
            )
            if not min(bounds[0, joint], joints[0, joint]) <= here <= max(bounds[1, joint], joints[0, joint]):
                return 0, joint
            if abs(here - before) > limits[0, joint] * ARM_INTERVAL:
                return 1, joint
            if abs(after - 2 * here + before) > limits[1, joint] * ARM_INTERVAL**2:
                return 2, joint
    return -1, -1
