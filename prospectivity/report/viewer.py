"""An interactive PyVista window on a voxel model, drillholes and wireframes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pyvista

from ..core.stack import Stack
from ..surfaces.mesh import Mesh
from ..surfaces.shells import voxel_shell
from .subsurface import OUTLINE_COLOURS, ColourScale, Drilling, colour_scale

WINDOW = (1280, 800)
TOP_SHARE = 0.02  # of the voxels, shown until the threshold is moved
_AXES = ("Easting", "Northing", "Elevation")
_TARGET_COLOUR = "#b2182b"
_MOST_SWITCHES = 16


class Viewer:
    """Three slices and a threshold, each on a slider, and a switch for everything shown. L changes the layer."""

    def __init__(self, off_screen: bool) -> None:
        self.plotter = pyvista.Plotter(off_screen=off_screen, window_size=list(WINDOW), title="Prospectivity 3D viewer")
        self.plotter.set_background("white")
        self.actors: dict[str, list[Any]] = {}
        self.sliders: dict[str, Any] = {}
        self._hidden: set[str] = set()

    def add_model(self, stack: Stack, position: int, threshold: float | None) -> None:
        self._stack = stack
        self.show_layer(position, threshold)
        if len(stack.layers) > 1:
            self.plotter.add_key_event("l", lambda: self.show_layer((self._position + 1) % len(stack.layers)))

    def show_layer(self, position: int, threshold: float | None = None) -> None:
        grid, layer = self._stack.grid, self._stack.layers[position]
        self._position, values = position, self._stack.take([position]).load().values[0]
        if self.sliders:
            self.plotter.remove_scalar_bar(self._scale.title)
            self.plotter.widgets.clear_slider_widgets()
        self._scale = colour_scale(layer, values)
        self._values = self._scale.shown(values)
        self._low_matters = layer.style == "reversed"
        known = self._values[np.isfinite(self._values)]
        known = known if len(known) else np.zeros(1)
        if threshold is None:
            threshold = float(np.quantile(known, TOP_SHARE if self._low_matters else 1 - TOP_SHARE, method="nearest"))
        elif self._scale.labels:
            threshold = float(self._scale.shown(np.array(threshold)))
        rule = "Category" if self._scale.labels else "At most" if self._low_matters else "At least"
        limits = (min(known.min(), threshold), max(known.max(), threshold))
        self._slider(0, rule, self.set_threshold, limits, threshold, "%.3g")
        # The slices start at the back and the floor, where they hide nothing.
        for axis, centres in enumerate(grid.axes()):
            move = partial(self.set_slice, axis)
            self._slider(axis + 1, _AXES[axis], move, (centres.min(), centres.max()), centres[0], "%.0f")
        hint = "    (L: next layer)" * (len(self._stack.layers) > 1)
        self.plotter.add_text(layer.name + hint, "upper_edge", font_size=10, color="black", name="title")

    def set_threshold(self, threshold: float) -> None:
        """Show the voxels that pass, as a skin coloured by their values."""
        values, grid = self._values, self._stack.grid
        passed = values <= threshold if self._low_matters else values >= threshold
        cells = np.flatnonzero(values == round(threshold) if self._scale.labels else passed)
        self.shown_voxels = len(cells)
        if not len(cells):
            self.plotter.remove_actor("Voxels")
            self.actors["Voxels"] = []
            return
        skin = voxel_shell("", grid, cells)
        vectors = skin.area_vectors
        inward = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * min(grid.spacing) / 2
        surface = _polydata(skin)
        surface.cell_data["value"] = values.ravel()[grid.locate(skin.corners.mean(axis=1) - inward)]
        self._add("Voxels", surface, **_coloured(self._scale, 0), ambient=0.25)

    def set_slice(self, axis: int, position: float) -> None:
        grid = self._stack.grid
        index = int(np.abs(grid.axes()[axis] - position).argmin())
        values = np.take(self._values, [index], axis=2 - axis)[:, ::-1]
        origin, size = [*grid.bounds[:2], grid.z_min], [count + 1 for count in values.shape[::-1]]
        origin[axis], size[axis] = position, 1
        image = pyvista.ImageData(dimensions=size, spacing=grid.spacing[::-1], origin=origin)
        image.cell_data["value"] = values.ravel()
        if np.isfinite(values).any():
            image = image.extract_cells(np.flatnonzero(np.isfinite(values)))
        self._add(f"{_AXES[axis]} slice", image, **_coloured(self._scale, 0), lighting=False, nan_opacity=0)

    def add_surfaces(self, meshes: Sequence[Mesh]) -> None:
        for mesh, colour in zip(meshes, cycle(OUTLINE_COLOURS[2:] + OUTLINE_COLOURS[:2])):
            self._add(mesh.name, _polydata(mesh), color=colour, opacity=0.3, smooth_shading=True, ambient=0.3)

    def add_targets(self, mesh: Mesh) -> None:
        self._add("Targets", _polydata(mesh), color=_TARGET_COLOUR, opacity=0.45, ambient=0.3)

    def add_drilling(self, drilling: Drilling) -> None:
        self._add("Holes", pyvista.line_segments_from_points(drilling.traces.reshape(-1, 3)), color="#333333")
        if drilling.scale and len(drilling.values):
            # Barren core would bury the model in tubes, so only the richer part of a grade is drawn.
            values = drilling.scale.shown(drilling.values)
            drawn = np.isfinite(values) if drilling.scale.labels else values >= np.quantile(values, 0.75)
            lines = pyvista.line_segments_from_points(drilling.intervals[drawn].reshape(-1, 3))
            lines.cell_data["value"] = values[drawn]
            self._add("Intervals", lines, **_coloured(drilling.scale, 1), line_width=5, lighting=False)

    def finish(self, unit: str) -> None:
        """Add the switches and axes, and look from the south-east."""
        plotter = self.plotter
        for row, name in enumerate(list(self.actors)[:_MOST_SWITCHES]):
            height = WINDOW[1] - 60 - 26 * row
            switch = partial(self.set_visible, name)
            plotter.add_checkbox_button_widget(switch, True, (12, height), 18, 2, color_on="#0072b2", color_off="white")
            plotter.add_text(name, (38, height), font_size=7, color="black")
        titles = {f"{axis}title": f"{name} ({unit})" for axis, name in zip("xyz", _AXES, strict=True)}
        counts = {f"n_{axis}labels": 3 for axis in "xyz"}
        plotter.show_bounds(
            location="outer",
            color="#555555",
            font_size=10,
            fmt="%.0f",
            bold=False,
            use_3d_text=False,
            **titles,
            **counts,
        )
        plotter.view_vector((1, -0.55, 0.5), (0, 0, 1))
        plotter.enable_terrain_style(mouse_wheel_zooms=True)
        plotter.camera.zoom(1.1)

    def set_visible(self, name: str, visible: bool) -> None:
        (self._hidden.discard if visible else self._hidden.add)(name)
        for actor in self.actors[name]:
            actor.visibility = bool(visible)

    def _add(self, name: str, dataset: Any, **style: Any) -> None:
        actor = self.plotter.add_mesh(dataset, name=name, reset_camera=False, render=False, **style)
        actor.visibility = name not in self._hidden
        self.actors[name] = [actor]

    def _slider(
        self, slot: int, title: str, move: Callable[[float], None], limits: tuple[float, float], start: float, form: str
    ) -> None:
        left, (low, high) = 0.04 + 0.24 * slot, map(float, limits)
        self.sliders[title] = self.plotter.add_slider_widget(
            lambda value: move(value),  # PyVista cannot inspect a partial
            (low, high if high > low else low + 1),
            float(start),
            title,
            (left, 0.07),
            (left + 0.2, 0.07),
            color="black",
            fmt=form,
            title_height=0.02,
            slider_width=0.02,
            tube_width=0.004,
        )


def _polydata(mesh: Mesh) -> Any:
    return pyvista.PolyData.from_regular_faces(mesh.vertices, mesh.triangles)


def _coloured(scale: ColourScale, slot: int) -> dict[str, Any]:
    bar = {"title": scale.title, "vertical": True, "position_x": 0.9, "position_y": 0.56 - 0.4 * slot, "height": 0.32}
    bar |= {"width": 0.05, "color": "black", "title_font_size": 14, "label_font_size": 12, "fmt": "%.3g"}
    return {
        "scalars": "value",
        "cmap": scale.colours,
        "clim": (scale.norm.vmin, scale.norm.vmax),
        "annotations": {float(position): label for position, label in enumerate(scale.labels)},
        "scalar_bar_args": bar | {"n_labels": 0 if scale.labels else 4},
    }
