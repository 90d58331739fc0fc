"""Sample the ground once, for every method and fold of a job."""

from dataclasses import dataclass, replace

import numpy as np

from ..core import progress
from ..core.errors import Refusal
from ..core.stack import Stack, join
from .base import Features, Method, Sample, State, Training
from .labels import Labels

SAMPLE_CELLS = 20_000
MOST_CANDIDATES = 1_000_000


@dataclass(frozen=True)
class Ground:
    """The labels that lie on evidence, and two independent samples of the `cells` that have any.

    Models learn from `background`. Hidden deposits are ranked against `yardstick`, which leaves out known ore.
    """

    labels: Labels
    labelled: Sample
    background: Sample
    yardstick: Sample
    cells: int

    @property
    def evidence(self) -> Stack:
        return self.labelled.stack

    @property
    def span(self) -> float:
        """The side of a square with the ground's area in plan."""
        grid = self.evidence.grid
        return float(grid.cell_size * np.sqrt(self.cells / grid.levels))


@dataclass(frozen=True)
class Prepared:
    """A `Ground` with one method's features added."""

    method: Method
    settings: State
    features: Features
    ground: Ground

    @property
    def reach(self) -> float:
        return self.features.reach

    def training(self, groups: np.ndarray, seed: int) -> Training:
        ground = self.ground
        return Training(ground.labels, ground.labelled, groups, ground.background, ground.cells, self.settings, seed)


def survey(evidence: Stack, labels: Labels, seed: int) -> Ground:
    """Sample the evidence at the labels and at random, and say which labels have no evidence under them."""
    grid, generator = evidence.grid, np.random.default_rng(seed)
    labels, draws = labels.thinned(), 2 * SAMPLE_CELLS
    while True:
        drawn = [generator.choice(grid.size, min(draws, grid.size), replace=False) for _ in range(2)]
        cells = np.concatenate([labels.cells, *drawn])
        whole = Sample(evidence, np.arange(len(evidence.layers)), cells, evidence.sample(cells))
        part = np.repeat([0, 1, 2], [len(labels.cells), *map(len, drawn)])
        known = ~np.isnan(whole.values).all(axis=0)
        share = known[part > 0].mean()
        if share * draws >= SAMPLE_CELLS / 2 or draws >= min(grid.size, MOST_CANDIDATES):
            break
        draws = int(min(MOST_CANDIDATES, SAMPLE_CELLS / max(share, 1e-3)))
    unknown = known & ~np.isin(cells, labels.known)
    background, yardstick = (
        whole.take(np.flatnonzero(rows)[:SAMPLE_CELLS]) for rows in (known & (part == 1), unknown & (part == 2))
    )
    if not len(background):
        raise Refusal("The evidence has no values. Check the layers, their nodata values and the study area.")
    if not len(yardstick):
        raise Refusal(f"{labels.source.name} marks all the ground as ore. Check that it is 0 or missing elsewhere.")
    usable = known[part == 0]
    kept = labels.take(usable)
    if not kept.ore.any():
        raise Refusal(f"None of {labels.source.name} lies where the evidence has values. Check the CRS of each.")
    if kept.ore_sites < labels.ore_sites:
        lost = f"{labels.ore_sites - kept.ore_sites} of the {labels.ore_sites} {noun(labels, grid.is_3d)}"
        progress.warn(f"{lost} on the grid lie on nodata in every layer and were left out.")
    return Ground(
        kept, whole.take(np.flatnonzero(known & (part == 0))), background, yardstick, round(share * grid.size)
    )


def noun(labels: Labels, in_3d: bool) -> str:
    """What the sites are, for messages."""
    return "mineralised holes" if labels.drilled else "ore voxels" if in_3d else "deposits"


def prepare(method: Method, ground: Ground) -> Prepared:
    if method.needs_response and np.isnan(ground.labels.response).all():
        raise Refusal(f"The method '{method.name}' predicts a grade. Name the field that holds it in 'value'.")
    settings = method.settings(ground.evidence, ground.background, ground.cells)
    features = method.features(ground.evidence, settings)
    if features.derived is not None:
        samples = [ground.labelled, ground.background, ground.yardstick]
        everything = with_features(samples[0].followed_by(samples[1]).followed_by(samples[2]), features)
        ends = np.cumsum([0, *map(len, samples)])
        labelled, background, yardstick = (everything.take(slice(ends[i], ends[i + 1])) for i in range(3))
        ground = replace(ground, labelled=labelled, background=background, yardstick=yardstick)
    return Prepared(method, settings, features, ground)


def with_features(sample: Sample, features: Features) -> Sample:
    """A sample of the evidence, with the derived features added."""
    if features.derived is None:
        return sample
    values = np.vstack([sample.values, features.derived.sample(sample.cells)])
    parents = np.append(sample.parents, features.parents)
    return Sample(join([sample.stack, features.derived]), parents, sample.cells, values)
