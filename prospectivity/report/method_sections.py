"""The sections that only some methods add to a model's report."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..validation.confusion import CALLS, Confusion
from ..validation.held_out import FoldScores
from ..validation.learning_curve import learning_curve
from .figures import logarithmic, new_figure
from .page import Page

# A run's `training`, its `model`, its `held_out` scores if it was tested, and the method in `prepared`.
Outcome = Any
MEMBERS = {"catboost": "CatBoost", "lightgbm": "LightGBM", "xgboost": "XGBoost"}


def sample_caption(ratio: int) -> str:
    return (
        f"On a {ratio}:1 sample of other ground to hidden ore, as papers report it. Ore is far rarer than that, so "
        "precision, F1 and PR AUC say nothing of the chance that a target holds any."
    )


def add_confusion(page: Page, outcome: Outcome) -> None:
    held_out, method = outcome.held_out, outcome.prepared.method
    if held_out is None:
        return
    boundary, ratio = CALLS[method.name]
    confusion = Confusion.of(held_out, boundary, ratio)
    rows = [{"": method.title, **confusion.figures()}]
    if method.name == "fuse":
        rows += [{"": name, **Confusion.of(own, boundary, ratio).figures()} for name, own in _members(held_out).items()]
    page.heading(f"Ore or not, on a {ratio}:1 sample")
    page.table(rows, f"{sample_caption(ratio)} A cell is called ore from a score of {boundary:g}.")
    counts = np.array([[confusion.found, confusion.missed], [confusion.alarms, confusion.passed]])
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure, axes = new_figure(size=(8.8, 2.4))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect=0.5)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{counts[row, column]:,.0f} ({share:.0%})"
        axes.text(column, row, text, ha="center", va="center", color="white" if share > 0.55 else "black")
    axes.set_xticks([0, 1], ["Called ore", "Not called ore"])
    axes.set_yticks([0, 1], ["Hidden ore", "Other ground"])
    page.figure(figure, "The confusion matrix, over all folds.")


def _members(held_out: Any) -> dict[str, Any]:
    """Each of FUSE's libraries alone, on the same folds."""
    ground, by_library = held_out.ground, []
    for each in held_out.scores:
        shares = each.model.shares(ground.labelled.take(each.fold.test).followed_by(ground.yardstick)).mean(axis=1)
        count = len(each.hidden)
        by_library.append([FoldScores(each.fold, own[:count], own[count:]) for own in shares])
    names = [f"{MEMBERS[name]} alone" for name in held_out.scores[0].model.bags]
    return {name: replace(held_out, scores=[fold[i] for fold in by_library]) for i, name in enumerate(names)}


def add_learning_curve(page: Page, outcome: Outcome) -> None:
    if outcome.held_out is None:
        return
    method, note = outcome.prepared.method, ""
    if method.name == "svm":
        method, note = replace(method, setting=outcome.model.setting), " C and gamma are those of the final model."
    groups, seen, hidden = learning_curve(method.fit, outcome.training, outcome.held_out).T
    figure, axes = new_figure(size=(8.8, 3))
    axes.plot(groups, seen, "o--", label="Training ore")
    axes.plot(groups, hidden, "o-", label="Hidden ore")
    axes.set(xlabel=f"Training {outcome.groups.kind} with ore", ylabel="AUC")
    axes.legend()
    page.heading("Learning curve")
    page.figure(figure, f"A hidden curve that still climbs means that more known ore would help.{note}")


def add_validation_curve(page: Page, outcome: Outcome) -> None:
    (penalty, factor), search = outcome.model.setting, outcome.model.search
    page.heading("Validation curve")
    if not len(search):
        page.text("There are too few groups of ore to tune on, so C is 1 and gamma is one over the total variance.")
        return
    figure, axes = new_figure(size=(8.8, 3))
    for width in np.unique(search[:, 1]):
        penalties, _, seen, hidden = search[search[:, 1] == width].T
        (line,) = axes.plot(penalties, hidden, "o-", label=f"Gamma x {width:g}")
        axes.plot(penalties, seen, "--", color=line.get_color(), linewidth=0.9)
    axes.plot(penalty, search[:, 3].max(), "o", color="black", markersize=11, fillstyle="none", label="Chosen")
    logarithmic(axes, "x")
    axes.set(xlabel="Penalty C", ylabel="AUC")
    figure.legend(loc="outside right center")
    page.figure(figure, f"Solid on held-out groups, dashed in training. Chosen: C {penalty:g}, gamma x {factor:g}.")


def add_regression(page: Page, outcome: Outcome) -> None:
    page.heading("The regression")
    if settings := outcome.model.settings:
        page.text("The search chose C {:.3g}, epsilon {:.3g} and sigma {:.3g}.".format(*settings))
    if outcome.held_out is None:
        return
    response, scores = outcome.training.labels.response, outcome.held_out.scores
    measured = np.concatenate([response[each.fold.test] for each in scores])
    predicted = np.concatenate([each.hidden for each in scores])[np.isfinite(measured)]
    measured = measured[np.isfinite(measured)]
    errors = predicted - measured
    explained = 1 - np.mean(errors**2) / measured.var() if measured.var() else np.nan
    figures = {"RMSE": np.sqrt(np.mean(errors**2)), "MAE": np.abs(errors).mean(), "R²": explained}
    page.table(
        [{"Hidden cells": len(errors), **figures, "Bias": errors.mean()}],
        "The score ranks ground, and runs below the true grade. Use estimate_grade for grade and metal.",
    )
    figure, axes = new_figure(size=(8.8, 3.6))
    axes.plot(measured, predicted, ".", alpha=0.4, markersize=4)
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    axes.set(xlabel="Measured", ylabel="Score when hidden")
    page.figure(figure)


SECTIONS: dict[str, tuple[Callable[[Page, Outcome], None], ...]] = {
    **dict.fromkeys(CALLS, (add_confusion,)),
    "naive_bayes": (add_confusion, add_learning_curve),
    "svm": (add_confusion, add_validation_curve, add_learning_curve),
    **dict.fromkeys(("ga_svr", "grid_svr", "nonlinear_regression"), (add_regression,)),
}
