"""Time every feature through Python, the env and the command line, on a usual input and on ten times as much.

Prints the table of docs/benchmarks.md. Choose cases by name or pattern, as in `dice 'predict-*'`, or by how they
are reached: env, python, command or cold. The peers need the `peers` extra.
"""

import argparse
import fnmatch
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import SONICTAP, Cost, command_cost
from suite_calls import CALLS
from suite_inputs import MAKERS

from sonictap.assets.cache import cache_folder

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
HEADER = (
    "| Case | Through | Input | Wall | Processor | Peak MB | Peer | Its processor time | Times ours |\n"
    "|---|---|---|--:|--:|--:|---|--:|--:|"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_INPUT = re.compile(rf"(?:{'|'.join(MAKERS)})-\d+(?:\.obj)?")
_BOWL = "--material porcelain --units mm --up z"


class Command(NamedTuple):
    """In `line` and `input`, {} stands for the size. Without a size it runs once."""

    line: str
    input: str
    size: int = 0
    through: str = "command"


COMMANDS = {
    # The first two share one folder of kernels and one of modes, which start empty.
    "first-explore": Command("explore bottle-002 --out out", "nothing compiled or solved", through="cold"),
    "first-shake": Command("explore --contents dice:3 --out out", "then 3 dice", through="cold"),
    "help": Command("evaluate material --help", "a task's help"),
    "objects": Command("objects", "list the catalogue"),
    "explore": Command("explore bottle-002 --out out", "a catalogue object"),
    "explore-mesh": Command(f"explore bowl-{{}}.obj {_BOWL} --out out", "a new mesh of {:,} faces", 20_000),
    "explore-contents": Command("explore --contents dice:{} --out out", "{} dice", 3),
    "modes": Command(f"modes bowl-{{}}.obj {_BOWL} --no-cache", "{:,} faces", 20_000),
    "collect": Command("collect --objects {0} --workers 2 --out set-{0}", "{} objects, two workers", 15),
    "inspect": Command("inspect set-{} --page out/page.html", "{} episodes, with a page", 15),
    "label": Command("label set-1 --material glass --out out", "one episode"),
    "export": Command("export set-1 --out out", "one episode"),
    "import": Command("import knocks-{} --cut strikes --out out", "{:,} WAV files", 100),
    "predict-material": Command("predict material set-{}", "{} x an episode", 1),
    "predict-knocks": Command("predict material knocks-{}", "{:,} WAV files", 100),
    "predict-identity": Command("predict identity set-{}", "{} x an episode", 1),
    "predict-shape": Command("predict shape set-{} --out out", "{} x an episode", 1),
    "predict-contents": Command("predict contents shakes-{}/*/*", "{} WAV files", 6),
    "predict-touch": Command("predict touch touches-{}/*/*", "{} WAV files", 6),
    "predict-texture": Command("predict texture slides-{}/*/*", "{} WAV files", 6),
    "evaluate-material": Command("evaluate material --objects {}", "{} new twin objects", 3),
    "evaluate-shape": Command("evaluate shape --objects {}", "{} new twin objects", 3),
    "evaluate-identity": Command("evaluate identity --objects 4", "4 new twin objects"),
    "evaluate-contents": Command("evaluate contents --objects 1", "one new twin vessel"),
    "evaluate-touch": Command("evaluate touch --objects 4", "4 new twin people"),
    "evaluate-texture": Command("evaluate texture --objects 9", "9 new twin objects"),
    "evaluate-policy": Command("evaluate policy --objects 1 --seeds 1 --identity-objects 1", "one object"),
    "train-identity": Command("train identity --data set-15 --out out/m.safetensors", "15 episodes"),
    "train-policy": Command("train policy --steps 2048 --out out/m.safetensors", "2,048 steps"),
    "calibrate": Command("calibrate calibration-1 --object mug-003 --out out", "the protocol's taps and knocks"),
    "compare": Command("compare set-15 --steps {} --out out", "{} steps", 20),
}
ON_REQUEST = {"collect-alone": Command("collect --objects 150 --workers 1 --out out", "150 objects, one worker")}


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 0.9995 else f"{float(f'{1e3 * seconds:.3g}'):g} ms"


def row(name: str, through: str, described: str, cost: Cost, peer: str = "", seconds: float | None = None) -> str:
    beside = (peer, duration(seconds), f"{seconds / cost.processor:.1f}") if seconds else ("", "", "")
    cells = (name, through, described, duration(cost.wall), duration(cost.processor), f"{cost.megabytes:.0f}", *beside)
    return f"| {' | '.join(cells)} |"


def caches(folder: Path, *, cold: bool = False) -> dict[str, str]:
    """A cache with no twin data. Unless it is `cold`, the user's kernels and the catalogue's modes are at hand."""
    cache = folder / ("cold" if cold else "cache")
    if cold:
        return _ONE_THREAD | {"SONICTAP_CACHE": str(cache), "NUMBA_CACHE_DIR": str(cache / "kernels")}
    shutil.rmtree(cache, ignore_errors=True)
    cache.mkdir()
    (cache_folder() / "modes").mkdir(parents=True, exist_ok=True)
    (cache / "modes").symlink_to(cache_folder() / "modes")
    return _ONE_THREAD | {"SONICTAP_CACHE": str(cache)}


def call_rows(name: str, factors: list[int], folder: Path) -> Iterator[str]:
    sizes = [factor * CALLS[name].size for factor in factors]
    command_cost([sys.executable, HERE / "suite_calls.py", name, *sizes], caches(folder), folder)
    for each in json.loads((folder / "costs.json").read_text()):
        yield row(name, CALLS[name].through, each["input"], Cost(*each["cost"]), CALLS[name].peer, each.get("peer"))


def command_rows(name: str, factors: list[int], folder: Path) -> Iterator[str]:
    command = (COMMANDS | ON_REQUEST)[name]
    for size in dict.fromkeys(factor * command.size for factor in factors):
        line, environment = command.line.format(size), caches(folder, cold=command.through == "cold")
        reads, _, written = line.partition(" --out ")
        if missing := [found for found in _INPUT.findall(reads) if not (folder / found).exists()]:
            command_cost([sys.executable, HERE / "suite_inputs.py", *missing], environment, folder)
        if name == "explore-mesh":
            (folder / "cache" / "modes").unlink()
        for output in {"out", written.partition("/")[0] or "out"}:
            shutil.rmtree(folder / output, ignore_errors=True)
        words = [path for word in line.split() for path in (sorted(folder.glob(word)) if "*" in word else [word])]
        cost, _ = command_cost([*SONICTAP, *words], environment, folder)
        yield row(name, command.through, command.input.format(size), cost)


def choose(patterns: list[str]) -> list[str]:
    usual = {name: case.through.lower() for name, case in (CALLS | COMMANDS).items()}
    chosen = []
    for pattern in patterns or ["*"]:
        found = [name for name, through in usual.items() if fnmatch.fnmatch(name, pattern) or through == pattern]
        if not (found or pattern in ON_REQUEST):
            sys.exit(f"no case is named {pattern!r}; choose from {', '.join([*usual, *ON_REQUEST])}")
        chosen += found or [pattern]
    return list(dict.fromkeys(chosen))


def write_page(measured: dict[str, list[str]]) -> None:
    """Renew these cases' rows in the page's table, and keep the others."""
    before, _, rest = PAGE.read_text(encoding="utf-8").partition(HEADER)
    table, _, after = rest.partition("\n\n")
    kept = [line for line in table.splitlines() if line.startswith("| ")]
    rows = [
        line
        for name in CALLS | COMMANDS | ON_REQUEST
        for line in measured.get(name) or [line for line in kept if line.startswith(f"| {name} |")]
    ]
    PAGE.write_text("\n".join([before + HEADER, *rows, "", after]), encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Cases: {', '.join(CALLS | COMMANDS | ON_REQUEST)}")
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--quick", action="store_true", help="a few cases, in under a minute")
    parser.add_argument("--usual", action="store_true", help="leave out the inputs of ten times the size")
    parser.add_argument("--write", action="store_true", help="put the rows into docs/benchmarks.md as they come")
    arguments = parser.parse_args()
    names = choose(arguments.cases + (["taps", "dice", "mel-images", "help", "explore"] if arguments.quick else []))
    factors, failed = [1] if arguments.usual else [1, 10], False
    print(HEADER, flush=True)
    with tempfile.TemporaryDirectory(prefix="sonictap-bench-") as scratch:
        for name in names:
            try:
                rows = list((call_rows if name in CALLS else command_rows)(name, factors, Path(scratch)))
            except subprocess.CalledProcessError as error:
                print(f"{name} failed:\n{error.stderr[-1500:]}", file=sys.stderr, flush=True)
                failed = True
                continue
            print(*rows, sep="\n", flush=True)
            if arguments.write:
                write_page({name: rows})
    return failed


if __name__ == "__main__":
    sys.exit(main())
