"""The `sample_data` tool."""

from dataclasses import dataclass
from typing import Literal

from ...core import progress
from .._declare import tool
from .._types import FolderOut, Raster, Seed, Table, Vector


@dataclass(frozen=True)
class SampleFiles:
    evidence: Raster
    deposits: Vector
    undiscovered: Vector
    geology: Vector
    intrusions: Vector
    faults: Vector
    cover: Vector
    magnetics: Raster
    gravity: Raster
    landsat: Raster
    stream_sediments: Table


@tool("Make sample data", "start", tags=["synthetic", "demo", "example", "tutorial"])
def sample_data(
    *,
    style: Literal["porphyry", "orogenic", "skarn", "iocg"] = "porphyry",
    seed: Seed = 0,
    output: FolderOut,
) -> SampleFiles:
    """Make a synthetic mining district to try the tools on.

    It covers 50 by 36 km, with raw surveys, prepared evidence and 42 known deposits. Another 18 are kept in a file of
    their own, so that you can see whether a model finds them. Nothing in it is real, whatever its coordinates say.

    Parameters
    ----------
    style
        Deposit style. What controls the district's ore: porphyry stocks, the larger faults (orogenic), limestone
        against intrusions (skarn), or fault junctions with magnetite (iocg).
    seed
        Random seed. Each gives another district.
    output
        Folder.

    Returns
    -------
    evidence
        Twelve prepared evidence layers.
    deposits
        The known deposits.
    undiscovered
        The deposits still to be found.
    geology
        Bedrock polygons, named in the field unit.
    intrusions
        The porphyry stocks that reach the surface.
    faults
        Fault traces.
    cover
        Young cover, which hides alteration and dilutes the geochemistry.
    magnetics
        Total-field anomaly in nT, at inclination 62° and declination 3°.
    gravity
        Bouguer anomaly in mGal.
    landsat
        Reflectance in the Landsat 8 bands 2 to 7.
    stream_sediments
        Raw assays of twelve elements.
    """
    from ...synthetic.district import make_district
    from ._district import write_district

    with progress.stage(0, 0.4), progress.untracked():
        files = write_district(output, make_district(seed, style=style))
    return SampleFiles(**files)  # type: ignore[arg-type]
