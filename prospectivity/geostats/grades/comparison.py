"""Scoring grade methods on composites that they never saw, with all fitting and tuning inside the folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core import progress
from ...core.tiles import map_tiles
from ..folds import group_folds, stratified_test_rows
from .composites import Composites
from .methods import Methods
from .training import Choices


def _estimates(training: Composites, test: Composites, methods: Sequence[str], choices: Choices) -> np.ndarray:
    fitted = Methods(training, choices)
    return np.column_stack([fitted.fit(method).predict(test.places) for method in methods])


def _by_domain(
    composites: Composites, domains: np.ndarray, tested: np.ndarray, methods: Sequence[str], choices: Choices
) -> np.ndarray:
    """(composites, methods) estimates of the tested rows from the others of their domain, and NaN elsewhere."""
    estimates = np.full((len(tested), len(methods)), np.nan)
    with progress.quiet():
        for code in np.unique(domains[tested]):
            train, test = (np.flatnonzero((domains == code) & (tested == side)) for side in (False, True))
            if len(train):
                estimates[test] = _estimates(composites.take(train), composites.take(test), methods, choices)
    return estimates


def held_out_holes(
    composites: Composites, domains: np.ndarray, methods: Sequence[str], choices: Choices, fold_count: int
) -> np.ndarray:
    """Each composite's estimates from the holes of the other folds."""
    folds = group_folds(composites.groups, fold_count, choices.seed)
    estimates = np.empty((len(folds), len(methods)))
    masks = [folds == fold for fold in np.unique(folds)]
    results = map_tiles(lambda tested: _by_domain(composites, domains, tested, methods, choices), masks, local=True)
    for tested, result in zip(masks, results, strict=True):
        estimates[tested] = result[tested]
    return estimates


def random_rows(composites: Composites, domains: np.ndarray, methods: Sequence[str], choices: Choices) -> np.ndarray:
    """Estimates of a grade-stratified 30% of the rows, tuned on random rows too, as the RFKNN-MPA study does.

    Optimistic: a tested composite's neighbours in its own hole are in the training set.
    """
    tested = stratified_test_rows(composites.grades, 0.3, choices.seed)
    return _by_domain(replace(composites, groups=np.arange(len(tested))), domains, tested, methods, choices)


def scores(grades: np.ndarray, estimates: np.ndarray) -> dict[str, float]:
    """Errors where there is an estimate. `r2` is the share of variance explained, which is not `r` squared."""
    known = np.isfinite(estimates)
    grades, estimates = grades[known], estimates[known]
    errors = estimates - grades
    mse = float(np.mean(errors**2))
    varied = np.ptp(grades) > 0
    return {
        "r": float(np.corrcoef(grades, estimates)[0, 1]) if varied and np.ptp(estimates) > 0 else np.nan,
        "r2": 1 - mse / grades.var() if varied else np.nan,
        "mse": mse,
        "rmse": mse**0.5,
        "mae": float(np.abs(errors).mean()),
        "bias": float(errors.mean()),
    }


def resampled_rmse(grades: np.ndarray, estimates: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """(draws, methods) root mean squared errors, over the same resamplings of the holes for every method."""
    known = np.isfinite(estimates).all(axis=1)
    member = np.unique(groups[known], return_inverse=True)[1]
    sums = np.column_stack([np.bincount(member, (column - grades[known]) ** 2) for column in estimates[known].T])
    sizes, random = np.bincount(member), np.random.default_rng(seed)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(500))
    return np.sqrt([sums[draw].sum(axis=0) / sizes[draw].sum() for draw in draws])
