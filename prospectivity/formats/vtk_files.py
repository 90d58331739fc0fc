"""VTK's XML image (.vti) and polygon (.vtp) files out, and any of its grids in.

Files are written here rather than through VTK so that a model streams to disk a slab at a time. Values are cell data,
and missing is NaN. A categorical array keeps its codes, and the field array `<name>_categories` lists `code=name`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np

from ..core import progress
from ..core.blocks import BlockModel, coded, edges_of, lattice_of, numbered
from ..core.errors import Refusal
from ..core.run import current_run
from ..core.stack import Layer, Stack
from .block_tables import slabs
from .files import InputFile
from .shapes import Shapes

VOLUME_SUFFIXES = (".vti", ".vtr", ".vts", ".vtu", ".vtk")
CATEGORIES = "_categories"
CELLS_AT_ONCE = 2**22
_END = b"\n</AppendedData>\n</VTKFile>\n"


class _Appended:
    """The arrays after a file's XML, each with its length in front."""

    def __init__(self) -> None:
        self.blocks: list[bytes] = []
        self.size = 0

    def reserve(self, name: str, kind: str, size: int, extra: str = "") -> str:
        tag = f'<DataArray type="{kind}" Name={quoteattr(name)} {extra} format="appended" offset="{self.size}"/>\n'
        self.size += 8 + size
        return tag

    def add(self, name: str, values: Any) -> str:
        if isinstance(values, list) or values.dtype.kind == "O":
            content = "".join(f"{text}\0" for text in values).encode()
            tag = self.reserve(name, "String", len(content), f'NumberOfTuples="{len(values)}"')
        else:
            kind, dtype = ("Float64", "<f8") if values.dtype.kind == "f" else ("Int64", "<i8")
            content = values.astype(dtype).tobytes()
            tag = self.reserve(name, kind, len(content), 'NumberOfComponents="3"' * (values.ndim == 2))
        self.blocks += [len(content).to_bytes(8, "little"), content]
        return tag

    def fields(self, crs: str | None, layers: Sequence[Layer]) -> str:
        texts = {"recipe": [json.dumps(current_run().recipe())], **({"crs": [crs]} if crs else {})}
        for layer in layers:
            if layer.categorical:
                texts[layer.name + CATEGORIES] = [f"{code}={name}" for code, name in layer.categories.items()] or [""]
        return f"<FieldData>\n{''.join(self.add(name, values) for name, values in texts.items())}</FieldData>\n"

    def document(self, kind: str, body: str) -> bytes:
        start = f'<?xml version="1.0"?>\n<VTKFile type="{kind}" version="1.0" byte_order="LittleEndian" '
        xml = f'{start}header_type="UInt64">\n{body}<AppendedData encoding="raw">\n_'
        return xml.encode() + b"".join(self.blocks)


def write_vti(path: Path, stack: Stack) -> None:
    """Write a voxel model, or a map as a flat image at z = 0."""
    grid, appended = stack.grid, _Appended()
    fields = appended.fields(grid.crs, stack.layers)
    arrays = "".join(appended.reserve(name, "Float32", 4 * grid.size) for name in stack.names)
    extent = f"0 {grid.columns} 0 {grid.rows} 0 {grid.levels * grid.is_3d}"
    origin, spacing = (
        " ".join(repr(float(number)) for number in numbers)
        for numbers in ((*grid.bounds[:2], grid.z_min), (grid.cell_width, grid.cell_length, grid.cell_height or 1))
    )
    body = (
        f'<ImageData WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}">\n{fields}<Piece Extent="{extent}">\n'
        f"<CellData Scalars={quoteattr(stack.names[0])}>\n{arrays}</CellData>\n</Piece>\n</ImageData>\n"
    )
    with open(path, "wb") as stream:
        stream.write(appended.document("ImageData", body))
        for position in progress.track(range(len(stack.layers))):
            layer = stack.take([position])
            stream.write((4 * grid.size).to_bytes(8, "little"))
            for window in slabs(stack, CELLS_AT_ONCE):
                stream.write(layer.read(window)[0, :, ::-1].astype("<f4").tobytes())
        stream.write(_END)


def write_vtp(path: Path, parts: Sequence[Shapes]) -> None:
    """Write layers as one data set. With several, the array `layer` tells them apart."""
    parts = sorted(parts, key=lambda part: part.cells.shape[1])  # VTK orders cells as points, lines, polygons
    appended = _Appended()
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    sections, counts = "", ""
    for corners, tag in enumerate(("Verts", "Lines", "Polys"), 1):
        chosen = [p.cells + start for p, start in zip(parts, starts, strict=False) if p.cells.shape[1] == corners]
        cells = np.concatenate([np.empty((0, corners), int), *chosen])
        arrays = appended.add("connectivity", cells.ravel())
        arrays += appended.add("offsets", corners * np.arange(1, len(cells) + 1))
        sections, counts = f"{sections}<{tag}>\n{arrays}</{tag}>\n", f'{counts} NumberOf{tag}="{len(cells)}"'
    points = appended.add("Points", np.concatenate([part.vertices for part in parts]))
    data, layers = "", []
    for name, values in _joined(parts).items():
        data += appended.add(name, values)
        if values.dtype.kind == "O":  # few programs can colour by text
            layer, codes = coded(f"{name}_code", values)
            data, layers = data + appended.add(layer.name, codes), [*layers, layer]
    body = (
        f'<PolyData>\n{appended.fields(parts[0].crs, layers)}<Piece NumberOfPoints="{starts[-1]}"{counts}>\n'
        f"<Points>\n{points}</Points>\n{sections}<CellData>\n{data}</CellData>\n</Piece>\n</PolyData>\n"
    )
    path.write_bytes(appended.document("PolyData", body) + _END)


def _joined(parts: Sequence[Shapes]) -> dict[str, np.ndarray]:
    import pandas as pd

    from ..core.table import Table
    from .shapes import columns_of

    names = [{"layer": part.name} if len(parts) > 1 else {} for part in parts]
    frames = [pd.DataFrame(n | part.data, index=range(len(part.cells))) for n, part in zip(names, parts, strict=True)]
    return columns_of(Table.from_frame(pd.concat(frames), ""))


def read_vtk_volume(file: InputFile) -> BlockModel:
    """Read an image, a rectilinear grid, or a mesh of upright boxes. Point data become the blocks around the points."""
    import pyvista

    with pyvista.VtkErrorCatcher(send_to_logging=False) as catcher, pyvista.vtk_verbosity("off"):
        try:
            mesh = pyvista.read(file.path)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise Refusal(f"{file} is not a readable VTK file ({error}). Export it again.") from None
    if catcher.error_events or not mesh.n_cells:
        raise Refusal(f"{file} is cut short or is not a VTK grid. Export it again.")
    is_lattice = isinstance(mesh, pyvista.ImageData | pyvista.RectilinearGrid)
    on_points = is_lattice and not len(mesh.cell_data)
    fields = {name: [str(text) for text in np.ravel(mesh.field_data[name])] for name in mesh.field_data}
    layers, values = _arrays(file, mesh.point_data if on_points else mesh.cell_data, fields)
    origin, axes = np.zeros(3), np.eye(3)
    if not is_lattice:
        edges, index = _boxes(file, mesh.cast_to_unstructured_grid())
    else:
        if isinstance(mesh, pyvista.ImageData):
            origin, axes = np.array(mesh.origin), mesh.direction_matrix.T
            ends = np.reshape(mesh.extent, (3, 2))
            nodes = [np.arange(low, high + 1) * step for (low, high), step in zip(ends, mesh.spacing, strict=True)]
        else:
            nodes = [np.array(along, float) for along in (mesh.x, mesh.y, mesh.z)]
        signs = np.array([-1 if along[-1] < along[0] else 1 for along in nodes])
        nodes, axes = [along * sign for along, sign in zip(nodes, signs, strict=True)], axes * signs[:, None]
        thickness = min(np.diff(along).min() for along in nodes if len(along) > 1)
        edges = [_around(along, thickness) if on_points or len(along) == 1 else along for along in nodes]
        edges = [along[0] + edges_of(np.diff(along), str(file)) for along in edges]
        index = numbered([len(along) - 1 for along in edges], "F")
    if len(layers) and values.shape[1] != (mesh.n_points if on_points else mesh.n_cells):
        raise Refusal(f"{file} is cut short: it has fewer values than cells. Export it again.")
    return BlockModel(origin, edges, index, layers, values, axes, next(iter(fields.get("crs", [])), None))


def _around(nodes: np.ndarray, thickness: float) -> np.ndarray:
    gaps = np.diff(nodes) if len(nodes) > 1 else np.array([thickness])
    return np.concatenate([nodes[:1] - gaps[0] / 2, (nodes[1:] + nodes[:-1]) / 2, nodes[-1:] + gaps[-1] / 2])


def _boxes(file: InputFile, mesh: Any) -> tuple[list[np.ndarray], np.ndarray]:
    if len(mesh.cell_connectivity) == 8 * mesh.n_cells:
        corners = np.asarray(mesh.points, float)[mesh.cell_connectivity.reshape(-1, 8)]
        low, high = corners.min(axis=1), corners.max(axis=1)
        if (np.minimum(corners - low[:, None], high[:, None] - corners) <= 0.01 * (high - low)[:, None]).all():
            return lattice_of((low + high) / 2, high - low, str(file))
    raise Refusal(f"The cells of {file} are not upright boxes. Resample it to an image (.vti) first.")


def _arrays(file: InputFile, data: Any, fields: Mapping[str, list[str]]) -> tuple[list[Layer], np.ndarray]:
    layers, rows = [], []
    for name in data:
        values = np.asarray(data[name])
        if values.ndim > 1:
            progress.warn(f"{file}: '{name}' holds vectors and is left out.")
        elif not name.startswith("vtk"):
            layer, values = coded(name, values.astype(object)) if values.dtype.kind in "UO" else (Layer(name), values)
            if name + CATEGORIES in fields:
                pairs = [text.partition("=") for text in fields[name + CATEGORIES]]
                named = {int(code): text for code, _, text in pairs if code.removeprefix("-").isdecimal()}
                layer = replace(layer, categorical=True, categories=named)
            layers.append(layer)
            rows.append(values.astype(np.float32))
    if len({len(row) for row in rows}) > 1:
        raise Refusal(f"{file} is cut short: its arrays differ in length. Export it again.")
    return layers, np.array(rows)
