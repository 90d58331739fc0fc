"""The environment that EIS Toolkit, our nearest peer, is timed in.

EIS Toolkit needs Python 3.10 and GDAL's own bindings, so it cannot share the engine's
environment. It is installed without TensorFlow, which none of the timed tools import.
Run this file to build the environment ahead of a benchmark.
"""

import asyncio
import json
import subprocess
from pathlib import Path
from typing import Any

from _timing import CACHE

VERSION = "1.1.6"
NAME = f"EIS Toolkit {VERSION}"
PREFIX = CACHE / "peers" / f"eis-toolkit-{VERSION}"
CONDA_PACKAGES = [
    "python=3.10",
    "pip",
    "gdal",
    "rasterio",
    "geopandas-base",
    "fiona",
    "pyogrio",
    "pyproj",
    "numpy<2",
    "pandas<3",
    "scipy",
    "numba",
]
PIP_PACKAGES = ["beartype==0.13.1", "typer==0.9.4", "click<8.2", "pykrige"]


def eis_python() -> Path:
    """Return the interpreter that has EIS Toolkit, building it on first use."""
    python = PREFIX / "bin" / "python"
    ready = PREFIX / "ready"
    if not ready.exists():
        asyncio.run(_install_conda_packages())
        pip = [python, "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, *PIP_PACKAGES], check=True)
        subprocess.run([*pip, "--no-deps", f"eis-toolkit=={VERSION}"], check=True)
        ready.touch()
    return python


def run_eis(script: str, *arguments: object) -> Any:
    """Run a script beside EIS Toolkit and return the JSON on its last line of output."""
    finished = subprocess.run(
        [eis_python(), "-c", script, *map(str, arguments)],
        env={"PROJ_DATA": str(PREFIX / "share/proj"), "GDAL_DATA": str(PREFIX / "share/gdal")},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(finished.stdout.splitlines()[-1])


async def _install_conda_packages() -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], CONDA_PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=PREFIX, show_progress=False)


if __name__ == "__main__":
    print(eis_python())
