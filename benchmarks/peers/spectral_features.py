"""`spectral_features` against hylite, on the same 100,000 spectra at 1 nm from 1300 to 2500 nm.

Both are timed in a session that has its libraries loaded and its kernels compiled. Ours reads an ENVI library and
writes a CSV. hylite starts from memory, and removes the hull and fits the minimum of the same six features by its
quickest method that interpolates between channels; its default Gaussian fit takes about a hundred times as long.
"""

import sys
import tempfile
from pathlib import Path

from _timing import ROOT, peer_python, report, run_process, run_tool, timed

from prospectivity import tools

COUNT = 100_000
PEER_SHARE = 5  # hylite holds several copies of its input, so it gets a fifth
HYLITE = """
import sys, time
import hylite, numpy as np
from hylite.analyse import minimum_wavelength

wavelengths = np.arange(1300.0, 2501.0)
values = np.fromfile(sys.argv[1], "<f4", int(sys.argv[2]) * len(wavelengths)).reshape(-1, len(wavelengths))
# Each feature with its shoulders.
windows = [(1340, 1500), (1830, 2050), (2130, 2260), (2220, 2290), (2280, 2365), (2310, 2400)]

def fit(values, method):
    data = hylite.HyData(values)
    data.set_wavelengths(wavelengths)
    start = time.perf_counter()
    for low, high in windows:
        minimum_wavelength(data, float(low), float(high), method=method, vb=False)
    return time.perf_counter() - start

methods = ("quad", "poly")
for method in methods:
    fit(values[:50], method)
print(min(fit(values, method) for method in methods))
"""


def main() -> None:
    sys.path.append(str(ROOT / "benchmarks" / "cases"))
    from spectra import write_library

    python = peer_python("hylite", "hylite==1.41")
    with tempfile.TemporaryDirectory() as name:
        library = write_library(Path(name), COUNT, 1)
        job = {"spectra": [library], "output": Path(name) / "features.csv"}
        seconds = timed(lambda: tools.spectral_features(**job))
        command = run_tool("spectral_features", **job)
        peer = float(run_process([python, "-c", HYLITE, library, str(COUNT // PEER_SHARE)]).last_line) * PEER_SHARE
    report(
        "SWIR features: 100,000 spectra, file to table",
        seconds,
        "hylite 1.41",
        peer,
        2,
        peak_mb=command.peak_mb,
        limit_mb=1024,
        note=f"hylite is timed on a fifth, without files. Our whole command takes {command.seconds:.1f} s",
    )


if __name__ == "__main__":
    main()
