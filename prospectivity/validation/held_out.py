"""Fit without each fold, and score what was hidden, beside rivals that need no model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..core import progress
from ..core.tiles import map_tiles
from ..models.base import Model, Sample, Training
from ..models.ground import Ground
from .folds import Fold
from .ranks import Ranks

NEAREST, DEPTH = "Nearness to known ore", "Depth alone"
IMPORTANCE_CELLS = 1500
LEAST_UNSEEN = 0.2  # with less of the ground left than this, all of it is used


@dataclass(frozen=True)
class FoldScores:
    """Scores of a fold's hidden rows of the labels, and of the yardstick. `model` is absent for a rival."""

    fold: Fold
    hidden: np.ndarray
    yardstick: np.ndarray
    model: Model | None = None


@dataclass(frozen=True)
class HeldOut:
    """One way of scoring, tried on every fold."""

    ground: Ground
    groups: np.ndarray
    scores: Sequence[FoldScores]

    @cached_property
    def unseen(self) -> list[np.ndarray]:
        """For each fold, the yardstick's cells that are as far from the training labels as hidden ore must be.

        Ranking hidden ore against nearer ground too would make a model with no skill look worse than chance.
        """
        grid, cells = self.ground.evidence.grid, self.ground.labels.cells
        points, masks = grid.centres_of(self.ground.yardstick.cells), []
        for fold in (each.fold for each in self.scores):
            near = KDTree(grid.centres_of(cells[fold.train])).query(points, distance_upper_bound=fold.buffer)[0]
            masks.append(np.isinf(near) | (np.isinf(near).mean() < LEAST_UNSEEN))
        return masks

    def ranks(self, rows: np.ndarray | None = None, cells: np.ndarray | None = None, *, whole: bool = False) -> Ranks:
        """Hidden ore among the unseen ground, or the `whole` of it; or only some `rows` among some `cells`."""
        labels, parts = self.ground.labels, []
        for each, unseen in zip(self.scores, self.unseen, strict=True):
            wanted = (labels.ore if rows is None else labels.ore & rows)[each.fold.test]
            hidden = np.flatnonzero(each.fold.test)[wanted]
            among = unseen | whole
            if cells is not None:
                among = among & cells if (among & cells).any() else cells
            ground = each.yardstick[among[: len(each.yardstick)]]
            parts.append(Ranks.among(each.hidden[wanted], ground, labels.weights[hidden], self.groups[hidden]))
        return Ranks.pooled(parts)

    def ranks_among_barren(self) -> Ranks | None:
        """Hidden ore among hidden barren samples: the harder test, since both lie where someone chose to drill."""
        ore = np.concatenate([self.ground.labels.ore[each.fold.test] for each in self.scores])
        if ore.all():
            return None
        ones = [np.ones(len(each.hidden)) for each in self.scores]
        shares = Ranks.pooled(
            [Ranks.among(e.hidden, e.yardstick, n, n) for e, n in zip(self.scores, ones, strict=True)]
        )
        own = self.ranks()
        return Ranks.among(-shares.middle[ore], -shares.middle[~ore], own.weights, own.groups)


def cross_validate(
    fit: Callable[[Training], Model], training: Training, ground: Ground, folds: Sequence[Fold]
) -> HeldOut:
    """Every fitted step happens in `fit`, which sees only a fold's training rows. `ground` has its features."""

    def run(fold: Fold) -> FoldScores:
        with progress.quiet():
            model = fit(training.take(fold.train))
        hidden = ground.labelled.take(fold.test)
        scores = model.score(hidden.followed_by(ground.yardstick))[0]
        return FoldScores(fold, scores[: len(hidden)], scores[len(hidden) :], model)

    return HeldOut(ground, training.groups, list(map_tiles(run, folds, local=True)))


def rivals(ground: Ground, groups: np.ndarray, folds: Sequence[Fold]) -> dict[str, HeldOut]:
    """Looking next to known ore and, in 3D, looking at the elevations where it is known."""
    grid, labels = ground.evidence.grid, ground.labels
    labelled, yardstick = grid.centres_of(labels.cells), grid.centres_of(ground.yardstick.cells)

    def nearness(known: np.ndarray, points: np.ndarray) -> np.ndarray:
        return -KDTree(known).query(points)[0]

    def depth(known: np.ndarray, points: np.ndarray) -> np.ndarray:
        levels, which = np.unique(points[:, 2], return_inverse=True)
        width = max(grid.cell_height, known[:, 2].std() / 2)
        return np.exp(-0.5 * ((levels[:, None] - known[:, 2]) / width) ** 2).sum(axis=1)[which]

    tried = {}
    for name, rule in {NEAREST: nearness, **({DEPTH: depth} if grid.levels > 1 else {})}.items():
        knowns = [labelled[fold.train & labels.ore] for fold in folds]
        scores = [
            FoldScores(f, rule(k, labelled[f.test]), rule(k, yardstick)) for f, k in zip(folds, knowns, strict=True)
        ]
        tried[name] = HeldOut(ground, groups, scores)
    return tried


def importance(held_out: HeldOut, layers: int) -> np.ndarray:
    """How far the held-out AUC falls when each evidence layer is taken away from the fitted models."""
    ground = held_out.ground
    few = ground.yardstick.take(slice(IMPORTANCE_CELLS))
    # Thousands of hidden voxels say no more about a layer than hundreds do.
    rows = ground.labels.ore & (
        np.arange(len(ground.labelled)) % (1 + ground.labels.ore.sum() // IMPORTANCE_CELLS) == 0
    )

    def auc(dropped: list[int]) -> float:
        scores = []
        for each in held_out.scores:
            fold = replace(each.fold, test=each.fold.test & rows)
            hidden: Sample = ground.labelled.take(fold.test)
            found = each.model.score(hidden.followed_by(few).without(dropped))[0]  # type: ignore[union-attr]
            scores.append(FoldScores(fold, found[: len(hidden)], found[len(hidden) :]))
        return HeldOut(replace(ground, yardstick=few), held_out.groups, scores).ranks().auc

    whole, *rest = map_tiles(auc, [[], *([layer] for layer in range(layers))], local=True)
    return whole - np.array(rest)
