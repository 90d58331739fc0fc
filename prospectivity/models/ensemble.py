"""The default model: bags of shallow extra trees and ridge logistic regression, on normal scores and context.

Surveys have dozens of deposits in a handful of camps, so whatever can memorise them does. Both members are held to
broad patterns, and they err in different ways.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.forest import Forest
from ..core.stack import Stack
from .base import Features, Method, Model, Sample, State, Training
from .context import block_size, context_features
from .encoding import Encoder
from .logistic import ridge_logistic

BAGS = 5
TREES = 24
ORE_ROWS, CONTRAST_ROWS = 1000, 1500
PENALTY = 30.0
CHUNK = 8192  # cells whose columns stay in the processor's cache
CALIBRATION_CELLS = 8000


@dataclass(frozen=True)
class _Bag:
    """Its score is `tree_scale` times the forest, plus a linear part, each with a spread of 1 over the ground."""

    forest: Forest
    tree_scale: float
    coefficients: np.ndarray
    offset: float


@dataclass(frozen=True)
class _Fitted(Model):
    """`knots` are the raw scores at which the shares of ground in `_SHARES` lie below."""

    encoder: Encoder
    bags: Sequence[_Bag]
    knots: np.ndarray

    def raw(self, values: np.ndarray) -> np.ndarray:
        """(bags, n) scores before they become ranks."""
        scores = np.empty((len(self.bags), values.shape[1]), np.float32)
        coefficients = np.array([bag.coefficients for bag in self.bags], np.float32)
        for start in range(0, values.shape[1], CHUNK):
            encoded = self.encoder.encode(values[:, start : start + CHUNK])
            for bag, linear, out in zip(self.bags, coefficients @ encoded, scores, strict=True):
                out[start : start + CHUNK] = linear + bag.tree_scale * bag.forest.predict(encoded) + bag.offset
        return scores

    def score(self, sample: Sample) -> np.ndarray:
        raw = self.raw(sample.values)
        mean, spread = raw.mean(axis=0), raw.std(axis=0)
        low, score, high = (np.interp(each, self.knots, _SHARES) for each in (mean - spread, mean, mean + spread))
        return np.array([score, (high - low) / 2], np.float32)

    def state(self) -> State:
        bags = [vars(bag) | {"forest": bag.forest.arrays()} for bag in self.bags]
        return {"encoder": self.encoder.state(), "bags": bags, "knots": self.knots}


# The outer shares belong to knots far beyond the sample, so that the best cells of all still differ in score.
_INNER = 1 / (1 + np.exp(-np.linspace(-7, 7, 29)))
_SHARES = np.concatenate([[0, 1e-4], _INNER, [1 - 1e-4, 1]])


class Ensemble(Method):
    name = "ensemble"
    title = "Default ensemble"

    def settings(self, evidence: Stack, background: Sample, ground_cells: int) -> State:
        return {"block_metres": block_size(evidence.grid, ground_cells)}

    def features(self, evidence: Stack, settings: State) -> Features:
        return context_features(evidence, settings["block_metres"])

    def fit(self, training: Training) -> Model:
        generator, encoder = np.random.default_rng(training.seed), Encoder.fit(training)
        ground = training.background.values[:, :CALIBRATION_CELLS]
        encoded = encoder.encode(ground)
        camps = np.unique(training.groups[training.labels.ore], return_inverse=True)[1]
        # Each bag does without a fifth of the camps, so the spread shows how much the map hangs on any of them.
        absent_from = generator.permutation(camps.max() + 1)[camps] % BAGS if camps.max() >= BAGS - 1 else camps * 0 - 1
        bags = [_fit_bag(training, encoder, absent_from != bag, encoded, generator) for bag in range(BAGS)]
        raw = _Fitted(encoder, bags, np.empty(0)).raw(ground).mean(axis=0)
        inner = np.quantile(raw, _INNER) + 1e-5 * np.arange(len(_INNER))
        return _Fitted(encoder, bags, np.concatenate([inner[0] - [50, 2], inner, inner[-1] + [2, 50]]))

    def restore(self, state: State) -> Model:
        bags = [_Bag(**bag | {"forest": Forest(**bag["forest"])}) for bag in state["bags"]]
        return _Fitted(Encoder(**state["encoder"]), bags, state["knots"])


def _fit_bag(
    training: Training, encoder: Encoder, present: np.ndarray, ground: np.ndarray, generator: np.random.Generator
) -> _Bag:
    from sklearn.ensemble import ExtraTreesClassifier

    rows = generator.permutation(np.flatnonzero(present))[:ORE_ROWS]
    others = training.contrast(CONTRAST_ROWS, generator)
    design = encoder.design(training.ore.values[:, rows], others.values, generator)
    ore = np.arange(len(design)) < len(rows)
    # Ore cells of one deposit or camp repeat each other, so the evidence is worth only so many deposits.
    worth = min(training.labels.ore_sites, 4 * len(np.unique(training.groups[training.labels.ore])))
    weights = training.ore_weights[rows]
    weights = worth * np.append(weights / weights.sum(), np.full(len(others), 1 / len(others)))
    trees = ExtraTreesClassifier(TREES, max_leaf_nodes=12, min_samples_leaf=25, random_state=generator.integers(2**31))
    forest = Forest.from_model(trees.fit(design, ore, weights))
    coefficients = ridge_logistic(design, ore, weights, PENALTY)[:-1]
    by_trees, by_line = forest.predict(ground), coefficients @ ground
    tree_scale, line_scale = (float(0.5 / max(each.std(), 1e-6)) for each in (by_trees, by_line))
    offset = -tree_scale * by_trees.mean() - line_scale * by_line.mean()
    return _Bag(forest, tree_scale, coefficients * line_scale, float(offset))
