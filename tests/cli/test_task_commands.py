import importlib
import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import pytest
from click.testing import CliRunner

from sonictap.cli.task_commands import command_from
from sonictap.cli.task_signatures import deferred
from sonictap.workflows.tasks import Baseline, Classes, Data, Files, Model, Seed, task_summaries


def echo(
    files: Files,
    *,
    data: Data = (),
    model: Model = None,
    seed: Seed = 0,
    baseline: Baseline = False,
    classes: Classes = (),
    tap_counts: Sequence[int] = (1, 5),
    method: Annotated[Literal["ours", "paper"], "Which model."] = "ours",
    refine: bool = True,
    progress: bool = False,
):
    """Say it back.

    This part is for Python's users.
    """
    return json.loads(json.dumps(locals(), default=lambda path: isinstance(path, Path) and path.name))


def invoke(*arguments):
    return CliRunner().invoke(command_from("echo", echo), arguments)


def test_a_signature_becomes_a_command():
    plain = {"data": [], "model": None, "seed": 0, "baseline": False, "classes": [], "tap_counts": [1, 5]}
    plain |= {"files": ["a"], "method": "ours", "refine": True, "progress": True}
    assert json.loads(invoke("a", "--json").output) == plain
    options = "a b --data x,y --data z --model m --seed 3 --baseline --tap-counts 2,3 --method PAPER --no-refine"
    assert json.loads(invoke(*options.split(), "--classes", "wood, glass,", "--json").output) == {
        **{"files": ["a", "b"], "data": ["x,y", "z"], "model": "m", "seed": 3, "baseline": True},
        **{"classes": ["wood", "glass"], "tap_counts": [2, 3], "method": "paper", "refine": False},
        "progress": True,
    }
    assert "tap_counts: 1, 5" in invoke("a").output


def test_help_and_bad_values():
    text = invoke("--help").output
    assert "Say it back." in text and "Which model." in text and "Python's users" not in text
    assert invoke().exit_code == invoke("a", "--seed", "-1").exit_code == 2


def test_an_unknown_task_is_one_line(run_cli):
    result = run_cli("train", "smell")
    assert result.status == 2 and "unknown task 'smell'" in result.err


@pytest.mark.parametrize("task", task_summaries())
@pytest.mark.parametrize("name", ["train", "evaluate", "predict"])
def test_a_stand_in_has_the_real_signature(task, name):
    module = f"sonictap.workflows.tasks.{task}"
    real, stand_in = getattr(importlib.import_module(module), name, None), deferred(module, name)
    assert (real is None) == (stand_in is None)
    if real:
        assert inspect.signature(stand_in, eval_str=True) == inspect.signature(real, eval_str=True)


def test_rows_are_printed_under_a_header():
    def rows():
        return {"runs": [{"method": "ours", "f1": 0.91234, "confusion": [[1]]}, {"method": "forest"}]}

    assert (
        CliRunner().invoke(command_from("rows", rows)).output == "runs:\n  method  f1\n  ours    0.9123\n  forest  -\n"
    )
