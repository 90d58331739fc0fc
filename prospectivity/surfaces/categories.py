"""Distances to the cells of a category, and to the contacts between categories, in maps and voxel models."""

import numpy as np

from ..core.grid import Grid
from ._vectors import kernel


def distance_to_cells(chosen: np.ndarray, grid: Grid) -> np.ndarray:
    """The exact distance from every cell's centre to the nearest face of a chosen cell; 0 in those cells."""
    squared = np.where(chosen, np.float32(0), np.float32(np.inf))
    for axis, step in enumerate(grid.spacing):
        if grid.shape[axis] > 1:
            _spread(np.moveaxis(squared, axis, -1), float(step))
    squared[np.isinf(squared)] = np.nan
    return np.sqrt(squared, out=squared)


def category_distance(codes: np.ndarray, wanted: list[int], grid: Grid, signed: bool = False) -> np.ndarray:
    """Distance to the wanted codes. If `signed`, their own cells get minus the distance to any other category."""
    chosen = np.isin(codes, wanted)
    distance = distance_to_cells(chosen, grid)
    if signed:
        np.negative(distance_to_cells(~chosen & np.isfinite(codes), grid), out=distance, where=chosen)
    distance[np.isnan(codes)] = np.nan
    return distance


def boundary_distance(codes: np.ndarray, present: list[int], grid: Grid) -> np.ndarray:
    """Distance to the nearest cell of another category among `present`. The edge of the data is not a boundary."""
    known = np.isin(codes, present)
    distance = np.full(codes.shape, np.nan, np.float32)
    # Two categories differ in some bit of their rank, so a pair of transforms for each bit finds every contact.
    for bit in range((len(present) - 1).bit_length()):
        half = np.isin(codes, [code for rank, code in enumerate(present) if rank >> bit & 1])
        for these, those in ((half, known & ~half), (known & ~half, half)):
            np.fmin(distance, distance_to_cells(those, grid), out=distance, where=these)
    return distance


@kernel
def _spread(squared: np.ndarray, step: float) -> None:
    """One axis of a distance transform: the lower envelope of parabolas that stand on the faces between cells."""
    count = squared.shape[2]
    faces, heights, starts = np.empty((3, count))
    for k in range(squared.shape[0]):
        for j in range(squared.shape[1]):
            line, kept = squared[k, j], 0
            for i in range(count - 1):
                face, height, start = (i + 0.5) * step, np.float64(min(line[i], line[i + 1])), -np.inf
                if height == np.inf:
                    continue
                while kept:
                    last = kept - 1
                    start = (height - heights[last]) / (2 * (face - faces[last])) + (face + faces[last]) / 2
                    if start > starts[last]:
                        break
                    kept -= 1
                faces[kept], heights[kept], starts[kept] = face, height, start
                kept += 1
            lowest = 0
            for i in range(count if kept else 0):
                while lowest + 1 < kept and starts[lowest + 1] < i * step:
                    lowest += 1
                line[i] = min(line[i], heights[lowest] + (i * step - faces[lowest]) ** 2)


def warm_up() -> None:
    """Compile the kernel, for each order in memory that an axis can have."""
    for levels in (1, 3):
        grid = Grid(0.0, 0.0, 1.0, 1.0, 3, 3, cell_height=1.0, levels=levels)
        distance_to_cells(np.ones(grid.shape, bool), grid)
