"""Collecting a data set with any policy, in the twin or on the rig. docs/data.md describes the options."""

import errno
import os
import sys
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky
from tqdm import tqdm

from ..assets.contents import parse_contents
from ..assets.robot import load_robot
from ..errors import InputError
from ..recordings import Dataset, DatasetWriter, open_dataset
from ..twin.profile import load_profile
from .collect_plan import Job, Recipe, Source, choose_subjects, plan_jobs
from .collect_ray import run_on_ray
from .collect_workers import Failure, run_locally

if TYPE_CHECKING:
    from ..envs.env import SonicTapEnv
    from ..policies import Policy

Outcomes = Generator[tuple[Job, Failure | None], None, None]


@dataclass(frozen=True)
class Collection:
    """The set as it now stands, how many of its episodes this run `added`, and why any object failed."""

    dataset: Dataset
    added: int
    failures: dict[str, str]


def collect(
    out: str | Path,
    objects: int | Source | Sequence[Source] | None = None,
    *,
    policy: "str | Policy" = "heuristic",
    seed: int = 0,
    repeats: int = 1,
    contents: Sequence[str] = (),
    labels: Mapping[str, Any] | None = None,
    whole: bool = False,
    reset_options: Mapping[str, Any] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    **env_options: Any,
) -> Collection:
    """Record `repeats` episodes of each object, with each of `contents`, into `out`; or finish doing so.

    `objects` is a number of catalogue objects, or names, meshes, YAML libraries and folders of them.
    `env_options` are those of `gym.make("SonicTap-v0")`, such as `backend`, `rig`, `profile` and `audio`. The twin
    uses `workers` processes (by default one a core; 0 for this process), or the Ray cluster at the address `ray`.
    """
    twin = env_options.get("backend", "twin") == "twin"
    _check_counts(repeats, workers, ray, twin)
    if twin and objects is None and not contents:
        from ..policies import make_policy

        usual = getattr(make_policy(policy), "usual_subject", {})
        objects, contents = usual.get("object"), usual.get("contents", ())
    fillings = [str(parse_contents(text)) for text in ([contents] if isinstance(contents, str) else contents)]
    subjects = choose_subjects(objects, twin=twin, filled=bool(fillings))
    jobs = plan_jobs(subjects, fillings, repeats, seed)
    if env_options.get("profile") is not None:
        env_options["profile"] = load_profile(env_options["profile"])  # once, as the file may change during the run
    recipe = Recipe(policy, env_options, dict(reset_options or {}), dict(labels or {}), whole)
    settings = recipe.settings() | {
        "made_by": f"sonictap collect {version('sonictap')}",
        "objects": [subject.setting for subject in subjects],
        "contents": fillings,
        "repeats": repeats,
        "seed": seed,
    }
    with ExitStack() as stack:
        if twin:
            robot = load_robot(env_options.get("robot"))
            recipe.env_options["robot"] = robot  # a cluster's machines need not have the file
            run = partial(_in_twin, workers=workers, ray=ray)
        else:
            from ..envs.env import SonicTapEnv

            env = stack.enter_context(closing(SonicTapEnv(**recipe.env_options)))
            robot, run = env.robot, partial(_on_rig, env)
        writer = stack.enter_context(DatasetWriter(out, settings | {"robot": robot.model_dump()}))
        return _fill(writer, jobs, partial(run, writer, recipe), progress)


def _check_counts(repeats: int, workers: int | None, ray: str | None, twin: bool) -> None:
    if repeats < 1:
        raise InputError(f"repeats must be at least 1, not {repeats}")
    if workers is not None and workers < (1 if ray else 0):
        raise InputError(f"workers must be at least 1, not {workers}")
    if not twin and (ray or (workers or 1) > 1):
        raise InputError("a rig does one thing at a time; leave out --workers and --ray")


def _fill(writer: DatasetWriter, jobs: list[Job], run: Callable[[list[Job]], Outcomes], progress: bool) -> Collection:
    finished = {episode.key: episode.info.metadata for episode in open_dataset(writer.folder)}
    for job in jobs:
        if job.key in finished and finished[job.key]["fingerprint"] != job.subject.fingerprint:
            raise InputError(
                f"{job.subject.name} has changed since it was collected into {writer.folder}; "
                "restore it, or choose another folder"
            )
    waiting = [job for job in jobs if job.key not in finished]
    added, failures = 0, {}
    # In a log the bar waits for the first episode, so that a mistake in the options leaves just its one line.
    delay = 0 if sys.stderr.isatty() else 1e-3
    bar = tqdm(total=len(jobs), initial=len(finished), unit="episode", delay=delay, disable=not progress)
    try:
        with bar, closing(run(waiting)) as outcomes:
            for done, (job, failure) in enumerate(outcomes if waiting else (), len(finished) + 1):
                if failure:
                    failures[job.title] = failure.reason
                    bar.set_postfix(failed=len(failures), refresh=False)
                added += not failure
                if added:
                    bar.update(done - bar.n)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"cannot write to {writer.folder} ({os.strerror(error.errno)}); finished episodes are safe, "
            "so make room and run the same command to resume"
        ) from error
    if not (finished or added):
        title, reason = min(failures.items())
        raise InputError(reason if len(failures) == 1 else f"every object failed; {title}: {reason}")
    return Collection(open_dataset(writer.folder), added, dict(sorted(failures.items())))


def _on_rig(env: "SonicTapEnv", writer: DatasetWriter, recipe: Recipe, jobs: list[Job]) -> Outcomes:
    """Any error ends the run, as a person must look at the rig."""
    from .collect_episode import record

    for job in jobs:
        record(env, recipe, job, partial(writer.episode, key=job.key, durable=True))
        yield job, None


def _simulate(recipe: Recipe, staging: Path | None, job: Job) -> Path | dict[str, bytes] | Failure:
    from . import collect_episode  # here, so that only the workers spend the time to load the twin

    if staging is None:
        return collect_episode.simulate_remotely(recipe, job)
    return collect_episode.simulate(recipe, job, staging / uuid.uuid4().hex)


def _in_twin(writer: DatasetWriter, recipe: Recipe, jobs: list[Job], workers: int | None, ray: str | None) -> Outcomes:
    work = partial(_simulate, recipe, None if ray else writer.staging_folder())
    if ray:
        results = run_on_ray(work, jobs, ray, workers)
    elif workers == 0:
        results = ((job, work(job)) for job in jobs)
    else:
        results = run_locally(work, jobs, workers or loky.cpu_count())
    with closing(results):
        for job, result in results:
            if isinstance(result, dict):
                files, result = result, writer.staging_folder()
                result.mkdir()
                for name, content in files.items():
                    (result / name).write_bytes(content)
            if isinstance(result, Failure):
                yield job, result
            else:
                writer.commit(job.key, result)
                yield job, None
