"""Numbers that kernels hold side by side in one register: four float64, eight float32, or a float32 triple.

The compiler vectorises long, plain loops by itself, but not the four fingers' branching contact law, nor a
loop so short that setting it up costs as much as running it. Lanes take `+ - * /`, with one another or with
a number, and `lanes[i]` gives one of them. All of this exists only inside kernels, and checks no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..kernels import helper

Lanes = Any
WIDTH = 8  # lanes of float32

_INDEX = ir.IntType(32)
# Callers leave out the first parameter, which the type checker cannot tell.
_intrinsic = cast(Callable[[Any], Callable[..., Any]], intrinsic)


def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """A float32 array from which no lanes straddle two lines of the processor's cache."""
    room = np.zeros(rows * columns + WIDTH, np.float32)
    return room[-room.ctypes.data // 4 % WIDTH :][: rows * columns].reshape(rows, columns)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = 0) -> None:
        self.dtype, self.count = dtype, count or 32 * WIDTH // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


_FOUR, _EIGHT, _TRIPLE = _Lanes(types.float64), _Lanes(types.float32), _Lanes(types.float32, 4)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """Lanes as they are, and a number in every lane."""
    if kind == lanes:
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), _INDEX(0))
    return _shuffled(builder, first, blank, [0] * lanes.count)


def _shared_lanes(*kinds: Any) -> _Lanes | None:
    others = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return only if len(others) == 1 and isinstance(only := others.pop(), _Lanes) else None


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator for `emit(builder, *lanes)`, whose arguments may be numbers too."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _shared_lanes(*signature.args)
        assert lanes
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind, lanes) for value, kind in pairs))

    return generate


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda first, second: _shared_lanes(first, second))
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(_lanewise(emit))


for _functions, _emit in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv,), ir.IRBuilder.fdiv),
):
    for _function in _functions:
        _define(_function, _emit)


@type_callable(operator.getitem)
def _type_lane(_: Any) -> Callable[..., Any]:
    return lambda lanes, index: lanes.dtype if isinstance(lanes, _Lanes) else None


@lower_builtin(operator.getitem, _Lanes, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: _Lanes) -> Any:
    kind, array = signature.args[0], context.make_array(signature.args[0])(context, builder, arguments[0])
    assert (kind.ndim, kind.layout, kind.dtype) == (2, "C", lanes.dtype)
    indices = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, kind, array, indices)
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments, signature.return_type), align=1)


@_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Lanes:
    """A full register of a C-ordered `array` (rows, n), from `column` on."""
    return _Lanes(array.dtype)(array, row, column), _load


@_intrinsic
def load_triple(_: Any, array: Any, row: Any, column: Any) -> Lanes:
    """A triple takes four columns."""
    return _TRIPLE(array, row, column), _load


@_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments, lanes), align=1)
        return context.get_dummy_value()

    return types.none(array, row, column, lanes), generate


def _gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes = ir.Constant(context.get_value_type(signature.return_type), None)
    for lane, value in enumerate(arguments):
        lanes = builder.insert_element(lanes, value, _INDEX(lane))
    return lanes


@_intrinsic
def four(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Lanes:
    return _FOUR(*[types.float64] * 4), _gather


@_intrinsic
def triple(_: Any, x: Any, y: Any, z: Any) -> Lanes:
    return _TRIPLE(*[types.float32] * 3), _gather


@_intrinsic
def rolled(_: Any, lanes: Any) -> Lanes:
    """The triple (y, z, x)."""
    return _TRIPLE(_TRIPLE), _lanewise(lambda builder, value: _shuffled(builder, value, value, [1, 2, 0, 3]))


@_intrinsic
def eight(_: Any, number: Any) -> Lanes:
    """A number in every lane of float32."""
    return _EIGHT(number), lambda context, builder, _, values: _as_lanes(context, builder, values[0], number, _EIGHT)


@_intrinsic
def if_above(_: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Lanes:
    """`then if value > limit else otherwise`, in each lane."""
    choose = _lanewise(lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices))
    lanes: Any = _shared_lanes(value, limit, then, otherwise)
    return lanes(value, limit, then, otherwise), choose


@_intrinsic
def bits_below(_: Any, value: Any, limit: Any) -> Any:
    """An integer whose bit i is set if lane i is less than `limit`."""

    def emit(builder: Any, first: Any, second: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", first, second), ir.IntType(value.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(value, limit), _lanewise(emit)


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@_intrinsic
def square_root(_: Any, lanes: Any) -> Lanes:
    def emit(builder: Any, value: Any) -> Any:
        name = f"llvm.sqrt.v{lanes.count}f{lanes.dtype.bitwidth}"
        root = cgutils.get_or_insert_function(builder.module, ir.FunctionType(value.type, [value.type]), name)
        return builder.call(root, [value])

    return lanes(lanes), _lanewise(emit)


@_intrinsic
def totals(_: Any, first: Any, second: Any, third: Any, fourth: Any) -> Lanes:
    """The sums of four sets of eight lanes, as four lanes of float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def halved(a: Any, b: Any, order: list[int], apart: int) -> Any:
            return builder.fadd(*(_shuffled(builder, a, b, [lane + by for lane in order]) for by in (0, apart)))

        evens = [0, 2, 8, 10, 4, 6, 12, 14]
        a, b, c, d = arguments
        pairs = halved(halved(a, b, evens, 1), halved(c, d, evens, 1), evens, 1)
        return builder.fpext(halved(pairs, pairs, [0, 1, 2, 3], 4), context.get_value_type(signature.return_type))

    return _FOUR(*[_EIGHT] * 4), generate


@helper
def larger(first: Lanes, second: Lanes) -> Lanes:
    return if_above(first, second, first, second)


@helper
def smaller(first: Lanes, second: Lanes) -> Lanes:
    return if_above(second, first, first, second)
