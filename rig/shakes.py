"""The arm's paths for each way of shaking a lifted object."""

from typing import NamedTuple

import numpy as np

from .motions import ARM_INTERVAL
from .planner import Planner, Station, joined
from .trajectories import trapezoid

# Rolls of the wrist in quarter turns: where the recording starts, and the stops that it covers.
_WRIST_TURNS = {
    "wrist": (0, -2, 0),
    "rotate-90": (0, -1),
    "rotate-180": (0, -2),
    "rotate-180-horizontal": (1, -1),
}
_FADE_SECONDS = 0.4


class ShakePaths(NamedTuple):
    """Rows of joints (n, 7). Only `shake` is recorded, and `after` ends where `before` began."""

    before: np.ndarray
    shake: np.ndarray
    after: np.ndarray


def tips_over(motion: str) -> bool:
    return motion in _WRIST_TURNS


def plan_shake(planner: Planner, joints: np.ndarray, station: Station, motion: str) -> ShakePaths:
    settings = planner.robot.motion
    if motion in _WRIST_TURNS:
        stops = _WRIST_TURNS[motion]
        return ShakePaths(*(_turns(planner, joints, turns) for turns in ((0, stops[0]), stops, (stops[-1], 0))))
    if motion == "upward":
        progress = trapezoid(0.4 / settings.upward_shift, 2.0 / settings.upward_shift)
        rise = planner.follow(joints, station, np.outer(progress, [0, 0, settings.upward_shift]))
        raised = station._replace(z=station.z + settings.upward_shift)
        return ShakePaths(joints[None], rise, planner.line(rise[-1], raised, station, settings.approach_speed))
    times = np.arange(round(settings.shake_seconds / ARM_INTERVAL) + 1) * ARM_INTERVAL
    fade = np.sin(np.pi / 2 * np.minimum(np.minimum(times, times[::-1]) / _FADE_SECONDS, 1)) ** 2
    sway = settings.shake_amplitude * fade * np.sin(2 * np.pi * settings.shake_frequency * times)
    return ShakePaths(joints[None], planner.follow(joints, station, np.outer(sway, [0, 1, 0])), joints[None])


def _turns(planner: Planner, joints: np.ndarray, quarter_turns: tuple[int, ...]) -> np.ndarray:
    settings, rolls = planner.robot.motion, np.array(quarter_turns) * np.pi / 2
    legs = [rolls[:1]]
    for start, turn in zip(rolls, np.diff(rolls), strict=False):
        if turn:
            legs.append(
                start + turn * trapezoid(settings.wrist_speed / abs(turn), settings.wrist_acceleration / abs(turn))
            )
    roll = joined(legs)
    rows = np.tile(joints, (len(roll), 1))
    rows[:, 6] += roll
    return planner.checked(rows)
