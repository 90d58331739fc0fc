"""The exact nearest point of a mesh, for many points."""

from dataclasses import dataclass

import numpy as np

from ._vectors import Vector, dot, inline, kernel, minus, put, row, times
from .tree import STACK_SIZE, Tree

# Where on its triangle a nearest point lies: the face, side k (SIDE + k) or corner k (CORNER + k).
FACE, SIDE, CORNER = 0, 1, 4


@dataclass(frozen=True)
class Nearest:
    """For each point: the triangle, the part of it, the weights of its three corners, and the way there."""

    triangle: np.ndarray
    part: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    @property
    def distance(self) -> np.ndarray:
        return np.sqrt(np.einsum("ij,ij->i", self.offset, self.offset))


def find_nearest(tree: Tree, points: np.ndarray) -> Nearest:
    """Fastest when each point is close to the one before, as voxels and drill samples are.

    Ties go to the first triangle in the tree, so the answer does not depend on the order of the points.
    """
    found, part = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    weights, offset = np.empty((len(points), 3)), np.empty((len(points), 3))
    local = np.ascontiguousarray(points - tree.origin)
    _search(tree.corners, tree.links, tree.boxes, local, found, part, weights, offset)
    return Nearest(tree.triangles[found], part, weights, offset)


@kernel
def _search(
    corners: np.ndarray,
    links: np.ndarray,
    boxes: np.ndarray,
    points: np.ndarray,
    found: np.ndarray,
    parts: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
) -> None:
    nodes, bounds = np.empty(STACK_SIZE, np.int32), np.empty(STACK_SIZE)
    winner = 0
    for index in range(len(points)):
        point = row(points, index, 0)
        # The last point's triangle is nearly the answer, which rules out most boxes at once.
        part, v, w, offset = _on_triangle(corners, winner, point)
        best = dot(offset, offset)
        nodes[0], bounds[0], pending = 0, 0.0, 1
        while pending:
            pending -= 1
            if bounds[pending] > best:
                continue
            node = nodes[pending]
            child = links[node, 0]
            if child:
                first, second = _to_box(boxes, child, point), _to_box(boxes, child + 1, point)
                nearer = int(second < first)
                nodes[pending], bounds[pending] = child + 1 - nearer, max(first, second)
                pending += int(max(first, second) <= best)
                nodes[pending], bounds[pending] = child + nearer, min(first, second)
                pending += int(min(first, second) <= best)
                continue
            for triangle in range(links[node, 1], links[node, 2]):
                candidate = _on_triangle(corners, triangle, point)
                squared = dot(candidate[3], candidate[3])
                if squared < best or (squared == best and triangle < winner):
                    best, winner = squared, triangle
                    part, v, w, offset = candidate
        found[index], parts[index] = winner, part
        put(weights, index, 0, (1 - v - w, v, w))
        put(offsets, index, 0, offset)


@inline
def _to_box(boxes: np.ndarray, node: int, point: Vector) -> float:
    squared = 0.0
    for first in range(0, 15, 5):
        gap = max(abs(dot(point, row(boxes, node, first)) - boxes[node, first + 3]) - boxes[node, first + 4], 0.0)
        squared += gap * gap
    return squared


@inline
def _on_triangle(corners: np.ndarray, triangle: int, point: Vector) -> tuple[int, float, float, Vector]:
    """The nearest part, the weights of corners 1 and 2, and the offset to it, by the triangle's Voronoi regions."""
    a = row(corners, triangle, 0)
    ab, ac, ap = minus(row(corners, triangle, 3), a), minus(row(corners, triangle, 6), a), minus(point, a)
    shared = dot(ab, ac)
    b_at_a, c_at_a = dot(ab, ap), dot(ac, ap)
    b_at_b, c_at_b = b_at_a - dot(ab, ab), c_at_a - shared
    b_at_c, c_at_c = b_at_a - shared, c_at_a - dot(ac, ac)
    area_a = b_at_b * c_at_c - b_at_c * c_at_b
    area_b = b_at_c * c_at_a - b_at_a * c_at_c
    area_c = b_at_a * c_at_b - b_at_b * c_at_a
    if b_at_a <= 0 and c_at_a <= 0:
        part, v, w = CORNER, 0.0, 0.0
    elif b_at_b >= 0 and c_at_b <= b_at_b:
        part, v, w = CORNER + 1, 1.0, 0.0
    elif c_at_c >= 0 and b_at_c <= c_at_c:
        part, v, w = CORNER + 2, 0.0, 1.0
    elif area_c <= 0 and b_at_a >= 0 and b_at_b <= 0:
        part, v, w = SIDE, b_at_a / (b_at_a - b_at_b), 0.0
    elif area_b <= 0 and c_at_a >= 0 and c_at_c <= 0:
        part, v, w = SIDE + 2, 0.0, c_at_a / (c_at_a - c_at_c)
    elif area_a <= 0 and c_at_b >= b_at_b and b_at_c >= c_at_c:
        w = (c_at_b - b_at_b) / (c_at_b - b_at_b + b_at_c - c_at_c)
        part, v = SIDE + 1, 1 - w
    else:
        # Clamped, so that rounding in a sliver cannot give a point off the triangle.
        area = max(area_a, 0.0) + max(area_b, 0.0) + max(area_c, 0.0) + 1e-300
        part, v, w = FACE, max(area_b, 0.0) / area, max(area_c, 0.0) / area
    return part, v, w, minus(times(ab, v), minus(ap, times(ac, w)))
