"""The figures that papers give for a yes-or-no call on a sample with a fixed ratio of other cells to ore."""

import math
from dataclasses import dataclass

import numpy as np

from .held_out import HeldOut

# The score from which each classifier calls a cell ore, and the other cells for each ore cell in its paper.
CALLS: dict[str, tuple[float, int]] = {"naive_bayes": (0, 1), "svm": (0, 1), "logistic": (0.5, 1)} | dict.fromkeys(
    ("pu_random_forest", "pu_lightgbm", "pu_xgboost", "pu_catboost", "fuse"), (0.5, 2)
)


@dataclass(frozen=True)
class Confusion:
    """Hidden ore `found` and `missed`, and other cells called ore (`alarms`) or not (`passed`).

    The other cells are all of the sampled ground, weighted down to `ratio` for each ore cell. That is the average
    over every sample of that size, without the luck of drawing one.
    """

    found: float
    missed: float
    alarms: float
    passed: float
    roc_auc: float
    pr_auc: float

    @classmethod
    def of(cls, held_out: HeldOut, boundary: float, ratio: int) -> "Confusion":
        labels, counts = held_out.ground.labels, np.zeros(4)
        for each in held_out.scores:
            ore = labels.ore[each.fold.test]
            weights, called = labels.weights[each.fold.test][ore], each.hidden[ore] >= boundary
            others, alarms = ratio * weights.sum(), np.mean(each.yardstick >= boundary)
            counts += weights[called].sum(), weights[~called].sum(), others * alarms, others * (1 - alarms)
        ranks = held_out.ranks()
        return cls(*counts.tolist(), ranks.auc, ranks.average_precision(1 / (1 + ratio)))  # type: ignore[call-arg]

    def figures(self) -> dict[str, float]:
        """By their usual names. One with nothing to divide by is 0."""
        found, missed, alarms, passed = self.found, self.missed, self.alarms, self.passed
        margins = (found + alarms) * (found + missed) * (passed + alarms) * (passed + missed)
        return {
            "ROC AUC": self.roc_auc,
            "PR AUC": self.pr_auc,
            "Accuracy": (found + passed) / (found + missed + alarms + passed),
            "Precision": found / (found + alarms or 1),
            "Recall": found / (found + missed),
            "F1": 2 * found / (2 * found + alarms + missed),
            "MCC": (found * passed - alarms * missed) / (math.sqrt(margins) or 1),
        }
