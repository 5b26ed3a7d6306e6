"""Speed and memory of collecting and reading a data set, beside one WAV or FLAC file for each window.

The whole run collects the paper's 629 objects and needs about 8 GB of disk. `--quick` takes 10 objects, so
starting the workers is much of its time.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from measuring import SONICTAP, command_cost

from sonictap.recordings import DatasetWriter, EpisodeInfo, Signal, Windows, open_dataset
from sonictap.rig.streams import SAMPLE_RATE

PAPER_OBJECTS = 629
WINDOWS_READ = 4000


def run_collect(scratch: Path, objects: int, workers: int) -> dict:
    """The command's result, with its wall and CPU seconds and the peak memory of its largest process."""
    shutil.rmtree(scratch / "set", ignore_errors=True)
    options = ["--out", scratch / "set", "--objects", objects, "--workers", workers, "--json"]
    cost, printed = command_cost([*SONICTAP, "collect", *options], {"SONICTAP_CACHE": str(scratch / "cache")})
    return json.loads(printed) | {"wall": cost.wall, "cpu": cost.processor, "megabytes": cost.megabytes}


def time_collection(scratch: Path, objects: int) -> None:
    run_collect(scratch, 2, 1)  # compiles the kernels, which an installation does once
    shutil.rmtree(scratch / "cache")
    runs = {
        "no modes cached, 2 workers": run_collect(scratch, objects, 2),
        "a tenth, cached, 2 workers": run_collect(scratch, round(objects / 10), 2),
        "cached, 1 worker": run_collect(scratch, objects, 1),
        "cached, 2 workers": run_collect(scratch, objects, 2),
    }
    print(
        f"{'collect, with sound':28}{'episodes':>9}{'failed':>7}{'steps':>7}{'wall s':>8}{'CPU s':>7}{'MB':>6}  digest"
    )
    for name, run in runs.items():
        counts = f"{run['episodes']:9}{len(run['failed']):7}{run['steps']:7}"
        print(f"{name:28}{counts}{run['wall']:8.1f}{run['cpu']:7.1f}{run['megabytes']:6.0f}  {run['digest'][:12]}")
    print(f"two workers over one: {runs['cached, 1 worker']['wall'] / runs['cached, 2 workers']['wall']:.2f}")


def per_second(action: Callable[[int], object], items: np.ndarray) -> float:
    started = time.process_time()
    for item in items.tolist():
        action(item)
    return len(items) / (time.process_time() - started)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def time_reading(scratch: Path) -> None:
    started = time.process_time()
    windows = Windows(open_dataset(scratch / "set"), ["material"])
    indexing = time.process_time() - started
    print(f"\n{megabytes(scratch / 'set'):.0f} MB, {len(windows)} windows, indexed in {indexing:.2f} s")
    picks = np.random.default_rng(0).permutation(len(windows))[:WINDOWS_READ]
    reading = per_second(windows.__getitem__, picks)
    samples = [windows.samples(pick) for pick in picks]
    order = np.random.default_rng(1).permutation(len(samples))
    print(f"{'one core':16}{'written/s':>10}{'read at random/s':>18}{'kB a window':>13}")
    started = time.process_time()
    with DatasetWriter(scratch / "copy") as writer:
        steps = ({"audio": Signal(np.stack(samples[i : i + 4]), SAMPLE_RATE)} for i in range(0, len(samples), 4))
        writer.write_episode(EpisodeInfo("twin"), steps)
    rows = {"sonictap": (len(samples) / (time.process_time() - started), reading, megabytes(scratch / "copy"))}
    for suffix in ("wav", "flac"):
        rows[f"{suffix} files"] = time_files(scratch / suffix, samples, order)
    for name, (written, read, size) in rows.items():
        print(f"{name:16}{written:10.0f}{read:18.0f}{1e3 * size / len(samples):13.1f}")


def time_files(folder: Path, samples: list[np.ndarray], order: np.ndarray) -> tuple[float, float, float]:
    folder.mkdir()
    paths = [folder / f"{number}.{folder.name}" for number in range(len(samples))]
    written = per_second(lambda i: soundfile.write(paths[i], samples[i], SAMPLE_RATE, "PCM_16"), order)
    return written, per_second(lambda i: soundfile.read(paths[i], dtype="float32"), order), megabytes(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--objects", type=int, default=PAPER_OBJECTS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        time_collection(Path(folder), 10 if arguments.quick else arguments.objects)
        time_reading(Path(folder))


if __name__ == "__main__":
    main()
