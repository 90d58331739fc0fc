"""RFKNN-MPA, tuning included, on 33,000 composites."""

import tempfile
from pathlib import Path

from _composites import write_composites, write_grid
from _timing import report, run_tool

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    grid = write_grid(folder / "grid.tif", 20, 5)
    job = {"samples": write_composites(folder / "composites.csv", 33_000), "value": "Cu_pct", "rock_type": "rock"}
    run = run_tool(
        "estimate_grade", **job, method="rfknn_mpa", reference=folder / "grid.tif", output=folder / "out.tif"
    )
    name = f"RFKNN-MPA: 33,000 composites, {grid.size:,} blocks"
    report(name, run.seconds, target_seconds=300, peak_mb=run.peak_mb, note="Whole process.")
