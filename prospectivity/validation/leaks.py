"""Evidence that knows the answer. It makes any model look good on known deposits, and finds no new ones."""

import re
from collections.abc import Sequence

import numpy as np

from ..core import progress
from ..core.errors import Refusal
from ..core.provenance import Source
from ..core.stack import Layer
from ..models.ground import Ground
from ..models.labels import Labels
from .ranks import Ranks

SAME_FEATURES = 0.5
_EXPLORATION = re.compile(
    r"(?<![a-z])(roads?|tracks?|tenements?|claims?|licen[cs]es?|leases?|drill(ing|holes?)?|collars?|mines?|workings"
    r"|deposits?|occurrences?|showings?)(?![a-z])",
    re.IGNORECASE,
)


def made_from_labels(layers: Sequence[Layer], labels: Labels) -> tuple[Layer, Source] | None:
    """A layer whose recorded sources include the labels themselves, and that source."""
    own = labels.source
    for layer in layers:
        for source in layer.sources:
            same_field = source.role != "samples" or source.field.casefold() == own.field.casefold() != ""
            if same_field and source.overlap(own) >= SAME_FEATURES:
                return layer, source
    return None


def refuse_label_evidence(layers: Sequence[Layer], labels: Labels) -> None:
    if found := made_from_labels(layers, labels):
        raise Refusal(
            f"The layer '{found[0].name}' was made from {found[1].name}, which holds the ore that the model is to find "
            f"({labels.source.name}). It would only point back at what is known. Leave it out."
        )


def maps_the_sampling(layer: Layer) -> bool:
    """Whether this is an interpolation's own measure of distance to its samples, which shows where people looked."""
    name = re.sub(r"_\d+$", "", layer.name)
    return name.endswith(("variance", "data_distance")) and any(source.role == "samples" for source in layer.sources)


def seen_by_evidence(layers: Sequence[Layer], labels: Labels, in_3d: bool) -> list[str]:
    """The layers interpolated from samples of the very holes that validation hides."""
    return [
        layer.name
        for layer in layers
        if any(s.role == "samples" and (in_3d or s.overlap(labels.source) >= SAME_FEATURES) for s in layer.sources)
    ]


def a_few(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def flag_suspects(ground: Ground) -> None:
    """Warn of layers that look like the labels, like a map of where people explored, or like coordinates."""
    labels, evidence = ground.labels, ground.evidence
    ore, weights = ground.labelled.values[:, labels.ore], labels.weights[labels.ore]
    few = ground.yardstick.take(slice(5000))
    places = np.column_stack([evidence.grid.centres_of(few.cells)[:, :2], np.ones(len(few))])
    places[:, :2] -= places[:, :2].mean(axis=0)
    around_ore = []
    for layer, at_ore, elsewhere in zip(evidence.layers, ore, few.values, strict=True):
        name, present, known = f"The layer '{layer.name}'", ~np.isnan(at_ore), ~np.isnan(elsewhere)
        if not known.any() or (np.ptp(elsewhere[known]) == 0 and not (np.abs(at_ore - elsewhere[known][0]) > 0).any()):
            progress.warn(f"{name} is {'constant' if known.any() else 'empty'} and adds nothing.")
            continue
        if _EXPLORATION.search(layer.name):
            progress.warn(f"{name} sounds like a record of where people explored, which would not lead to new ore.")
        if labels.ore_sites < 5:
            continue
        if known.mean() < 0.7 and np.average(present, weights=weights) > max(0.9, known.mean() + 0.25):
            around_ore.append(f"'{layer.name}' ({known.mean():.0%})")
        if present.mean() < 0.5:
            continue
        if layer.categorical:
            share = np.isin(elsewhere[known], at_ore).mean()
        else:
            auc = Ranks.among(at_ore[present], elsewhere[known], weights[present], weights[present]).auc
            share = min(auc, 1 - auc)
            residual = np.linalg.lstsq(places[known], elsewhere[known].astype(float))[1]
            if residual.sum() < 0.002 * known.sum() * elsewhere[known].var() and len(residual):
                progress.warn(f"{name} is all but a coordinate. A model can use it to memorise where the ore is.")
        if share < 0.005:
            progress.warn(
                f"{name} alone picks out the known ore almost perfectly. If it was drawn or computed from that ore, "
                "the skill shown is false: leave it out."
            )
    if around_ore:
        progress.warn(
            f"Some evidence covers part of the ground but nearly all the known ore, so it may have been surveyed "
            f"around it: {a_few(around_ore)}. Consider giving such a layer as the study area ('mask')."
        )
    thin = (np.isnan(ground.background.values).mean(axis=0) > 0.5).mean()
    if thin > 0.1:
        progress.warn(f"On {thin:.0%} of the ground most layers are missing, so its scores rest on little evidence.")
