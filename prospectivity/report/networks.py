"""The report's sections for the graph attention network."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap

from ..core.stack import ArrayStack
from ..validation.ranks import Estimate
from .figures import draw_map, new_figure
from .page import Page

LEVEL_COLOURS = ("#7f2704", "#e6550d", "#fdbe85", "#eeeeee")


def add_levels(page: Page, overview: ArrayStack, rows: Sequence[Mapping[str, Any]]) -> None:
    page.heading("Prospectivity levels")
    figure, axes = new_figure(size=(8.8, 5.2))
    best = np.fmin.reduce(overview.values[overview.index("level")], axis=0)
    draw_map(axes, overview.grid, best, "Level", cmap=ListedColormap(LEVEL_COLOURS), vmin=0.5, vmax=4.5)
    axes.images[0].colorbar.set_ticks([1, 2, 3, 4], labels=["1", "2", "3", "Background"])
    page.figure(figure, "The best level under each point." if overview.grid.is_3d else "")
    page.table(rows, "Each level includes those above it. The network was shown the known ore, so trust the hidden.")


def add_attention(page: Page, overview: ArrayStack) -> None:
    page.heading("Attention")
    plan = np.fmax.reduce(overview.values[overview.index("attention")], axis=0)
    known = plan[~np.isnan(plan)]
    extent = max(np.quantile(np.abs(known - 1), 0.99), 1e-3) if len(known) else 1
    figure, axes = new_figure(size=(8.8, 5.2))
    draw_map(axes, overview.grid, plan, "Attention received", cmap="PuOr_r", vmin=1 - extent, vmax=1 + extent)
    caption = "How much a cell's neighbours listen to it; 1 is an even share. It is not a map of ore."
    page.figure(figure, caption)


def ablation_summary(gain: Estimate) -> str:
    """What the knowledge edges did for the held-out AUC, in a sentence."""
    figures = f"{gain.value:+.3f} in held-out AUC (95% interval {gain.low:+.3f} to {gain.high:+.3f})"
    effect = "helped" if gain.low > 0 else "did harm" if gain.high < 0 else "made no clear difference"
    return f"Against the same network with plain edges, geological knowledge {effect}: {figures}."
