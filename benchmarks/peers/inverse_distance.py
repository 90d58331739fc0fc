"""Inverse distance from all of 300 samples against EIS Toolkit, and from the nearest of two million."""

import tempfile
from pathlib import Path

from _composites import write_grid, write_survey
from _eis import NAME, run_eis
from _timing import report, run_tool, timed

from prospectivity import tools

EIS = """
import sys, time, geopandas, pandas, rasterio
from eis_toolkit.vector_processing.idw_interpolation import idw
table, profile = pandas.read_csv(sys.argv[1]), rasterio.open(sys.argv[2]).profile
samples = geopandas.GeoDataFrame(table, geometry=geopandas.points_from_xy(table.x, table.y), crs=profile["crs"])
start = time.perf_counter()
idw(samples, "Cu_pct", profile, power=2)
print(time.perf_counter() - start)
"""

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    write_grid(folder / "grid.tif", 0.5)
    job = {"value": "Cu_pct", "reference": folder / "grid.tif", "output": folder / "estimate.tif"}
    few = write_survey(folder / "few.csv", 300)
    report(
        "Inverse distance: all of 300 samples, 4 million cells",
        timed(lambda: tools.inverse_distance(samples=few, max_samples=300, **job)),
        NAME,
        run_eis(EIS, few, folder / "grid.tif"),
        10,
        note="Ours from files to file, the peer's in memory; neither counts imports.",
    )
    run = run_tool("inverse_distance", samples=write_survey(folder / "many.csv", 2_000_000), **job)
    name = "Inverse distance: 24 nearest of 2 million samples, 4 million cells"
    report(name, run.seconds, target_seconds=60, peak_mb=run.peak_mb, note="Whole process.")
