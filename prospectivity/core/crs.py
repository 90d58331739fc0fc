"""Coordinate reference systems, held as WKT. None is a local grid with no CRS, taken to be in metres."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .errors import Refusal

Transform = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
WIDEST_UTM_DEGREES = 12


@lru_cache(maxsize=64)
def _parsed(text: str) -> Any:
    from rasterio.crs import CRS
    from rasterio.errors import CRSError

    try:
        return CRS.from_user_input(text)
    except (CRSError, ValueError) as error:
        raise Refusal(f"'{text[:80]}' is not a known CRS. Give a code such as EPSG:32754, or WKT.") from error


def as_wkt(crs: Any) -> str | None:
    """WKT for a code, WKT, or a rasterio or pyproj CRS."""
    if not crs:
        return None
    return str(_parsed(crs).to_wkt() if isinstance(crs, str) else crs.to_wkt())


def is_geographic(crs: str | None) -> bool:
    return crs is not None and bool(_parsed(crs).is_geographic)


def unit(crs: str | None) -> tuple[str, float]:
    """The short name of the unit of length, and the metres in it."""
    metres = 1.0 if crs is None else float(_parsed(crs).units_factor[1])
    names = {1.0: "m", 0.3048: "ft", 1000.0: "km"}
    return names.get(round(metres, 4), "map units"), metres


def distorts_lengths(crs: str | None, y: float) -> bool:
    """Whether coordinates near northing `y` are no use as lengths: degrees, or Web Mercator off the equator."""
    if crs is None or is_geographic(crs):
        return crs is not None
    mercator = "Pseudo-Mercator" in crs or "Mercator_Auxiliary_Sphere" in crs
    return mercator and math.cosh(min(abs(y) / 6_378_137, 10)) > 1.02


def projected_for(crs: str, x: np.ndarray, y: np.ndarray) -> str:
    """A CRS in metres for these points: their UTM zone or, for a wide or polar area, an equal-area projection."""
    longitude, latitude = transformer(crs, "EPSG:4326")(np.asarray(x, float), np.asarray(y, float))
    if not (np.abs(latitude) <= 90.5).all():
        raise Refusal("The CRS is in degrees but the coordinates are not. Set the layer's true CRS.")
    if np.ptp(longitude % 360) < np.ptp(longitude):  # astride the antimeridian
        longitude = longitude % 360
    east = ((longitude.min() + longitude.max()) / 2 + 180) % 360 - 180
    north = (latitude.min() + latitude.max()) / 2
    if np.ptp(longitude) > WIDEST_UTM_DEGREES or abs(north) > 80:
        return str(as_wkt(f"+proj=laea +lat_0={north:.1f} +lon_0={east:.1f} +datum=WGS84 +units=m"))
    return str(as_wkt(f"EPSG:{(32601 if north >= 0 else 32701) + int((east + 180) // 6)}"))


def same_crs(first: str | None, second: str | None) -> bool:
    """Whether coordinates pass between the two unchanged. Those with no CRS are taken as they stand."""
    return first is None or second is None or first == second or bool(_parsed(first) == _parsed(second))


@lru_cache(maxsize=64)
def transformer(source: str | None, target: str | None) -> Transform:
    """A function from x and y arrays in one CRS to those in another; infinite where there is no answer."""
    if same_crs(source, target):
        return lambda x, y: (x, y)
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True).transform
    except pyproj.exceptions.ProjError as error:
        names = " to ".join(pyproj.CRS(crs).name for crs in (source, target))
        raise Refusal(f"There is no way to convert from {names}. Give the layers CRSs that can be related.") from error
