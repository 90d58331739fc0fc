"""Closed, smooth skins around sets of voxels, for pictures and for QGIS's 3D view."""

import numpy as np

from ..core.grid import Grid
from .mesh import Mesh

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def voxel_shell(name: str, grid: Grid, cells: np.ndarray, smoothing: int = 0) -> Mesh:
    """The outward-facing skin of some cells. Unsmoothed, it encloses exactly their volume.

    A few rounds of `smoothing` round off the steps with little shrinking (Taubin 1995).
    """
    index = np.column_stack(np.unravel_index(cells, grid.shape))
    padded = np.array(grid.shape) + 2
    keys = np.ravel_multi_index(tuple((index + 1).T), padded)
    strides = (padded[1] * padded[2], padded[2], 1)
    quads = []
    for axis in range(3):
        for side in (0, 1):
            square = np.full((4, 3), side)
            square[:, [(axis + 1) % 3, (axis + 2) % 3]] = _SQUARE if side else _SQUARE[::-1]
            exposed = ~np.isin(keys, keys - (2 * side - 1) * strides[axis])
            quads.append(keys[exposed, None] + square @ strides)
    nodes, corners = np.unique(np.concatenate(quads), return_inverse=True)
    level, row, column = np.array(np.unravel_index(nodes, padded)) - 1
    vertices = np.column_stack(
        [
            grid.x_min + column * grid.cell_width,
            grid.y_max - row * grid.cell_length,
            grid.z_min + level * grid.cell_height,
        ]
    )
    start, end = corners.ravel(), np.roll(corners, -1, axis=1).ravel()
    for pull in (0.6, -0.63) * smoothing:
        around = np.column_stack([np.bincount(start, axis[end]) for axis in vertices.T]) / np.bincount(start)[:, None]
        vertices = vertices + pull * (around - vertices)
    return Mesh(name, vertices, corners[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def simplified(mesh: Mesh, most_triangles: int) -> Mesh:
    """A lighter copy for display, made by merging the vertices within each cube of a lattice."""
    size = np.sqrt(2 * np.linalg.norm(mesh.area_vectors, axis=1).sum() / most_triangles)
    light = mesh
    while len(light.triangles) > most_triangles:
        cubes = ((mesh.vertices - mesh.bounds[0]) / size).astype(np.int64)
        _, cube = np.unique(np.ravel_multi_index(tuple(cubes.T), cubes.max(axis=0) + 1), return_inverse=True)
        means = np.column_stack([np.bincount(cube, axis) for axis in mesh.vertices.T]) / np.bincount(cube)[:, None]
        light, size = Mesh(mesh.name, means, cube[mesh.triangles]).welded(), size * 1.3
    return light
