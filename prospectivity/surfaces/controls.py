"""How ore sits on each field: grade and metal by class, and ore's statistics beside those of all the ground."""

from dataclasses import dataclass

import numpy as np

from ..core.stack import Layer

CLASSES = 20
FEWEST_FOR_GRADE = 3


@dataclass(frozen=True)
class Profile:
    """By class of one field: mean grade, and shares of the metal, of the graded voxels and of all voxels.

    A numeric field has `edges`, and a categorical one `labels`.
    """

    layer: Layer
    edges: np.ndarray
    labels: list[str]
    grade: np.ndarray
    metal: np.ndarray
    graded: np.ndarray
    ground: np.ndarray


def profile(layer: Layer, everywhere: np.ndarray, values: np.ndarray, grades: np.ndarray, ore: np.ndarray) -> Profile:
    """`values`, `grades` and the flag `ore` are for the graded voxels. Metal is that of ore, at one density."""
    known = np.isfinite(values)
    everywhere, values, grades, ore = everywhere[np.isfinite(everywhere)], values[known], grades[known], ore[known]
    if layer.categorical or layer.style == "flag":
        codes = np.union1d(everywhere, values)
        edges, labels = np.arange(len(codes) + 1) - 0.5, [layer.category(code) for code in codes]
        everywhere, values = np.searchsorted(codes, everywhere), np.searchsorted(codes, values)
    else:
        # Classes span the graded ground: over the whole grid, a narrow ore zone would fall in one.
        edges, labels = np.histogram_bin_edges(values.astype(float), CLASSES), []
    count, total, metal = (np.histogram(values, edges, weights=w)[0] for w in (None, grades, grades * ore))
    grade = np.where(count >= FEWEST_FOR_GRADE, total / np.maximum(count, 1), np.nan)
    ground = np.histogram(everywhere, edges)[0] / max(len(everywhere), 1)
    return Profile(layer, edges, labels, grade, metal / (metal.sum() or 1), count / max(len(values), 1), ground)


def statistics(layer: Layer, groups: dict[str, np.ndarray]) -> list[dict[str, object]]:
    """A row for each group of voxels. A category's row has, as its mean, the share of the group that it takes."""
    known = {group: values[np.isfinite(values)].astype(float) for group, values in groups.items()}
    if layer.categorical:
        return [
            {"field": f"{layer.name} = {layer.category(code)}", "group": group, "voxels": len(values)}
            | {"mean": float(np.mean(values == code)) if len(values) else np.nan}
            for code in np.unique(np.concatenate(list(known.values())))
            for group, values in known.items()
        ]
    rows: list[dict[str, object]] = []
    for group, values in known.items():
        rows.append({"field": layer.name, "group": group, "voxels": len(values)})
        if len(values):
            quartiles = zip(
                ("min", "q25", "median", "q75", "max"), np.percentile(values, [0, 25, 50, 75, 100]), strict=True
            )
            rows[-1] |= {"mean": values.mean(), "std": values.std(ddof=min(1, len(values) - 1)), **dict(quartiles)}
    return rows
