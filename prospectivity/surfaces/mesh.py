"""Triangle meshes, and the few ways of making and joining them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

# Corners closer than this, in the mesh's length unit, are one vertex.
WELD_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface or the skin of a solid: ``vertices`` (n, 3) and ``triangles`` (m, 3) of indices."""

    name: str
    vertices: np.ndarray
    triangles: np.ndarray

    @property
    def corners(self) -> np.ndarray:
        """Coordinates as (triangle, corner, axis)."""
        return self.vertices[self.triangles]

    @property
    def bounds(self) -> np.ndarray:
        """The lowest and highest x, y, z, as two rows."""
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @property
    def area_vectors(self) -> np.ndarray:
        """Each triangle's right-handed normal, as long as its area."""
        corners = self.corners
        return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2

    @property
    def cone_volumes(self) -> np.ndarray:
        """The signed volume between each triangle and the mesh's middle; they sum to a solid's."""
        offsets = self.vertices[self.triangles[:, 0]] - self.bounds.mean(axis=0)
        return np.einsum("ij,ij->i", offsets, self.area_vectors) / 3

    @property
    def sides(self) -> np.ndarray:
        """Start and end vertices of every side; row ``3 t + k`` leaves corner k of triangle t."""
        return self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """For every side, the number of its edge and how many triangles share that edge."""
        start, end = self.sides.T
        keys = np.minimum(start, end) * len(self.vertices) + np.maximum(start, end)
        _, edge, uses = np.unique(keys, return_inverse=True, return_counts=True)
        return edge, uses[edge]

    def reversed(self, which: np.ndarray | bool = True) -> Mesh:
        """The mesh with the chosen triangles facing the other way."""
        chosen = np.reshape(which, (-1, 1))
        return replace(self, triangles=np.where(chosen, self.triangles[:, ::-1], self.triangles))

    def welded(self) -> Mesh:
        """Join coincident corners; drop unused vertices and empty or repeated triangles.

        STL and DXF store each triangle apart, so only welding shows which ones are neighbours.
        """
        used, triangles = np.unique(self.triangles, return_inverse=True)
        first, merged = _distinct_rows(np.round(self.vertices[used] / WELD_TOLERANCE))
        mesh = Mesh(self.name, self.vertices[used[first]], merged[triangles].reshape(-1, 3))
        triangles = mesh.triangles[np.any(mesh.area_vectors != 0, axis=1)]

        # Back-to-back twins are the wall between two touching solids, and both are needed,
        # unless the whole mesh was saved double-sided.
        ordered = np.sort(triangles, axis=1)
        facing = (triangles < np.roll(triangles, -1, axis=1)).sum(axis=1)
        one_sided, _ = _distinct_rows(ordered)
        two_sided, _ = _distinct_rows(np.column_stack([ordered, facing]))
        kept = one_sided if len(two_sided) == 2 * len(one_sided) else two_sided
        return replace(mesh, triangles=triangles[np.sort(kept)])


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row's first index, and each row's group: a faster ``np.unique(axis=0)``."""
    order = np.lexsort(rows.T)
    starts = np.ones(len(rows), dtype=bool)
    starts[1:] = np.any(rows[order[1:]] != rows[order[:-1]], axis=1)
    groups = np.empty(len(rows), dtype=np.int64)
    groups[order] = np.cumsum(starts) - 1
    return order[starts], groups


def from_corners(name: str, corners: np.ndarray) -> Mesh:
    """An unwelded mesh from coordinates given as (triangle, corner, axis)."""
    vertices = np.asarray(corners, dtype=float).reshape(-1, 3)
    return Mesh(name, vertices, np.arange(len(vertices)).reshape(-1, 3))


def from_lattice(name: str, nodes: np.ndarray) -> Mesh:
    """A sheet through ``nodes`` of shape (rows, columns, 3), two triangles to a cell."""
    index = np.arange(nodes.shape[0] * nodes.shape[1]).reshape(nodes.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh(name, np.asarray(nodes, dtype=float).reshape(-1, 3), triangles)


def from_faces(name: str, vertices: np.ndarray, faces: Iterable[Sequence[int]]) -> Mesh:
    """A mesh from faces with any number of corners, concave ones included."""
    triangles: list[Sequence[int]] = []
    for face in faces:
        if len(face) == 3:
            triangles.append(face)
        elif len(face) > 3:
            indices = np.asarray(face)
            triangles.extend(indices[triangulate([vertices[indices]])].tolist())
    return Mesh(name, vertices, np.array(triangles, dtype=np.int64).reshape(-1, 3))


def ring_area_vector(ring: np.ndarray) -> np.ndarray:
    """The right-handed normal of a closed 3D outline, as long as the area it encloses."""
    offsets = ring - ring[0]
    return np.cross(offsets[:-1], offsets[1:]).sum(axis=0) / 2


def triangulate(rings: Sequence[np.ndarray]) -> np.ndarray:
    """Fill a roughly flat 3D outline, less its holes, with triangles that face as it does.

    The result indexes the concatenated rings.
    """
    if len(rings) == 1 and len(rings[0]) == 4:
        a, b, c, d = rings[0].tolist()
        if _turn_alike(a, b, c, d):
            return np.array([[0, 1, 2], [0, 2, 3]])
        return np.array([[1, 2, 3], [1, 3, 0]])

    import shapely

    normal = ring_area_vector(rings[0])
    flat = [np.delete(ring, np.abs(normal).argmax(), axis=1) for ring in rings]
    polygon = shapely.Polygon(flat[0], flat[1:])
    if not polygon.is_valid:  # a twisted face has no one right filling
        fan = np.arange(1, len(rings[0]) - 1)
        return np.column_stack([np.zeros_like(fan), fan, fan + 1])
    number = {tuple(point): index for index, point in enumerate(np.concatenate(flat))}
    filling = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon))
    triangles = np.array([number[tuple(point)] for point in filling]).reshape(-1, 4)[:, :3]
    mesh = Mesh("", np.concatenate(rings), triangles)
    return mesh.reversed(mesh.area_vectors @ normal < 0).triangles


def _turn_alike(a: list[float], b: list[float], c: list[float], d: list[float]) -> bool:
    """Whether triangles abc and acd face the same way. Plain floats: files hold many quads."""
    u, v, w = ([point[axis] - a[axis] for axis in range(3)] for point in (b, c, d))

    def dot(first: list[float], second: list[float]) -> float:
        return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]

    return dot(u, v) * dot(v, w) >= dot(u, w) * dot(v, v)


def concatenate(name: str, meshes: Sequence[Mesh]) -> Mesh:
    """Several meshes as one, with nothing welded."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        name,
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([m.triangles + start for m, start in zip(meshes, starts, strict=True)]),
    )


def combine(name: str, meshes: Sequence[Mesh]) -> Mesh:
    """A file's objects as one body: open pieces are sewn together, closed ones stay whole."""
    if len(meshes) == 1:
        return replace(meshes[0], name=name)
    pieces = [mesh for mesh in meshes if np.any(mesh.edges()[1] == 1)]
    whole = [mesh for mesh in meshes if mesh not in pieces]
    return concatenate(name, whole + ([concatenate(name, pieces).welded()] if pieces else []))


def sphere(name: str, rings: int = 24) -> Mesh:
    """A unit sphere about the origin, facing outward, to stretch into rounded bodies."""
    latitude, longitude = np.meshgrid(
        np.linspace(-np.pi / 2, np.pi / 2, rings + 1),
        np.linspace(0, 2 * np.pi, 2 * rings + 1),
        indexing="ij",
    )
    across = np.cos(latitude)
    nodes = np.stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)], -1)
    return from_lattice(name, nodes).welded()
