"""A 3D scene that a report's reader can turn: target shells, drillholes and wireframes."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..core.grid import Grid
from ..surfaces.mesh import Mesh
from ..surfaces.shells import simplified

TARGET_COLOURS = ("#b2182b", "#ef6548", "#fc8d59", "#fdbb84")
ORE_COLOUR = "#e6c200"
SURFACE_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#999999")
MOST_TRIANGLES = 60_000  # in each of the three groups, which keeps a report to a few megabytes
MOST_POINTS = 20_000
_SURFACES_SHOWN = 2  # the others wait in the legend, or they would hide the targets


def scene_figure(
    grid: Grid,
    targets: Sequence[Mesh] = (),
    *,
    known_ore: Sequence[Mesh] = (),
    surfaces: Sequence[Mesh] = (),
    holes: Mapping[str, np.ndarray] | None = None,
    ore_points: np.ndarray | None = None,
) -> Any:
    """A true-scale figure for `Page.scene`. `targets` are in rank order; `holes` maps IDs to (n, 3) paths."""
    # WebGL works in single precision, which would make UTM northings jump by half a metre.
    origin = np.array([*np.floor(np.array(grid.bounds[:2]) / 1000) * 1000, 0])
    figure = go.Figure()
    for rank, mesh in enumerate(targets):
        colour = TARGET_COLOURS[min(rank, len(TARGET_COLOURS) - 1)]
        figure.add_trace(_skin(mesh, len(targets), origin, color=colour))
    for mesh in known_ore:
        figure.add_trace(_skin(mesh, len(known_ore), origin, color=ORE_COLOUR))
    for number, (mesh, colour) in enumerate(zip(surfaces, cycle(SURFACE_COLOURS))):
        visible = number < _SURFACES_SHOWN or "legendonly"
        figure.add_trace(_skin(mesh, len(surfaces), origin, color=colour, opacity=0.25, visible=visible))
    if holes:
        figure.add_trace(_holes(holes, origin))
    if ore_points is not None and len(ore_points):
        shown = _axes(ore_points[:: 1 + len(ore_points) // MOST_POINTS], origin)
        figure.add_trace(
            go.Scatter3d(**shown, mode="markers", name="Ore samples", marker={"size": 2, "color": ORE_COLOUR})
        )

    titles = [
        f"{name} from {start:,.0f}" if start else name
        for name, start in zip(("Easting", "Northing", "Elevation"), origin, strict=True)
    ]
    axes = {f"{axis}axis": {"title": f"{title} ({grid.unit})"} for axis, title in zip("xyz", titles, strict=True)}
    figure.update_layout(
        scene={"aspectmode": "data", "camera": {"eye": {"x": 2.0, "y": -1.1, "z": 0.9}}, **axes},
        template="plotly_white",
        height=620,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        font={"size": 11},
        legend={"y": 0.9},
    )
    return figure


def _axes(points: np.ndarray, origin: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip("xyz", (points - origin).T.astype(np.float32), strict=True))


def _skin(mesh: Mesh, among: int, origin: np.ndarray, **style: Any) -> Any:
    light = simplified(mesh, max(500, MOST_TRIANGLES // among))
    corners = dict(zip("ijk", light.triangles.T.astype(np.int32), strict=True))
    name = escape(mesh.name, quote=False)
    hover = {"hoverinfo": "text", "hovertext": name}
    return go.Mesh3d(
        **_axes(light.vertices, origin),
        **corners,
        name=name,
        showlegend=True,
        lighting={"ambient": 0.55, "diffuse": 0.8},
        **hover,
        **style,
    )


def _holes(holes: Mapping[str, np.ndarray], origin: np.ndarray) -> Any:
    most = max(2, MOST_POINTS // len(holes))
    paths = [path[np.linspace(0, len(path) - 1, min(most, 20, len(path))).astype(int)] for path in holes.values()]
    points = np.concatenate([np.vstack([path, np.full(3, np.nan)]) for path in paths])
    labels = np.repeat([escape(str(name), quote=False) for name in holes], [len(path) + 1 for path in paths]).tolist()
    line = {"color": "#444444", "width": 2}
    return go.Scatter3d(
        **_axes(points, origin), mode="lines", name="Drillholes", line=line, text=labels, hoverinfo="text"
    )
