"""Explore one object with a policy, and write a report."""

import itertools
import re
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from tqdm import tqdm

from ..assets.containers import capacity
from ..assets.loading import ObjectSource, load_object
from ..assets.objects import ObjectModel
from ..envs.env import SonicTapEnv
from ..envs.observations import Observation
from ..perception.shape import write_ply
from ..policies import Policy, PourProtocol, make_policy, play
from ..rig.primitives import MOST_CLEARANCE, Grasp, Primitive, Release, Shake
from ..twin.backend import TwinBackend
from .explore_perception import Perceived, perceive

_FIRST_OBJECT = "mug-003"
_PALM_MARGIN = 0.008


@dataclass(frozen=True, eq=False)
class Step:
    primitive: Primitive
    observation: Observation
    seconds: float
    refusal: str
    sound: np.ndarray | None  # (4, n): the whole recording of a shake, slide or listen
    true_materials: list[str] | None


@dataclass(eq=False)
class Exploration:
    """One episode. `model`, `object_pose` and `picture` come from the twin, and are None on a rig."""

    name: str
    backend: str
    seed: int
    contents: str = ""
    steps: list[Step] = field(default_factory=list)
    model: ObjectModel | None = None
    object_pose: np.ndarray | None = None  # (4, 4) in the arm's base frame, at the reset
    picture: np.ndarray | None = None  # (h, w, 3) uint8
    report: Path | None = None
    recording: Path | None = None  # the data set that holds an episode from a rig
    shape: Path | None = None  # the reconstructed surface, as PLY
    perceived: Perceived = field(default_factory=Perceived)

    @property
    def contacts(self) -> int:
        return sum(int(step.observation["contact"].sum()) for step in self.steps)

    @property
    def collisions(self) -> int:
        return sum(int(step.observation["collision"][0]) for step in self.steps)

    @property
    def shake_rms(self) -> float | None:
        """Of full scale, over every shake and the channels of the fingers that hold the object."""
        shakes = [
            step.sound[step.observation["contact"] > 0] if step.observation["contact"].any() else step.sound
            for step in self.steps
            if isinstance(step.primitive, Shake) and step.sound is not None
        ]
        return float(np.sqrt(np.mean(np.concatenate([s.ravel() for s in shakes]) ** 2))) if shakes else None

    @property
    def mishaps(self) -> list[str]:
        """Grasps that failed, and objects that were dropped."""
        found, held = [], False
        for number, step in enumerate(self.steps, 1):
            holding = bool(step.observation["holding"][0])
            if isinstance(step.primitive, Grasp) and not holding:
                found.append(f"Step {number} could not grasp it: {step.refusal or 'it is too wide, narrow or heavy'}.")
            elif held and not holding and not isinstance(step.primitive, Release):
                found.append(f"It slipped from the hand in step {number}.")
            held = holding
        return found

    def summary(self) -> dict[str, Any]:
        facts = {
            "object": self.name,
            "backend": self.backend,
            "steps": len(self.steps),
            "contacts": self.contacts,
            "collisions": self.collisions,
            "rig_seconds": round(sum(step.seconds for step in self.steps), 1),
            "contents": self.contents or None,
            "shake_rms": self.shake_rms,
            **self.perceived.facts,
            "notes": [*(self.model.notes if self.model else ()), *self.mishaps],
            "recording": self.recording and str(self.recording),
            "shape": self.shape and str(self.shape),
            "report": self.report and str(self.report),
        }
        return {
            name: value for name, value in facts.items() if value is not None or (name == "shake_rms" and self.contents)
        }


def explore(
    source: ObjectSource | None = None,
    *,
    contents: str | None = None,
    sealed: bool | None = None,
    policy: str | Policy | None = None,
    backend: str = "twin",
    rig: Path | None = None,
    seed: int = 0,
    out: Path | None = None,
    progress: bool = False,
    **env_options: Any,
) -> Exploration:
    """Tap an object all over or, given `contents`, shake it. The report goes to `out`, or to a new folder in `runs`.

    `env_options` are those of `gym.make("SonicTap-v0")`. An episode on a rig is also stored, step by step.
    """
    from .explore_report import write_report

    twin, policy = backend == "twin", policy or ("shake" if contents else "heuristic")
    defaults = make_policy(policy)
    options: dict[str, Any] = {"object": source, "contents": contents}
    if twin:
        env_options = getattr(defaults, "env_options", {}) | {"render_mode": "rgb_array"} | env_options
        if source is None and contents is None:
            options = dict(getattr(defaults, "usual_subject", {"object": _FIRST_OBJECT}))
        if options.get("object") is not None:
            options["object"] = load_object(options["object"])
    options["sealed"] = sealed
    with closing(SonicTapEnv(backend, rig=rig, **env_options)) as base:
        chosen = make_policy(policy, base.robot)
        if twin and isinstance(policy, str) and options.get("object"):
            _suit(chosen, options["object"])
        env: gymnasium.Env = base
        folder = out
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        if not twin:
            from ..envs.recorder import RecordEpisodes

            folder = out or _unused(Path("runs"), "rig")
            recording = _unused(folder, "recording")
            env = RecordEpisodes(base, recording)
        else:
            recording = None
        with closing(env):
            exploration = _run(env, base, chosen, backend, seed, options, progress)
    exploration.recording = recording
    found = exploration.perceived = perceive(exploration, base.robot, fingertips=env_options.get("pickup") != "object")
    folder = folder or _unused(Path("runs"), exploration.name)
    exploration.report = write_report(exploration, folder / "report.html")
    if found.cloud is not None:
        exploration.shape = write_ply(folder / "shape.ply", found.cloud)
    return exploration


def _run(
    env: gymnasium.Env,
    base: SonicTapEnv,
    policy: Policy,
    backend: str,
    seed: int,
    options: dict[str, Any],
    progress: bool,
) -> Exploration:
    with tqdm(desc="Preparing", unit=" steps", disable=not progress, leave=False) as bar:
        episode = play(env, policy, seed=seed, options={k: v for k, v in options.items() if v is not None})
        _, info = next(episode)
        exploration = Exploration(
            info["object"] or "the object on the base", backend, seed, options.get("contents") or ""
        )
        if isinstance(base.backend, TwinBackend):
            exploration.model, exploration.object_pose = (
                base.backend.core.state.world.model,
                info["truth"]["object_pose"],
            )
        bar.set_description_str(f"Exploring {exploration.name}")
        for observation, info in episode:
            reading = base.last_reading
            sound = reading.recording.audio if reading.recording and reading.sustained else None
            materials = info["truth"]["materials"] if "truth" in info else None
            exploration.steps.append(
                Step(info["primitive"], observation, info["seconds"], info["refusal"], sound, materials)
            )
            if (
                isinstance(base.backend, TwinBackend)
                and exploration.picture is None
                and _worth_a_picture(exploration.steps[-1])
            ):
                exploration.picture = base.backend.render(window=False, angles=observation["finger_angles"])
            bar.set_postfix(contacts=exploration.contacts, refresh=False)
            bar.update()
    return exploration


def _worth_a_picture(last: Step) -> bool:
    return last.observation["contact"].sum() > 1 or last.primitive.name in ("listen", "done")


def _suit(policy: Any, model: ObjectModel) -> None:
    """Do as the object's owner would: keep the palm off a wide one, and pour no more than a small one holds."""
    if hasattr(policy, "clearance"):
        policy.clearance = min(max(policy.clearance, model.radius + _PALM_MARGIN), MOST_CLEARANCE)
    if isinstance(policy, PourProtocol) and model.cavity:
        policy.portion = f"{min(100, 0.8e6 * capacity(model.cavity) / policy.count):.0f}ml"


def _unused(parent: Path, name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "object"
    folders = (parent / (f"{stem}-{number}" if number > 1 else stem) for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())
