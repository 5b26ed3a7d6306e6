"""Where to tap next: train a policy by reinforcement, or compare policies."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from ...errors import InputError
from . import Objects, Out, Report, Seed

RewardName = Annotated[str, "surface, outline, shape, material, identity, or your own as module:attribute."]
Others = Annotated[Sequence[str], "Policies to compare besides: names, files or module:attribute."]

_MOST_ENVS = 64


def train(
    *,
    out: Out = Path("policy.safetensors"),
    algorithm: Annotated[Literal["ppo", "sac"], "Stable-Baselines3's algorithm."] = "ppo",
    reward: RewardName = "surface",
    steps: Annotated[int, "Steps of the env in all; PPO rounds them up to a whole update."] = 61_440,
    envs: Annotated[int, "How many copies of the env run side by side."] = 8,
    processes: Annotated[bool, "Give each copy a process. It pays with sound or a model's confidence."] = False,
    audio: Annotated[bool, "Simulate sound for your own reward. Material and identity always do."] = False,
    resume: Annotated[bool, "Go on from the checkpoint beside --out, to --steps in all."] = False,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Learn to explore the twin's training objects. `--reward outline` rebuilds the shipped policy."""
    from ...perception.model_files import check_destination

    out = check_destination(out)
    if algorithm not in ("ppo", "sac"):
        raise InputError(f"the algorithm is ppo or sac, not {algorithm!r}")
    if steps < 1 or not 1 <= envs <= _MOST_ENVS:
        raise InputError(f"training takes at least 1 step and 1 to {_MOST_ENVS} envs, not {steps} and {envs}")
    from ._policy_training import Recipe, train_policy

    recipe = Recipe(algorithm, reward, audio or reward in ("material", "identity"), envs, seed)
    checkpoint = out.with_name(f"{out.stem}.checkpoint.safetensors")
    policy = train_policy(recipe, steps, checkpoint, resume=resume, processes=processes, progress=progress)
    return {"model": str(policy.save(out)), "checkpoint": str(checkpoint), **policy.card}


def evaluate(
    *,
    model: Annotated[Path | None, "A file from `sonictap train policy` to score as `learned`."] = None,
    policy: Others = ("informative", "random", "random-moves"),
    objects: Objects = 30,
    split: Annotated[Literal["test", "validation"], "The part of the catalogue. Choose on validation."] = "test",
    meshes: Annotated[Path | None, "Explore the meshes of this folder or YAML library that fit the hand."] = None,
    identity_objects: Annotated[int, "How many enrolled objects to name by sound; 0 skips that."] = 15,
    seed: Seed = 0,
    seeds: Annotated[int, "How many seeds, from --seed up."] = 3,
    report: Report = Path("policies.html"),
    progress: bool = False,
) -> dict[str, Any]:
    """Compare policies with the heuristic in the twin: coverage, Chamfer distance and identity against their cost."""
    from ...assets import catalogue
    from ...perception.identity import IdentityModel
    from ...perception.shape import ShapeModel
    from ...policies import make_policy
    from ..collect_plan import catalogue_sample
    from ._policy_curves import curves_figure, identity_judge, measure, shape_judge, summary
    from ._report import write_report

    if seeds < 1 or objects < 1:
        raise InputError(f"an evaluation takes at least 1 seed and 1 object, not {seeds} and {objects}")
    if report and Path(report).is_dir():
        raise InputError(f"{report} is a folder; --report names a file")
    policies = {"heuristic": make_policy("heuristic"), "learned": make_policy(Path(model) if model else "learned")}
    policies |= {name: make_policy(name) for name in policy if name not in policies}
    models, left_out = (
        _that_fit(meshes) if meshes else (list(map(catalogue.build, catalogue_sample(objects, split))), [])
    )
    runs = range(seed, seed + seeds)
    shapes, named = measure(policies, models, runs, shape_judge(ShapeModel.load()), audio=False, progress=progress), {}
    rows = {name: summary(curves, shapes["heuristic"]) for name, curves in shapes.items()}
    if identity_objects:
        identities = IdentityModel.load()
        # By number first, so that a few are of different categories.
        enrolled = sorted(identities.names, key=lambda name: name[-3:])[:identity_objects]
        known = [catalogue.build(name) for name in enrolled]
        named = measure(policies, known, runs, identity_judge(identities), audio=True, progress=progress)
        for name, curves in named.items():
            rows[name]["identity_accuracy"] = float(curves["identity_accuracy"][..., -1].mean())
    scores: dict[str, Any] = {"data": f"twin, {meshes or f'{split} objects'}", "objects": len(models), "seeds": seeds}
    scores |= {key: rows["learned"][key] for key in ("steps_ratio", "seconds_ratio")}
    if report:
        figures = [("Means over objects. Bands span the seeds.", curves_figure(shapes, named))]
        scores["report"] = str(write_report(report, "Exploration policies", scores | rows, figures))
    table = [
        {"policy": name, **row, "curves": {key: v.mean(axis=(0, 1)).tolist() for key, v in shapes[name].items()}}
        for name, row in rows.items()
    ]
    return scores | ({"left_out": left_out} if left_out else {}) | {"policies": table}


def _that_fit(meshes: Path) -> tuple[list[Any], list[dict[str, str]]]:
    """The objects that fit the hand, and why each other does not."""
    from ...assets.loading import fit_problem, list_objects, load_object

    models, left_out = [], []
    for source in list_objects(meshes):
        try:
            problem = fit_problem(model := load_object(source))
            if not problem:
                models.append(model)
        except InputError as error:
            problem = str(error)
        if problem:
            left_out.append({"reason": problem})
    if not models:
        raise InputError(f"nothing in {meshes} can be explored" + "".join(f": {row['reason']}" for row in left_out[:1]))
    return models, left_out
