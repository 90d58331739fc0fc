"""Weights of evidence from files to posterior, against EIS Toolkit."""

import sys
import tempfile
from pathlib import Path

from _eis import NAME, run_eis
from _timing import ROOT, report, run_tool

sys.path += [str(ROOT), str(ROOT / "benchmarks" / "cases")]

from _maps import write_deposits, write_layers

LAYERS, CLASSES = 10, 20
PEER = """
import sys, time
began = time.perf_counter()
import geopandas, rasterio
from eis_toolkit.prediction import weights_of_evidence as eis
output, deposits, arrays = sys.argv[1], geopandas.read_file(sys.argv[2]), []
for path in sys.argv[3:]:
    with rasterio.open(path) as layer:
        table, maps, *_ = eis.weights_of_evidence_calculate_weights(
            layer, deposits, weights_type="descending", arrays_to_generate=["Generalized W+", "Generalized S_W+"]
        )
        profile = layer.profile
    arrays.append(maps)
with rasterio.open(output, "w", **{**profile, "count": 3}) as file:
    for band, values in enumerate(eis.weights_of_evidence_calculate_responses(arrays, table), 1):
        file.write(values.astype("float32"), band)
print(time.perf_counter() - began)
"""


def against_peer(folder: Path) -> None:
    layers, deposits = write_layers(folder, 2000, LAYERS, CLASSES), write_deposits(folder, 2000, LAYERS)
    parameters = {"descending": layers, "deposits": deposits, "output": folder / "ours.tif"}
    seconds = min(run_tool("woe", validate=False, **parameters).seconds for _ in range(2))
    validated = run_tool("woe", **parameters).seconds
    peer_seconds = run_eis(PEER, folder / "peer.tif", deposits, *layers)
    note = (
        f"Whole process, on layers of {CLASSES} classes since the peer cannot class them. "
        f"With validation, which the peer lacks: {validated:.1f} s."
    )
    report("Weights of evidence: 10 layers, 4 million cells", seconds, NAME, peer_seconds, 5, note=note)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        against_peer(Path(temporary))
