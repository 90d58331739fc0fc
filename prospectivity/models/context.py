"""Context layers: what surrounds a cell, which says more about a mineral system than the cell alone.

Each number gives its local mean and its roughness, and each categorical layer the density of its contacts. They vary
slowly, so they are worked out on blocks of cells and interpolated.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from ..core.grid import Grid, Window
from ..core.stack import ComputedStack, Layer, Stack
from .base import Features

BROAD, FINE = 4.0, 1.0  # Gaussian widths, in blocks
TRUNCATE = 2
IN_MEMORY = 2**26  # values


def block_size(grid: Grid, ground_cells: int) -> float:
    """About 1/250 of the way across the ground, but no less than a cell; in metres."""
    return max(1, round(ground_cells**0.5 / 250)) * grid.cell_size * grid.metres_per_unit


def context_features(evidence: Stack, block_metres: float) -> Features:
    grid = evidence.grid
    block = block_metres / grid.metres_per_unit
    factors = tuple(max(1, round(block / step)) if step else 1 for step in grid.spacing)
    levels, rows, columns = (-(-count // factor) for count, factor in zip(grid.shape, factors, strict=True))
    height, length, width = (step * factor for step, factor in zip(grid.spacing, factors, strict=True))
    blocks = Grid(grid.x_min, grid.y_max, width, length, columns, rows, grid.crs, grid.z_min, height, levels)
    widths = np.array([block / step if step else 0 for step in blocks.spacing])
    layers, parents = [], []
    for position, layer in enumerate(evidence.layers):
        for what in ["contacts"] if layer.categorical else ["local mean", "roughness"]:
            layers.append(Layer(f"{layer.name}: {what}"))
            parents.append(position)
    moments = _kept(_Moments(evidence, blocks, factors))
    smooth = _kept(ComputedStack(blocks, layers, lambda window: _smoothed(moments, evidence, window, widths)))
    return Features(_Interpolated(smooth, grid, factors), tuple(parents), TRUNCATE * BROAD * block)


def _kept(stack: Stack) -> Stack:
    return stack.load() if stack.grid.size * len(stack.layers) <= IN_MEMORY else stack


class _Moments(Stack):
    """For each layer and block: how many values it has, their mean, and their variance or share on a contact."""

    def __init__(self, evidence: Stack, blocks: Grid, factors: Sequence[int]) -> None:
        super().__init__(blocks, [layer for layer in evidence.layers for _ in range(3)])
        self._evidence, self._factors = evidence, np.array(factors)

    def tiles(self) -> list[Window]:
        levels, rows, columns = np.maximum(1, self._evidence.grid.tile_shape() // self._factors).tolist()
        return self.grid.tiles((levels, rows, columns))

    def _read(self, window: Window) -> np.ndarray:
        start, shape = (tuple((self._factors * part).tolist()) for part in (window.start, window.shape))
        moments = np.empty((len(self._evidence.layers), 3, *window.shape), np.float32)
        for position, layer in enumerate(self._evidence.layers):
            # A contact lies between a cell and the next, so categories need one more cell on each axis.
            extra = int(layer.categorical)
            cells = Window(start, (shape[0] + extra, shape[1] + extra, shape[2] + extra))
            values = np.ascontiguousarray(self._evidence.take([position]).read(cells)[0])
            _block_moments(_on_contact(values) if layer.categorical else values, self._factors, moments[position])
        return moments.reshape(-1, *window.shape)


def _on_contact(codes: np.ndarray) -> np.ndarray:
    own = codes[:-1, :-1, :-1]
    differs = [np.abs(own - other) > 0 for other in (codes[1:, :-1, :-1], codes[:-1, 1:, :-1], codes[:-1, :-1, 1:])]
    return (differs[0] | differs[1] | differs[2]) + 0 * own


@njit(cache=True, nogil=True, error_model="numpy")
def _block_moments(values: np.ndarray, factors: np.ndarray, moments: np.ndarray) -> None:
    count, total, squares = np.empty((3, values.shape[2]))
    for k in range(moments.shape[1]):
        for j in range(moments.shape[2]):
            count[:], total[:], squares[:] = 0, 0, 0
            for level in range(k * factors[0], (k + 1) * factors[0]):
                for row in range(j * factors[1], (j + 1) * factors[1]):
                    line = values[level, row]
                    for cell in range(len(line)):
                        known = not np.isnan(line[cell])
                        value = np.float64(line[cell]) if known else 0.0
                        count[cell] += known
                        total[cell] += value
                        squares[cell] += value * value
            for i in range(moments.shape[3]):
                number = first = second = 0.0
                for cell in range(i * factors[2], (i + 1) * factors[2]):
                    number, first, second = number + count[cell], first + total[cell], second + squares[cell]
                moments[0, k, j, i], moments[1, k, j, i] = number, first / number
                moments[2, k, j, i] = second / number - (first / number) ** 2


def _smoothed(moments: Stack, evidence: Stack, window: Window, widths: np.ndarray) -> np.ndarray:
    from scipy.ndimage import gaussian_filter

    levels, rows, columns = np.ceil(TRUNCATE * BROAD * widths).astype(int).tolist()
    outer = window.grown((levels, rows, columns)).intersection(moments.grid.window)
    inner = window.within(outer)

    def local_means(count: np.ndarray, width: float, *values: np.ndarray) -> list[np.ndarray]:
        sums = (
            gaussian_filter(count * each, width * widths, mode="constant", truncate=TRUNCATE) for each in (1, *values)
        )
        total, *rest = (each[inner] for each in sums)
        with np.errstate(invalid="ignore", divide="ignore"):
            return [each / total for each in rest]

    layers = []
    for layer, part in zip(evidence.layers, moments.read(outer).reshape(-1, 3, *outer.shape), strict=True):
        count, mean, variance = np.nan_to_num(part).astype(float)
        if layer.categorical:
            layers += local_means(count, 2 * FINE, mean)
        else:
            near, square = local_means(count, FINE, mean, variance + mean**2)
            # What is left of a constant is rounding, which normal scores would blow up into a pattern.
            roughness = np.sqrt(np.maximum(square - near**2 * (1 + 1e-12), 0))
            layers += [*local_means(count, BROAD, mean), roughness]
    return np.array(layers)


class _Interpolated(Stack):
    """Blocks' values at the cells, linearly between block centres."""

    def __init__(self, blocks: Stack, grid: Grid, factors: Sequence[int]) -> None:
        super().__init__(grid, blocks.layers)
        self._blocks, self._factors = blocks, factors

    def take(self, positions: Sequence[int]) -> Stack:
        return _Interpolated(self._blocks.take(positions), self.grid, self._factors)

    def _between(self, axis: int, index: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        at = np.clip((index + 0.5) / self._factors[axis] - 0.5, 0, self._blocks.grid.shape[axis] - 1)
        return np.floor(at).astype(int), np.ceil(at).astype(int), (at % 1).astype(np.float32)

    def _read(self, window: Window) -> np.ndarray:
        axes = [self._between(axis, np.arange(part.start, part.stop)) for axis, part in enumerate(window.slices)]
        (k, levels), (j, rows), (i, columns) = ((int(low[0]), int(high[-1] - low[0]) + 1) for low, high, _ in axes)
        values = self._blocks.read(Window((k, j, i), (levels, rows, columns)))
        for axis in (0, 2, 1):
            low, high, share = axes[axis]
            if self._factors[axis] > 1:
                near = values.take(low - low[0], axis=axis + 1)
                values = values.take(high - low[0], axis=axis + 1)
                values -= near
                values *= share.reshape(-1, *[1] * (2 - axis))
                values += near
        return values

    def sample(self, cells: np.ndarray) -> np.ndarray:
        axes = [self._between(axis, index) for axis, index in enumerate(np.unravel_index(cells, self.grid.shape))]

        def blend(order: Sequence[int], corner: dict[int, np.ndarray]) -> np.ndarray:
            if not order:
                return self._blocks.sample(np.ravel_multi_index([corner[a] for a in range(3)], self._blocks.grid.shape))
            low, high, share = axes[order[0]]
            near = blend(order[1:], corner | {order[0]: low})
            return near + (blend(order[1:], corner | {order[0]: high}) - near) * share if share.any() else near

        return blend((1, 2, 0), {})


def warm_up() -> None:
    _block_moments(np.zeros((1, 1, 1), np.float32), np.ones(3, int), np.empty((3, 1, 1, 1), np.float32))
