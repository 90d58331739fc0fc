"""Large synthetic surveys as plain GeoTIFFs, made a strip at a time."""

from pathlib import Path

import numpy as np
import rasterio

CRS, WEST, NORTH, CELL = "EPSG:32754", 200_000, 8_000_000, 50


def field(layer: int, row: np.ndarray, column: np.ndarray, side: int) -> np.ndarray:
    """A few waves across the map, different for each layer."""
    waves = np.random.default_rng(layer).uniform(-60, 60, (3, 3)).astype(np.float32)
    row, column = (np.asarray(each / side, np.float32) for each in (row, column))
    return sum(np.sin(a * row + phase) * np.cos(b * column) for a, b, phase in waves)


def write_survey(folder: Path, side: int, layers: int, deposits: int = 200) -> tuple[list[Path], Path]:
    """Square rasters, and a table of deposits that favour high values of the first three."""
    generator, paths = np.random.default_rng(0), [folder / f"layer_{number}.tif" for number in range(layers)]
    profile = {"crs": CRS, "transform": rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH), "tiled": True}
    for number, path in enumerate(paths):
        with rasterio.open(path, "w", "GTiff", side, side, 1, dtype="float32", nodata=np.nan, **profile) as dataset:
            for top in range(0, side, 512):
                rows = np.arange(top, min(top + 512, side))
                values = field(number, rows[:, None], np.arange(side), side)
                values += 0.3 * generator.standard_normal(values.shape, np.float32)
                dataset.write(values, 1, window=((top, rows[-1] + 1), (0, side)))
    row, column = generator.uniform(0, side, (2, 100 * deposits))
    chance = np.exp(1.5 * sum(field(number, row, column, side) for number in range(3)).astype(float))
    found = generator.choice(len(row), deposits, replace=False, p=chance / chance.sum())
    table = np.column_stack([WEST + CELL * column[found], NORTH - CELL * row[found]])
    np.savetxt(folder / "deposits.csv", table, "%.1f", ",", header="x,y", comments="")
    return paths, folder / "deposits.csv"
