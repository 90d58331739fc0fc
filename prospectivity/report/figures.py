"""The look that all figures share, and a map to draw on."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..core.grid import Grid

# Okabe and Ito's colours, which stay distinct with any common colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999")

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
        "legend.frameon": False,
        "text.parse_math": False,  # a layer called $x$ is a name
        "axes.formatter.useoffset": False,
    }
)


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (8.8, 4), **options: Any
) -> tuple[Any, Any]:
    """A figure and its axes, as `pyplot.subplots` gives, with no window and no global state."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def logarithmic(axes: Any, along: str) -> None:
    """Put "x" or "y" on a log scale with plain labels. matplotlib's own are mathematical text, which is off here."""
    axes.set(**{f"{along}scale": "log"})
    axis = getattr(axes, f"{along}axis")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def draw_map(axes: Any, grid: Grid, plan: np.ndarray, label: str, **options: Any) -> None:
    """Draw (rows, columns) values in map coordinates, with a colour bar. `options` go to `imshow`."""
    west, south, east, north = grid.bounds
    picture = axes.imshow(plan, extent=(west, east, south, north), **{"interpolation": "nearest"} | options)
    axes.figure.colorbar(picture, ax=axes, label=label, shrink=0.7)
    axes.ticklabel_format(style="plain")
    axes.locator_params(nbins=5)
    axes.set(xlabel=f"Easting ({grid.unit})", ylabel=f"Northing ({grid.unit})")
