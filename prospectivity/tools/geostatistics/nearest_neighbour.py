"""The `nearest_neighbour` tool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._declare import tool
from .._types import (
    Advanced,
    Length,
    MapLayer,
    Raster,
    RasterOut,
    Table,
)
from ._types import ExtraField, ValueField


@dataclass(frozen=True)
class Nearest:
    cells: int
    mean: float


@tool("Nearest neighbour", "geostatistics", tags=["nearest", "polygonal", "Voronoi", "interpolate", "bias check"])
def nearest_neighbour(
    *,
    samples: Table,
    value: ValueField,
    reference: Raster,
    radius: Length | None = None,
    domains: MapLayer | None = None,
    domain_field: ExtraField | None = None,
    mask: Advanced[MapLayer | None] = None,
    anisotropy: Advanced[Sequence[float]] = (),
    azimuth: Advanced[float] = 0.0,
    plunge: Advanced[float] = 0.0,
    roll: Advanced[float] = 0.0,
    output: RasterOut,
) -> Nearest:
    """Give each cell the value of the nearest sample, and the distance to it.

    The estimate is poor cell by cell, but its mean is not biased by clustered sampling, which makes it the usual
    check on other models. With anisotropy, distances are stretched to those along the first axis.

    Parameters
    ----------
    samples
        Samples. Points, drillhole composites, or a table with x, y and z columns.
    value
        Value. The field to interpolate. Blanks are left out, and values below detection count as half their limit.
    reference
        Grid. A raster or voxel model whose cells to estimate.
    radius
        Search radius. Along the first axis of the anisotropy. Unlimited if empty.
    domains
        Domains. Categories or polygons. Each is estimated from its own samples alone.
    domain_field
        Samples' domain. A field with the domains' names or codes. Without it a sample has the domain of its cell.
    mask
        Area or volume to estimate. Polygons, or a raster that is 0 or missing outside it. Samples outside are not
        used.
    anisotropy
        Anisotropy. Relative lengths along two or three axes, such as 4,2,1.
    azimuth
        Azimuth of the first axis. Clockwise from north.
    plunge
        Plunge of the first axis. Positive down.
    roll
        Roll about the first axis. Positive lowers the second axis on the right.
    output
        Nearest value and distance.

    Returns
    -------
    cells
        How many cells got an estimate.
    mean
        The mean estimate.
    """
    from ...geostats.gridding import Interpolator
    from ...geostats.inverse_distance import NearestNeighbour
    from ._samples import Domain, Survey, read_values, shape_from, write_estimates

    shape = shape_from(anisotropy, azimuth, plunge, roll)
    survey = Survey.open(samples, reference, domains, domain_field, mask)
    field, values = read_values(survey.samples, value)

    def nearest_of(domain: Domain) -> Interpolator:
        return NearestNeighbour(survey.points[domain.rows], values[domain.rows], radius, shape)

    written = write_estimates(
        output, survey.estimated(values, [replace(field, name="estimate"), survey.distance_layer(field)], nearest_of)
    )
    return Nearest(written.cells, written.means[0])
