"""Running one episode of a collection and writing it, in whichever process was given the job."""

import copy
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from ..assets.materials import material
from ..envs.env import SonicTapEnv
from ..envs.recorder import describe_episode, describe_step
from ..errors import SonicTapError
from ..policies import make_policy
from ..recordings.episode import EpisodeFiles
from .collect_plan import Job, Recipe
from .collect_workers import Failure


def record(env: SonicTapEnv, recipe: Recipe, job: Job, open_episode: Callable[..., EpisodeFiles]) -> None:
    """Run `job`, writing it to the episode that `open_episode` starts."""
    # A copy, so that nothing a policy remembers can depend on which jobs this worker had before.
    policy = make_policy(copy.deepcopy(recipe.policy), env.robot)
    asked = {"object": job.subject.source, "contents": job.contents}
    options = {**getattr(policy, "reset_options", {}), **recipe.reset_options}
    options |= {name: value for name, value in asked.items() if value is not None}
    if not options and job.subject.name:
        options["mounted"] = True  # as it would be anyway; asking makes the rig wait for its operator
    observation, info = env.reset(seed=job.seed, options=options)
    policy.reset(job.seed)
    described, arrays = describe_episode(env, job.seed, options, observation, info)
    described.object = described.object or job.subject.name
    if "truth" not in info and (named := (job.subject.source or {}).get("material")):
        described.labels["material"] = material(named).label  # a rig cannot be given a material, only told it
    described.labels |= recipe.labels
    described.metadata |= {"policy": recipe.policy_name, "fingerprint": job.subject.fingerprint}
    with open_episode(described, arrays=arrays) as episode:
        terminated = truncated = False
        while not (terminated or truncated):
            result = env.step(policy(observation))
            episode.add_step(describe_step(env, result, whole=recipe.whole))
            observation, _, terminated, truncated, _ = result


def simulate(recipe: Recipe, job: Job, folder: Path) -> Path | Failure:
    """Write `job` into the new `folder`. A fault of the object is a `Failure`; one of the disk is raised."""
    env_options = getattr(make_policy(recipe.policy), "env_options", {}) | recipe.env_options
    with closing(SonicTapEnv(**env_options)) as env, threadpool_limits(1):
        try:
            record(env, recipe, job, partial(EpisodeFiles, folder))
        except OSError:
            raise
        except Exception as error:
            return Failure(str(error) if isinstance(error, SonicTapError) else f"{type(error).__name__}: {error}")
    return folder


def simulate_remotely(recipe: Recipe, job: Job) -> dict[str, bytes] | Failure:
    """The episode's files by name, for a machine that shares no disk with the data set."""
    with tempfile.TemporaryDirectory(prefix="sonictap-") as scratch:
        result = simulate(recipe, job, Path(scratch) / "episode")
        return result if isinstance(result, Failure) else {path.name: path.read_bytes() for path in result.iterdir()}
