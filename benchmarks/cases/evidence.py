"""Inputs for the satellite, geochemistry, geophysics and knowledge tools."""

from pathlib import Path

import numpy as np
from _scenes import smooth_field, write_field, write_product, write_raster, write_scene, write_survey


def reflectance(folder: Path, large: bool) -> dict:
    return {"scenes": [write_product(folder, 3000 if large else 100)], "output": folder / "out.tif"}


def image(folder: Path, large: bool) -> dict:
    return {"image": write_scene(folder, 4000 if large else 100, tiled=True), "output": folder / "out.tif"}


def pca(folder: Path, large: bool) -> dict:
    return {"layers": [write_scene(folder, 3000 if large else 100, tiled=True)], "output": folder / "out.tif"}


def survey(folder: Path, large: bool) -> dict:
    return {"samples": write_survey(folder, 50_000 if large else 200), "output": folder / "out.gpkg"}


def anomalies(folder: Path, large: bool) -> dict:
    return {"samples": write_survey(folder, 5000 if large else 200), "output": folder / "out.gpkg"}


def potential_field(folder: Path, large: bool) -> dict:
    grid = write_field(folder, 2500 if large else 100)
    return {"grid": grid, "inclination": 60, "declination": 5, "output": folder / "out.tif"}


def fuzzy_membership(folder: Path, large: bool) -> dict:
    return {"layer": write_field(folder, 6000 if large else 100), "function": "large", "output": folder / "out.tif"}


def fuzzy_overlay(folder: Path, large: bool) -> dict:
    layers = [write_field(folder, 4000 if large else 100, seed) for seed in range(4)]
    return {"layers": layers, "output": folder / "out.tif"}


def cover(folder: Path, large: bool) -> dict:
    side = 4000 if large else 100
    with write_raster(folder / "cover.tif", 1, side, "uint8", tiled=True) as file:
        file.write((smooth_field(side, 9) > 0.6).astype(np.uint8), 1)
    return fuzzy_overlay(folder, large) | {"cover": folder / "cover.tif"}


CASES = {
    "reflectance": reflectance,
    "alteration": image,
    "band_ratios": image,
    "pca": pca,
    "clean_assays": survey,
    "geochem_factors": survey,
    "anomalies": anomalies,
    "potential_field": potential_field,
    "fuzzy_membership": fuzzy_membership,
    "fuzzy_overlay": fuzzy_overlay,
    "cover": cover,
}
