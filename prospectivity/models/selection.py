"""Choose the layers worth modelling, from training cells alone, so that it can be done inside each fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from .association.conditions import Coding, Condition
from .association.method import ore_rules, training_rows
from .base import Training


def dropped_layers(training: Training, how: Literal["chi_square", "rules"]) -> list[int]:
    """The positions of the weaker half of the evidence layers; the Meiling study kept 9 of its 19.

    By "rules", a layer is worth the coverage times log lift of the rules that name it. Chi-square settles ties, as
    among the layers that no rule names.
    """
    parents = training.labelled.parents
    count = int((parents == np.arange(len(parents))).sum())
    rows = training_rows(training)
    rows = replace(rows, values=rows.values[:count])
    conditions = Coding().conditions(rows.values, training.layers[:count])
    worth = np.zeros(count)
    for rule in ore_rules(rows, conditions) if how == "rules" else []:
        worth[[condition.layer for condition in rule.conditions]] += rule.coverage * np.log(rule.lift)
    statistic, freedom = chi_square(rows.values, rows.ore, conditions)
    # Wilson and Hilferty's normal score compares tables of different sizes where p-values would all be 0.
    spread = 2 / (9 * np.maximum(freedom, 1))
    score = (np.cbrt(statistic / np.maximum(freedom, 1)) - 1 + spread) / np.sqrt(spread)
    order = np.lexsort((-np.where(freedom > 0, score, -np.inf), -worth))
    return sorted(order[-(-count // 2) :].tolist())


def chi_square(features: np.ndarray, ore: np.ndarray, conditions: Sequence[Condition]) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's statistic, and its degrees of freedom, for each layer's classes against ore. Gaps are left out."""
    classes = np.where(np.isnan(features), -1, 0)
    for number, condition in enumerate(conditions, 1):
        classes[condition.layer, condition.met(features)] = number
    statistic, freedom = np.zeros((2, len(features)))
    for position, own in enumerate(classes):
        known = own >= 0
        codes = np.unique(own[known], return_inverse=True)[1]
        totals, found = np.bincount(codes), np.bincount(codes, ore[known])
        if 0 < found.sum() < totals.sum():
            rate = found.sum() / totals.sum()
            statistic[position] = ((found - totals * rate) ** 2 / (totals * rate * (1 - rate))).sum()
            freedom[position] = len(totals) - 1
    return statistic, freedom
