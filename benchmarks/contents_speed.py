"""The speed of contents, beside PyBullet, which makes no sound."""

import argparse
import time

import gymnasium as gym
import numpy as np
import pybullet
from contents import TICK_RATE, Poses, filled, record, rest, sway, turn

from sonictap import Listen, Shake
from sonictap.assets.contents import Dice, parse_contents
from sonictap.rig.streams import SAMPLE_RATE
from sonictap.twin.contents.polyhedra import polyhedron


def bullet_speed(text: str, poses: Poses) -> float:
    """Times real time of PyBullet at the same step. Gravity turns while a box of 16 staves stays still."""
    contents, (lying, model) = parse_contents(text), filled(text)
    radius, floor, top = model.cavity.radii[0], *model.cavity.heights[[0, -1]]
    client = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    # As few sweeps as ours, and a contact margin that suits small bodies: both make it faster.
    pybullet.setPhysicsEngineParameter(1 / TICK_RATE, numSolverIterations=6, contactBreakingThreshold=0.001, **client)
    slabs = [((0.1, 0.1, 0.01), (0, 0, height), 0) for height in (floor - 0.01, top + 0.01)]
    for angle in np.arange(16) * np.pi / 8:
        slabs.append(((0.01, 0.01, 0.2), (radius + 0.01) * np.array([np.cos(angle), np.sin(angle), 0]), angle))
    for half_sizes, centre, angle in slabs:
        box = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half_sizes, **client)
        pybullet.createMultiBody(
            0, box, -1, centre, (0, 0, np.sin(angle / 2), np.cos(angle / 2)), useMaximalCoordinates=True, **client
        )
    if isinstance(contents, Dice):
        solid = polyhedron(contents.edges, contents.particle.volume)
        shape = pybullet.createCollisionShape(pybullet.GEOM_MESH, vertices=solid.probes[: solid.corners], **client)
        centres = lying.centres
    else:
        size = contents.particle.diameter
        shape = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=size / 2, **client)
        side = int(1.4 * radius / size)
        centres = np.column_stack(np.unravel_index(range(contents.count), (999, side, side)))[:, ::-1] * size
        centres += (-0.7 * radius + size / 2, -0.7 * radius + size / 2, floor + size / 2)
    for centre in centres:
        pybullet.createMultiBody(contents.particle.mass, shape, -1, centre, useMaximalCoordinates=True, **client)
    steps, began = poses[0][: None if isinstance(contents, Dice) else TICK_RATE // 2], time.process_time()
    for rotation in steps:
        pybullet.setGravity(*(-9.81 * rotation[2]), **client)
        pybullet.stepSimulation(**client)
    seconds = time.process_time() - began
    pybullet.disconnect(**client)
    return len(steps) / TICK_RATE / seconds


def twin_speed(text: str, poses: Poses, segment: int, primitive: Shake | Listen) -> float:
    contents, _ = filled(text)
    ticks = len(poses[0]) - 1
    if isinstance(primitive, Listen):
        contents.pour(300e-6, primitive.seconds)
    began = time.process_time()
    for start in range(0, ticks, segment):
        contents.advance(*(array[start : start + segment + 1] for array in poses))
    return ticks / TICK_RATE / (time.process_time() - began)


def speed(quick: bool) -> None:
    """Times real time on one core, best of three: the forces alone, and a whole env step with its sound."""
    env, wrist, level = gym.make("SonicTap-v0"), (turn(), Shake()), (sway(), Shake("horizontal"))
    cases = [("dice:3", *wrist), ("mung-bean:50g", *wrist), ("salt:50g", *wrist), ("water:200ml", *level)]
    if not quick:
        cases += [
            (text, *wrist)
            for text in ("dice:1", "dice:5:d20", "dice:15", "dice:30", "dice:100", "mung-bean:20", "soy-powder:50g")
        ]
    cases.append(("water:0ml", rest(6), Listen(6, "pour:300ml")))
    print("contents            pieces   forces  in 10 ms segments  env step  PyBullet")
    for text, poses, primitive in cases:
        count = getattr(parse_contents(text), "count", 0)
        whole, cut = (max(twin_speed(text, poses, ticks, primitive) for _ in range(3)) for ticks in (10**6, 7))
        steps = (record(env, text, primitive, seed) for seed in range(3))
        step = max(audio.shape[1] / SAMPLE_RATE / seconds for audio, seconds in steps)
        peer = f"{bullet_speed(text, poses):.2g}" if 0 < count <= 100 else "-"
        label = "pour" if isinstance(primitive, Listen) else text
        print(f"{label:16}{count or '-':>10}{whole:9.0f}{cut:19.0f}{step:10.0f}{peer:>10}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    speed(parser.parse_args().quick)
