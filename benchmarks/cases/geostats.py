"""Timing cases for the interpolation and grade tools, on synthetic drilling."""

import sys
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "peers"))

from _composites import write_composites, write_grid

Case = Callable[[Path, bool], dict[str, object]]


def _samples(folder: Path, count: int) -> dict[str, object]:
    return {"samples": write_composites(folder / "composites.csv", count), "value": "Cu_pct"}


def _gridding(large_cell: float, count: int = 33_000, **parameters: object) -> Case:
    def case(folder: Path, large: bool) -> dict[str, object]:
        cell = large_cell if large else 100
        write_grid(folder / "grid.tif", cell, cell / 2)
        files = {"reference": folder / "grid.tif", "output": folder / "out.tif"}
        return _samples(folder, count if large else 1400) | files | parameters

    return case


def _smooth(folder: Path, large: bool) -> dict[str, object]:
    job = _gridding(14)(folder, large)
    return {"values": [job.pop("value")], **job}


def _variogram(folder: Path, large: bool) -> dict[str, object]:
    return _samples(folder, 33_000 if large else 400) | {"output": folder / "v.json", "report": folder / "v.html"}


def _decluster(folder: Path, large: bool) -> dict[str, object]:
    return _samples(folder, 200_000 if large else 400) | {"output": folder / "weighted.gpkg"}


def _compare(folder: Path, large: bool) -> dict[str, object]:
    return _samples(folder, 8000 if large else 1800) | {"methods": ["kriging", "knn"], "output": folder / "scores.csv"}


def _tonnage(folder: Path, large: bool) -> dict[str, object]:
    write_grid(folder / "model.tif", *((2.5, 2.5) if large else (100, 50)))
    return {"model": folder / "model.tif", "grade_unit": "%", "density": 2.7, "output": folder / "tonnage.csv"}


CASES: dict[str, Case] = {
    "variogram": _variogram,
    "krige": _gridding(8),
    "krige_cutoffs": _gridding(14, cutoffs=[0.5, 1, 2]),
    "krige_categories": _gridding(14, value="rock"),
    "inverse_distance": _gridding(7),
    "nearest_neighbour": _gridding(5),
    "smooth": _smooth,
    "decluster": _decluster,
    "estimate_grade": _gridding(20, 8000),
    "compare_grades": _compare,
    "grade_tonnage": _tonnage,
}
