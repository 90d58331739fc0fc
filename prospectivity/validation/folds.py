"""Split the labels into groups that can be hidden from a model without it having seen their neighbourhood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..core.errors import Refusal
from ..core.grid import Grid
from ..models.labels import Labels

HoldOut = Literal["auto", "camps", "blocks", "holes"]
FEWEST_GROUPS = 5
LINK = 0.3  # of the spacing that camps would have if they were spread evenly
LONGEST_LINK = 0.055  # these three are shares of the way across the ground
LONGEST_CAMP, BELT_PIECE = 0.4, 0.14
BLOCKS_WITH_ORE = 12


@dataclass(frozen=True)
class Groups:
    """A group for each row of the labels, and the distance that training must keep from a hidden group."""

    of_rows: np.ndarray
    kind: str
    size: float
    buffer: float

    def with_ore(self, labels: Labels) -> int:
        return len(np.unique(self.of_rows[labels.ore]))


@dataclass(frozen=True)
class Fold:
    """Masks over the rows of the labels. Rows within `buffer` of a test row are in neither."""

    train: np.ndarray
    test: np.ndarray
    buffer: float = 0.0


def make_groups(
    labels: Labels, grid: Grid, span: float, reach: float, hold_out: HoldOut = "auto", size: float | None = None
) -> Groups:
    """Camps on a map and plan blocks in 3D, unless told otherwise. A deposit or a hole is never split.

    `span` is the distance across the ground, `reach` how far a model looks around a cell, and `size` the block's side
    or the distance that joins deposits into a camp.
    """
    plan = grid.centres_of(labels.cells)[:, :2]
    touching = 1.5 * max(grid.spacing)
    sites = np.unique(labels.sites, return_inverse=True)[1]
    if hold_out == "holes":
        if not labels.drilled:
            raise Refusal("Holes can be held out only when the deposits are samples with a hole ID. Use blocks.")
        return Groups(sites, "holes", 0.0, max(reach, touching))
    if hold_out == "camps" or (hold_out == "auto" and not grid.is_3d):
        camps, link = _camps(plan, sites, labels.ore, span, touching, size)
        return Groups(camps, "camps", link, max(link, reach))
    homes = _homes(plan, sites, labels.ore)
    size = size or _block_size(homes[sites[labels.ore]], 2 * touching)
    return Groups(_blocks(homes, size)[sites], "blocks", size, max(reach, touching, size / 4))


def make_folds(labels: Labels, grid: Grid, groups: Groups, count: int, seed: int) -> list[Fold]:
    """Deal whole groups into folds. There are none if fewer than five groups with ore can be tested."""
    generator = np.random.default_rng(seed)
    total = groups.of_rows.max() + 1
    has_ore = np.bincount(groups.of_rows, labels.ore, total) > 0
    if has_ore.sum() < FEWEST_GROUPS:
        return []
    order = generator.permutation(total)
    order = order[np.argsort(~has_ore[order], kind="stable")]
    points = grid.centres_of(labels.cells)
    # Where the buffers of a fold would swallow the training ore, hide fewer groups at a time.
    for tried in (min(count, has_ore.sum()), min(4 * count, has_ore.sum())):
        fold_of_group = np.empty(total, int)
        fold_of_group[order] = np.arange(total) % tried
        folds = []
        for number in range(tried):
            test = fold_of_group[groups.of_rows] == number
            near = KDTree(points[test]).query(points, distance_upper_bound=groups.buffer * (1 + 1e-9))[0]
            folds.append(Fold(np.isinf(near), test, groups.buffer))
        if np.mean([fold.train[labels.ore].mean() for fold in folds]) >= 0.4:
            break
    folds = [fold for fold in folds if fold.train[labels.ore].any()]
    tested = sum(len(np.unique(groups.of_rows[fold.test & labels.ore])) for fold in folds)
    return folds if tested >= FEWEST_GROUPS else []


def random_folds(labels: Labels, count: int, seed: int) -> list[Fold]:
    """Rows dealt at random, as many papers do. Neighbours fall on both sides, so the skill it shows is too high."""
    order = np.random.default_rng(seed).permutation(len(labels.cells))
    order = order[np.argsort(~labels.ore[order], kind="stable")]
    fold_of_row = np.argsort(order) % count
    return [Fold(fold_of_row != number, fold_of_row == number) for number in range(min(count, labels.ore.sum()))]


def _camps(
    plan: np.ndarray, sites: np.ndarray, ore: np.ndarray, span: float, shortest: float, link: float | None
) -> tuple[np.ndarray, float]:
    """Single-linkage clusters. Fewer camps imply a wider spacing and so a longer link; repeat until that settles."""
    if link is None:
        count, link = len(np.unique(sites[ore])), 0.0
        while (longer := max(shortest, span * min(LINK / np.sqrt(count), LONGEST_LINK))) > 1.02 * link:
            link = float(longer)
            count = len(np.unique(linked(plan[ore], sites[ore], link)))
    camps = np.full(len(plan), -1)
    camps[ore] = linked(plan[ore], sites[ore], link)
    homes = _homes(plan, sites, ore)[sites]
    for camp in np.flatnonzero(np.bincount(camps[ore]) > 1):
        rows = np.flatnonzero(camps == camp)
        # A belt that crosses the map is many camps in a chain: cut it into blocks, which the buffer keeps apart.
        if np.hypot(*np.ptp(homes[rows], axis=0)) > LONGEST_CAMP * span:
            camps[rows] = camps.max() + 1 + _blocks(homes[rows], max(BELT_PIECE * span, 1.5 * link))
    if not ore.all():
        camps[~ore] = camps[ore][KDTree(homes[ore]).query(homes[~ore])[1]]
    return np.unique(camps, return_inverse=True)[1], link


def linked(plan: np.ndarray, sites: np.ndarray, link: float) -> np.ndarray:
    """Clusters of points that are chained by steps of at most `link`, or by sharing a site."""
    # One point stands for each small square, which bounds the pairs however dense the labels are.
    _, first, square = np.unique(_blocks(plan, link / 8), return_index=True, return_inverse=True)
    pairs = KDTree(plan[first]).query_pairs(link, output_type="ndarray")
    ends = np.vstack([pairs, np.column_stack([square, len(first) + sites])])
    nodes = ends.max() + 1
    joined = connected_components(coo_array((np.ones(len(ends)), tuple(ends.T)), (nodes, nodes)), directed=False)[1]
    return np.unique(joined[square], return_inverse=True)[1]


def _homes(plan: np.ndarray, sites: np.ndarray, ore: np.ndarray) -> np.ndarray:
    """Where each site is in plan: at its ore, if it has any."""
    weights = np.where(ore, 1, 1e-9)
    return (
        np.column_stack([np.bincount(sites, axis * weights) for axis in plan.T]) / np.bincount(sites, weights)[:, None]
    )


def _blocks(plan: np.ndarray, size: float) -> np.ndarray:
    column, row = ((plan - plan.min(axis=0)) // size).astype(np.int64).T
    return np.unique(row * (column.max() + 1) + column, return_inverse=True)[1]


def _block_size(plan: np.ndarray, smallest: float) -> float:
    """The largest blocks that leave a dozen of them with ore, or as many as there are separate places."""
    wanted = min(BLOCKS_WITH_ORE, _blocks(plan, smallest).max() + 1)
    size = max(float(np.ptp(plan, axis=0).max()) / 2, smallest)
    while size > smallest and _blocks(plan, size).max() + 1 < wanted:
        size = max(0.9 * size, smallest)
    return size
