"""Numba's compiler, set up so that results do not depend on what was compiled or cached before.

Left to itself, Numba compiles a function with the floating-point options of whichever caller reaches it first,
and keeps using its cache after a callee or a constant in another file has changed.
"""

import contextlib
import functools
import gc
import hashlib
import inspect
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_CONSTANTS = (int, float, complex, str, tuple, np.generic, np.dtype, np.ndarray)


def kernel_with(**options: Any) -> Callable[[Function], Function]:
    """A decorator like `kernel`, with these options of `numba.njit`."""

    def decorate(function: Function) -> Function:
        _source_digest(function.__code__.co_filename)
        explicit = {"fastmath": False, "error_model": "python", "forceinline": False, "no_cfunc_wrapper": True}
        compiled: Any = numba.njit(**explicit | options)(function)
        compiled._cache, compiled.compile = _Cache(function), _collector_paused()(compiled.compile)
        return cast(Function, compiled)

    return decorate


# Compiled at the first call, from Python or from another kernel, and then kept on disk.
kernel = kernel_with()
# It may regroup sums, and divides by zero without an error.
fast_kernel = kernel_with(fastmath=True, error_model="numpy")


def helper(function: Function) -> Function:
    """A part of the kernels that call it, compiled with their options. From Python it runs uncompiled."""
    _source_digest(function.__code__.co_filename)
    return cast(Function, register_jitable(forceinline=True)(function))


class _Cache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        parts = (_source_digest(__file__), *_ingredients(self._py_func, set()))
        return super()._index_key(sig, codegen), hashlib.sha256(repr(parts).encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = super().load_overload(sig, target_context)
        if found is None:
            _announce_compiling()
        return found


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes millions of small objects, and searching them for garbage took a tenth of its time."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger(__package__).info("compiling for this processor, which only the first use needs")


@functools.cache
def _source_digest(path: str) -> str:
    """Of the file as it was when first asked for. Ask on import: it may be upgraded under a running program."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _ingredients(function: Any, seen: set[Any]) -> Iterator[Any]:
    """The source of `function` and of all that it calls outside the libraries, and the constants that they read."""
    seen.add(function)
    yield _source_digest(function.__code__.co_filename)
    names, package = list(_names(function.__code__)), function.__module__.partition(".")[0]
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if inspect.ismodule(value) and value.__name__.startswith(package)]
    for value in values + [vars(module).get(name) for module in modules for name in names]:
        plain = getattr(value, "__wrapped__", value)  # of a kernel, its Python function
        if isinstance(value, _CONSTANTS):
            yield value.tobytes() if isinstance(value, np.ndarray) else value
        elif inspect.isfunction(plain) and plain.__module__.startswith(package) and plain not in seen:
            yield from _ingredients(plain, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


_source_digest(__file__)
