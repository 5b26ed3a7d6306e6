"""Recording an env's episodes into a data set."""

import weakref
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np

from ..assets.clouds import labelled_cloud
from ..assets.materials import MATERIAL_CLASSES
from ..errors import InputError
from ..recordings import DatasetWriter, EpisodeInfo, Signal
from ..recordings.files import to_json
from ..recordings.writer import EpisodeWriter
from ..rig.backend import Simulator
from ..rig.primitives import Probe, Tap
from ..rig.streams import SAMPLE_RATE, Streams
from .env import SonicTapEnv
from .replay import ReplayBackend

CLOUD_POINTS = 5000


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{name}.")
        elif value is not None:
            flat[prefix + name] = value
    return flat


def _named(observation: Any) -> dict[str, Any]:
    return _flat(observation) if isinstance(observation, Mapping) else {"observation": observation}


def _source(env: SonicTapEnv) -> str:
    if isinstance(env.backend, ReplayBackend):
        return env.backend.episode.info.source
    return "twin" if isinstance(env.backend, Simulator) else "hardware"


def _ground_truth(env: SonicTapEnv, truth: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The labels and arrays that only the twin knows. The cloud is in the arm's base frame, as at the reset."""
    cloud = labelled_cloud(cast(Any, env.backend).core.state.world.model, CLOUD_POINTS)
    turn, shift = truth["object_pose"][:3, :3], truth["object_pose"][:3, 3]
    labels = {"category": truth["category"]}
    if len(classes := np.unique(cloud.classes)) == 1:
        labels["material"] = MATERIAL_CLASSES[classes[0]]
    if truth["contents"]:
        labels["contents"] = truth["contents"]
    return labels, _flat(truth, "truth.") | {
        "cloud_points": (cloud.points @ turn.T + shift).astype(np.float32),
        "cloud_normals": (cloud.normals @ turn.T).astype(np.float32),
        "cloud_materials": np.array(MATERIAL_CLASSES)[cloud.classes],
    }


def describe_episode(
    env: SonicTapEnv, seed: int | None, options: Mapping[str, Any], observation: Any, info: Mapping[str, Any]
) -> tuple[EpisodeInfo, dict[str, Any]]:
    """An episode's description and arrays, from what `reset` took and gave."""
    asked = {name: value for name, value in options.items() if name != "object" and value is not None}
    labels = {}
    if "contents" in asked:
        labels["contents"] = asked["contents"] = str(asked["contents"])
    # Nothing has been heard yet, so the first observation's sound is left out.
    arrays = {f"reset.{name}": value for name, value in _named(observation).items() if name != "audio"}
    arrays["robot"] = env.robot.model_dump_json()
    if rig := getattr(env.backend, "rig", None):
        arrays["rig"] = rig.model_dump_json()
    if "truth" in info:
        known, true_arrays = _ground_truth(env, info["truth"])
        labels, arrays = labels | known, arrays | true_arrays
    metadata = {"options": asked, "has_arm": env.backend.has_arm}
    metadata |= {name: bool(info[name]) for name in ("mounted", "sealed")}
    if profile := getattr(env.backend, "profile", None):
        metadata["profile"] = profile.digest
    seed = None if seed is None else int(seed)
    return EpisodeInfo(_source(env), info["object"], seed, labels, metadata), arrays


def describe_step(env: SonicTapEnv, result: tuple[Any, ...], *, whole: bool) -> dict[str, Any]:
    """The stored form of what `step` gave. Without `whole`, the twin's taps and probes keep just windows."""
    observation, reward, terminated, truncated, info = result
    primitive, reading = info["primitive"], env.last_reading
    step = _named(observation) | _flat(info.get("truth", {}), "truth.")
    if "audio" in step:
        step["audio"] = Signal(step["audio"], SAMPLE_RATE)
    step |= {
        "material": step.pop("truth.materials", None),
        "primitive": primitive.name,
        "parameters": to_json(asdict(primitive)),
        "touch_times": reading.touch_times,
        "sustained": reading.sustained,
        "reward": float(reward),
        "terminated": terminated,
        "truncated": truncated,
        **{name: info[name] for name in ("action", "seconds", "refusal")},
    }
    streams = info["recording"]
    if streams is not None and (whole or "truth" not in info or not isinstance(primitive, Tap | Probe)):
        step |= {f"recording.{item.name}": getattr(streams, item.name) for item in fields(Streams)}
        if (audio := step.pop("recording.audio")) is not None:
            step["recording"] = Signal(audio, SAMPLE_RATE)
    return step


class _Session:
    """The writer and its open episode, apart from the wrapper so that they can be closed after it is gone."""

    def __init__(self, writer: DatasetWriter) -> None:
        self.writer = writer
        self.episode: EpisodeWriter | None = None

    def end_episode(self, *, complete: bool) -> None:
        episode, self.episode = self.episode, None
        if episode is None or not episode.is_open:
            return
        if len(episode):
            episode.info.complete = complete
            episode.finish()
        else:
            episode.abandon()

    def close(self, *, complete: bool) -> None:
        with self.writer:
            self.end_episode(complete=complete)


class RecordEpisodes(gym.Wrapper):
    """Adds every episode of `env` to the data set in `folder`. It changes nothing that the env returns.

    `labels`, which may be changed between episodes, go on each one. `whole` keeps the whole recording of the
    twin's taps too. On the rig each step is on the disk before `step` returns.
    """

    def __init__(
        self,
        env: gym.Env,
        folder: str | Path,
        *,
        labels: Mapping[str, Any] | None = None,
        whole: bool = False,
    ) -> None:
        if not isinstance(env.unwrapped, SonicTapEnv):
            raise InputError(f"RecordEpisodes wraps a SonicTap-v0 env, not {env.unwrapped}")
        super().__init__(env)
        self.labels = dict(labels or {})
        self._base, self._whole = env.unwrapped, whole
        settings = {"made_by": "RecordEpisodes", "source": _source(self._base), "whole": whole}
        if profile := getattr(self._base.backend, "profile", None):
            settings |= profile.settings()
        self._session = _Session(DatasetWriter(folder, settings | {"robot": self._base.robot.model_dump()}))
        # A script that ends without `close` still keeps its last episode.
        weakref.finalize(self, self._session.close, complete=False)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._session.end_episode(complete=True)
        observation, info = self.env.reset(seed=seed, options=options)
        described, arrays = describe_episode(self._base, seed, options or {}, observation, info)
        described.labels |= self.labels
        durable = described.source != "twin"
        self._session.episode = self._session.writer.episode(described, arrays=arrays, durable=durable)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self._session.episode is None or not self._session.episode.is_open:
            raise gym.error.ResetNeeded("no episode is being recorded; call reset before step")
        try:
            result = self.env.step(action)
        except InputError:  # a bad action moves nothing, so the episode can go on
            raise
        except BaseException:
            self._session.end_episode(complete=False)
            raise
        self._session.episode.add_step(describe_step(self._base, result, whole=self._whole))
        if result[2] or result[3]:
            self._session.end_episode(complete=True)
        return result

    def close(self) -> None:
        try:
            self.env.close()
        finally:
            self._session.close(complete=True)

    def __exit__(self, *error: Any) -> Any:
        try:
            self._session.close(complete=error[0] is None)
        finally:
            self.close()
        return False
