"""Every fault of the emulated rig, injected during a tap on a fresh rig: how it ends, and how soon.

A fault must end in recovery with the twin's contacts, or in an error with the rig at rest. The time limits are
a physical rig's defaults, so run it on a quiet computer.
"""

import argparse
import time

import gymnasium as gym
import numpy as np

from sonictap.errors import HardwareError
from sonictap.hardware_plugin.emulated.faults import ARM_FAULTS, FAULTS
from sonictap.hardware_plugin.emulated.rig import EmulatedRig
from sonictap.hardware_plugin.rig_file import Bus
from sonictap.rig.primitives import Tap

OBJECT = "bottle-002"
DELAY = 0.4  # s into the step: the fingers are closing, or the arm is travelling
AT_CONNECTION = "old-arm-firmware"
TAP = Tap("left", 0.1)


def outcome(rig: EmulatedRig, fault: str, expected: dict[str, np.ndarray], servo_timeout: float) -> tuple[str, str]:
    settings = rig.file.model_copy(
        update={
            "servos": Bus(port=rig.file.servos.port, timeout=servo_timeout),
            "microphones": rig.file.microphones.model_copy(update={"timeout": 1.0}),
        }
    )
    if fault == AT_CONNECTION:
        rig.inject(fault)
    struck, ended = time.monotonic(), None
    try:
        with gym.make("SonicTap-v0", backend="hardware", rig=settings) as env:
            env.reset(seed=0)
            if fault not in ARM_FAULTS:
                env.step(TAP)  # so that the next step begins with the fingers
            rig.inject(fault, after=DELAY)
            struck = time.monotonic() + DELAY
            try:
                observation, *_, info = env.step(TAP)
            finally:
                ended = time.monotonic()
    except HardwareError as error:
        return f"error after {(ended or time.monotonic()) - struck:.2f} s", str(error)
    if observation["collision"][0]:
        return f"collision after {ended - struck:.2f} s", ""
    gap = np.linalg.norm(observation["contact_points"] - expected["contact_points"], axis=1).max()
    lost = info["recording"].lost[:, 2].sum()
    return "recovered" if gap < 0.003 else "WRONG READING", f"{1e3 * gap:.2f} mm from the twin, {lost} samples marked"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(FAULTS))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--servo-timeout", type=float, default=Bus.model_fields["timeout"].default)
    options = parser.parse_args()
    twin = gym.make("SonicTap-v0", object=OBJECT)
    twin.reset(seed=0)
    expected = twin.step(TAP)[0]
    for fault in ["brown-out", "collision"] if options.quick else options.faults:
        with EmulatedRig(OBJECT, patience=600) as rig:
            ending, detail = outcome(rig, fault, expected, options.servo_timeout)
            time.sleep(0.3)
            truth = rig.truth()
        moving = ["arm"] * truth["arm_moving"] + [
            f"finger {f}" for f in np.flatnonzero(abs(truth["finger_speeds"]) > 0.1)
        ]
        print(
            f"{fault:<18}{ending:<24}{'MOVING: ' + ', '.join(moving) if moving else 'at rest':<10} {detail}", flush=True
        )


if __name__ == "__main__":
    main()
