"""Charts of grade and metal against fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..surfaces.controls import Profile
from .figures import COLOURS, new_figure


def profile_figure(profiles: Sequence[Profile], grade_label: str | None) -> Any:
    """A row for each field. With no grades, the "metal" is the ore's volume and there is no grade chart."""
    columns = 2 if grade_label else 1
    figure, grid = new_figure(len(profiles), columns, (8.8, 0.4 + 1.9 * len(profiles)), squeeze=False)
    for profile, row in zip(profiles, grid, strict=True):
        middles, widths = (profile.edges[1:] + profile.edges[:-1]) / 2, np.diff(profile.edges)
        shares = row[-1]
        shares.bar(
            middles, 100 * profile.metal, 0.9 * widths, color=COLOURS[3], label="Metal" if grade_label else "Ore"
        )
        shares.stairs(100 * profile.ground, profile.edges, color=COLOURS[6], label="All voxels")
        shares.set_ylabel("Share (%)")
        if grade_label:
            shares.stairs(100 * profile.graded, profile.edges, color=COLOURS[0], ls=":", label="Voxels with a grade")
            row[0].plot(middles, profile.grade, "o" if profile.labels else "o-", color=COLOURS[1], markersize=3)
            row[0].set(ylabel=grade_label, xlim=shares.get_xlim(), ylim=(0, None))
        for axes in row:
            axes.set_xlabel(profile.layer.name + (f" ({profile.layer.unit})" if profile.layer.unit else ""))
            if profile.labels:
                axes.set_xticks(middles, profile.labels, rotation=45 * (len(middles) > 5))
    figure.legend(*grid[0, -1].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
