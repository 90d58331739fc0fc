"""Cell declustering (Deutsch, 1989): weights that undo preferential sampling."""

from dataclasses import dataclass

import numpy as np

from .search import Neighbours, Search, as_xyz

# A cell, or a reach, of this many sparse spacings leaves few gaps between holes.
SPARSE_CELLS = 1.25
_ORIGINS = 8


@dataclass(frozen=True)
class Declustering:
    """Weights that average one, their cell size, and the weighted mean."""

    weights: np.ndarray
    cell_size: float
    mean: float


def cell_numbers(scaled: np.ndarray) -> np.ndarray:
    """Number from 0 the unit cells that points with positive coordinates occupy."""
    cells = np.floor(scaled)
    return np.unique(cells @ np.cumprod(np.r_[1.0, cells.max(axis=0)[:-1] + 1]), return_inverse=True)[1]


def cell_weights(points: np.ndarray, cell_size: float) -> np.ndarray:
    """Share each occupied cell equally among its samples, averaged over shifted origins."""
    scaled = (points - points.min(axis=0)) / cell_size
    weights = np.zeros(len(points))
    for shift in np.arange(_ORIGINS) / _ORIGINS:
        member = cell_numbers(scaled + shift)
        counts = np.bincount(member)
        weights += 1 / (counts[member] * len(counts))
    return weights / weights.mean()


def sparse_spacing(points: np.ndarray, holes: np.ndarray | None = None) -> float:
    """The distance to the next sample, or the next hole, in the sparsely sampled ground."""
    points = as_xyz(points)
    probes = np.lexsort(points.T)[:: max(1, len(points) // 3000)]
    if holes is None or np.ptp(holes) == 0:
        holes = np.arange(len(points))
    distances = np.sqrt(Neighbours(points, Search(1), holes).find(points[probes], holes[probes])[1][:, 0])
    distances = distances[np.isfinite(distances) & (distances > 0)]
    return float(np.percentile(distances, 90)) if len(distances) else 1.0


def decluster(
    points: np.ndarray,
    values: np.ndarray,
    cell_size: float | None = None,
    holes: np.ndarray | None = None,
) -> Declustering:
    """Weights from cells of the given size, or of the spacing where sampling is sparse.

    The size is not chosen to make the mean lowest, as is often done: that finds a low mean even
    where nothing was sampled preferentially.
    """
    points = as_xyz(points)
    cell_size = cell_size or SPARSE_CELLS * sparse_spacing(points, holes)
    weights = cell_weights(points, cell_size)
    return Declustering(weights, cell_size, float(weights @ values / len(values)))


def means_by_size(points: np.ndarray, values: np.ndarray, cell_size: float) -> tuple[np.ndarray, np.ndarray]:
    """Cell sizes from an eighth to eight times the given one, and the mean that each would give."""
    sizes = cell_size * 2.0 ** np.arange(-3, 3.1, 0.5)
    return sizes, np.array([np.average(values, weights=cell_weights(points, size)) for size in sizes])
