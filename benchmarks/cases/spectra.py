"""Inputs for the drill-core spectra tools."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from prospectivity import tools
from prospectivity.synthetic.core_spectra import core_spectra
from prospectivity.synthetic.deposit import make_deposit
from prospectivity.synthetic.deposit_holes import first_campaign

DISTINCT = 2000


def write_library(folder: Path, count: int, step: float) -> Path:
    """Synthetic core as an ENVI library, 1300 to 2500 nm: 2,000 different spectra, repeated with fresh noise."""
    deposit, wavelengths = make_deposit(), np.arange(1300.0, 2501.0, step)
    points = first_campaign(deposit).samples[["x", "y", "z"]].to_numpy()[::3][: min(count, DISTINCT)]
    values = core_spectra(deposit, [""] * len(points), points, wavelengths).reflectance
    random = np.random.default_rng(0)
    with open(folder / "core.sli", "wb") as stream:
        for start in range(0, count, DISTINCT):
            (values + random.normal(0, 3e-4, values.shape))[: count - start].astype("<f4").tofile(stream)
    names = ",\n".join(f"H{row // 1000}_{row % 1000 / 2}" for row in range(count))
    (folder / "core.hdr").write_text(
        f"ENVI\nsamples = {len(wavelengths)}\nlines = {count}\nbands = 1\ndata type = 4\nbyte order = 0\n"
        f"spectra names = {{{names}}}\nwavelength = {{{','.join(map(str, wavelengths))}}}\n"
    )
    return folder / "core.sli"


def _spectra(folder: Path, large: bool) -> dict[str, Any]:
    library = write_library(folder, 100_000 if large else 200, 1 if large else 4)
    return {"spectra": [library], "name_pattern": "{hole}_{depth}", "output": folder / "out.csv"}


def _facies(folder: Path, large: bool) -> dict[str, Any]:
    given = {"spectra": [write_library(folder, 50_000 if large else 200, 4)], "name_pattern": "{hole}_{depth}"}
    return {
        "minerals": tools.minerals(**given, output=folder / "minerals.csv").output,
        "features": [tools.spectral_features(**given, output=folder / "features.csv").output],
        "output": folder / "facies.csv",
    }


def _graded(folder: Path, large: bool) -> dict[str, Any]:
    samples = pd.read_csv(tools.alteration_facies(**_facies(folder, large)).output)
    hole = samples["hole_id"].factorize()[0]
    grade = np.exp(samples["psi"] + np.random.default_rng(0).normal(size=len(samples)))
    samples.assign(x=hole % 7 * 80, y=hole // 7 * 80, z=-samples["depth"], au=grade).to_csv(
        folder / "au.csv", index=False
    )
    return {"samples": folder / "au.csv", "grade": "au", "report": folder / "report.html"}


CASES = {
    "spectral_features": _spectra,
    "minerals": _spectra,
    "alteration_facies": _facies,
    "core_logs": _graded,
    "ore_relation": lambda folder, large: _graded(folder, large) | {"output": folder / "relation.csv"},
}
