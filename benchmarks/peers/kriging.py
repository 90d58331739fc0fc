"""Ordinary kriging from 33,000 composites with 24 neighbours, against R gstat (Debian: r-cran-gstat)."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
from _composites import VARIOGRAM, write_composites, write_grid
from _timing import report, run_process, run_tool

PEER_BLOCKS = 200_000
GSTAT = """
suppressMessages(library(gstat))
files <- commandArgs(TRUE)
samples <- read.csv(files[1]); blocks <- read.csv(files[2])
model <- vgm(0.5, "Sph", 400, 0.1, anis = c(40, 330, 0, 0.5, 0.25))
cat(system.time(krige(Cu_pct ~ 1, ~x + y + z, samples, blocks, model, nmax = 24, debug.level = 0))[["elapsed"]])
"""

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    samples = write_composites(folder / "composites.csv", 33_000)
    grid = write_grid(folder / "grid.tif", 5, 2.8)
    (folder / "variogram.json").write_text(json.dumps(VARIOGRAM))
    job = {"samples": samples, "value": "Cu_pct", "reference": folder / "grid.tif", "max_samples": 24}
    ours = run_tool("krige", **job, variogram=folder / "variogram.json", output=folder / "kriged.tif")
    peer_seconds, note = None, "R is not installed, so gstat was not timed."
    if shutil.which("Rscript"):
        # Whole levels, in order, so that gstat's search is as cache-friendly as ours.
        levels = np.linspace(0, grid.levels - 1, PEER_BLOCKS // (grid.rows * grid.columns)).astype(int)
        centres = grid.centres_of(np.arange(grid.size).reshape(grid.levels, -1)[levels].ravel())
        np.savetxt(folder / "blocks.csv", centres, "%.3f", ",", header="x,y,z", comments="")
        (folder / "gstat.R").write_text(GSTAT)
        seconds = float(run_process(["Rscript", folder / "gstat.R", samples, folder / "blocks.csv"]).last_line)
        peer_seconds = seconds * grid.size / len(centres)
        note = f"Our whole process, files to file. gstat's krige call alone, on {len(centres):,} blocks and scaled."
    job_name = f"Ordinary kriging: 33,000 composites, 24 neighbours, {grid.size:,} blocks"
    report(job_name, ours.seconds, "R gstat", peer_seconds, 10, peak_mb=ours.peak_mb, limit_mb=1000, note=note)
