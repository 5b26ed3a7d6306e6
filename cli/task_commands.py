"""`train`, `evaluate` and `predict`: their commands are made from the functions in `workflows/tasks`."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click

from ..errors import InputError, unknown_name
from ..workflows import tasks
from .output import json_option, show
from .task_signatures import deferred


class TaskGroup(click.Group):
    """Runs the function that has the group's name, in the module that has the task's."""

    def __init__(self, name: str, summary: str) -> None:
        super().__init__(name, help=summary, subcommand_metavar="TASK [ARGS]...")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [task for task in tasks.task_summaries() if self._function(task)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        summaries = tasks.task_summaries()
        with formatter.section("Tasks"):
            formatter.write_dl([(task, summaries[task]) for task in self.list_commands(ctx)])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        task = cmd_name.lower()
        if task not in tasks.task_summaries():
            raise unknown_name("task", cmd_name, tasks.task_summaries())
        function = self._function(task)
        if function is None:
            raise InputError(f"the task {task!r} has nothing to {self.name}")
        return command_from(task, function)

    def _function(self, task: str) -> Callable[..., Any] | None:
        return deferred(f"{tasks.__name__}.{task}", str(self.name))


def command_from(name: str, function: Callable[..., Any]) -> click.Command:
    """A command that calls `function` and prints its result. Its `progress`, if any, is switched on."""
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    fixed = {"progress": True} if parameters.pop("progress", None) else {}

    def run(as_json: bool, **values: Any) -> None:
        result = function(**values, **fixed)
        if isinstance(result, Iterator):
            if not as_json:
                for row in result:
                    click.echo("  ".join(_single_values(row).values()))
                return
            result = list(result)
        show(result, "\n".join(_lines(result)), as_json=as_json)

    summary = (inspect.getdoc(function) or "").partition("\n\n")[0]
    options = [_click_parameter(parameter) for parameter in parameters.values()]
    return json_option(click.Command(name, callback=run, params=options, help=summary))


def _click_parameter(parameter: inspect.Parameter) -> click.Parameter:
    kind, text = parameter.annotation, ""
    if get_origin(kind) is Annotated:
        kind, *_, text = get_args(kind)
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    many = get_origin(kind) in (Sequence, list, tuple)
    if many:
        kind = get_args(kind)[0]
    converter = _click_type(kind, parameter.name)
    given: dict[str, Any] = (
        {"required": True} if parameter.default is parameter.empty else {"default": parameter.default}
    )
    if parameter.kind is not parameter.KEYWORD_ONLY:
        return click.Argument([parameter.name], type=converter, nargs=-1 if many else 1, **given)
    flag = parameter.name.replace("_", "-")
    if kind is bool:
        switch = f"--{flag}/--no-{flag}" if parameter.default else f"--{flag}"
        return click.Option([switch], is_flag=True, help=text, **given)
    if many and kind is not Path:

        def split(ctx: click.Context, option: click.Parameter, values: Sequence[str]) -> tuple[Any, ...]:
            parts = (part.strip() for value in values for part in value.split(","))
            return tuple(converter.convert(part, option, ctx) for part in parts if part)

        return click.Option([f"--{flag}"], type=str, multiple=True, callback=split, help=text, **given)
    return click.Option([f"--{flag}"], type=converter, multiple=many, help=text, **given)


def _click_type(kind: Any, name: str) -> click.ParamType:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if kind is Path:
        return click.Path(path_type=Path)
    if kind is int:
        return click.IntRange(min=1 if name in ("objects", "epochs", "workers") else 0)
    return click.types.convert_type(kind)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value)) or "-"
    return f"{value:.4g}" if isinstance(value, float) else "-" if value is None else str(value)


def _single_values(row: dict[str, Any]) -> dict[str, str]:
    """A row's lists and tables are for `--json`."""
    return {name: _cell(value) for name, value in row.items() if not isinstance(value, list | dict)}


def _table(rows: list[Any]) -> Iterator[str]:
    """Lists in padded columns, or dictionaries under a header."""
    if rows and isinstance(rows[0], dict):
        rows = [_single_values(row) for row in rows]
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [names, *([row.get(name) for name in names] for row in rows)]
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _lines(result: Any) -> Iterator[str]:
    if isinstance(result, list):
        yield from _table(result)
        return
    for name, value in result.items():
        if isinstance(value, dict) or (isinstance(value, list) and value and isinstance(value[0], list | dict)):
            yield f"{name}:"
            yield from (f"  {line}" for line in _lines(value))
        else:
            yield f"{name}: {_cell(value)}"
