"""`compare`: a recording against its replay in the twin, or against another data set."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.loading import objects_by_name
from ...assets.robot import load_robot
from ...envs.replay import ReplayBackend
from ...errors import InputError
from ...recordings import Dataset, Episode
from ...twin.profile import Profile, ProfileSource, load_profile
from ..calibration.replay import LARGEST_MISFIT, DataSource, Recorded, as_dataset, is_replayable, object_in, pickup_of
from ..calibration.sounds import Step, centred
from .report import write_report
from .scores import FOLDS, LEAST_STRIKES, score
from .sides import Side

STEPS, MOST_STEPS = 400, 5000
_STEPS_AN_EPISODE = 10  # at least, when a large set is sampled


@dataclass
class Comparison:
    """`sides` are the recording, what it is compared with and, if that has a profile, the twin without it."""

    sides: list[Side]
    scores: list[dict[str, Any]]  # of each later side against the first
    paired: bool
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """Plain JSON values."""
        counts = {"sides": [side.name for side in self.sides], "strikes": [len(side.windows) for side in self.sides]}
        before = {"uncalibrated": self.scores[1]} if len(self.scores) > 1 else {}
        return self.scores[0] | before | counts | {"notes": self.notes}

    def write_report(self, path: str | Path) -> Path:
        return write_report(self.sides, self.scores, self.notes, Path(path).expanduser(), paired=self.paired)


def compare(
    data: DataSource,
    other: DataSource | None = None,
    *,
    profile: ProfileSource | None = None,
    object: Any = None,
    episode: str | None = None,
    pickup: str | None = None,
    steps: int = STEPS,
) -> Comparison:
    """Compare up to `steps` steps of `data` with `other` or, without one, with the same moves in the twin.

    The twin takes the centres of the `profile`, and `object` (or a library of them) for what it does not know.
    """
    if not 1 <= steps <= MOST_STEPS:
        raise InputError(f"a comparison takes 1 to {MOST_STEPS:,} steps, not {steps}")
    dataset, notes = as_dataset(data, episode), []
    if other is None:
        sides = _replayed(dataset, None if profile is None else load_profile(profile), object, pickup, steps, notes)
    elif profile is not None or object is not None or pickup is not None:
        raise InputError("--profile, --object and --pickup are for a replay in the twin; give them with one data set")
    else:
        names = [_name(source, usual) for source, usual in ((data, "first"), (other, "second"))]
        names = names if names[0] != names[1] else ["first", "second"]
        sets = dict(zip(names, (dataset, as_dataset(other)), strict=True))
        whole = all(map(_keeps_whole_taps, sets.values()))
        sides = [_sampled(name, each, steps, notes, whole=whole) for name, each in sets.items()]
    scores = [score(sides[0], side, paired=other is None) for side in sides[1:]]
    if all(value is None for value in scores[0].values()):
        raise InputError(f"{sides[0].name} and {sides[1].name} have no kind of sound in common, such as strikes")
    if (gap := scores[0].get("contact_distance_m")) and gap > LARGEST_MISFIT:
        notes.append(f"The replay's contacts lie {gap * 1e3:.0f} mm away; check that it has the right object.")
    if scores[0]["spectral_distance_db"] is not None and scores[0]["classifier_accuracy"] is None:
        notes.append(f"No classifier: it needs {LEAST_STRIKES} strikes on each side, from {FOLDS} steps or files.")
    return Comparison(sides, scores, other is None, notes)


def _replayed(
    dataset: Dataset, profile: Profile | None, named: Any, pickup: str | None, most: int, notes: list[str]
) -> list[Side]:
    episodes = [episode for episode in dataset if is_replayable(episode)]
    if not episodes:
        raise InputError("imported episodes hold no moves to replay; give a second data set to compare with")
    offered = {} if named is None else objects_by_name(named)
    twins = {"calibrated twin": profile.conditions, "uncalibrated twin": {}} if profile else {"twin": {}}
    sides = [Side("rig" if episodes[0].info.source == "hardware" else "recording"), *map(Side, twins)]
    left, unknown, cut_short = most, set(), False
    for number, episode in enumerate(episodes):
        if left <= 0:
            cut_short = True
            break
        if (source := object_in(episode, dataset, offered)) is None:
            unknown.add(episode.info.object or "an unnamed object")
            continue
        recorded = Recorded(episode, left)
        left, cut_short = left - len(recorded.steps), len(episode) > left
        scene, pose = recorded.scene(source)
        if pose and pose.misfit > LARGEST_MISFIT:
            notes.append(f"{episode.key}: contacts lie {pose.misfit * 1e3:.0f} mm from {scene.model.name}; is it that?")
        if profile and episode.digest[:12] in profile.notes:
            notes.append(f"The profile was fitted to {episode.key}, so record other taps for a fair test.")
        options = {"audio": "audio" in episode.signal_names, "pickup": pickup or pickup_of(dataset)}
        played = (scene.play(recorded.primitives, conditions, number, **options) for conditions in twins.values())
        for side, steps in zip(sides, (recorded.steps, *played), strict=True):
            alike = [
                _as_recorded(step, original, episode) for step, original in zip(steps, recorded.steps, strict=True)
            ]
            side.add(number, dict(enumerate(alike)), recorded.robot.motion.tap_speed)
    listed = ", ".join(sorted(unknown)[:5])
    if left == most:
        raise InputError(
            f"the twin does not know {listed}; give --object a name, a mesh, or a library or folder that has them"
        )
    if unknown:
        notes.append(f"Left out, as the twin does not know them: {listed}.")
    if len(episodes) < len(dataset):
        notes.append(f"Left out, as they hold no moves: {len(dataset) - len(episodes)} of {len(dataset)} episodes.")
    if cut_short:
        notes.append(f"Only the first {most} steps were replayed; --steps takes more.")
    shared = set.intersection(*(set(side.windows) for side in sides))
    for side in sides:
        side.keep_strikes(shared)
    return sides


def _as_recorded(step: Step, original: Step, episode: Episode) -> Step:
    """With no more than the `original` kept and, for a hand with no arm, its contacts in the hand's frame."""
    kept = {name: value for name, value in step.items() if name in original}
    if not episode.info.metadata["has_arm"]:
        turn = Rotation.from_quat(step["hand_pose"][3:]).as_matrix()
        kept["contact_points"] = (step["contact_points"] - step["hand_pose"][:3]) @ turn
    return kept


def _keeps_whole_taps(dataset: Dataset) -> bool:
    """Whether its taps have their whole recordings, as a rig's do, and not just the windows around their strikes."""
    steps = (step for episode in dataset for step in episode.steps("primitive", "recording.start"))
    return "recording.start" in next((step for step in steps if step.get("primitive") == "tap"), ())


def _sampled(name: str, dataset: Dataset, most: int, notes: list[str], *, whole: bool) -> Side:
    """Steps spread evenly over the episodes, and within each.

    Noise measures a little differently in windows, so a tap's recording is used only if both sides have them `whole`.
    """

    def kept(step: Step) -> Step:
        windows_only = not whole and step.get("primitive") in ("tap", "probe")
        return {key: value for key, value in centred(step).items() if not (windows_only and key == "recording")}

    side, lengths = Side(name), {number: len(episode) for number, episode in enumerate(dataset) if len(episode)}
    numbers, total = list(lengths), sum(lengths.values())
    if total > most:
        typical = min(int(np.median(list(lengths.values()))), _STEPS_AN_EPISODE)
        numbers = [numbers[index] for index in _evenly(len(numbers), max(most // typical, 1))]
        lengths = {number: min(lengths[number], most // len(numbers)) for number in numbers}
        notes.append(f"Of the {total:,} steps of {name}, {sum(lengths.values()):,} were drawn; --steps takes more.")
    for number, count in lengths.items():
        episode = dataset[number]
        robot = ReplayBackend(episode).robot if is_replayable(episode) else load_robot()
        steps = {index: kept(episode[index]) for index in _evenly(len(episode), count)}
        side.add(number, steps, robot.motion.tap_speed)
    return side


def _evenly(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _name(source: DataSource, usual: str) -> str:
    return Path(source).absolute().name if isinstance(source, str | Path) else usual
