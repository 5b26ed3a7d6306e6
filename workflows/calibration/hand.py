"""A rig's profile from one episode, and what the same episode says of its object."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...rig.primitives import Grasp
from ...rig.streams import FINGERS
from ...twin.conditions import VARIED, Conditions
from ...twin.modes import Mount
from ...twin.profile import MEANINGS, Profile
from . import stand_in
from .knocks import is_held_knock, modes_in_grip
from .material import MaterialFit, fit_material, match_stiffness
from .noise import arm_noise, fit_closing, fit_rest
from .replay import LARGEST_MISFIT, Recorded, Scene
from .rings import Mode
from .sounds import closing_frames, from_onset, is_silence, resting_frames, struck_fingers
from .strikes import StrikeFit, fit_strikes

LEAST_STRIKES = 4  # for each finger
_MOST_TAPS, _MOST_KNOCKS = 24, 20  # that are played again
_LEAST_FRAMES = 4
_WIDE_SPREAD = 0.5  # for the mount, as every object is fixed afresh, and for what an unknown object leaves rough
_POOR_FIT_DB = 2.5
_DEAD = 3e-5  # RMS: one step of 16 bits
_OBJECT_DOUBTS = {"stiffness_scale": 0.2, "damping_scale": 0.5}
_ROUGH = ("microphone_gain", "highpass_hz", "tip_modulus", "finger_stiffness")
_MOUNT = ("mount_stiffness", "mount_loss", "least_mount_hz")


@dataclass
class HandFit:
    profile: Profile
    facts: dict[str, Any]
    modes: list[Mode] = field(default_factory=list)
    material: MaterialFit | None = None


def fit_hand(recorded: Recorded, scene: Scene | None, notes: list[str]) -> HandFit:
    """`scene` holds the object that was tapped, if it is known. What the user should know is added to `notes`."""
    struck = np.array([struck_fingers(step) for step in recorded.steps])
    counts = struck.sum(axis=0)
    if hit := next((n for n, step in enumerate(recorded.steps, 1) if np.any(step.get("collision", 0))), None):
        if counts.min() < LEAST_STRIKES:
            raise InputError(f"the hand collided with something in step {hit}; check the object's size and the stage")
        notes.append(f"The hand collided with something in step {hit}. Check that the object did not move.")
    if counts.min() < LEAST_STRIKES:
        raise InputError(
            f"each finger must be heard to strike at least {LEAST_STRIKES} times, and fingers 0 to 3 were heard "
            f"{', '.join(map(str, counts))} times; tap a hard object, 7 to 12 cm across and at least 8 cm tall, "
            "and check the microphones with `sonictap doctor`"
        )
    known, noise_misfit = _noise(recorded)
    modes = modes_in_grip(recorded.steps)
    stiffness = None
    if scene:
        usual = {name: VARIED[name].nominal for name in _MOUNT}
        stiffness = match_stiffness(scene.model, modes, _mount(usual), partial(_hear, recorded, scene, known))
        known |= {"stiffness_scale": np.array(stiffness)} if stiffness else {}
    else:
        mend = " Name it or its mesh with --object." if recorded.primitives else ""
        notes.append(f"The tapped object is not known, so gains, filters and stiffnesses are rough.{mend}")
    fitted, misfit = _strikes(recorded, scene, known, _spread_over(struck))
    rig = {name: _rounded(name, value) for name, value in fitted.items() if name in MEANINGS}
    loose = _MOUNT if scene else _MOUNT + _ROUGH
    profile = Profile(rig, spreads={name: _WIDE_SPREAD for name in loose if name in rig})
    peaks = [np.abs(from_onset(recorded.steps[n]["audio"].samples[f])).max() for n, f in np.argwhere(struck)]
    if (clipped := float(np.mean(np.array(peaks) > 0.999))) > 0.5:
        notes.append(f"{clipped:.0%} of the strikes are clipped. Turn the cards' gain down, and calibrate again.")
    if not any(map(is_silence, recorded.steps)):
        notes.append("No silence was recorded, so the noise at rest is that of the quietest moments, and may be high.")
    if max(misfit, noise_misfit) > _POOR_FIT_DB:
        notes.append("The twin fits this recording poorly. `sonictap compare` shows where they differ.")
    facts = {"strikes": counts.tolist(), "noise_misfit_db": noise_misfit, "strike_misfit_db": misfit}
    material = None
    if scene and stiffness:
        hear = partial(_hear, recorded, scene, profile.conditions)
        material = fit_material(scene.model, modes, stiffness, _mount(profile.conditions), hear)
    return HandFit(profile, facts, modes, material)


def known_scene(recorded: Recorded, source: Any, *, insisted: bool, notes: list[str]) -> Scene | None:
    """The scene of `source`, if the contacts lie on it. Otherwise an error, if the user `insisted` on it."""
    if source is None or not recorded.primitives:
        return None
    scene, pose = recorded.scene(source)
    if pose is None or pose.misfit <= LARGEST_MISFIT:
        return scene
    problem = f"the contacts lie {pose.misfit * 1e3:.0f} mm from the surface of {scene.model.name}, however it stood"
    if insisted:
        raise InputError(f"{problem}; check the object, its --units and --up, and the stage in the rig file")
    notes.append(f"The set names the wrong object: {problem}.")
    return None


def _noise(recorded: Recorded) -> tuple[Conditions, float]:
    closing, resting = closing_frames(recorded.steps, recorded.robot.motion.tap_speed), resting_frames(recorded.steps)
    for finger, (moving, still) in enumerate(zip(closing, resting, strict=True)):
        if min(len(moving), len(still)) < _LEAST_FRAMES:
            raise InputError(f"finger {finger} has too little sound of free motion or of rest; record more taps")
        if moving.std() < max(_DEAD, 1.5 * still.std()):
            raise InputError(
                f"finger {finger} hardly hears its own servo, from whose noise its resonances are found; "
                "check its microphone and its card's gain"
            )
    servos, misfits = zip(*map(fit_closing, closing, resting), strict=True)
    rests = list(map(fit_rest, resting, closing))
    mains = int(np.argmin([sum(rest[choice][0] for rest in rests) for choice in (0, 1)]))
    fingers = [servo | rest[mains][1] for servo, rest in zip(servos, rests, strict=True)]
    known = {name: _within(name, np.array([finger[name] for finger in fingers])) for name in fingers[0]}
    known["mains_hz"] = np.array((50.0, 60.0)[mains])
    if (arm := arm_noise(recorded.steps)) is not None:
        known["arm_noise"] = np.array(arm)
    return known, float(np.mean(misfits))


def _strikes(recorded: Recorded, scene: Scene | None, known: Conditions, numbers: list[int]) -> StrikeFit:
    if scene:
        unsure = {name: doubt for name, doubt in _OBJECT_DOUBTS.items() if name not in known}
        return fit_strikes([scene], *recorded.only(numbers), known, unsure)
    if recorded.primitives:
        beakers = stand_in.beakers_like(recorded.robot, recorded.taps)
        placed = recorded.scene(beakers[0])[0]
        return fit_strikes(list(map(placed.with_model, beakers)), *recorded.only(numbers), known, stand_in.DOUBTS)
    scenes = [Scene(recorded.robot, stand_in.beaker(wall), {}) for wall in stand_in.WALLS]
    fitted, misfit = fit_strikes(scenes, stand_in.USUAL_TAPS, recorded.steps, known, stand_in.DOUBTS, paired=False)
    return StrikeFit({name: fitted[name] for name in fitted.keys() - {*_MOUNT, "tip_modulus"}}, misfit)


def _spread_over(struck: np.ndarray) -> list[int]:
    """Steps, evenly through the episode, in which every finger has its share of the strikes."""
    for share in range(_MOST_TAPS, 0, -1):
        numbers = [np.flatnonzero(struck[:, finger]) for finger in range(FINGERS)]
        chosen = {int(n) for own in numbers for n in own[np.linspace(0, len(own) - 1, share).round().astype(int)]}
        if len(chosen) <= _MOST_TAPS:
            return sorted(chosen)
    return []


def _hear(recorded: Recorded, scene: Scene, conditions: Conditions, scales: dict[str, float]) -> list[Mode]:
    """The modes that the twin's hand hears, with the recorded grip and knocks."""
    knocks = [number for number, step in enumerate(recorded.steps) if is_held_knock(step)]
    grasp = max(n for n in range(knocks[0]) if isinstance(recorded.primitives[n], Grasp))
    return modes_in_grip(scene.play(recorded.only([grasp, *knocks[:_MOST_KNOCKS]])[0], {**conditions, **scales}))


def _mount(conditions: Conditions) -> Mount:
    return Mount(float(conditions["mount_stiffness"]), float(conditions["mount_loss"]))


def _within(name: str, value: np.ndarray) -> np.ndarray:
    return np.clip(value, VARIED[name].least, VARIED[name].most)


def _rounded(name: str, value: np.ndarray) -> np.ndarray:
    """To the digits that mean something, so that the file is easy to read."""
    digits = np.round(value, 1) if VARIED[name].additive else np.vectorize(lambda x: float(f"{x:.4g}"))(value)
    return _within(name, digits)
