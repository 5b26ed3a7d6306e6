"""What policies know of an object after so many steps, and what those steps cost."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ...assets.clouds import labelled_cloud
from ...assets.objects import ObjectModel
from ...envs.env import SonicTapEnv
from ...perception.identity import IdentityModel
from ...perception.shape import Contacts, ShapeModel, chamfer_l1
from ...perception.shape.clouds import TRUTH_POINTS, nearest
from ...perception.taps import Taps
from ...policies import Policy, play
from ...policies.base import Observation
from ...rig.primitives import Done

LIMITS = (8, 14, 20, 26, 32, 50, 200)  # steps at which episodes are cut and scored; the env allows the last
COVERED = 0.015  # m from a contact

# Each measure of one policy, as an array (seeds, objects, limits).
Curves = dict[str, np.ndarray]
# From the object, its pose (4, 4) and an episode's observations: the measures after a number of steps.
Judge = Callable[[ObjectModel, np.ndarray, list[Observation]], Callable[[int], dict[str, float]]]

_MEASURES = {
    "coverage": ("Surface within 15 mm of a contact (%)", 100),
    "chamfer": ("Chamfer-L1 (mm)", 1000),
    "identity_accuracy": ("Identity accuracy (%)", 100),
}


def shape_judge(shapes: ShapeModel) -> Judge:
    def judge(model: ObjectModel, pose: np.ndarray, seen: list[Observation]) -> Callable[[int], dict[str, float]]:
        truth = labelled_cloud(model, TRUTH_POINTS).points @ pose[:3, :3].T + pose[:3, 3]

        def after(steps: int) -> dict[str, float]:
            contacts = Contacts.from_observations(seen[:steps])
            coverage = float(np.mean(nearest(truth[::5], contacts.points)[0] < COVERED)) if len(contacts) else 0.0
            return {"coverage": coverage, "chamfer": chamfer_l1(shapes.predict(contacts).cloud, truth)}

        return after

    return judge


def identity_judge(identities: IdentityModel) -> Judge:
    def judge(model: ObjectModel, _: np.ndarray, seen: list[Observation]) -> Callable[[int], dict[str, float]]:
        taps = [Taps.from_observations([observation]) for observation in seen]

        def after(steps: int) -> dict[str, float]:
            candidates = identities.predict(Taps.join(taps[:steps])).candidates if steps else []
            return {"identity_accuracy": float(bool(candidates) and candidates[0][0] == model.name)}

        return after

    return judge


def measure(
    policies: Mapping[str, Policy],
    models: Sequence[ObjectModel],
    seeds: Sequence[int],
    judge: Judge,
    *,
    audio: bool,
    progress: bool,
) -> dict[str, Curves]:
    """Under one seed, every policy meets an object in the same pose and with the same hand."""
    rows: dict[str, list[dict[str, float]]] = {name: [] for name in policies}
    with closing(SonicTapEnv(audio=audio, max_steps=LIMITS[-1])) as env:
        cases = [(seed, model) for seed in seeds for model in models]
        for seed, model in tqdm(cases, "listening" if audio else "exploring", unit="object", disable=not progress):
            for name, policy in policies.items():
                rows[name] += _episode(env, policy, model, zlib.crc32(model.name.encode(), seed), judge)
    shape = len(seeds), len(models), len(LIMITS)
    return {name: {key: np.reshape([row[key] for row in own], shape) for key in own[0]} for name, own in rows.items()}


def _episode(
    env: SonicTapEnv, policy: Policy, model: ObjectModel, seed: int, judge: Judge
) -> Iterator[dict[str, float]]:
    (_, start), *steps = play(env, policy, seed=seed, options={"object": model})
    steps = [(observation, info) for observation, info in steps if not isinstance(info["primitive"], Done)]
    after, row = judge(model, start["truth"]["object_pose"], [observation for observation, _ in steps]), {}
    for limit in LIMITS:
        made = steps[:limit]
        if row.get("steps") != len(made):
            row = {"steps": len(made), "seconds": sum(info["seconds"] for _, info in made)}
            row |= {"collisions": sum(int(observation["collision"][0]) for observation, _ in made), **after(len(made))}
        yield row


def cost_to_reach(curves: Curves, chamfer: float) -> tuple[float, float] | None:
    """The mean steps and seconds at the first limit where the mean Chamfer distance is `chamfer` or less."""
    reached = curves["chamfer"].mean(axis=(0, 1)) <= chamfer
    if not reached.any():
        return None
    return float(curves["steps"][..., reached.argmax()].mean()), float(curves["seconds"][..., reached.argmax()].mean())


def summary(curves: Curves, reference: Curves) -> dict[str, Any]:
    """Where a policy ends, and its cost of reaching the end of `reference` as a share of that one's whole cost."""
    ends, theirs = ({key: values[..., -1] for key, values in each.items()} for each in (curves, reference))
    cost, differences = cost_to_reach(curves, theirs["chamfer"].mean()), (ends["chamfer"] - theirs["chamfer"]).mean(0)
    return {key: float(values.mean()) for key, values in ends.items()} | {
        "collisions": int(ends["collisions"].sum()),
        "chamfer_difference": float(differences.mean()),
        "standard_error": float(differences.std() / np.sqrt(max(len(differences) - 1, 1))),
        "steps_ratio": cost and cost[0] / float(theirs["steps"].mean()),
        "seconds_ratio": cost and cost[1] / float(theirs["seconds"].mean()),
    }


def curves_figure(shapes: Mapping[str, Curves], identities: Mapping[str, Curves]) -> Figure:
    """Each measure against steps and against seconds. Bands span the seeds."""
    sources = {key: identities if key == "identity_accuracy" else shapes for key in _MEASURES}
    sources = {key: source for key, source in sources.items() if source}
    figure = Figure(figsize=(4.2 * len(sources), 7), dpi=90, layout="constrained")
    grid = figure.subplots(2, len(sources), squeeze=False, sharey="col")
    for column, (key, source) in zip(grid.T, sources.items(), strict=True):
        label, scale = _MEASURES[key]
        for axes, cost, across in zip(column, ("steps", "seconds"), ("Steps", "Seconds on the rig"), strict=True):
            for name, curves in source.items():
                x, y = curves[cost].mean(axis=(0, 1)), scale * curves[key].mean(axis=1)
                hits = curves["collisions"][..., -1].sum()
                (line,) = axes.plot(x, y.mean(axis=0), marker=".", label=f"{name}: {hits:.0f} collisions")
                axes.fill_between(x, y.min(axis=0), y.max(axis=0), color=line.get_color(), alpha=0.15, linewidth=0)
            if key == "chamfer":
                final = scale * source["heuristic"][key][..., -1].mean()
                axes.axhline(final, color="grey", linestyle=":")
                axes.set_ylim(0.85 * final, 2 * final)
            axes.set(xlabel=across, ylabel=label, xlim=(0, None))
            axes.grid(alpha=0.3)
    for text in grid[0, 0].legend(fontsize=8).get_texts():
        text.set_parse_math(False)
    return figure
