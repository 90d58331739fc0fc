"""How long the plugin takes to load in the QGIS desktop, and a light tool to run there on a tiny input."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from _eis import NAME, eis_python
from _timing import report, run_process

WITH_QGIS = Path(__file__).parents[2] / "scripts" / "with-qgis"
# QGIS times each plugin itself, from its import to the end of initGui.
IN_THE_DESKTOP = """
import json, os, sys, timeit
import processing, qgis.utils
from qgis.PyQt.QtCore import QTimer

def measure():
    parameters = {"LAYERS": os.environ["TINY"], "OUTPUT": "TEMPORARY_OUTPUT"}
    runs = timeit.repeat(lambda: processing.run("prospectivity:stack", parameters), number=1, repeat=5)
    load = float(qgis.utils.plugin_times["mineral_prospectivity"].rstrip("s"))
    os.write(1, b"\\n" + json.dumps({"load": load, "tool": min(runs)}).encode() + b"\\n")
    os._exit(0)

QTimer.singleShot(0, measure)
"""


def main(folder: Path) -> None:
    tiny, script = folder / "tiny.tif", folder / "measure.py"
    place = {"crs": "EPSG:32754", "transform": rasterio.Affine(100, 0, 500_000, 0, -100, 7_000_000)}
    with rasterio.open(tiny, "w", "GTiff", 20, 20, 1, dtype="float32", **place) as dataset:
        dataset.write(np.random.default_rng(0).random((1, 20, 20), "float32"))
    script.write_text(IN_THE_DESKTOP, encoding="utf-8")
    os.environ.update(TINY=str(tiny), QT_QPA_PLATFORM="offscreen")
    command = [WITH_QGIS, "qgis", "--nologo", "--noversioncheck", "--code", script]
    visits = [json.loads(run_process(command, timeout=120).last_line) for _ in range(4)]
    load, tool = (min(visit[key] for visit in visits) for key in ("load", "tool"))
    peer = min(run_process([eis_python(), "-m", "eis_toolkit", "--help"]).seconds for _ in range(3))
    report("Loading the plugin in the desktop", load, target_seconds=0.2)
    note = "stack on 20 x 20 cells; the peer only starts and prints its help"
    report("A light tool from a running QGIS", tool, NAME, peer, target_seconds=0.5, note=note)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
