"""Synthetic drillhole databases and block models of any size, for timing."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prospectivity import tools

CRS, WEST, SOUTH, CELL = "EPSG:32750", 500_000, 7_000_000, 10


def _side(large: bool) -> int:
    return 100 if large else 20


def _grade(points: np.ndarray) -> np.ndarray:
    """Pods of ore about 400 m apart."""
    return np.exp(2 * np.sin((points - [WEST, SOUTH, 0]) / 60).prod(axis=1)).round(4)


def drillholes(folder: Path, large: bool) -> dict[str, Any]:
    count, generator = 1500 if large else 20, np.random.default_rng(0)
    ids = np.char.add("DH", np.arange(count).astype(str))
    x, y = generator.uniform(0, _side(large) * CELL, (2, count))
    pd.DataFrame({"hole": ids, "x": WEST + x, "y": SOUTH + y, "z": 0.0}).to_csv(folder / "collar.csv", index=False)
    survey = pd.DataFrame({"hole": ids.repeat(10), "depth": np.tile(np.arange(10) * 20, count)})
    survey["azimuth"], survey["dip"] = generator.normal([[90], [-60]], 1, (2, len(survey))).round(1)
    survey.to_csv(folder / "survey.csv", index=False)
    assay = pd.DataFrame({"hole": ids.repeat(200), "from": np.tile(np.arange(200), count)})
    assay["to"] = assay["from"] + 1
    assay["Cu_pct"], assay["Au_ppm"] = generator.lognormal(-1, 1, (2, len(assay))).round(3)
    assay.to_csv(folder / "assay.csv", index=False)
    tables = {"collar": folder / "collar.csv", "survey": folder / "survey.csv", "intervals": [folder / "assay.csv"]}
    return tables | {"crs": CRS, "output": folder / "holes.gpkg"}


def import_model(folder: Path, large: bool) -> dict[str, Any]:
    side = _side(large)
    points = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * CELL + [WEST, SOUTH, -side * CELL]
    blocks = pd.DataFrame(points, columns=list("xyz")).assign(grade=_grade(points))
    blocks.assign(rock=np.where(blocks.grade > 2, "vein", "host")).to_csv(folder / "blocks.csv", index=False)
    return {"model": folder / "blocks.csv", "crs": CRS, "output": folder / "model.tif"}


def _holes(folder: Path, large: bool) -> str:
    return str(tools.drillholes(**drillholes(folder, large)).output)


def _model(folder: Path, large: bool) -> str:
    return str(tools.import_model(**import_model(folder, large)).output)


def composite(folder: Path, large: bool) -> dict[str, Any]:
    return {"drillholes": _holes(folder, large), "length": 2, "output": folder / "composites.gpkg"}


def voxel_grid(folder: Path, large: bool) -> dict[str, Any]:
    box = {"extent": f"{WEST},{WEST + 5000},{SOUTH},{SOUTH + 5000}", "z_min": -2000, "z_max": 0, "crs": CRS}
    return box | {"cell_size": CELL if large else 200, "output": folder / "grid.tif"}


def project(folder: Path, large: bool) -> dict[str, Any]:
    return {"volume": _model(folder, large), "output": folder / "plan.tif"}


def drape(folder: Path, large: bool) -> dict[str, Any]:
    plan, grid = tools.project(**project(folder, large)), tools.voxel_grid(**voxel_grid(folder, large))
    return {"layers": [plan.output], "reference": grid.output, "output": folder / "draped.tif"}


def export(folder: Path, large: bool) -> dict[str, Any]:
    return {"layers": [_model(folder, large)], "output": folder / "exported.csv"}


def check_holes(folder: Path, large: bool) -> dict[str, Any]:
    inputs = {"scores": [_model(folder, large)], "drillholes": _holes(folder, large)}
    return inputs | {"value": "Cu_pct", "cutoff": 2, "output": folder / "check.csv"}


def plan_holes(folder: Path, large: bool) -> dict[str, Any]:
    score = _model(folder, large)
    targets = tools.targets(score=score, output=folder / "targets.gpkg").output
    return {"targets": targets, "score": score, "top": 25, "collar_elevation": 0, "output": folder / "planned.gpkg"}


CASES = {
    case.__name__: case
    for case in (drillholes, composite, voxel_grid, import_model, drape, project, export, check_holes, plan_holes)
}
