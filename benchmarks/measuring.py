"""Timers that the benchmarks share."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

SONICTAP = (sys.executable, "-m", "sonictap.cli.main")


class Cost(NamedTuple):
    wall: float  # s
    processor: float  # s, of all threads and child processes
    megabytes: float  # the most that the largest process has held


def peak_megabytes(usage: resource.struct_rusage | None = None) -> float:
    """Of this process, by default."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))


def cost(job: Callable[[], object]) -> Cost:
    wall, processor = time.perf_counter(), time.process_time()
    job()
    return Cost(time.perf_counter() - wall, time.process_time() - processor, peak_megabytes())


def median_cost(job: Callable[[], object], repeats: int = 1, seconds: float = 0.0) -> Cost:
    """Over at least `repeats` runs, and as many more as fit in `seconds`."""
    costs, end = [], time.perf_counter() + seconds
    while len(costs) < repeats or time.perf_counter() < end:
        costs.append(cost(job))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def milliseconds(job: Callable[[], object], repeats: int) -> float:
    """The median, in processor time, after one call to warm up."""
    job()
    return 1e3 * median_cost(job, repeats).processor


def command_cost(
    command: Sequence[object], environment: Mapping[str, str], folder: Path | None = None
) -> tuple[Cost, str]:
    """Run a command in `folder`, and give its output too. Its memory counts as at least this process's."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, cwd=folder, env={**os.environ, **environment}
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args, stderr=errors.read())
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak_megabytes(usage)), output.read()
