"""The env beside panda-gym, and the heuristic policy over the catalogue.

Processor time, on one core. Run `python benchmarks/env.py [--quick]` with the `peers` extra installed.
"""

import argparse
import os
import time
from functools import partial

import gymnasium as gym
import numpy as np
from measuring import cost, peak_megabytes
from threadpoolctl import threadpool_limits

from sonictap import Tap
from sonictap.assets.catalogue import CATEGORIES, names
from sonictap.policies import HeuristicPolicy, play

OBJECTS = [f"{category}-010" for category in CATEGORIES]


def explorations(env: gym.Env) -> float:
    """Steps a second over whole episodes, with the resets and the policy's own time."""
    start, steps = time.process_time(), 0
    for name in OBJECTS:
        steps += sum(1 for _ in play(env, HeuristicPolicy(), seed=0, options={"object": name})) - 1
    return steps / (time.process_time() - start)


def taps(env: gym.Env) -> float:
    """Steps a second of flat actions that tap up the object's lowest 10 cm."""
    actions = [env.get_wrapper_attr("actions").encode(Tap("left", z)) for z in np.linspace(0.05, 0.1, 40)]
    spent = 0.0
    for name in OBJECTS:
        env.reset(seed=0, options={"object": name})
        spent += sum(cost(partial(env.step, action)).processor for action in actions)
    return len(OBJECTS) * len(actions) / spent


def panda_steps(env: gym.Env, count: int = 1000) -> float:
    env.reset(seed=0)
    spent = 0.0
    for _ in range(count):
        action, start = env.action_space.sample(), time.process_time()
        ended = any(env.step(action)[2:4])
        spent += time.process_time() - start
        if ended:
            env.reset()
    return count / spent


def compare_envs(rounds: int) -> None:
    loud, silent = gym.make("SonicTap-v0"), gym.make("SonicTap-v0", audio=False)
    for env in (loud, silent):
        explorations(env)
    resets = [cost(partial(loud.reset, seed=1, options={"object": name})).processor for name in OBJECTS]
    peak = peak_megabytes()
    import panda_gym  # noqa: F401

    panda = gym.make("PandaReach-v3")
    jobs = {
        "panda-gym PandaReach-v3": lambda: panda_steps(panda),
        "taps with sound": lambda: taps(loud),
        "explorations with sound": lambda: explorations(loud),
        "taps, audio=False": lambda: taps(silent),
        "explorations, audio=False": lambda: explorations(silent),
    }
    rates = np.median([[job() for job in jobs.values()] for _ in range(rounds)], axis=0)
    for name, rate in zip(jobs, rates, strict=True):
        print(f"{name:28} {rate:7.0f} steps/s {rate / rates[0]:6.2f} x panda-gym")
    print(f"reset with cached modes: median {np.median(resets) * 1e3:.0f} ms, worst {max(resets) * 1e3:.0f} ms")
    print(f"peak memory of both envs, with any compiling and solving that was needed: {peak:.0f} MB")


def survey_heuristic(stride: int) -> None:
    env, rows = gym.make("SonicTap-v0", audio=False), []
    for seed, name in enumerate(names()[::stride]):
        steps = list(play(env, HeuristicPolicy(), seed=seed, options={"object": name}))[1:]
        contacts, collisions = (sum(int(obs[key].sum()) for obs, _ in steps) for key in ("contact", "collision"))
        finished = steps[-1][1]["primitive"].name == "done"
        rows.append((contacts, len(steps), sum(info["seconds"] for _, info in steps), collisions > 0, finished))
    contacts, steps, rig_seconds, collided, finished = np.array(rows).T
    print(f"heuristic on {len(rows)} objects: {finished.sum():.0f} finished, {collided.sum():.0f} with a collision")
    print(f"contacts: least {contacts.min():.0f}, median {np.median(contacts):.0f}, most {contacts.max():.0f}")
    print(f"median {np.median(steps):.0f} steps and {np.median(rig_seconds):.0f} s of the rig's time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round, and every 20th object")
    quick = parser.parse_args().quick
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        compare_envs(1 if quick else 3)
        survey_heuristic(20 if quick else 1)
