"""One module for each task, with plain `train`, `evaluate` and `predict` functions that return JSON values.

The command line is made from their signatures: a positional parameter is an argument, a keyword-only one is
an option, and its help is the text in `Annotated`. Modules whose names start with an underscore are no tasks.
"""

import ast
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from ...assets.cache import cache_folder

Files = Sequence[Path]
Data = Annotated[Sequence[Path], "A data set, from `sonictap collect` or `import`; repeatable. Default: the twin."]
Out = Annotated[Path, "The model file to write."]
Model = Annotated[Path | None, "A file from `sonictap train`. Default: the shipped model."]
Seed = Annotated[int, "Seed of everything random."]
Objects = Annotated[int, "How many twin objects to use, when no data is given."]
Baseline = Annotated[bool, "Also train and score the paper's model."]
PaperEpochs = Annotated[int | None, "Epochs of the paper's network. Default: a few minutes' worth on a processor."]
Classes = Annotated[Sequence[str], "Choose only among these classes, as in A,B."]
Report = Annotated[Path | None, "Write a page with pictures to this HTML file."]


def task_summaries() -> dict[str, str]:
    """Each task's name and the first line of its docstring, found without importing it."""
    return {
        path.stem: (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    }


def task_cache(name: str) -> Path:
    """A folder for what can be made again: twin data, baselines and checkpoints."""
    folder = cache_folder() / "tasks" / _twin_digest() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _twin_digest() -> str:
    """Of the source that twin data comes from, so that no score is ever from an earlier twin."""
    root, summary = Path(__file__).parents[2], hashlib.sha256()
    patterns = [f"{folder}/**/*.py" for folder in ("assets", "rig", "twin", "envs", "policies")]
    for pattern in (*patterns, "assets/*.yaml", "workflows/tasks/*twin*.py"):
        for path in sorted(root.glob(pattern)):
            summary.update(path.read_bytes())
    return summary.hexdigest()[:12]
