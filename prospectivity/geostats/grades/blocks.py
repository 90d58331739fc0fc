"""From fitted methods to blocks."""

import numpy as np

from ...core.grid import Window
from ...core.stack import Stack
from ..inverse_distance import NearestNeighbour
from ..variogram import Variogram
from .composites import Composites, Places
from .training import Estimator


class DomainModel:
    """One domain's estimator, applied no farther than `reach` from its composites."""

    def __init__(
        self, name: str, composites: Composites, variogram: Variogram, estimator: Estimator, reach: float
    ) -> None:
        self.name, self.composites, self.variogram, self.estimator = name, composites, variogram, estimator
        self._in_reach = NearestNeighbour(composites.points, composites.grades, reach)
        self._nearest = NearestNeighbour(composites.points, composites.grades, shape=variogram.ellipsoid)

    @property
    def settings(self) -> str:
        return ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in self.estimator.settings.items())

    def __call__(self, places: Places) -> np.ndarray:
        """The estimate, the nearest grade within the variogram's anisotropy, and the true distance to a sample."""
        values = np.full((3, len(places.points)), np.nan)
        values[2] = self._in_reach(places.points)[1]
        near = np.flatnonzero(np.isfinite(values[2]))
        if len(near):
            values[0, near] = self.estimator.predict(places.take(near))
            values[1, near] = self._nearest(places.points[near])[0]
        return values


def estimate_blocks(window: Window, domains: Stack, layers: Stack | None, models: dict[int, DomainModel]) -> np.ndarray:
    """Each cell of a window by the model of its domain."""
    codes = domains.read(window).ravel()
    at_cells = np.empty((window.size, 0)) if layers is None else layers.read(window).reshape(-1, window.size).T
    places = Places(domains.grid.centres(window), at_cells)
    values = np.full((3, window.size), np.nan)
    for code, model in models.items():
        if len(own := np.flatnonzero(codes == code)):
            values[:, own] = model(places.take(own))
    return values
