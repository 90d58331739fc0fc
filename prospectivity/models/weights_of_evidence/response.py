"""From each layer's tally to its weights, and from all the weights to a posterior probability."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.errors import Refusal
from .generalise import Order, membership_of, pool_categories, pool_ranges
from .tally import Tally
from .weights import Weights, fuzzy_weights_of, weights_of

# Up to this many steps, comparing with each is quicker than a binary search.
FEW_BREAKS = 12


@dataclass(frozen=True)
class Settings:
    """How classes are pooled: see `generalise`."""

    least_studentised: float
    most_classes: int
    fuzzy: bool


@dataclass(frozen=True)
class Steps:
    """A layer's weight and its variance as step functions.

    Step i holds the values above break i - 1, up to and including break i. The last step is for missing data.
    """

    breaks: np.ndarray
    weight: np.ndarray
    variance: np.ndarray

    def __post_init__(self) -> None:
        if not np.shape(self.weight) == np.shape(self.variance) == (len(self.breaks) + 2,):
            raise Refusal("The model's weights are damaged. Train and save the model again.")

    def locate(self, values: np.ndarray) -> np.ndarray:
        if len(self.breaks) > FEW_BREAKS:
            return np.searchsorted(self.breaks, values) + np.isnan(values)
        step = np.isnan(values) * np.uint8(len(self.breaks) + 1)
        for limit in self.breaks:
            step += values > limit
        return step.astype(np.intp)


@dataclass(frozen=True)
class WeightedLayer:
    """A tally with each class's pooled class, its fuzzy membership if any, and the weight that it is mapped with."""

    tally: Tally
    order: Order
    groups: np.ndarray
    membership: np.ndarray | None
    weights: Weights

    @property
    def informative(self) -> bool:
        return bool(self.weights.weight.any())

    def steps(self) -> Steps:
        """Missing data, and a category never seen, weigh nothing but add the variance of not knowing the class."""
        units = self.tally.counts.units
        unknown = float(units @ np.expm1(self.weights.weight) ** 2 / (units.sum() or 1))
        table = np.column_stack([self.weights.weight, self.weights.variance])
        breaks = self.tally.upper[:-1]
        if self.order == "categorical" or not len(table):
            codes = self.tally.upper
            breaks = np.column_stack([np.nextafter(codes, np.float32(-np.inf)), codes]).ravel()
            table = np.insert(table, np.arange(len(codes) + 1), [0, unknown], axis=0)
        changes = np.diff(table, axis=0).any(axis=1)
        weight, variance = np.vstack([table[np.append(changes, True)], [0, unknown]]).T
        return Steps(breaks[changes].astype(np.float32), weight.astype(np.float32), variance.astype(np.float32))


def weigh(tally: Tally, order: Order, settings: Settings) -> WeightedLayer:
    """Weigh a layer on the ground where it has data, so that deposits in its gaps do not count against it."""
    counts = tally.counts
    if order == "categorical":
        groups = pool_categories(counts, settings.least_studentised)
    else:
        groups, order = pool_ranges(counts, order, settings.least_studentised, settings.most_classes)
    if not (groups.any() and counts.deposits.any()):
        nothing = np.zeros(len(groups))
        return WeightedLayer(tally, order, np.zeros_like(groups), None, Weights(nothing, nothing))
    if settings.fuzzy:
        membership = membership_of(counts, groups, ordered=order != "categorical")
        fuzzy = fuzzy_weights_of(membership, counts)
        # Mixed weights need not predict the deposits that there are, and any surplus would favour ground with data
        # over ground without.
        surplus = np.average(np.exp(fuzzy.weight), weights=np.maximum(counts.units - counts.deposits, 1e-12))
        return WeightedLayer(tally, order, groups, membership, Weights(fuzzy.weight - np.log(surplus), fuzzy.variance))
    return WeightedLayer(tally, order, groups, None, weights_of(counts.pooled(groups)[groups], counts.total()))


def posterior_of(layers: Sequence[Steps], values: np.ndarray, deposits: float, prior_odds: float) -> np.ndarray:
    """Return (3, n): the posterior, its standard deviation, and their ratio, for (layers, n) values.

    The variance is Bonham-Carter's (1994), P² (1 / deposits + the weights' variances). That is made for small P, so it
    is held to P (1 - P), the most that a probability can vary.
    """
    log_odds = np.full(values.shape[1], np.log(prior_odds), np.float32)
    variance = np.full(values.shape[1], 1 / deposits, np.float32)
    for steps, band in zip(layers, values, strict=True):
        step = steps.locate(band)
        log_odds += steps.weight.take(step)
        variance += steps.variance.take(step)
    odds = np.exp(np.clip(log_odds, -80, 80))
    posterior = odds / (1 + odds)
    relative = np.sqrt(np.minimum(variance, 1 / odds))
    return np.stack([posterior, posterior * relative, 1 / relative])
