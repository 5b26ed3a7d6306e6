"""Explorations for the shape task: fresh from the twin, or from the user's files."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ...assets.clouds import labelled_cloud
from ...assets.loading import MESH_SUFFIXES, ObjectSource, load_object
from ...assets.objects import NO_CATEGORY
from ...assets.robot import RobotSource
from ...errors import InputError
from ...perception.shape.clouds import TRUTH_POINTS, nearest
from ...perception.shape.contacts import STEP_DEFAULTS, Contacts, stack_steps
from ...perception.shape.examples import Example
from ...policies import HeuristicPolicy, Policy, ScriptedPolicy, play
from ...policies.base import Script
from ...recordings import Episode, open_dataset
from ...recordings.importers.number_tables import read_number_table
from ...recordings.importers.tap_files import is_tap_file, read_taps
from ...rig.primitives import SAFE_CLEARANCE, Probe, Tap

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}

_FARTHEST_TRUTH = 0.015  # m; the usual distance from contacts to a true shape that lies where it should
_HEADING = re.compile(r"([xyz])(?:[\W_]+(m|cm|mm)\W*)?")


class RandomTaps(ScriptedPolicy):
    """Taps from the sides and probes over the top, at random. It is for the twin: a probe may collide."""

    def script(self) -> Script:
        highest = self.rng.uniform(0.12, 0.3)
        for _ in range(self.rng.integers(8, 70)):
            if self.rng.random() < 0.15:
                yield Probe(self.rng.uniform(0.5 * highest, 0.31), *self.rng.uniform(-0.02, 0.02, 2))
            else:
                side, aside = str(self.rng.choice(["left", "back"])), self.rng.uniform(-0.02, 0.02)
                x, y = (aside, 0.0) if side == "left" else (0.0, aside)
                yield Tap(side, self.rng.uniform(0.05, highest), x, y, SAFE_CLEARANCE)


def twin_examples(
    objects: Sequence[ObjectSource], seed: int, policy: Policy | None = None, *, progress: bool = False
) -> list[Example]:
    """One silent exploration of each object, by default with the paper's policy."""
    from ...envs.env import SonicTapEnv

    examples, policy = [], policy or HeuristicPolicy()
    with closing(SonicTapEnv(audio=False)) as env:
        for source in tqdm(objects, "exploring", unit="object", disable=not progress):
            model = load_object(source)
            episode_seed = zlib.crc32(model.name.encode(), seed)
            observations, infos = zip(*play(env, policy, seed=episode_seed, options={"object": model}), strict=True)
            pose = infos[0]["truth"]["object_pose"]
            cloud = labelled_cloud(model, TRUTH_POINTS).points @ pose[:3, :3].T + pose[:3, 3]
            examples.append(Example(model.name, model.category, stack_steps(observations), cloud))
    return examples


def stored_examples(folders: Sequence[Path], shapes: Path | None) -> list[Example]:
    """Every episode that touched something, with its stored cloud or its object's file in the folder `shapes`."""
    if shapes is not None and not shapes.is_dir():
        raise InputError(f"{shapes}: no such folder of true shapes")
    listed = shapes.iterdir() if shapes else ()
    files = {path.stem.casefold(): path for path in listed if path.suffix.lower() in MESH_SUFFIXES}
    examples = []
    for episode in (episode for folder in folders for episode in open_dataset(folder)):
        steps, robot = stack_steps(episode.steps(*STEP_DEFAULTS)), _robot(episode)
        contacts, name = Contacts.from_steps(steps, robot=robot), episode.info.object or episode.key
        if not len(contacts):
            continue
        if name.casefold() in files:
            cloud = _true_cloud(files[name.casefold()], contacts)
        elif (cloud := episode.arrays("cloud_points").get("cloud_points")) is None:
            raise InputError(
                f"the true shape of {name} is unknown; give --shapes, a folder that holds {name}.ply, "
                "or place its mesh with `sonictap label`"
            )
        category, family = str(episode.info.labels.get("category", "")), episode.info.metadata.get("family", "")
        category = name if category in ("", NO_CATEGORY) else category
        examples.append(Example(name, category, steps, np.asarray(cloud, float), robot, str(family)))
    if not examples:
        raise InputError(f"no episode in {', '.join(map(str, folders))} has contact points")
    return examples


def read_contacts(path: Path, units: str | None, *, on_surface: bool = False) -> Iterator[tuple[str, Contacts]]:
    """The name and contacts of each object in a data set, a tap file, a table of x, y and z, or a PLY cloud."""
    if path.is_dir():
        if units or on_surface:
            raise InputError(f"{path} is a data set; --units and --on-surface are for files of points")
        for episode in open_dataset(path):
            yield episode.key, Contacts.from_observations(episode.steps(*STEP_DEFAULTS), robot=_robot(episode))
        return
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".ply":
        points = np.asarray(_geometry(path).vertices) * METRES[units or "m"]
    elif is_tap_file(path):
        if units not in (None, "cm"):
            raise InputError(f"{path} is a tap file, which is in cm; leave out --units")
        taps = read_taps(path)
        points = taps.points[taps.contact]
    else:
        points = _table_points(path, units)
    try:
        contacts = Contacts.from_points(points, on_surface=on_surface)
    except InputError as error:
        raise InputError(f"{path}: {error} (see --units)") from None
    yield path.stem, contacts


def _table_points(path: Path, units: str | None) -> np.ndarray:
    table = read_number_table(path)
    matches = [_HEADING.fullmatch(heading.strip().lower()) for heading in table.headings or ()]
    named = {match[1]: (column, match[2]) for column, match in enumerate(matches) if match}
    if len(named) == 3:
        columns, stated = zip(*(named[axis] for axis in "xyz"), strict=True)
    elif len(table.columns) == 3:
        columns, stated = (0, 1, 2), (None,) * 3
    else:
        raise InputError(f"{path}: expected a tap file (x y z a v f i), or three columns x, y and z")
    if units and set(stated) - {units, None}:
        raise InputError(f"{path}: its headings give another unit than {units}; leave out --units")
    points = table.columns[list(columns)].T * [METRES[unit or units or "m"] for unit in stated]
    if (missing := ~np.isfinite(points).all(axis=1)).any():
        raise InputError(f"{path}, line {table.lines[missing.argmax()]}: x, y and z must all be numbers")
    return points


def _robot(episode: Episode) -> RobotSource:
    description = episode.arrays("robot").get("robot")
    return None if description is None else json.loads(str(description))


def _geometry(path: Path) -> Any:
    """A trimesh mesh or cloud."""
    import trimesh

    try:
        return trimesh.load_scene(path, process=False, skip_materials=True).to_geometry()
    except Exception as error:  # trimesh's readers fail in many ways
        raise InputError(f"{path} cannot be read as a mesh or a cloud: {error}") from None


def _true_cloud(path: Path, contacts: Contacts) -> np.ndarray:
    """Points on the shape in this file, which is in the contacts' frame or stands on z = 0 around the z axis."""
    from trimesh.sample import sample_surface

    geometry = _geometry(path)
    if len(getattr(geometry, "faces", ())):
        cloud = np.asarray(sample_surface(geometry, TRUTH_POINTS, seed=0)[0])
    else:
        cloud = np.random.default_rng(0).permutation(np.asarray(geometry.vertices))[:TRUTH_POINTS]
    if len(cloud) < TRUTH_POINTS // 5 or not np.isfinite(cloud).all():
        raise InputError(f"{path}: a true shape is a mesh, or a cloud of {TRUTH_POINTS // 5:,} finite points or more")
    for placed in (cloud, cloud + contacts.origin):
        if np.median(nearest(contacts.points, placed)[0]) < _FARTHEST_TRUTH:
            return placed
    raise InputError(f"{path} does not lie on its contacts; give it in metres, z up, as the object stood")
