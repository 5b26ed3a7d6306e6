"""Three-vectors as tuples, which Numba keeps in registers where small arrays would be allocated."""

import math
from typing import Any

import numpy as np

from ...kernels import helper

Vector = tuple[float, float, float]


@helper
def row(array: np.ndarray, index: int) -> Vector:
    return array[index, 0], array[index, 1], array[index, 2]


@helper
def vector(values: Any) -> Vector:
    return np.float64(values[0]), np.float64(values[1]), np.float64(values[2])


@helper
def put(array: np.ndarray, index: int, value: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@helper
def plus(a: Vector, b: Vector, factor: float) -> Vector:
    """`a + factor * b`."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@helper
def times(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@helper
def unit(a: Vector) -> Vector:
    return times(a, 1 / (norm(a) + 1e-30))


@helper
def across(a: Vector, normal: Vector) -> Vector:
    """The part of `a` at right angles to the unit `normal`."""
    return plus(a, normal, -dot(a, normal))
