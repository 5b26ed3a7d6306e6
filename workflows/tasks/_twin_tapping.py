"""Tapping twin objects for the material and identity tasks. A step is an observation with its true `material`."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import soxr

from ...assets import catalogue
from ...assets.materials import MATERIAL_CLASSES, Material, draw_material, vary
from ...assets.objects import ObjectModel
from ...envs.env import SonicTapEnv
from ...policies import Policy, make_policy, play
from ...policies.base import Script, ScriptedPolicy
from ...recordings import Signal
from ...rig.primitives import LEAST_CLEARANCE, SAFE_CLEARANCE, Probe, Tap
from ...rig.streams import SAMPLE_RATE

Steps = list[dict[str, Any]]

_NEW_CLASS_SHARE = 0.3
_LOWER_RATES, _LOWER_RATE_SHARE = (8000.0, 16000.0, 22050.0, 32000.0), 0.1
_SHEET_CLASSES = ("metal", "plastic", "paper")
_THINNEST_BRITTLE_WALL = 0.001  # m
_FINGER_OFFSET, _LOWEST_TOUCH, _PALM_OVER_BASE = 0.0343, 0.014, 0.059  # m


@dataclass
class ScatteredTaps(ScriptedPolicy):
    """A few taps and probes anywhere on an object of known `height` and `radius`, in metres."""

    height: float
    radius: float
    contacts: int = 26
    most_steps: int = 16

    def script(self) -> Script:
        found, nearest, near_share = 0, min(max(self.radius + 0.008, LEAST_CLEARANCE), SAFE_CLEARANCE), 0.25
        for _ in range(self.most_steps):
            kind = self.rng.random()
            if kind < 0.04:
                primitive = Probe(max(self.height - self.rng.uniform(0, 0.02), 0.015))
            elif kind < 0.2:
                primitive = Tap("top", self.height, y=self.rng.uniform(-0.05, 0.05), clearance=0.025)
            else:
                lowest = _LOWEST_TOUCH + _FINGER_OFFSET
                z = self.rng.uniform(lowest, max(self.height - _FINGER_OFFSET / 2, lowest + 0.02))
                least = nearest if z > _PALM_OVER_BASE else max(nearest, 0.053)
                near = self.rng.random() < near_share
                clearance = least + (SAFE_CLEARANCE - least) * (self.rng.random() ** 2 if near else 1)
                primitive = Tap(("left", "back")[self.rng.integers(2)], z, clearance=clearance)
            touched = int((yield primitive)["contact"].sum())
            found += touched
            if found >= self.contacts:
                return
            if not touched and kind >= 0.2:
                near_share = 0.9


def explored(env: SonicTapEnv, name: str, placement: int, seed: int) -> Steps:
    """The paper's exploration of a catalogue object. A `placement` fixes the pose, microphones and servos."""
    return _played(env, make_policy("heuristic"), _random(name, 0, placement, seed), {"object": name})


def sampled(env: SonicTapEnv, name: str, variant: int, seed: int) -> list[Steps]:
    """Two short episodes with a catalogue object. Each `variant` above 0 is its shape in freshly drawn materials."""
    model, random = catalogue.build(name), _random(name, 1, variant, seed)
    wanted = _redrawn(model, random) if variant else [part.material for part in model.parts]
    # The solver's cache is keyed by the elastic constants, so those change through the episode's conditions.
    parts = tuple(
        replace(part, material=replace(new, **_elastic_constants(part.material)))
        for part, new in zip(model.parts, wanted, strict=True)
    )
    policy, model, episodes = ScatteredTaps(model.height, model.radius), replace(model, parts=parts), []
    for _ in range(2):
        pairs = [(vary(new, random), part.material) for new, part in zip(wanted, parts, strict=True)]
        conditions = {
            "stiffness_scale": [np.clip(new.youngs_modulus / old.youngs_modulus, 1e-3, 1e3) for new, old in pairs],
            "density_scale": [new.density / old.density for new, old in pairs],
        }
        episodes.append(_played(env, policy, random, {"object": model, "conditions": conditions}))
    return episodes


def narrowed(episodes: list[Steps], name: str, variant: int, seed: int) -> list[Steps]:
    """The episodes, a few of them as if recorded at a lower sample rate."""
    random = _random(name, 2, variant, seed)
    rates = [random.choice(_LOWER_RATES) if random.random() < _LOWER_RATE_SHARE else 0 for _ in episodes]
    return [
        [step | {"audio": Signal(soxr.resample(step["audio"].T, SAMPLE_RATE, rate).T, rate)} for step in steps]
        if rate
        else steps
        for steps, rate in zip(episodes, rates, strict=True)
    ]


def _elastic_constants(material: Material) -> dict[str, Any]:
    return {name: getattr(material, name) for name in ("youngs_modulus", "density", "poisson_ratio")}


def _redrawn(model: ObjectModel, random: np.random.Generator) -> list[Material]:
    """A material for each part. Some objects of one material change class, so that shape does not give it away."""
    kinds = {part.material.name: part.material for part in model.parts}
    drawn = {kind: draw_material(kind if random.random() < 0.5 else old.label, random) for kind, old in kinds.items()}
    if len(kinds) == 1 and random.random() < _NEW_CLASS_SHARE:
        ((kind, old),) = kinds.items()
        thin = any((part.wall_thickness or np.inf) < _THINNEST_BRITTLE_WALL for part in model.parts)
        choices = [draw_material(label, random) for label in (_SHEET_CLASSES if thin else MATERIAL_CLASSES)]
        reachable = [new for new in choices if 2e-3 < new.youngs_modulus / old.youngs_modulus < 5e2]
        drawn[kind] = reachable[random.integers(len(reachable))] if reachable else drawn[kind]
    return [drawn[part.material.name] for part in model.parts]


def _random(name: str, *numbers: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()), *numbers])


def _played(env: SonicTapEnv, policy: Policy, random: np.random.Generator, options: dict[str, Any]) -> Steps:
    episode = play(env, policy, seed=int(random.integers(2**62)), options=options)
    return [step | {"material": info["truth"]["materials"]} for step, info in episode if step["contact"].any()]
