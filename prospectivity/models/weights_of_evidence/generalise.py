"""Pooling a layer's classes until each one that remains differs significantly from its neighbours."""

from typing import Literal

import numpy as np

from .weights import Counts, contrasts_of

Order = Literal["categorical", "ascending", "descending", "either"]
"""Ascending means that low values are favourable, as with distance to a fault."""

# A layer of unknown sense may turn back, as a signed distance does, but only on this much more evidence.
REVERSAL_MARGIN = 1.0


def pool_categories(counts: Counts, least_studentised: float) -> np.ndarray:
    """Number the significant categories from 0, and give all the rest one further number."""
    significant = np.abs(contrasts_of(counts, counts.total()).studentised) >= least_studentised
    return np.where(significant, np.cumsum(significant) - 1, significant.sum())


def pool_ranges(counts: Counts, order: Order, least_studentised: float, most: int) -> tuple[np.ndarray, Order]:
    """Number up to `most` runs of classes, and say which end of the layer is favourable.

    The first cut is where the cumulative studentised contrast peaks, which gives the classical binary map. Each further
    cut is found the same way within a run. The plain contrast is no guide: it peaks wherever the last deposit is
    enclosed, however much of the map that takes.
    """
    sense = {"ascending": 1.0, "descending": -1.0}.get(order, 0.0)
    starts = np.zeros(len(counts.units), int)
    for _ in range(most - 1):
        studentised = _studentised_cuts(counts, np.cumsum(starts))
        strength = studentised * sense if sense else np.abs(studentised)
        if order == "either":
            strength = np.maximum(strength, -strength - REVERSAL_MARGIN)
        if not (strength > 0).any():
            break
        best = int(strength.argmax())
        sense = sense or float(np.sign(studentised[best]))
        if strength[best] < least_studentised:
            break
        starts[best + 1] = 1
    return np.cumsum(starts), "descending" if sense < 0 else "ascending"


def membership_of(counts: Counts, groups: np.ndarray, *, ordered: bool) -> np.ndarray:
    """Each class's membership of "favourable": 1 in the best pooled class and 0 in the worst.

    The others take their weight's place between those two. An ordered layer's membership then runs evenly by area
    from the middle of each pooled class to the next, so that no step is left at an uncertain threshold.
    """
    pooled = counts.pooled(groups)
    weights = contrasts_of(pooled, pooled.total()).plus.weight
    membership = (weights - weights.min()) / (np.ptp(weights) or 1)
    if not ordered:
        return membership[groups]
    middles = np.cumsum(counts.units) - counts.units / 2
    runs = [np.flatnonzero(groups == group) for group in range(len(weights))]
    # Anchored on a class of each run, so that memberships of exactly 0 and 1 remain.
    anchors = [run[np.searchsorted(np.cumsum(counts.units[run]), counts.units[run].sum() / 2)] for run in runs]
    smooth = np.interp(middles, middles[anchors], membership)
    smooth[anchors] = membership
    return smooth


def _studentised_cuts(counts: Counts, groups: np.ndarray) -> np.ndarray:
    """For a cut after each class, the studentised contrast of the lower part of its run against the upper."""
    studentised = np.zeros(len(groups))
    for group in np.unique(groups):
        run = np.flatnonzero(groups == group)
        if counts.deposits[run].any():
            studentised[run[:-1]] = contrasts_of(counts[run].cumulative(), counts[run].total()).studentised[:-1]
    return studentised
