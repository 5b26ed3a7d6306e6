"""Twin recordings for the touch and texture tasks. Each set is made once, and then found in the cache."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

from ...assets import catalogue
from ...errors import InputError
from ...policies.base import Script, ScriptedPolicy
from ...recordings import Dataset
from ...rig.primitives import SAFE_CLEARANCE, Slide, Tap
from ...twin.profile import Profile
from ..collect import collect
from ..collect_plan import catalogue_sample
from . import task_cache

_SURFACES = {"train": 48, "validation": 12, "test": 12}
_SOFT = ("foam", "fabric", "rubber")
_NEAREST_CLEARANCE = 0.025  # m


@dataclass
class TapAndSlide(ScriptedPolicy):
    """Tap and then slide at each of `places` low places, coming nearer while nothing is in reach."""

    places: int = 2
    reset_options: ClassVar[dict[str, Any]] = {}

    def script(self) -> Script:
        clearance, done = SAFE_CLEARANCE, 0
        while done < self.places and clearance > _NEAREST_CLEARANCE:
            side, height = ("left", "back")[done % 2], self.rng.uniform(0.058, 0.075)
            observation = yield Tap(side, height, clearance=clearance)
            if observation["contact"].any():
                yield Slide(side, height, clearance=clearance, distance=0.03)
                done += 1
            else:
                clearance -= 0.016


def twin_touches(
    split: str, people: int, seed: int, *, profile: Profile | None = None, progress: bool = False
) -> Dataset:
    """Each person makes every gesture once, half of them on a robot's shell and half on hard objects."""
    surfaces = [name for name, material in _by_material(split) if material not in _SOFT][: _SURFACES[split]]
    objects = ["touch-shell" if n % 2 == 0 else surfaces[n // 2 % len(surfaces)] for n in range(people)]
    return _collected("touch", split, seed, objects, "touch", profile, progress)


def twin_textures(
    split: str, objects: int, seed: int, *, profile: Profile | None = None, progress: bool = False
) -> Dataset:
    """Taps and slides on catalogue objects of the `split`, with a new hand and placement in each episode."""
    names = [name for name, _ in _by_material(split)]
    if objects > len(names):
        raise InputError(f"the catalogue has {len(names)} objects in its {split} split, not {objects}")
    return _collected("texture", split, seed, names[:objects], TapAndSlide(), profile, progress)


def _by_material(split: str) -> list[tuple[str, str]]:
    """Names and outer materials of a split's objects, taken from each material in turn."""
    outer = {entry.name: entry.materials[-1] for entry in catalogue.entries(split)}
    places: Counter[str] = Counter()
    ranked = []
    for name in catalogue_sample(len(outer), split):
        ranked.append((places[outer[name]], outer[name], name))
        places[outer[name]] += 1
    return [(name, material) for _, material, name in sorted(ranked)]


def _collected(
    task: str, split: str, seed: int, objects: list[str], policy: Any, profile: Profile | None, progress: bool
) -> Dataset:
    made_with = repr([policy, objects, profile])
    folder = task_cache(task) / f"{split}-{len(objects)}-{seed}-{hashlib.sha256(made_with.encode()).hexdigest()[:8]}"
    # The shell is in every split, so each split needs seeds, and with them people, of its own.
    own_seed = len(_SURFACES) * seed + list(_SURFACES).index(split)
    return collect(folder, objects, policy=policy, seed=own_seed, workers=0, profile=profile, progress=progress).dataset
