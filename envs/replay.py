"""A backend that plays a stored episode back through the env."""

import json
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from ..assets.robot import load_robot
from ..errors import InputError
from ..rig.backend import Placed, Setup
from ..rig.motions import Motion
from ..rig.mover import Grip
from ..rig.primitives import PRIMITIVES, Primitive
from ..rig.readings import Reading, strike_windows
from ..rig.streams import FINGERS, Status, Streams
from ..rig.strikes import WINDOW
from .observations import Observation, observation_space

if TYPE_CHECKING:
    from ..recordings import Episode

_SAME_PLACE = 1e-6  # m; the flat action holds a place in single precision


class ReplayBackend:
    """Answers each primitive as the twin or the rig did, for `gym.make("SonicTap-v0", backend=...)`.

    The env's reward and wrappers run anew, and so does strike extraction where a step has its whole recording.
    Steps must come as they were recorded; `primitives` lists them. Nothing moves, so in the env this object
    stands in for the controller too.
    """

    def __init__(self, episode: "Episode") -> None:
        if not hasattr(episode, "arrays"):
            raise InputError(f"a replay takes one episode, such as open_dataset(folder)[0], not {episode!r}")
        self.episode = episode
        self._arrays, columns = episode.arrays(), episode.columns("primitive", "parameters")
        if "robot" not in self._arrays or len(columns) < 2:
            raise InputError(f"episode {episode.key} was not recorded from the env, so it has no steps to replay")
        self.robot = load_robot(json.loads(self._arrays["robot"]))
        self.has_arm = episode.info.metadata["has_arm"]
        self.primitives: list[Primitive] = [
            PRIMITIVES[name](**json.loads(parameters))
            for name, parameters in zip(columns["primitive"], columns["parameters"], strict=True)
        ]
        self.grip: Grip | None = None
        self.placed = self.reset(Setup(0))

    def reset(self, setup: Setup) -> Placed:
        """Go back to the start. What `setup` asks for cannot change a recording."""
        info = self.episode.info
        self._steps: Iterator[dict[str, Any]] = iter(self.episode)
        self._played, self._time, self.reading = 0, 0.0, Reading()
        self._values = {name.removeprefix("reset."): value for name, value in self._arrays.items()}
        return Placed(info.object or None, info.metadata["mounted"], info.metadata["sealed"])

    def park(self) -> Reading:
        return Reading()

    def perform(self, primitive: Primitive) -> Reading:
        if self._played == len(self.primitives):
            raise InputError(f"episode {self.episode.key} ends after {self._played} steps; call reset")
        recorded = self.primitives[self._played]
        if not _alike(primitive, recorded):
            raise InputError(
                f"step {self._played + 1} of episode {self.episode.key} was {recorded}, "
                f"and a recording cannot answer {primitive}"
            )
        step = self._values = next(self._steps)
        self._played += 1
        self._time += float(step["seconds"])
        self.reading = Reading(
            touch_times=step["touch_times"],
            recording=_streams(step),
            sustained=bool(step["sustained"]),
            refusal=str(step["refusal"]) or None,
        )
        return self.reading

    def observe(self, *, audio: bool) -> Observation:
        values = self._values | {"audio": np.zeros((FINGERS, WINDOW), np.float32)}
        if "recording" in self._values:
            values["audio"], values["sound_contact"] = strike_windows(self.reading)
        elif "audio" in self._values:
            values["audio"] = self._values["audio"].samples
        names = list(observation_space(audio=audio))
        if missing := [name for name in names if name not in values]:
            mend = "make the env with audio=False" if "summary" in missing else "a wrapper had removed it"
            raise InputError(f"episode {self.episode.key} was recorded without {', '.join(missing)}; {mend}")
        return {name: np.array(values[name]) for name in names}

    def status(self) -> Status:
        """The arm's joints are not known between recordings, and are NaN."""
        angles, voltages = (self._values.get(name, np.zeros(FINGERS)) for name in ("finger_angles", "servo_voltages"))
        return Status(self._time, np.full(7, np.nan), angles, voltages)

    def run(self, motion: Motion) -> bool:
        raise InputError("a replay answers whole primitives, through the env, and cannot carry out a motion")

    def start_recording(self) -> None:
        pass

    def stop_recording(self) -> Streams:
        if self.reading.recording is None:
            raise InputError("this step was stored without its whole recording")
        return self.reading.recording

    def close(self) -> None:
        pass


def _alike(asked: Primitive, recorded: Primitive) -> bool:
    return type(asked) is type(recorded) and all(
        abs(value - vars(asked)[name]) <= _SAME_PLACE if isinstance(value, float) else value == vars(asked)[name]
        for name, value in vars(recorded).items()
    )


def _streams(step: dict[str, Any]) -> Streams | None:
    if "recording.start" not in step:
        return None
    stored = {item.name: step[key] for item in fields(Streams) if (key := f"recording.{item.name}") in step}
    return Streams(audio=step["recording"].samples if "recording" in step else None, **stored)
