"""Opens the backend that `gym.make` names."""

from importlib.metadata import entry_points
from typing import Any

from ..assets.robot import RobotSource, load_robot
from ..errors import InputError, unknown_name
from ..rig.backend import Backend

ENTRY_POINT_GROUP = "sonictap.backends"


def open_backend(
    backend: str | Backend, rig: Any, robot: RobotSource, audio: bool, twin_options: dict[str, Any]
) -> Backend:
    """`twin_options` holds only those that the user set. An entry point is called as the hardware backend is."""
    if backend == "twin":
        from ..twin.backend import TwinBackend

        if rig is not None:
            raise InputError('a rig file is for backend="hardware"; the twin would ignore it')
        return TwinBackend(load_robot(robot), audio=audio, **twin_options)
    if twin_options:
        raise InputError(f"{', '.join(twin_options)} can be set only in the twin; leave it out on this backend")
    if not isinstance(backend, str):
        if not isinstance(backend, Backend):
            raise InputError(f"backend must be a name or follow sonictap.rig.backend.Backend, not {backend!r}")
        if rig is not None or robot is not None:
            raise InputError("a backend object brings its own rig and robot; leave those arguments out")
        return backend
    if backend == "hardware":
        from ..hardware_plugin.backend import HardwareBackend

        return HardwareBackend(rig, robot=robot, audio=audio)
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if backend not in plugins.names:
        raise unknown_name("backend", backend, ["twin", "hardware", *sorted(plugins.names)])
    return plugins[backend].load()(rig, robot=robot, audio=audio)
