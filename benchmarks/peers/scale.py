"""Time and memory of the main tools on 10 and 100 million cells, and on 20 million voxels, of ten layers."""

import sys
import tempfile
from pathlib import Path

from _timing import ROOT, report, run_tool

sys.path += [str(ROOT), str(ROOT / "benchmarks" / "cases")]

from _maps import write_deposits, write_layers, write_voxels

LAYERS, LIMIT_MB, MOST_GROWTH = 10, 2048, 12


def measure(folder: Path, size: str, layers: list[Path], deposits: Path, smaller: dict | None = None) -> dict:
    study = {"evidence": layers, "deposits": deposits, "output": folder / "map.tif"}
    study |= {"report": folder / "report.html", "targets": folder / "targets.gpkg"}
    jobs = {
        "stack": {"layers": layers, "output": folder / "map.tif"},
        "woe": study,
        "prospect": study,
        "targets": {"score": folder / "map.tif", "deposits": deposits, "output": folder / "targets.gpkg"},
    }
    seconds = {}
    for tool, parameters in jobs.items():
        run = run_tool(tool, **parameters)
        seconds[tool] = run.seconds
        note = "With validation, targets and report. " * (parameters is study)
        if smaller:
            note += f"{run.seconds / smaller[tool]:.1f} times the time for ten times the cells."
        target = MOST_GROWTH * smaller[tool] if smaller else None
        report(
            f"`{tool}`, {size}", run.seconds, target_seconds=target, peak_mb=run.peak_mb, limit_mb=LIMIT_MB, note=note
        )
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        here, previous = Path(name), None
        for side in (3162, 10_000):
            inputs = write_layers(here, side, LAYERS), write_deposits(here, side, LAYERS)
            previous = measure(here, f"{side**2 / 1e6:.0f} million cells", *inputs, previous)
        measure(here, "20 million voxels", *write_voxels(here, 500, 80, LAYERS))
