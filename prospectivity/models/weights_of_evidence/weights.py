"""The weights of a two-way table of deposits and ground (Bonham-Carter 1994, chapter 9)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = np.ndarray

# What stands in for a count of zero, whose logarithm would be infinite.
HALF = 0.5


@dataclass(frozen=True)
class Counts:
    """Deposits, and ground in unit areas, for each of a row of classes."""

    deposits: Numbers
    units: Numbers

    def __getitem__(self, classes: slice | NDArray[np.integer] | NDArray[np.bool_]) -> "Counts":
        """Pick classes."""
        return Counts(self.deposits[classes], self.units[classes])

    def total(self) -> "Counts":
        """Pool all the classes into one."""
        return Counts(self.deposits.sum(keepdims=True), self.units.sum(keepdims=True))

    def cumulative(self) -> "Counts":
        """Pool each class with those before it."""
        return Counts(np.cumsum(self.deposits), np.cumsum(self.units))

    def pooled(self, groups: NDArray[np.integer]) -> "Counts":
        """Pool the classes that share a group number."""
        return Counts(np.bincount(groups, self.deposits), np.bincount(groups, self.units))

    def rest_of(self, whole: "Counts") -> "Counts":
        """What remains of the whole beside each class, with rounding residue taken as zero."""
        deposits, units = whole.deposits - self.deposits, whole.units - self.units
        return Counts(
            np.where(deposits > 1e-11 * whole.deposits, deposits, 0),
            np.where(units > 1e-11 * whole.units, units, 0),
        )

    def odds(self) -> float:
        """The odds that a unit area anywhere in these classes holds a deposit."""
        deposits = max(self.deposits.sum(), 1e-9)
        return float(deposits / max(self.units.sum() - deposits, HALF))

    def without_zeros(self, odds: float) -> tuple[Numbers, Numbers]:
        """Return the mineralised and barren counts of each class, none of them zero.

        A class with no deposit gains half of one, together with the barren ground that goes with
        half a deposit at the prior `odds`. Its weight is then always negative, and fades to zero
        for a sliver; the half deposit alone would make any small empty class look favourable.
        A class whose deposits fill it keeps half a barren unit.
        """
        empty = self.deposits == 0
        least_barren = np.minimum(HALF, HALF * self.deposits / odds)
        barren = np.maximum(self.units - self.deposits, least_barren)
        return np.where(empty, HALF, self.deposits), np.where(empty, barren + HALF / odds, barren)


@dataclass(frozen=True)
class Weights:
    """Natural-log weights with their variances."""

    weight: Numbers
    variance: Numbers


@dataclass(frozen=True)
class Contrasts:
    """The weights for being inside (plus) and outside (minus) each class."""

    plus: Weights
    minus: Weights

    @property
    def contrast(self) -> Numbers:
        """How strongly deposits favour the class over the rest of the ground."""
        return self.plus.weight - self.minus.weight

    @property
    def deviation(self) -> Numbers:
        """The standard deviation of the contrast."""
        return np.sqrt(self.plus.variance + self.minus.variance)

    @property
    def studentised(self) -> Numbers:
        """The contrast in standard deviations."""
        return self.contrast / self.deviation


def weights_of(classes: Counts, whole: Counts) -> Weights:
    """Return the log of each class's odds of a deposit over the odds of the whole."""
    odds = whole.odds()
    mineralised, barren = classes.without_zeros(odds)
    return Weights(np.log(mineralised / barren / odds), 1 / mineralised + 1 / barren)


def contrasts_of(classes: Counts, whole: Counts) -> Contrasts:
    """Set each class against the rest of the whole.

    >>> one_class = Counts(deposits=np.array([8.0]), units=np.array([108.0]))
    >>> whole = Counts(deposits=np.array([10.0]), units=np.array([1010.0]))
    >>> float(contrasts_of(one_class, whole).contrast[0].round(3))  # ln(8/100) - ln(2/900)
    3.584
    """
    return Contrasts(weights_of(classes, whole), weights_of(classes.rest_of(whole), whole))


def fuzzy_weights_of(membership: ArrayLike, classes: Counts) -> Weights:
    """Return the weight for each class's membership of "favourable" (Cheng and Agterberg 1999).

    The ground of membership 1 and the ground of membership 0 give the two ordinary weights. In
    between, the likelihoods of those two sets are mixed in proportion to the membership.
    """
    membership = np.asarray(membership, float)
    ends = Counts(
        np.array([classes.deposits[membership == end].sum() for end in (1, 0)]),
        np.array([classes.units[membership == end].sum() for end in (1, 0)]),
    )
    odds = classes.odds()
    mineralised, barren = ends.without_zeros(odds)
    mix = np.column_stack([membership, 1 - membership])
    variance = sum(mix**2 @ count / (mix @ count) ** 2 for count in (mineralised, barren))
    return Weights(np.log((mix @ mineralised) / (mix @ barren) / odds), np.asarray(variance))
