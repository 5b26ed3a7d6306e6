import time
from unittest.mock import Mock

import numpy as np
import pytest

from sonictap.assets.robot import load_robot
from sonictap.hardware_plugin.finger_watch import FingerWatch
from sonictap.hardware_plugin.hand import Reading
from sonictap.rig.guards import ContactGuard
from sonictap.rig.motions import FingerMove
from sonictap.rig.streams import Status

SPEED = 2.4
STOPS = [1.2, 2.9, 3.0, 0.6]  # finger 2 meets nothing


@pytest.mark.parametrize("gap", [(0, 0), (0.1, 0.9), (0.1, 3.0), (0, 3.0)])
def test_a_gap_in_the_readings_neither_hides_a_contact_nor_misdates_it(gap):
    targets, start = np.full(4, 3.0), Status(0, np.zeros(7), np.zeros(4), np.full(4, 7.4))
    guard = ContactGuard(load_robot().servos, start, targets, SPEED)
    watch, began, elapsed = FingerWatch(Mock(), FingerMove(targets, SPEED, guard), np.zeros(4)), time.monotonic(), 0
    while not watch.over:
        elapsed = gap[1] if gap[0] < elapsed + 0.026 < gap[1] else elapsed + 0.026
        for finger, stop in enumerate(STOPS):
            watch.take(finger, Reading(began + elapsed, min(SPEED * elapsed, stop), 7.4))
    assert sorted(watch.touched) == [0, 1, 3]
    delays = (guard.touch_times - began - np.array(STOPS) / SPEED)[watch.touched]
    assert ((delays > -0.01) & (delays < 0.11)).all()


def test_a_slow_finger_is_waited_for_and_a_squeezing_one_is_not():
    watch = FingerWatch(Mock(), FingerMove(np.array([0, 2.1, 0, 0]), SPEED), np.array([1.0, 2, 0, 0]))
    began, elapsed = time.monotonic(), 0
    while not watch.over:
        elapsed += 0.026
        for finger, angle in enumerate([max(1 - elapsed, 0), 2, 0, 0]):
            watch.take(finger, Reading(began + elapsed, angle, 7.4))
    assert elapsed == pytest.approx(0.96, abs=0.03)
