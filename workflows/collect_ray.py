"""Running jobs on a Ray cluster."""

import importlib.util
import logging
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any
from unittest import mock

from ..errors import InputError
from .collect_workers import ATTEMPTS, ONE_THREAD, WORKER_DIED, Failure, Job, Result

LOCAL = "local"
_LOOPBACK = ("127.0.0.1:", "localhost:")
_STORE_BYTES = 1 << 30  # holds only episodes on their way to the disk


@contextmanager
def ray_cluster(address: str, workers: int | None = None) -> Iterator[Any]:
    """The `ray` module, connected to `address`, or for "local" to a new cluster on loopback.

    A connection that the program has already made is used as it is, and left open.
    """
    if importlib.util.find_spec("ray") is None:
        raise InputError("--ray needs Ray; run: pip install '.[ray]'")
    loopback = address == LOCAL or address.startswith(_LOOPBACK)
    environment = {"RAY_USAGE_STATS_ENABLED": "0"}
    if loopback:
        # Despite its name, this is what keeps Ray's processes on loopback on Linux too.
        environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", **ONE_THREAD}
    import ray

    if ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, environment))
        if loopback:  # the same switch for this process, which read it on import
            stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        options: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == LOCAL:
            # Even with the dashboard and usage statistics off, Ray's API server asks the cloud providers'
            # metadata addresses where it runs. Nothing here needs that server.
            stack.enter_context(mock.patch("ray._private.node.Node.start_api_server"))
            options |= {"num_cpus": workers, "include_dashboard": False, "object_store_memory": _STORE_BYTES}
        stack.callback(ray.shutdown)
        try:
            ray.init(address, **options)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot use the Ray cluster at {address}: {error}") from error
        yield ray


def run_on_ray(
    work: Callable[[Job], Result], jobs: Iterable[Job], address: str, workers: int | None
) -> Generator[tuple[Job, Result | Failure], None, None]:
    """Each job with its result, as they finish. At most `workers` run at once, by default one for each CPU."""
    with ray_cluster(address, workers) as ray:
        task = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(lambda job: work(job))
        deaths = (
            ray.exceptions.WorkerCrashedError,
            ray.exceptions.NodeDiedError,
            ray.exceptions.OutOfMemoryError,
        )
        waiting = iter(jobs)
        running: dict[Any, Job] = {}

        def start_waiting_jobs() -> None:
            # Bounded, so that results cannot pile up; above the CPU count, so that a cluster can scale up.
            limit = workers or 2 * max(1, int(ray.cluster_resources().get("CPU", 0)))
            running.update((task.remote(job), job) for job in islice(waiting, max(0, limit - len(running))))

        try:
            start_waiting_jobs()
            while running:
                (finished,), _ = ray.wait(list(running))
                job = running.pop(finished)
                start_waiting_jobs()
                try:
                    result = ray.get(finished)
                except deaths:
                    result = WORKER_DIED
                except ray.exceptions.RayTaskError as error:
                    raise error.cause from None
                yield job, result
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)
