"""A digital twin of a four-finger robot hand with contact microphones. Importing it registers the env."""

import gymnasium

from .assets.cache import find_room_for_kernels
from .errors import HardwareError, InputError, SonicTapError
from .rig.primitives import Done, Grasp, Listen, Probe, Release, Shake, Slide, Tap

__all__ = [
    "Done",
    "Grasp",
    "HardwareError",
    "InputError",
    "Listen",
    "Probe",
    "Release",
    "Shake",
    "Slide",
    "SonicTapError",
    "Tap",
]

find_room_for_kernels()
# The passive checker is off because it would warn about typed primitives and recordings; the tests run it.
gymnasium.register(id="SonicTap-v0", entry_point="sonictap.envs.env:SonicTapEnv", disable_env_checker=True)
