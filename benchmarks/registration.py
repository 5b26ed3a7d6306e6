"""Labelling taps by registration, on twin episodes of the test objects that have several materials.

Each episode's contacts are turned and moved at random, so the pose of the mesh is unknown. The peer is trimesh's
registration from principal axes, followed by the nearest point's label.
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sonictap.assets import catalogue
from sonictap.assets.clouds import face_classes, labelled_cloud
from sonictap.assets.materials import MATERIAL_CLASSES
from sonictap.assets.objects import ObjectModel
from sonictap.errors import InputError
from sonictap.policies import make_policy, play
from sonictap.recordings.labelling import register


def touch(env: gym.Env, name: str, seed: int) -> tuple[np.ndarray, ...]:
    """Contact points, the pads' directions, the true materials, and the object's true pose."""
    contacts, pose = [], np.eye(4)
    for observation, info in play(env, make_policy("heuristic"), seed=seed, options={"object": name}):
        pose = info["truth"]["object_pose"]
        contacts += [
            (observation["contact_points"][f], observation["contact_directions"][f], info["truth"]["materials"][f])
            for f in np.flatnonzero(observation["contact"])
        ]
    return *map(np.array, zip(*contacts, strict=True)), pose


def ours(contacts: np.ndarray, model: ObjectModel, **known: Any) -> np.ndarray:
    try:
        return register(contacts, model, **known).materials
    except InputError:
        return np.full(len(contacts), "")


def peer(contacts: np.ndarray, model: ObjectModel) -> np.ndarray:
    mesh = trimesh.Trimesh(model.surface.vertices, model.surface.faces, process=False)
    to_contacts, _ = trimesh.registration.mesh_other(mesh, contacts)
    cloud = labelled_cloud(model, 40_000)
    nearest = KDTree(trimesh.transform_points(cloud.points, to_contacts)).query(contacts)[1]
    return np.array(MATERIAL_CLASSES)[cloud.classes[nearest]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="every fifth object")
    quick = parser.parse_args().quick
    mixed = [model for model in map(catalogue.build, catalogue.names("test")) if len(set(face_classes(model))) > 1]
    env, random = gym.make("SonicTap-v0", audio=False), np.random.default_rng(0)
    totals = defaultdict(lambda: np.zeros(5))
    for seed, model in enumerate(mixed[:: 5 if quick else 1]):
        contacts, directions, truth, pose = touch(env, model.name, seed)
        angle, shift = random.uniform(0, 2 * np.pi), random.uniform(-1, 1, 3)
        turn = Rotation.from_euler("z", angle)
        contacts = turn.apply(contacts) + shift
        rig = partial(ours, model=model, directions=turn.apply(directions), base_height=pose[2, 3] + shift[2])
        rough_yaw = np.arctan2(pose[1, 0], pose[0, 0]) + angle + np.radians(random.uniform(-10, 10))
        for name, method, noise in (
            ("rig episode", rig, 0),
            ("rig episode, yaw within 10 degrees", partial(rig, yaw=rough_yaw), 0),
            ("rig episode, 2 mm of added noise", rig, 0.002),
            ("points alone", partial(ours, model=model), 0),
            ("points alone, trimesh", partial(peer, model=model), 0),
        ):
            start = time.process_time()
            labels = method(contacts + random.normal(0, noise, contacts.shape))
            totals[name] += 1, time.process_time() - start, len(truth), (labels == truth).sum(), (labels == "").sum()
    print(f"{'given':36} objects  contacts   right   wrong  unlabelled  s/object")
    for name, (objects, seconds, count, right, blank) in totals.items():
        print(
            f"{name:36} {objects:7.0f} {count:9.0f} {right / count:7.1%} "
            f"{(count - right - blank) / count:7.1%} {blank / count:11.1%} {seconds / objects:9.2f}"
        )


if __name__ == "__main__":
    main()
