"""Points and bearings carried from one coordinate reference system to another."""

import numpy as np

from .crs import transformer

_STEP_NORTH = 1e-4  # degrees of latitude, about 11 m


def reprojected(points: np.ndarray, source: str | None, target: str | None) -> np.ndarray:
    """A copy of (n, 2) or (n, 3) points in another CRS. Elevations stay as they are."""
    return np.column_stack([*transformer(source, target)(points[:, 0], points[:, 1]), points[:, 2:]])


def true_north(x: np.ndarray, y: np.ndarray, crs: str) -> np.ndarray:
    """The bearing of true north at each place, in degrees clockwise from grid north."""
    longitude, latitude = transformer(crs, "EPSG:4326")(x, y)
    east, north = transformer("EPSG:4326", crs)(longitude, latitude + _STEP_NORTH)
    return np.degrees(np.arctan2(east - x, north - y))
