"""Collections of spectra: ENVI libraries, the USGS library's text files and native TSG."""

import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import Refusal
from ..spectra.batch import Spectra
from .files import InputFile

USGS_TITLE = re.compile(rb"\s*\S+ Record=\d+:\s*(.*)")
_USGS_COMPANION = re.compile(rb"wave(length|number)|bandpass|resolution|errorbars", re.IGNORECASE)
_ROWS_AT_ONCE = 2048
_TSG_NULL = -1e38


def read_envi(file: InputFile) -> Iterator[Spectra]:
    """Read an ENVI spectral library, given its .sli or its .hdr, some rows at a time."""
    from spectral.io import envi

    path = file.path
    if path.suffix.lower() == ".hdr":
        header_path = path
        path = _beside([path.with_suffix(".sli"), path.with_suffix(".lib"), path.with_suffix("")], "data (.sli)")
    else:
        header_path = _beside([path.with_suffix(".hdr"), Path(f"{path}.hdr")], "header (.hdr)")
    try:
        with warnings.catch_warnings(action="ignore"):
            header = envi.read_envi_header(str(header_path))
        layout = envi.gen_params(header)
    except envi.EnviException as error:
        raise ValueError(error) from None
    if layout.nbands != 1 or "wavelength" not in header:
        raise Refusal("it is not a spectral library with wavelengths. Save it from ENVI as one.")
    row_bytes = layout.ncols * np.dtype(layout.dtype).itemsize
    if row_bytes < 1 or path.stat().st_size < layout.offset + layout.nrows * row_bytes:
        raise Refusal(f"it is too short for the {layout.nrows} spectra in its header. Copy it again.")
    names = header.get("spectra names") or [f"{path.stem}_{i + 1}" for i in range(layout.nrows)]
    wavelengths = np.array(header["wavelength"], dtype=float)
    deleted = np.array(header.get("bbl", np.ones(layout.ncols)), dtype=float) == 0
    for start in range(0, layout.nrows, _ROWS_AT_ONCE):
        count = min(_ROWS_AT_ONCE, layout.nrows - start)
        values = np.fromfile(path, layout.dtype, count * layout.ncols, offset=layout.offset + start * row_bytes)
        values = values.reshape(count, -1).astype(np.result_type(values, np.float32), copy=False)
        if "data ignore value" in header:
            values[values == float(header["data ignore value"])] = np.nan
        values[:, deleted] = np.nan
        yield Spectra.tidy(names[start : start + count], wavelengths, values)


def read_usgs(file: InputFile) -> Iterator[Spectra]:
    """Read one spectrum of the USGS library; its wavelength and bandpass files hold none."""
    title, *lines = file.path.read_bytes().splitlines()
    if _USGS_COMPANION.search(title):
        return
    values = np.array(b" ".join(lines).split(), dtype=float)
    for folder in file.path.parents[:3]:
        candidates = [each for each in _usgs_wavelengths(folder, folder.stat().st_mtime_ns) if len(each) == len(values)]
        if candidates and all(np.allclose(each, candidates[0]) for each in candidates):
            yield Spectra.tidy([file.path.stem], candidates[0], values[None])
            return
    raise Refusal(
        f"no single USGS wavelength file with {len(values)} channels lies in its folder or the two above. "
        "Put the library's 'Wavelengths' file for this instrument there."
    )


@lru_cache(maxsize=16)
def _usgs_wavelengths(folder: Path, _changed: int) -> list[NDArray[np.float64]]:
    return [np.loadtxt(path, skiprows=1, ndmin=1) for path in sorted(folder.glob("*Wavelengths*.txt"))]


def read_tsg(file: InputFile) -> Iterator[Spectra]:
    """Read a TSG data set with its holes, depths and own mineral picks (`tsg_mineral1`, ...).

    Samples that TSG masks, such as the tray and gaps in the core, are left out.
    """
    from pytsg.parse_tsg import read_tsg_bip_pair

    header = _beside([file.path.with_suffix(".tsg")], "header (.tsg)")
    data = read_tsg_bip_pair(header, _beside([file.path.with_suffix(".bip")], "spectra (.bip)"), "nir")
    count, channels = data.spectra.shape
    scalars = data.scalars.loc[:, ~data.scalars.columns.duplicated()]
    columns: dict[str, Any] = {}
    if {"H", "D"} <= set(data.sampleheaders):
        columns = {"hole_id": data.sampleheaders["H"].to_numpy(), "depth": data.sampleheaders["D"].to_numpy(float)}
    # The user's checked picks come before the system's.
    kind = next((kind for kind in ("uTSAS", "sTSAS") if f"Min1 {kind}" in scalars), None)
    for rank in (1, 2, 3):
        if {f"Min{rank} {kind}", f"Wt{rank} {kind}"} <= set(scalars):
            picks = scalars[f"Min{rank} {kind}"].to_numpy()
            if picks.dtype.kind == "f":  # pytsg leaves the first list of classes as codes
                picks = np.array([data.classes[0].classes.get(code, "") for code in picks.tolist()])
            weights = scalars[f"Wt{rank} {kind}"].to_numpy(float)
            columns[f"tsg_mineral{rank}"] = picks
            columns[f"tsg_weight{rank}"] = np.where(weights > _TSG_NULL, weights, np.nan)
    kept = np.flatnonzero(scalars["Final Mask"] != 0) if "Final Mask" in scalars else np.arange(count)
    for start in range(0, len(kept), _ROWS_AT_ONCE):
        rows = kept[start : start + _ROWS_AT_ONCE]
        names = [f"{header.stem}_{row + 1}" for row in rows]
        picked = {name: values[rows] for name, values in columns.items()}
        yield Spectra.tidy(names, data.wavelength[:channels], data.spectra[rows], **picked)


def _beside(candidates: list[Path], what: str) -> Path:
    for path in candidates:
        if path.is_file():
            return path
    raise Refusal(f"its {what} is missing. Put {candidates[0].name} in the same folder.")
