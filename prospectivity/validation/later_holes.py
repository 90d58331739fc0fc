"""How a model scored the ground where later holes found ore."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..core.grid import Grid, Window
from ..core.resample import coarsened
from ..core.stack import Stack
from .ranks import Estimate, Ranks

GROUND_CELLS = 500_000


@dataclass(frozen=True)
class HoleScore:
    """The scores of the voxels around one hole's ore. `percentile` is their mean rank among all voxels."""

    hole_id: str
    ore_samples: int
    voxels: int
    minimum: float
    maximum: float
    mean: float
    above_threshold: int
    percentile: float
    maximum_along_hole: float


@dataclass(frozen=True)
class Check:
    """`auc` ranks the ore samples among all voxels; `auc_along_holes` ranks them among the same holes' barren ones."""

    holes: list[HoleScore]
    auc: Estimate
    auc_along_holes: float
    scored: np.ndarray


def check(score: Stack, points: np.ndarray, ids: np.ndarray, ore: np.ndarray, radius: float, threshold: float) -> Check:
    """Tabulate the first layer within `radius` of each hole's ore samples, and rank those samples."""
    ground = coarsened(score, GROUND_CELLS).load().values[0]
    ground = np.sort(ground[~np.isnan(ground)])
    sampled = score.sample(score.grid.locate(points))[0]
    scored = ~np.isnan(sampled)
    names, hole = np.unique(ids, return_inverse=True)
    holes = []
    for name, rows in zip(names, np.split(np.argsort(hole), np.cumsum(np.bincount(hole))[:-1]), strict=True):
        near = _around(score, points[rows[ore[rows]]], radius)
        low, high, mean, percentile = [np.nan] * 4
        if len(near) and len(ground):
            low, high, mean = float(near.min()), float(near.max()), float(near.mean(dtype=float))
            percentile = 100 * Ranks.among(near, ground, np.ones(len(near)), np.zeros(len(near))).auc
        above, along = int((near > threshold).sum()), float(np.fmax.reduce(sampled[rows]))
        holes.append(HoleScore(name, int(ore[rows].sum()), len(near), low, high, mean, above, percentile, along))

    hits, barren = scored & ore, sampled[scored & ~ore]
    if not (hits.any() and len(ground)):
        return Check(holes, Estimate(np.nan, np.nan, np.nan), np.nan, scored)
    # Each hole counts once, however finely it was sampled.
    weights = 1 / np.bincount(hole[hits])[hole[hits]]
    along_holes = Ranks.among(sampled[hits], barren, weights, hole[hits]).auc if len(barren) else np.nan
    return Check(holes, Ranks.among(sampled[hits], ground, weights, hole[hits]).auc_estimate(), along_holes, scored)


def _around(score: Stack, points: np.ndarray, radius: float) -> np.ndarray:
    """The scores of the voxels that hold any of the points, or whose centres are within `radius` of one."""
    if not len(points):
        return np.empty(0)
    grid = score.grid
    window = window_over(grid, points.min(axis=0) - radius, points.max(axis=0) + radius)
    if not window.size:
        return np.empty(0)
    near = cKDTree(points).query(grid.centres(window), distance_upper_bound=radius * (1 + 1e-9))[0] < np.inf
    near |= np.isin(grid.cells_in(window).ravel(), grid.locate(points))
    values = score.read(window)[0].ravel()[near]
    return values[~np.isnan(values)]


def window_over(grid: Grid, low: np.ndarray, high: np.ndarray) -> Window:
    """The voxels that a box between two x, y, z corners touches."""
    corners = np.array([[low[2], -high[1], low[0]], [high[2], -low[1], high[0]]])
    first, last = np.floor((corners - [grid.z_min, -grid.y_max, grid.x_min]) / grid.spacing).astype(int)
    return Window.spanning(first, last).intersection(grid.window)
