"""The elevation of the ground, from a DEM."""

import numpy as np

from ...core import crs as crs_module
from ...formats.files import InputFile
from ...formats.stacks import open_stack


def elevations(dem: InputFile, points: np.ndarray, crs: str | None) -> np.ndarray:
    """The value of the DEM's cell under each point, or NaN."""
    ground = open_stack(dem).take([0])
    x, y = crs_module.transformer(crs, ground.grid.crs)(points[:, 0], points[:, 1])
    return ground.sample(ground.grid.plan.locate(np.column_stack([x, y])))[0].astype(float)
