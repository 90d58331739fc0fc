"""Ranked zones as a table of targets."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from ..core.grid import Grid
from ..core.stack import Stack
from ..models.base import Features, Model, Sample
from ..models.ground import with_features
from . import reasons
from .zones import Zone

CELLS_EXPLAINED = 16


@dataclass(frozen=True)
class Explainer:
    """`added` gives (layers, n) contributions for a sample of `evidence`; `ground` is a random sample of its values."""

    evidence: Stack
    ground: np.ndarray
    added: Callable[[Sample], np.ndarray]


def model_explainer(model: Model, features: Features, evidence: Stack, ground: np.ndarray) -> Explainer:
    """Reasons from the model itself."""
    count = len(evidence.layers)
    return Explainer(
        evidence, ground, lambda cells: reasons.contributions(model, with_features(cells, features), count)
    )


def best_of_each_class(zones: Sequence[Zone], count: int) -> list[Zone]:
    """So that the known deposits, which score high by construction, cannot crowd out the new ground."""
    seen = np.cumsum([[zone.holds_known, not zone.holds_known] for zone in zones], axis=0)
    return [zone for zone, counts in zip(zones, seen, strict=True) if counts[int(not zone.holds_known)] <= count]


def describe(
    zones: Sequence[Zone],
    grid: Grid,
    known: np.ndarray,
    *,
    explainer: Explainer | None = None,
    holes: np.ndarray | None = None,
    flags: Stack | None = None,
) -> dict[str, np.ndarray]:
    """Columns of the table. `known` holds the cell of each deposit, and `holes` points along the drillholes."""
    points = [grid.centres_of(zone.cells) for zone in zones]
    counts = np.array([len(zone.cells) for zone in zones], int)

    def column(values: Sequence[Any], kind: type = float) -> np.ndarray:
        return np.array(values, kind)

    def nearest(others: np.ndarray) -> np.ndarray:
        tree = KDTree(others if grid.is_3d else others * [1, 1, 0])
        return column([tree.query(each)[0].min() for each in points])

    table = {
        "rank": np.arange(1, len(zones) + 1),
        "class": column(["A" if zone.holds_known else "B" for zone in zones], object),
        "score": column([zone.score for zone in zones]),
        "score_mean": column([zone.scores.mean(dtype=float) for zone in zones]),
        "score_max": column([zone.scores[0] for zone in zones]),
        **({"volume": counts * grid.cell_volume} if grid.is_3d else {"area_km2": counts * grid.cell_area_km2}),
        **{axis: column([each[:, i].mean() for each in points]) for i, axis in enumerate("xyz"[: 2 + grid.is_3d])},
    }
    if grid.is_3d:
        table["z_min"] = column([each[:, 2].min() for each in points]) - grid.cell_height / 2
        table["z_max"] = column([each[:, 2].max() for each in points]) + grid.cell_height / 2
    if len(known):
        inside = column([np.isin(known, zone.cells).sum() for zone in zones], int)
        table |= {"ore_voxels" if grid.is_3d else "deposits": inside, "nearest_ore": nearest(grid.centres_of(known))}
    if holes is not None:
        table["nearest_hole"] = nearest(holes)
    picks = [zone.cells[np.linspace(0, len(zone.cells) // 2, CELLS_EXPLAINED).astype(int)] for zone in zones]
    cells = np.array(picks, int).ravel()
    if flags is not None:
        for name, values in zip(flags.names, flags.sample(cells), strict=True):
            table[name] = values.reshape(-1, CELLS_EXPLAINED).mean(axis=1, dtype=float)
    words, shares = [""] * len(zones), ["{}"] * len(zones)
    if explainer and zones:
        evidence = explainer.evidence
        sample = Sample(evidence, np.arange(len(evidence.layers)), cells, evidence.sample(cells))
        parts = (np.split(array, len(zones), axis=1) for array in (explainer.added(sample), sample.values))
        for i, (added, values) in enumerate(zip(*parts, strict=True)):
            by_share = reasons.shares(evidence.layers, added)
            words[i] = reasons.in_words(evidence.layers, by_share, values, explainer.ground)
            shares[i] = json.dumps(by_share, ensure_ascii=False)
    return table | {"reasons": column(words, object), "contributions": column(shares, object)}
