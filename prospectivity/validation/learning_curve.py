"""How skill grows with the known ore: whether more of it, or better evidence, is what a model lacks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core import progress
from ..core.tiles import map_tiles
from ..models.base import Model, Training
from .folds import Fold
from .held_out import HeldOut
from .ranks import Ranks

SHARES = (0.2, 0.4, 0.7, 1.0)
GROUND_CELLS, MOST_FOLDS = 2000, 5


def learning_curve(fit: Callable[[Training], Model], training: Training, held_out: HeldOut) -> np.ndarray:
    """Rows of: training groups with ore, AUC on their ore, and AUC on hidden ore.

    Each fold is fitted again on a growing share of its training groups.
    """
    labels, groups = training.labels, training.groups
    ground = held_out.ground.yardstick.take(slice(GROUND_CELLS))
    turn = np.random.default_rng(training.seed).permutation(groups.max() + 1)[groups]

    def point(job: tuple[float, Fold]) -> tuple[int, Ranks, Ranks]:
        share, fold = job
        turns = np.unique(turn[fold.train & labels.ore])
        count = max(1, round(share * len(turns)))
        fold = replace(fold, train=fold.train & ((turn <= turns[count - 1]) | (share == 1)))
        with progress.quiet():
            model = fit(training.take(fold.train))
        scores = model.score(ground)[0]
        seen, hidden = (
            Ranks.among(model.score(training.labelled.take(rows))[0], scores, labels.weights[rows], groups[rows])
            for rows in (fold.train & labels.ore, fold.test & labels.ore)
        )
        return count, seen, hidden

    curve, folds = [], [each.fold for each in held_out.scores[:MOST_FOLDS]]
    for share in SHARES:
        counts, seen, hidden = zip(*map_tiles(point, [(share, fold) for fold in folds], local=True), strict=True)
        curve.append([np.mean(counts), Ranks.pooled(seen).auc, Ranks.pooled(hidden).auc])
    return np.array(curve)
