"""Grasping an object, shaking it and putting it down."""

import numpy as np

from . import primitives as p
from .motions import ArmMove, FingerMove, Wait
from .mover import SETTLING, Grip, Mover
from .planner import Refused, Station
from .shakes import plan_shake, tips_over
from .streams import opposed

_STEP_IN = 0.025  # m; closed fingers have swept this much of the space before the palm
_LEAST_STEP, _FEEL_ABOVE = 0.008, 0.025


def closer_clearance(clearance: float, contact_radii: np.ndarray) -> float:
    """How near the palm may come next, after a tap at `clearance` that touched at these distances from the aim.

    The corner of a box lies 1.42 times as far out as the middle of its face.
    """
    nearest = 1.42 * float(contact_radii.max(initial=0)) + 0.005
    return min(clearance, max(nearest, clearance - _STEP_IN, p.LEAST_CLEARANCE))


def take_hold(mover: Mover, grasp: p.Grasp) -> None:
    motion = mover.robot.motion
    lift = grasp.lift and mover.backend.has_arm
    if grasp.lift and mover.placed.mounted:
        raise Refused("a mounted object cannot be lifted; reset with mounted=False, or grasp with lift=False")
    station = mover.station("left", grasp)
    travel = mover.travel(station)
    if lift:
        _lift_path(mover, travel[-1], station)
    mover.go(travel)
    with mover.recorded():
        angles = mover.close_fingers()
        while mover.backend.has_arm and (nearer := _step_in(mover, grasp, station)):
            stayed, station, angles = nearer == station, nearer, mover.close_fingers()
            if stayed:
                break
        pressing = mover.reading.contact
        if not opposed(pressing):
            mover.open_fingers()
            return
        targets = np.where(pressing, np.minimum(angles + motion.squeeze, mover.robot.hand.finger_travel), 0)
        mover.run(FingerMove(targets, motion.tap_speed))
        mover.run(Wait(SETTLING))
        mover.grip = Grip(station, targets, pressing, lifted=grasp.lift and not lift)
        if lift and mover.still_holding():
            mover.grip = Grip(station, targets, pressing, lifted=True)
            mover.run(ArmMove(_lift_path(mover, mover.backend.status().joints, station)))
            mover.run(Wait(SETTLING))
        mover.still_holding()


def shake_held(mover: Mover, shake: p.Shake) -> None:
    mover.need_arm(shake)
    if not (mover.grip and mover.grip.lifted):
        raise Refused("nothing is lifted; grasp the object first")
    if tips_over(shake.motion) and not mover.placed.sealed:
        raise Refused(f"{shake.motion!r} would spill an open object; reset with sealed=True if it has a lid")
    joints, here = _here(mover)
    if here.z < mover.robot.motion.carry_height - 0.01:
        raise Refused("the lift was cut short; release the object and grasp it again")
    paths = plan_shake(mover.planner, joints, here, shake.motion)
    if len(paths.before) > 1:
        mover.run(ArmMove(paths.before))
        mover.run(Wait(SETTLING))
    with mover.recorded(sustained=True):
        mover.run(ArmMove(paths.shake))
        mover.run(Wait(SETTLING if shake.motion == "upward" else 0.02))
    if len(paths.after) > 1:
        mover.run(ArmMove(paths.after))
    mover.read_grip()


def let_go(mover: Mover, release: p.Release) -> None:
    if not mover.grip:
        raise Refused("nothing is held")
    lowering = None
    if mover.grip.lifted and mover.backend.has_arm:
        if not release.put_down:
            raise Refused("the object would fall; release it with put_down=True")
        joints, here = _here(mover)
        above = mover.grip.station._replace(z=here.z)
        upright = mover.planner.line(joints, here, above, mover.robot.motion.approach_speed)
        lowering = (
            upright,
            mover.planner.line(upright[-1], above, mover.grip.station, mover.robot.motion.approach_speed),
        )
    with mover.recorded():
        for rows in lowering or ():
            if len(rows) > 1:
                mover.run(ArmMove(rows))
        mover.grip = None
        mover.open_fingers()


def _step_in(mover: Mover, grasp: p.Grasp, station: Station) -> Station | None:
    """After a closing at `station`, go as much nearer as is safe, with open fingers; or None, without motion."""
    planner, speed = mover.planner, mover.robot.motion.approach_speed
    aim, clearance = np.add(planner.origin[:2], (grasp.x, grasp.y)), station.y - grasp.y

    def room() -> float:
        radii = np.linalg.norm(mover.reading.points[mover.reading.contact, :2] - aim, axis=1)
        return clearance - closer_clearance(clearance, radii)

    step, above = room(), station._replace(z=station.z + _FEEL_ABOVE)
    if step < _LEAST_STEP:
        return None
    try:
        joints = mover.backend.status().joints
        rise = planner.line(joints, station, above, speed)
        nearest = planner.line(joints, station, station.backed_off(-step), speed)
        if grasp.lift:
            _lift_path(mover, nearest[-1], station.backed_off(-step))
    except Refused:
        return None
    # The palm is taller than the fingers' span, and a bowl may overhang the stem that they have felt.
    mover.open_fingers()
    mover.run(ArmMove(rise))
    mover.close_fingers()
    step = min(step, room())
    goal = station.backed_off(-step) if step >= _LEAST_STEP else station
    mover.open_fingers()
    mover.run(ArmMove(planner.line(mover.backend.status().joints, above, station, speed)))
    if goal != station:
        mover.run(ArmMove(planner.line(mover.backend.status().joints, station, goal, speed)))
    return goal


def _here(mover: Mover) -> tuple[np.ndarray, Station]:
    joints = mover.backend.status().joints
    station = mover.planner.station_of(joints)
    if station is None:
        raise Refused("the arm has been moved from where it held the object")
    return joints, station


def _lift_path(mover: Mover, joints: np.ndarray, station: Station) -> np.ndarray:
    motion = mover.robot.motion
    return mover.planner.line(joints, station, station._replace(z=motion.carry_height), motion.approach_speed)
