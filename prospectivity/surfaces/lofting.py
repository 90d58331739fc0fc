"""A solid from its outlines on parallel sections."""

from collections.abc import Sequence

import numpy as np

from ..core.errors import Refusal
from .mesh import Mesh, ring_area_vector, triangulate

_PARALLEL = np.cos(np.radians(20))
_SAMPLES = 256


def solid_from_outlines(name: str, outlines: Sequence[np.ndarray], extension: float = 0.0) -> Mesh:
    """Join (n, 3) outlines, one on each section, and cap the ends `extension` beyond the first and last.

    Outlines may come in any order, run either way and start anywhere.
    """
    rings = [ring[np.any(ring != np.roll(ring, 1, axis=0), axis=1)] for ring in outlines]
    areas = np.array([ring_area_vector(ring) if len(ring) > 2 else np.zeros(3) for ring in rings])
    sizes = np.linalg.norm(areas, axis=1)
    if not sizes.all():
        raise Refusal(f"An outline of {name} encloses no area. Redraw or remove it.")
    normal = areas[sizes.argmax()] / sizes.max()
    facing = areas @ normal / sizes
    if np.abs(facing).min() < _PARALLEL:
        angle = np.degrees(np.arccos(np.abs(facing).min()))
        raise Refusal(f"The outlines of {name} are up to {angle:.0f}° from parallel. Use one set of sections.")
    rings = sorted(
        (r if way > 0 else r[::-1] for r, way in zip(rings, facing, strict=True)), key=lambda r: np.mean(r @ normal)
    )
    across = np.linalg.svd(normal[None])[2][1:].T
    _check(name, rings, normal, across)
    if extension:
        rings = [rings[0] - extension * normal, *rings, rings[-1] + extension * normal]
    if len(rings) < 2:
        raise Refusal(f"{name} has one outline. Draw it on another section, or give an extension.")

    starts = np.cumsum([0, *map(len, rings)])
    shapes = [_rounded(ring @ across) for ring in rings]
    bands = [_band(shapes[k], shapes[k + 1]) + starts[k] for k in range(len(rings) - 1)]
    caps = [triangulate([rings[0]])[:, ::-1], triangulate([rings[-1]]) + starts[-2]]
    return Mesh(name, np.concatenate(rings), np.concatenate(bands + caps))


def _check(name: str, rings: Sequence[np.ndarray], normal: np.ndarray, across: np.ndarray) -> None:
    import shapely

    for before, ring in zip([None, *rings], rings, strict=False):
        place = ", ".join(f"{number:.0f}" for number in ring.mean(axis=0))
        if not shapely.Polygon(ring @ across).is_valid:
            raise Refusal(f"The outline of {name} near {place} crosses itself. Redraw it.")
        if (
            before is not None
            and (ring @ normal).min() <= (before @ normal).max() + 1e-3 * np.ptp(ring @ across, axis=0).max()
        ):
            raise Refusal(
                f"{name} has two outlines on the section through {place}, so it is unclear which joins which. "
                "Name each lens in a field, and give that as name_field."
            )


def _rounded(ring: np.ndarray) -> np.ndarray:
    """A flat outline, centred and stretched to equal spread every way, so that thin lenses match tip to tip."""
    ring = ring - ring.mean(axis=0)
    following = np.roll(ring, -1, axis=0)
    weights = ring[:, 0] * following[:, 1] - ring[:, 1] * following[:, 0]
    weights /= weights.sum()
    centre = weights @ (ring + following) / 3
    spread = sum((part.T * weights) @ part for part in (ring, following, ring + following)) / 12
    variances, axes = np.linalg.eigh(spread - np.outer(centre, centre))
    return (ring - centre) @ (axes / np.sqrt(variances)) @ axes.T


def _way_round(ring: np.ndarray) -> np.ndarray:
    """Each vertex's share of the way round."""
    lengths = np.linalg.norm(np.roll(ring, -1, axis=0) - ring, axis=1)
    return (np.cumsum(lengths) - lengths) / lengths.sum()


def _band(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Triangles between two outlines, indexing the first's vertices and then the second's."""
    shares = [_way_round(first), _way_round(second)]
    even = np.arange(_SAMPLES) / _SAMPLES
    spectra = [
        np.fft.fft(np.interp(even, s, ring @ [1, 1j], period=1))
        for s, ring in zip(shares, (first, second), strict=True)
    ]
    twist = np.fft.ifft(spectra[1] * spectra[0].conj()).real.argmax() / _SAMPLES
    # Walk round both outlines together, taking each side as its middle is passed.
    middles = [(share + np.append(share[1:], 1)) / 2 for share in shares]
    middles[1] = (middles[1] - twist) % 1
    on_second = np.argsort(np.concatenate(middles), kind="stable") >= len(first)
    here: np.ndarray = np.cumsum(~on_second) - ~on_second
    there = np.cumsum(on_second) - on_second + middles[1].argmin()
    step = np.where(on_second, len(first) + (there + 1) % len(second), (here + 1) % len(first))
    return np.column_stack([here % len(first), step, len(first) + there % len(second)])
