"""Three-vectors as tuples, which compiled kernels keep in registers."""

import numpy as np
from numba import njit

Vector = tuple[float, float, float]
kernel = njit(cache=True, nogil=True, error_model="numpy")
inline = njit(inline="always", error_model="numpy")


@inline
def row(array: np.ndarray, index: int, first: int) -> Vector:
    return array[index, first], array[index, first + 1], array[index, first + 2]


@inline
def put(array: np.ndarray, index: int, first: int, a: Vector) -> None:
    array[index, first], array[index, first + 1], array[index, first + 2] = a


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
