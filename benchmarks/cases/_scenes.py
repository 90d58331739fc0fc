"""Synthetic satellite scenes, potential fields and geochemical surveys."""

from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

ROCK = np.array([0.16, 0.22, 0.26, 0.28, 0.38, 0.33], np.float32)
PATTERN = 1024
ELEMENTS = ["Cu", "Mo", "Au", "As", "Ni", "Cr", "Co", "V", "Pb", "Zn", "Ag", "Sb"]


def write_raster(path: Path, bands: int, side: int, dtype: str, **options: object) -> rasterio.io.DatasetWriter:
    transform = rasterio.Affine(30, 0, 400_000, 0, -30, 4_600_000)
    return rasterio.open(path, "w", "GTiff", side, side, bands, "EPSG:32645", transform, dtype, **options)


def reflectance_rows(side: int):
    """Strips of six correlated bands with the texture and noise of a desert scene."""
    generator = np.random.default_rng(0)
    fields = ndimage.gaussian_filter(
        generator.standard_normal((4, PATTERN, PATTERN), np.float32), (0, 4, 4), mode="wrap"
    )
    mixing = [
        ROCK * 0.15,
        [0.01, 0.01, 0.005, 0, -0.01, -0.01],
        [-0.004, 0, 0.005, 0, 0, 0],
        [0, 0, 0, 0, 0.005, -0.007],
    ]
    pattern = ROCK[:, None, None] + np.tensordot(np.float32(mixing).T, fields / fields.std(), 1)
    for top in range(0, side, 512):
        rows = np.arange(top, min(top + 512, side))
        strip = pattern[:, rows % PATTERN][:, :, np.arange(side) % PATTERN]
        yield ((top, top + len(rows)), (0, side)), strip + 0.006 * (generator.random(strip.shape, np.float32) - 0.5)


def write_scene(folder: Path, side: int, **options: object) -> Path:
    with write_raster(folder / "scene.tif", 6, side, "float32", **options) as file:
        for window, strip in reflectance_rows(side):
            file.write(strip, window=window)
    return folder / "scene.tif"


def write_product(folder: Path, side: int) -> Path:
    """A Landsat 9 Level-1 folder, with no more metadata than calibration needs."""
    (folder := folder / "product").mkdir(exist_ok=True)
    files = [write_raster(folder / f"LC09_B{n}.TIF", 1, side, "uint16", tiled=True) for n in range(2, 8)]
    for window, strip in reflectance_rows(side):
        for file, band in zip(files, strip, strict=True):
            file.write(((band * 0.8 + 0.1) / 2e-5).astype(np.uint16), 1, window=window)
    for file in files:
        file.close()
    scaling = [f"REFLECTANCE_MULT_BAND_{n} = 2e-5\nREFLECTANCE_ADD_BAND_{n} = -0.1" for n in range(2, 8)]
    groups = {"IMAGE_ATTRIBUTES": ["SENSOR_ID = OLI", "SUN_ELEVATION = 53"], "LEVEL1_RADIOMETRIC_RESCALING": scaling}
    lines = [line for name, keys in groups.items() for line in (f"GROUP = {name}", *keys, f"END_GROUP = {name}")]
    (folder / "LC09_MTL.txt").write_text("\n".join(lines))
    return folder


def smooth_field(side: int, seed: int = 0) -> np.ndarray:
    """Values from 0 to 1."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((side, side), np.float32), 4)
    return (field - field.min()) / np.ptp(field)


def write_field(folder: Path, side: int, seed: int = 0) -> Path:
    with write_raster(folder / f"field_{seed}.tif", 1, side, "float32", tiled=True) as file:
        file.write(smooth_field(side, seed), 1)
    return folder / f"field_{seed}.tif"


def write_survey(folder: Path, samples: int) -> Path:
    """Three associations of four elements, each with a tenth of its cells below detection."""
    import pandas as pd

    generator = np.random.default_rng(0)
    row, column = generator.uniform(0, 199, (2, samples))
    frame = pd.DataFrame({"Easting": 400_000 + 250 * column, "Northing": 4_600_000 - 250 * row})
    for at, element in enumerate(ELEMENTS):
        logs = 8 * smooth_field(200, at // 4)[row.astype(int), column.astype(int)] + generator.normal(0, 0.4, samples)
        limit = np.exp(np.percentile(logs, 10))
        frame[f"{element} (ppm)"] = np.where(np.exp(logs) < limit, f"<{limit:.1f}", np.exp(logs).round(1).astype(str))
    frame.to_csv(folder / "survey.csv", index=False)
    return folder / "survey.csv"
