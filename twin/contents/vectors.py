"""Three-vectors as tuples, which Numba keeps in registers where small arrays would be allocated."""

import math

import numba
import numpy as np

Vector = tuple[float, float, float]

kernel = numba.njit(cache=True, fastmath=True, error_model="numpy")
# Inlining spares the reference counting of arrays that a call would cost in an inner loop.
inlined = numba.njit(cache=True, fastmath=True, error_model="numpy", inline="always")


@inlined
def row(array: np.ndarray, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@inlined
def vector(array: np.ndarray) -> Vector:
    return array[0], array[1], array[2]


@inlined
def put(array: np.ndarray, index: int, value: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@kernel
def plus(a: Vector, b: Vector, factor: float) -> Vector:
    """`a + factor * b`."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def times(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def unit(a: Vector) -> Vector:
    return times(a, 1 / (norm(a) + 1e-30))


@kernel
def across(a: Vector, normal: Vector) -> Vector:
    """The part of `a` at right angles to the unit `normal`."""
    return plus(a, normal, -dot(a, normal))
