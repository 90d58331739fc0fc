"""Install a private QGIS from conda-forge into the folder given on the command line."""

import asyncio
import os
import sys
from pathlib import Path

import rattler

# pb_tool needs the zip program, which not every machine has.
PACKAGES = ["qgis=3.44", "python=3.12", "pytest", "pytest-xdist", "zip"]


async def install(prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1])))
    os._exit(0)  # Rattler's threads sometimes crash the interpreter while it shuts down.
