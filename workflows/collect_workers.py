"""Running jobs in worker processes on this machine, outliving the death of any of them."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing import resource_tracker
from typing import TypeVar

import loky

Job = TypeVar("Job")
Result = TypeVar("Result")

ATTEMPTS = 3
# Libraries add up in another order with more threads, and the workers already fill the cores.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Or glibc hands each recording's memory back to the system, and faults it in anew for the next.
_KEEP_MEMORY = {"MALLOC_TOP_PAD_": str(64 << 20)}


@dataclass(frozen=True)
class Failure:
    """A job that gave no result. The run goes on without it."""

    reason: str


WORKER_DIED = Failure(f"its worker died {ATTEMPTS} times; it may have run out of memory")


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    os.dup2(2, 1)  # what a library prints must not end up in the command's JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A worker started in here inherits the hold, so Ctrl-C cannot make it print a traceback while it loads."""
    with ExitStack() as stack:
        if os.name == "posix":
            resource_tracker.ensure_running()  # starting it would lift the hold
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def run_locally(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Generator[tuple[Job, Result | Failure], None, None]:
    """Each job with its result, as they finish. An exception from `work` ends the run."""
    # One pool for each worker: a death breaks its whole pool, and so only the job to blame is lost.
    waiting = deque((job, 1) for job in jobs)
    idle: list[loky.ProcessPoolExecutor] = []
    running: dict[Future, tuple[loky.ProcessPoolExecutor, Job, int]] = {}

    def start_waiting_jobs() -> None:
        while waiting and len(running) < workers:
            if not idle:
                environment = ONE_THREAD | _KEEP_MEMORY
                idle.append(loky.ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=environment))
            job, attempt = waiting.popleft()
            pool = idle.pop()
            with _ctrl_c_held():
                running[pool.submit(work, job)] = pool, job, attempt

    try:
        start_waiting_jobs()
        while running:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            pool, job, attempt = running.pop(future)
            died = isinstance(future.exception(), loky.BrokenProcessPool)
            if died:
                pool.shutdown()
                if attempt < ATTEMPTS:
                    waiting.appendleft((job, attempt + 1))
            else:
                idle.append(pool)
            start_waiting_jobs()  # before yielding, so that no worker waits while a result is stored
            if not died:
                yield job, future.result()
            elif attempt == ATTEMPTS:
                yield job, WORKER_DIED
    finally:
        for pool in (*idle, *(pool for pool, _, _ in running.values())):
            pool.shutdown(kill_workers=bool(running))
