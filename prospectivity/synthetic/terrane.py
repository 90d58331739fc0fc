"""The geology of a synthetic district: folded strata, faults, intrusions and young cover.

Lengths here are kilometres from the district's south-west corner.
"""

from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

Field = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Rock:
    """A map unit and the properties by which surveys see it."""

    name: str
    magnetisation: float
    density: float
    mafic: float
    albedo: float


ROCKS = (
    Rock("Sandstone", magnetisation=0.02, density=2.55, mafic=-0.8, albedo=0.30),
    Rock("Shale", magnetisation=0.05, density=2.62, mafic=0.1, albedo=0.20),
    Rock("Limestone", magnetisation=0.0, density=2.68, mafic=-1.2, albedo=0.34),
    Rock("Tuff", magnetisation=0.2, density=2.58, mafic=-0.2, albedo=0.27),
    Rock("Andesite", magnetisation=0.6, density=2.74, mafic=0.7, albedo=0.19),
    Rock("Basalt", magnetisation=1.0, density=2.88, mafic=1.6, albedo=0.14),
    Rock("Granite", magnetisation=0.1, density=2.60, mafic=-1.0, albedo=0.31),
    Rock("Granodiorite porphyry", magnetisation=1.1, density=2.67, mafic=0.0, albedo=0.26),
)
GRANITE, PORPHYRY = 6, 7


@dataclass(frozen=True)
class Canvas:
    """The cells that a district is drawn on, and the chance that shapes it."""

    rows: int
    columns: int
    cell: float
    generator: np.random.Generator

    @property
    def size(self) -> Field:
        """Width and height."""
        return np.array([self.columns, self.rows]) * self.cell

    def centres(self) -> tuple[Field, Field]:
        """The x of each column and the y of each row, shaped to broadcast."""
        x = (np.arange(self.columns) + 0.5) * self.cell
        y = (np.arange(self.rows)[::-1] + 0.5) * self.cell
        return x[None], y[:, None]

    def noise(self, scale: float) -> Field:
        """A smooth random field of mean 0 and deviation 1 that varies over about `scale`."""
        step = max(1, int(scale / self.cell / 3))
        white = self.generator.standard_normal((self.rows // step + 2, self.columns // step + 2))
        coarse = ndimage.gaussian_filter(white, scale / self.cell / step, mode="wrap")
        field = ndimage.zoom(coarse, step, order=3 if step > 1 else 0)[: self.rows, : self.columns]
        return (field - field.mean()) / field.std()

    def blurred(self, field: Field | Mask, scale: float) -> Field:
        """A field smoothed by a Gaussian of deviation `scale`."""
        return ndimage.gaussian_filter(np.asarray(field, float), scale / self.cell, mode="nearest")

    def distance(self, mask: Mask) -> Field:
        """The distance to the nearest marked cell."""
        if not mask.any():
            return np.full(mask.shape, self.size.sum())
        return ndimage.distance_transform_edt(~mask) * self.cell

    def cells(self, places: Field) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows and columns that hold places given as rows of x and y."""
        column, up = np.clip(places // self.cell, 0, [self.columns - 1, self.rows - 1]).T
        return self.rows - 1 - up.astype(np.intp), column.astype(np.intp)

    def traced(self, geometries: NDArray[np.object_]) -> Mask:
        """The cells that points or lines pass through."""
        mask = np.zeros((self.rows, self.columns), bool)
        places = shapely.get_coordinates(shapely.segmentize(geometries, self.cell / 2))
        mask[self.cells(places)] = True
        return mask

    def draw(self, intensity: Field, count: int) -> Field:
        """Places drawn in proportion to an intensity, as rows of x and y."""
        cells = self.generator.choice(intensity.size, count, p=intensity.ravel() / intensity.sum())
        row, column = np.divmod(cells, self.columns)
        corner = np.column_stack([column, self.rows - 1 - row])
        return (corner + self.generator.uniform(0.1, 0.9, (count, 2))) * self.cell


@dataclass(frozen=True)
class Terrane:
    """Bedrock, as indices into `ROCKS`, and its structures.

    `stocks` includes the porphyries that stop short of the surface and so are on no map.
    """

    rock: NDArray[np.intp]
    faults: NDArray[np.object_]
    fault_kinds: NDArray[np.str_]
    stocks: Mask
    covered: Mask

    def rock_property(self, name: str) -> Field:
        """Map one of the properties of `Rock`."""
        return np.array([getattr(rock, name) for rock in ROCKS])[self.rock]


def make_terrane(canvas: Canvas, cover: float) -> Terrane:
    """Fold and fault a volcanic arc, intrude it along its main faults, and bury a share of it."""
    generator, area = canvas.generator, canvas.size.prod()
    strike = generator.uniform(60, 120)
    main_traces = [
        _trace(canvas, place, strike + generator.normal(0, 7), 3 * np.hypot(*canvas.size))
        for place in _spread_across(canvas, strike)
    ]
    rock = _strata(canvas, strike, main_traces)
    traces = {"Regional": main_traces, "Cross": [], "Minor": []}
    for _ in range(max(3, round(area / 110))):
        place = generator.uniform(0, canvas.size)
        traces["Cross"].append(_trace(canvas, place, strike + generator.normal(62, 9), generator.uniform(9, 24)))
    for _ in range(max(4, round(area / 40))):
        place, azimuth = generator.uniform(0, canvas.size), strike + generator.normal(-25, 25)
        traces["Minor"].append(_trace(canvas, place, azimuth, generator.uniform(2, 7)))
    kinds = np.array([kind for kind, lines in traces.items() for _ in lines])
    faults = np.array([shapely.LineString(line) for lines in traces.values() for line in lines])
    faults = shapely.clip_by_rect(faults, 0, 0, *canvas.size)

    beside_faults = np.exp(-canvas.distance(canvas.traced(faults[kinds != "Minor"])) / 1.5)
    granite = _bodies(canvas, np.ones(rock.shape), max(1, round(area / 400)), (1.8, 3.4))
    exposed = _bodies(canvas, beside_faults, max(2, round(area / 110)), (0.5, 1.5))
    blind = _bodies(canvas, beside_faults, max(1, round(area / 300)), (0.5, 1.1))
    rock[granite], rock[exposed] = GRANITE, PORPHYRY
    lowland = canvas.noise(4) + 0.2 * canvas.noise(0.8)
    covered = lowland > np.quantile(lowland, 1 - cover)
    return Terrane(rock, faults, kinds, exposed | blind, covered)


def _direction(azimuth: float | Field) -> Field:
    return np.stack([np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))], axis=-1)


def _spread_across(canvas: Canvas, strike: float) -> Field:
    """Places about 11 km apart on a line across the strike."""
    count = max(2, round(canvas.size[1] / 11))
    shares = (np.arange(count) + canvas.generator.uniform(0.3, 0.7, count)) / count - 0.5
    return canvas.size / 2 + shares[:, None] * canvas.size[1] * _direction(strike + 90)


def _trace(canvas: Canvas, middle: Field, azimuth: float, length: float) -> Field:
    """A gently sinuous line."""
    steps = max(4, round(length / 0.4))
    bends = ndimage.gaussian_filter1d(canvas.generator.normal(0, 35, steps), 5)
    line = np.cumsum(_direction(azimuth + bends) * length / steps, axis=0)
    return line - line[steps // 2] + middle


def _strata(canvas: Canvas, strike: float, main_traces: list[Field]) -> NDArray[np.intp]:
    """A folded succession whose beds jump at each regional fault."""
    x, y = canvas.centres()
    along, across = (x * east + y * north for east, north in _direction(np.add(strike, [0, 90])))
    height = across / 2.4 + 0.7 * canvas.noise(4) + 0.06 * canvas.noise(0.6)
    for trace in main_traces:
        beyond = across > np.interp(along, trace @ _direction(strike), trace @ _direction(strike + 90))
        fold = np.sin(along / canvas.generator.uniform(3, 6) + canvas.generator.uniform(0, 7))
        height += beyond * (canvas.generator.uniform(1, 3) + 0.8 * fold)
    return canvas.generator.permutation(GRANITE)[np.floor(height).astype(int) % GRANITE]


def _bodies(canvas: Canvas, intensity: Field, count: int, radii: tuple[float, float]) -> Mask:
    """Rounded intrusions with ragged margins."""
    x, y = canvas.centres()
    margin = 1 + 0.16 * canvas.noise(radii[0] / 1.5)
    mask = np.zeros(intensity.shape, bool)
    for east, north in canvas.draw(intensity, count):
        stretch = canvas.generator.uniform(0.75, 1.35)
        reach = np.hypot((x - east) / stretch, (y - north) * stretch)
        mask |= reach < canvas.generator.uniform(*radii) * margin
    return mask
