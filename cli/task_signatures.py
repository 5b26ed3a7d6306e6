"""A task's function, ready to describe its options without importing the numerical libraries that it runs on."""

import ast
import functools
import importlib
from collections.abc import Callable
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[1]


def deferred(module: str, name: str) -> Callable[..., Any] | None:
    """A stand-in with the function's signature and docstring, which imports `module` only once it is called."""
    names = _Names(module)
    if name not in names.statements:
        return None
    return functools.wraps(names[name])(lambda **values: getattr(importlib.import_module(module), name)(**values))


def _source(module: str) -> Path | None:
    stem = _ROOT.joinpath(*module.split(".")[1:])
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


class _Names(dict[str, Any]):
    """A module's globals. Each is worked out when first asked for, by running only the statement that binds it."""

    def __init__(self, module: str) -> None:
        path = _source(module)
        assert path, module
        self._module, self._package = module, module if path.stem == "__init__" else module.rpartition(".")[0]
        self.statements = {name: node for node in ast.parse(path.read_bytes()).body for name in _bound(node)}

    def __getattr__(self, name: str) -> Any:
        return self[name]

    def __missing__(self, name: str) -> Any:
        node = self.statements[name]
        if isinstance(node, ast.ClassDef):
            return getattr(importlib.import_module(self._module), name)
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = resolve_name("." * node.level + (node.module or ""), self._package)
            original = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            return _Names(f"{origin}.{original}") if _source(f"{origin}.{original}") else _Names(origin)[original]
        exec(compile(ast.Module([node], []), self._module, "exec"), self)
        return self.get(name)


def _bound(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    names = ast.walk(node) if isinstance(node, ast.Assign | ast.AnnAssign) else ()
    return [name.id for name in names if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)]
