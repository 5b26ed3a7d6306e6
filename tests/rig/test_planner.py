import numpy as np
import pytest
import trimesh
from hypothesis import assume, given
from hypothesis import strategies as st

from sonictap import InputError
from sonictap.assets.objects import Surface
from sonictap.assets.robot import load_robot
from sonictap.rig.kinematics import hand_pose, hand_poses
from sonictap.rig.motions import ArmMove
from sonictap.rig.planner import Planner, Refused, Station
from sonictap.rig.primitives import SHAKES, SIDES
from sonictap.rig.shakes import plan_shake
from sonictap.twin.scene import PANDA_MESHES, Client, Scene

ROBOT = load_robot()
PLANNER = Planner(ROBOT)
aside = st.floats(-0.06, 0.06)
stations = st.builds(
    lambda side, x, y, z, clearance: Station(side, x, y, z).backed_off(clearance),
    *(st.sampled_from(SIDES), aside, aside, st.floats(0.06, 0.28), st.floats(0.02, 0.08)),
)


def path_between(start, goal):
    try:
        return PLANNER.travel(PLANNER.joints_at(start), start, goal)
    except Refused:
        assume(False)


def assert_within_limits(rows, speed_fraction=1.0, acceleration_fraction=1.0):
    move, arm = ArmMove(rows), ROBOT.arm
    times = np.linspace(0, move.duration, 10 * len(rows))
    assert (move.spline(times) > arm.lower).all() and (move.spline(times) < arm.upper).all()
    assert (np.abs(move.spline(times, 1)) <= np.multiply(arm.speed, speed_fraction)).all()
    assert (np.abs(move.spline(times, 2)) <= np.multiply(arm.acceleration, acceleration_fraction)).all()


@given(stations, stations)
def test_travel_arrives_at_moderate_speed(start, goal):
    rows = path_between(start, goal)
    assume(len(rows) > 1)
    np.testing.assert_allclose(hand_pose(PLANNER.table, rows[-1]), PLANNER.pose_at(goal), atol=2e-3)
    assert_within_limits(rows, ROBOT.motion.speed_fraction * 1.05, 0.5)


@pytest.mark.parametrize("start", SIDES)
@pytest.mark.parametrize("goal", SIDES)
def test_pybullet_finds_travel_clear_of_the_largest_object_and_of_the_arm_itself(start, goal):
    stage = ROBOT.stage
    mesh = trimesh.creation.cylinder(stage.largest_object_radius, stage.largest_object_height)
    surface, pose = Surface(mesh.vertices, mesh.faces, np.zeros(0), np.zeros(0)), np.eye(4)
    pose[:3, 3] = *stage.centre, stage.height + stage.largest_object_height / 2
    first = (
        Station(start, 0, 0, 0.32).backed_off(0.01) if start == "top" else Station(start, 0, 0, 0.02).backed_off(0.11)
    )
    last = Station(goal, 0.04, 0.04, 0.33) if goal == "top" else Station(goal, 0, 0, 0.25).backed_off(0.11)
    rows = PLANNER.travel(PLANNER.joints_at(first), first, last)
    scene, client = Scene(ROBOT), Client()
    panda = client.loadURDF(str(PANDA_MESHES.parent / "panda.urdf"), useFixedBase=True)
    for joints in rows[::8]:
        assert not scene.collides(joints, np.zeros(4), surface, pose)
        for joint, angle in enumerate(joints):
            client.resetJointState(panda, joint, angle)
        assert not any(
            client.getClosestPoints(panda, panda, 0.02, near, far) for near in (-1, 0, 1) for far in (4, 5, 6)
        )
    assert scene.collides(PLANNER.joints_at(Station("left", 0, 0.095, 0.2)), np.zeros(4), surface, pose)


@given(stations)
def test_measured_joints_give_back_their_station(station):
    try:
        joints = PLANNER.joints_at(station)
    except Refused:
        assume(False)
    found = PLANNER.station_of(joints)
    assert found.side == station.side
    np.testing.assert_allclose(found[1:], station[1:], atol=1e-5)


def test_a_line_is_straight():
    start, goal = Station("back", -0.12, 0, 0.06), Station("back", -0.12, 0, 0.3)
    places = hand_poses(PLANNER.table, PLANNER.line(PLANNER.joints_at(start), start, goal, 0.25))[:, :3, 3]
    assert np.ptp(places[:, :2], axis=0).max() < 2e-4


@pytest.mark.parametrize("motion", SHAKES)
def test_shakes_keep_the_pandas_limits_and_come_back(motion):
    station = Station("left", 0, 0.05, ROBOT.motion.carry_height)
    joints = PLANNER.joints_at(station)
    paths = plan_shake(PLANNER, joints, station, motion)
    assert_within_limits(paths.shake)
    np.testing.assert_allclose(paths.after[-1], joints, atol=1e-4)
    if motion == "wrist":
        assert np.ptp(paths.shake[:, 6]) == pytest.approx(np.pi)
        assert ArmMove(paths.shake).duration == pytest.approx(3.89, abs=0.05)


def test_a_shake_beyond_the_limits_is_refused():
    planner = Planner(load_robot({"motion": {"shake_amplitude": 0.03}}))
    station = Station("left", 0, 0.05, 0.35)
    with pytest.raises(Refused, match="acceleration limit"):
        plan_shake(planner, planner.joints_at(station), station, "horizontal")


def test_the_arm_leaves_frankas_home_pose():
    home = np.pi * np.array([0, -0.25, 0, -0.75, 0, 0.5, 0.25])
    rows = PLANNER.travel(home, PLANNER.station_of(home), PLANNER.hubs["top"])
    np.testing.assert_allclose(rows[[0, -1]], [home, PLANNER.hub_joints["top"]], atol=1e-5)


def test_a_stage_out_of_reach_is_named():
    with pytest.raises(InputError, match="out of the arm's reach"):
        Planner(load_robot({"stage": {"centre": [1.5, 0]}}))
