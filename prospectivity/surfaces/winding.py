"""Generalised winding numbers: 1 inside a solid and 0 outside, changing only gradually near a leak.

The number is the solid angle that the mesh fills, over 4 pi (Jacobson et al. 2013). Distant groups of triangles
count as one dipole (Barill et al. 2018).
"""

import numpy as np

from ._vectors import cross, dot, kernel, minus, row
from .tree import STACK_SIZE, Tree

CLOSE = 8.0


def winding_number(tree: Tree, points: np.ndarray, distant: float = 2.0) -> np.ndarray:
    """A group counts as one beyond `distant` times its radius. The error falls with the square of that."""
    return _wind(tree.corners, tree.links, tree.poles, np.ascontiguousarray(points - tree.origin), distant**2)


def is_inside(tree: Tree, points: np.ndarray) -> np.ndarray:
    """A rough number settles most points; those that it leaves in doubt get a close one."""
    numbers = winding_number(tree, points)
    doubtful = np.abs(numbers - 0.5) < 0.3
    numbers[doubtful] = winding_number(tree, points[doubtful], CLOSE)
    return numbers > 0.5


@kernel
def _wind(corners: np.ndarray, links: np.ndarray, poles: np.ndarray, points: np.ndarray, distant: float) -> np.ndarray:
    numbers, nodes = np.empty(len(points)), np.empty(STACK_SIZE, np.int32)
    for index in range(len(points)):
        point, angle = row(points, index, 0), 0.0
        nodes[0], pending = 0, 1
        while pending:
            pending -= 1
            node = nodes[pending]
            offset = minus(row(poles, node, 0), point)
            squared = dot(offset, offset)
            if squared > distant * poles[node, 6]:
                angle += dot(offset, row(poles, node, 3)) / (squared * np.sqrt(squared))
            elif links[node, 0]:
                nodes[pending], nodes[pending + 1] = links[node, 0], links[node, 0] + 1
                pending += 2
            else:
                for triangle in range(links[node, 1], links[node, 2]):
                    a = minus(row(corners, triangle, 0), point)
                    b = minus(row(corners, triangle, 3), point)
                    c = minus(row(corners, triangle, 6), point)
                    to_a, to_b, to_c = np.sqrt(dot(a, a)), np.sqrt(dot(b, b)), np.sqrt(dot(c, c))
                    below = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
                    angle += 2 * np.arctan2(dot(a, cross(b, c)), below)
        numbers[index] = angle / (4 * np.pi)
    return numbers
