"""Which episodes a collection holds. Each is fixed by the settings alone, whoever runs it and when."""

import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ..assets import catalogue
from ..assets.library import read_library
from ..assets.loading import MESH_SUFFIXES, YAML_SOURCE, list_objects, load_object
from ..errors import InputError
from ..recordings.files import to_json

MOST_EPISODES = 1_000_000

Source = str | os.PathLike[str] | Mapping[str, Any]

_ENV_DEFAULTS: dict[str, Any] = {"backend": "twin", "audio": True}


@dataclass(frozen=True)
class Subject:
    """An object to explore."""

    name: str  # the same wherever its files are kept
    source: dict[str, Any] | None  # for `reset`; None leaves the choice to the env or the operator
    fingerprint: str = ""  # of its files

    @property
    def setting(self) -> str | dict[str, Any]:
        options = {name: value for name, value in (self.source or {}).items() if name != "object"}
        return options | {"object": self.name} if options else self.name


@dataclass(frozen=True)
class Job:
    """One episode."""

    key: str
    subject: Subject
    contents: str | None
    seed: int

    @property
    def title(self) -> str:
        return " with ".join(filter(None, (self.subject.name, self.contents))) or self.key


@dataclass(frozen=True)
class Recipe:
    """What all episodes of a collection share."""

    policy: Any  # a name, or a policy
    env_options: dict[str, Any]
    reset_options: dict[str, Any]
    labels: dict[str, Any]
    whole: bool

    @property
    def policy_name(self) -> str:
        return _describe(self.policy)

    def settings(self) -> dict[str, Any]:
        """What a resumed run must repeat. A rig's ports and a robot file's place may change."""
        env = _ENV_DEFAULTS | {name: value for name, value in self.env_options.items() if value is not None}
        env |= {name: _describe(env[name]) for name in ("backend", "reward") if name in env}
        shared = {"policy": self.policy_name, "labels": self.labels, "whole": self.whole}
        if fingerprint := _policy_fingerprint(self.policy):
            shared["policy_content"] = fingerprint
        if "profile" in env:
            env |= env["profile"].settings()
        kept = {name: value for name, value in env.items() if name not in ("rig", "robot")}
        return kept | shared | {"reset_options": self.reset_options}


def _describe(thing: Any) -> str:
    """A name, or a class with those of its fields that are plain values."""
    if isinstance(thing, str | Path):
        return str(thing)
    values = (
        {item.name: getattr(thing, item.name) for item in fields(thing) if item.init} if is_dataclass(thing) else {}
    )
    plain = [
        f"{name}={value!r}" for name, value in values.items() if isinstance(value, str | int | float | tuple | list)
    ]
    return f"{type(thing).__name__}({', '.join(plain)})"


def _policy_fingerprint(policy: Any) -> str:
    """Of a learned policy's weights, or of the file that defines a user's. Ours change only with the release."""
    from ..policies import LearnedPolicy, make_policy

    made, digest = make_policy(policy), hashlib.sha256()
    if isinstance(made, LearnedPolicy):
        for name in sorted(made.arrays):
            digest.update(made.arrays[name].tobytes())
    elif isinstance(policy, str) and ":" in policy:
        digest.update(Path(sys.modules[policy.partition(":")[0]].__file__ or "").read_bytes())
    else:
        return ""
    return digest.hexdigest()[:16]


def catalogue_sample(count: int, split: str | None = None, category: str | None = None) -> list[str]:
    """`count` names, taken from each category in turn."""
    places: Counter[str] = Counter()
    ranked = []
    for entry in catalogue.entries(split, category):
        ranked.append((places[entry.category], len(ranked), entry.name))
        places[entry.category] += 1
    if count > len(ranked):
        raise InputError(f"the catalogue has {len(ranked)} such objects, not {count}; use --repeats for more")
    return [name for *_, name in sorted(ranked)[:count]]


def _fingerprint(source: str) -> str:
    """Changes when a user's mesh or its description does. Built-in objects change only with the release."""
    mesh, described = Path(source), None
    if (entry := YAML_SOURCE.fullmatch(source)) and entry[2]:
        spec = read_library(Path(entry[1]))[entry[2]]
        mesh, described = spec.mesh, spec.model_dump(mode="json", exclude={"mesh"}, exclude_defaults=True)
    digest = hashlib.sha256(to_json(described).encode())
    if mesh and mesh.is_file() and os.access(mesh, os.R_OK):
        digest.update(mesh.read_bytes())
    return digest.hexdigest()[:16]


def _expand(source: Source) -> list[Subject]:
    """The objects of a folder or a library, or the one that `source` names."""
    options = dict(source) if isinstance(source, Mapping) else {"object": source}
    given = os.fspath(options.pop("mesh", None) or options.pop("object", ""))
    entry = YAML_SOURCE.fullmatch(given)
    path = Path(entry[1] if entry else given).expanduser().absolute()
    if not given or not path.exists():
        return [Subject(Path(given).name, {**options, "object": given})]
    root = path if path.is_dir() else path.parent
    found = list_objects(path)
    if entry and entry[2]:
        found = [item for item in found if item == f"{path}:{entry[2]}"]
        if not found:
            raise InputError(f"{entry[1]} has no object {entry[2]!r}")
    names = [Path(item).relative_to(root).as_posix() for item in found]
    stems = Counter(Path(name).stem for name in names)
    subjects = []
    for item, name in zip(found, names, strict=True):
        described = {**options, "object": item}
        # Scans often come as mug/model.obj and can/model.obj, which must not count as one object.
        if Path(name).suffix.lower() in MESH_SUFFIXES and stems[Path(name).stem] > 1:
            described.setdefault("name", name)
        subjects.append(Subject(name, described, _fingerprint(item)))
    return subjects


def choose_subjects(objects: int | Source | Sequence[Source] | None, *, twin: bool, filled: bool) -> list[Subject]:
    """With no `objects`, contents get a container that suits, and otherwise each category gives one object."""
    if objects is None:
        if filled or not twin:
            return [Subject("", None)]
        objects = len(catalogue.CATEGORIES)
    if isinstance(objects, int):
        if not 1 <= objects <= MOST_EPISODES:
            raise InputError(f"the number of objects is from 1 to {MOST_EPISODES:,}, not {objects}")
        if not twin:
            return [Subject(f"object-{number:03d}", None) for number in range(objects)]
        objects = catalogue_sample(objects)
    sources = [objects] if isinstance(objects, str | os.PathLike | Mapping) else objects
    if not sources:
        raise InputError("the list of objects is empty")
    subjects = [subject for source in sources for subject in _expand(source)]
    if twin:
        built_in = set(catalogue.names())
        for subject in subjects:
            # A mistyped name ends the run at once, where a bad mesh is only skipped.
            if subject.source and not subject.fingerprint and subject.source["object"] not in built_in:
                load_object(subject.source)
    return subjects


def plan_jobs(subjects: Sequence[Subject], contents: Sequence[str], repeats: int, seed: int) -> list[Job]:
    """`repeats` episodes of each object with each of `contents`.

    A seed follows from the object's name and not its place, so sets of different objects share no draws.
    """
    count = len(subjects) * max(len(contents), 1) * repeats
    if count > MOST_EPISODES:
        raise InputError(f"a set holds up to {MOST_EPISODES:,} episodes, not {count:,}; make several")
    jobs, seen = [], Counter()
    for subject, filling, _ in product(subjects, contents or [None], range(repeats)):
        identity = to_json([seed, subject.name, filling, seen[subject.name, filling]])
        seen[subject.name, filling] += 1
        slug = re.sub(r"[^A-Za-z0-9]+", "-", subject.name)[-60:].strip("-")
        episode_seed = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:6])
        jobs.append(Job(f"{len(jobs):06d}-{slug}".rstrip("-"), subject, filling, episode_seed))
    return jobs
