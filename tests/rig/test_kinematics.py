import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonictap.assets.robot import load_robot
from sonictap.rig.kinematics import arm_table, fill_jacobian, finger_table, fingertips, hand_pose, link_frames
from sonictap.twin.scene import PANDA_MESHES, Client

ROBOT = load_robot()
TABLE = arm_table(ROBOT.arm)
joints = st.tuples(*map(st.floats, ROBOT.arm.lower, ROBOT.arm.upper)).map(np.array)


@pytest.mark.parametrize(
    ("degrees", "centimetres"), [(0, (15.42, 3.43, 13.09)), (94.5, (7.85, 3.43, 21.29)), (180, (0.27, 3.43, 14.29))]
)
def test_fingertips_follow_the_papers_equations(degrees, centimetres):
    points, _ = fingertips(finger_table(ROBOT.hand), np.eye(4), np.radians([degrees] * 4))
    mirrors = np.array([[1, 1, 1], [1, -1, 1], [-1, 1, 1], [-1, -1, 1]])
    np.testing.assert_allclose(points * 100, mirrors * centimetres, atol=0.006)


def test_a_pad_faces_the_way_it_moves():
    fingers, angles = finger_table(ROBOT.hand), np.array([0.3, 1.0, 2.0, 3.0])
    points, directions = fingertips(fingers, np.eye(4), angles)
    moved = fingertips(fingers, np.eye(4), angles + 1e-7)[0] - points
    np.testing.assert_allclose(moved / 1e-7 / ROBOT.hand.finger_length, directions, atol=1e-5)


def test_the_flange_is_where_franka_says_at_home():
    home = np.pi * np.array([0, -0.25, 0, -0.75, 0, 0.5, 0.25])
    np.testing.assert_allclose(hand_pose(TABLE, home)[:3, 3], (0.3069, 0, 0.5903), atol=1e-4)


def test_forward_kinematics_agree_with_pybullets_panda():
    client = Client()
    panda = client.loadURDF(str(PANDA_MESHES.parent / "panda.urdf"), useFixedBase=True)
    for angles in np.random.default_rng(0).uniform(ROBOT.arm.lower, ROBOT.arm.upper, (10, 7)):
        for joint, angle in enumerate(angles):
            client.resetJointState(panda, joint, angle)
        position, turn = client.getLinkState(panda, 7, computeForwardKinematics=True)[4:6]
        pose = hand_pose(TABLE, angles)
        np.testing.assert_allclose(pose[:3, 3], position, atol=1e-5)
        np.testing.assert_allclose(pose[:3, :3].ravel(), client.getMatrixFromQuaternion(turn), atol=1e-5)


@given(joints)
def test_the_jacobian_matches_finite_differences(angles):
    frames, jacobian = np.empty((8, 3, 4)), np.empty((6, 7))
    link_frames(TABLE, angles, frames)
    fill_jacobian(frames, jacobian)
    for joint, nudge in enumerate(np.eye(7) * 1e-7):
        change = (hand_pose(TABLE, angles + nudge) - hand_pose(TABLE, angles))[:3] / 1e-7
        spin = change[:, :3] @ frames[7, :, :3].T
        np.testing.assert_allclose(jacobian[:, joint], [*change[:, 3], spin[2, 1], spin[0, 2], spin[1, 0]], atol=1e-5)
