"""Doing in the twin what an episode did on a rig."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from ...assets.loading import ObjectSource, load_object
from ...assets.objects import ObjectModel
from ...assets.robot import Robot, load_robot
from ...envs.env import SonicTapEnv
from ...envs.recorder import describe_step
from ...envs.replay import ReplayBackend
from ...errors import InputError
from ...recordings import Dataset, Episode, open_dataset
from ...recordings.files import EPISODE_INFO, EPISODES
from ...rig.primitives import Primitive, Tap
from ..collect_plan import choose_subjects
from .material import CALIBRATED
from .pose import Pose, locate
from .sounds import Step, centred

FITTED_STEPS = 200
LARGEST_MISFIT = 0.004  # m between the contacts and the surface of an object that is said to be the one tapped

DataSource = Dataset | Episode | str | Path


def as_dataset(source: DataSource, episode: str | None = None) -> Dataset:
    """A data set, or one episode of it: by its key or by its folder."""
    if isinstance(source, Episode):
        source = source.folder
    if not isinstance(source, Dataset):
        folder = Path(source).expanduser().absolute()
        if (folder / EPISODE_INFO).is_file() and folder.parent.name == EPISODES:
            folder, episode = folder.parents[1], episode or folder.name
        source = open_dataset(folder)
    if not len(source):
        raise InputError("the data set has no episodes")
    return source if episode is None else Dataset([source[episode]], source.settings)


def is_replayable(episode: Episode) -> bool:
    """Whether the env recorded it, with what was asked for in each step."""
    return "has_arm" in episode.info.metadata and len(episode) > 0


def object_in(episode: Episode, dataset: Dataset, offered: Mapping[str, Any]) -> Any:
    """What `episode` touched, or None: one of the objects `offered` by name or, without any, the one that it names."""
    if not offered:
        return _named_object(episode, dataset)
    if len(offered) == 1 and len(dataset.objects) <= 1:
        return next(iter(offered.values()))
    return offered.get(episode.info.object, offered.get(episode.info.object + CALIBRATED))


def pickup_of(dataset: Dataset) -> str | None:
    """Where the set's microphones were, if it says. The touch protocol always has them on the object."""
    touches = re.fullmatch(r"touch|TouchProtocol\(.*", str(dataset.settings.get("policy")), re.IGNORECASE)
    return dataset.settings.get("pickup") or ("object" if touches else None)


def _named_object(episode: Episode, dataset: Dataset) -> dict[str, Any] | None:
    """The episode's object, with the options that it was collected with, if that loads and has not changed.

    A set names a user's files without their folder, so another file, or a catalogue object, may share the name.
    """
    name, fingerprint = episode.info.object, episode.info.metadata.get("fingerprint", "")

    def is_named(given: str) -> bool:
        return name in (given, Path(given).stem, given.partition(":")[2])

    def is_unchanged(source: dict[str, Any]) -> bool:
        try:
            if choose_subjects(source, twin=False, filled=False)[0].fingerprint != fingerprint:
                return False
            load_object(source)
        except InputError:
            return False
        return True

    if not name:
        return None
    listed = [entry if isinstance(entry, dict) else {"object": entry} for entry in dataset.settings.get("objects", ())]
    found = list(filter(is_unchanged, [entry for entry in listed if is_named(entry["object"])] or [{"object": name}]))
    return found[0] if found and all(entry == found[0] for entry in found) else None


class Scene:
    """An object on the base of a twin in which nothing is randomised."""

    def __init__(self, robot: Robot, model: ObjectModel, options: Mapping[str, Any]) -> None:
        self.robot, self.model, self._options = robot, model, dict(options)

    def with_model(self, model: ObjectModel) -> "Scene":
        return Scene(self.robot, model, self._options)

    def play(
        self, primitives: Iterable[Primitive], conditions: Mapping[str, Any], seed: int = 0, **env_options: Any
    ) -> list[Step]:
        with closing(SonicTapEnv(robot=self.robot, object=self.model, randomize=False, **env_options)) as env:
            env.reset(seed=seed, options={**self._options, "conditions": conditions})
            return [describe_step(env, env.step(primitive), whole=True) for primitive in primitives]


class Recorded:
    """The first `most_steps` steps of an episode, in memory. An imported one has no `primitives`."""

    def __init__(self, episode: Episode, most_steps: int = FITTED_STEPS) -> None:
        self.episode, self.robot = episode, load_robot()
        self.steps: list[Step] = [centred(step) for step in islice(episode, most_steps)]
        self.primitives: list[Primitive] = []
        if is_replayable(episode):
            stored = ReplayBackend(episode)
            self.robot, self.primitives = stored.robot, stored.primitives[:most_steps]

    @property
    def taps(self) -> list[tuple[Tap, Step]]:
        """Those that touched something."""
        pairs = zip(self.primitives, self.steps, strict=False)
        return [
            (tap, step)
            for tap, step in pairs
            if isinstance(tap, Tap) and step["contact"].any() and not step["collision"][0]
        ]

    def only(self, numbers: Sequence[int]) -> tuple[list[Primitive], list[Step]]:
        return [self.primitives[n] for n in numbers], [self.steps[n] for n in numbers]

    def scene(self, source: ObjectSource) -> tuple[Scene, Pose | None]:
        """With the object where the taps found it. Without taps, it stands as the reset asked."""
        model, info = load_object(source), self.episode.info
        options = {name: value for name, value in info.metadata["options"].items() if name != "conditions"}
        options |= {name: info.metadata[name] for name in ("mounted", "sealed")}
        pose = locate(model, self.robot, self.taps) if self.taps else None
        if pose:
            options |= {"position": pose.position, "yaw": pose.yaw}
        return Scene(self.robot, model, options), pose
