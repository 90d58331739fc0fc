"""Exact ranks of known ore in a finished score, counted over every cell."""

import numpy as np

from ..core.grid import Window
from ..core.stack import Stack
from ..core.tiles import map_tiles


def shares_above(score: Stack, values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """For each value, the share of ground that scores higher, and higher or the same; and the cells of that ground.

    Ground is every cell with a score, less the `known` ore.
    """
    levels, which = np.unique(values, return_inverse=True)

    def count(scores: np.ndarray) -> np.ndarray:
        scores = np.sort(scores[~np.isnan(scores)])
        below = [np.searchsorted(scores, levels, side) for side in ("right", "left")]
        return len(scores) - np.array([*below, np.zeros(len(levels), int)])

    def count_window(window: Window) -> np.ndarray:
        return count(score.read(window)[0])

    above, through, total = sum(map_tiles(count_window, score.tiles())) - count(score.sample(known)[0])
    cells = max(int(total[0]), 1)
    return above[which] / cells, through[which] / cells, int(total[0])
