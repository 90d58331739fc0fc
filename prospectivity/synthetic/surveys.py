"""What geophysics, a satellite and stream sediments record over a synthetic district."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .mineral_system import MineralSystem
from .terrane import Canvas, Field, Terrane

INCLINATION, DECLINATION = 62.0, 3.0

# Each band's reflectance relative to the albedo, then its change for a unit of iron oxide, of clay
# and of vegetation.
BANDS = {
    "blue": (0.52, -0.15, 0.02, -0.25),
    "green": (0.70, -0.04, 0.02, -0.15),
    "red": (0.88, 0.13, 0.02, -0.40),
    "nir": (1.05, 0.01, 0.02, 0.45),
    "swir1": (1.28, 0.05, 0.07, -0.10),
    "swir2": (1.12, 0.04, -0.17, -0.30),
}


@dataclass(frozen=True)
class Element:
    """A background level, and how its logarithm follows the ore, mafic and base-metal signals."""

    header: str
    background: float
    loadings: tuple[float, float, float]
    detection_limit: float


ELEMENTS = (
    Element("Cu (ppm)", 28, (0.8, 0.2, 0.05), 1),
    Element("Au (ppb)", 1.4, (0.9, 0, 0.1), 0.5),
    Element("Mo (ppm)", 0.9, (0.75, -0.05, 0.05), 0.2),
    Element("As (ppm)", 7, (0.6, 0, 0.15), 1),
    Element("Ag (ppm)", 0.08, (0.2, 0, 0.45), 0.02),
    Element("Pb (ppm)", 17, (0.05, -0.1, 0.5), 2),
    Element("Zn (ppm)", 62, (0.1, 0.1, 0.45), 2),
    Element("Ni (ppm)", 22, (0, 0.6, 0), 1),
    Element("Cr (ppm)", 48, (0, 0.65, 0), 2),
    Element("Co (ppm)", 11, (0.1, 0.45, 0), 0.5),
    Element("V (ppm)", 85, (0, 0.4, 0), 2),
    Element("Fe (%)", 3.6, (0.08, 0.35, 0), 0.01),
)


@dataclass(frozen=True)
class Sediments:
    """Sample sites as rows of x and y, each one's survey, and a column for each of `ELEMENTS`."""

    sites: Field
    survey: NDArray[np.str_]
    assays: Field


def magnetics(canvas: Canvas, terrane: Terrane, system: MineralSystem) -> Field:
    """The total-field anomaly in nT, 250 m above the rocks, on a regional slope."""
    sources = terrane.rock_property("magnetisation") * np.exp(0.3 * canvas.noise(0.7))
    sources += 0.9 * canvas.blurred(terrane.stocks, 0.3) + system.magnetite
    field = 220 * _field_of_slab(canvas, sources, magnetic=True)
    return field + _regional(canvas, 4) + canvas.generator.normal(0, 1.5, field.shape)


def gravity(canvas: Canvas, terrane: Terrane, system: MineralSystem) -> Field:
    """The Bouguer anomaly in mGal, on a regional slope."""
    contrast = terrane.rock_property("density") - 2.67 + 0.03 * canvas.noise(1.5)
    contrast += 0.08 * system.magnetite - 0.05 * terrane.stocks - 0.04 * terrane.covered
    # An endless slab 1 km thick pulls 41.9 mGal for each g/cm³.
    field = 41.9 * _field_of_slab(canvas, contrast, magnetic=False)
    return field - 110 + _regional(canvas, 0.3) + canvas.generator.normal(0, 0.03, field.shape)


def reflectance(canvas: Canvas, terrane: Terrane, system: MineralSystem) -> Field:
    """Surface reflectance of a desert in each of `BANDS`. Cover hides the alteration."""
    exposed = ~terrane.covered
    albedo = canvas.blurred(np.where(exposed, terrane.rock_property("albedo"), 0.29), 0.08)
    relief = np.gradient(canvas.noise(0.5) + 0.25 * canvas.noise(0.15), axis=0)
    brightness = albedo * (1 + 0.09 * relief / relief.std() * np.where(exposed, 1, 0.15))
    surface = np.stack(
        [
            system.gossan * exposed + 0.12 * canvas.noise(0.6),
            system.clay * exposed + 0.12 * canvas.noise(0.6),
            0.08 * np.exp(0.6 * canvas.noise(0.4)),
        ]
    )
    spectra = np.array(list(BANDS.values()))
    image = brightness * spectra[:, :1, None] * np.exp(np.tensordot(spectra[:, 1:], surface, 1))
    return np.clip(image * canvas.generator.normal(1, 0.003, image.shape), 0.001, 1)


def sediments(canvas: Canvas, terrane: Terrane, system: MineralSystem) -> Sediments:
    """About five samples to 4 km², from two surveys whose laboratories differ a little."""
    generator = canvas.generator
    count = int(np.clip(canvas.size.prod() * 1.25, 60, 20_000))
    sites = canvas.draw(np.where(terrane.covered, 0.5, 1), count)
    exposure = canvas.blurred(np.where(terrane.covered, 0.15, 1), 0.4)
    signals = np.stack(
        [
            1.3 * system.metal * exposure + 0.25 * canvas.noise(2),
            canvas.blurred(terrane.rock_property("mafic"), 0.4) * exposure,
            0.8 * canvas.noise(1.5) + 0.4 * canvas.blurred(system.metal, 1.2) * exposure,
        ]
    )
    # A sample speaks for ground some way upstream of its site.
    rows, columns = canvas.cells(sites + generator.normal(0, 0.25, sites.shape))
    at_sites = signals[:, rows, columns].T + generator.normal(0, 0.25, (count, 3))
    logs = at_sites @ np.array([element.loadings for element in ELEMENTS]).T
    later = sites[:, 0] > 0.6 * canvas.size[0]
    logs += generator.normal(0, 0.2, logs.shape) + later[:, None] * generator.normal(0, 0.08, len(ELEMENTS))
    assays = np.exp(logs) * [element.background for element in ELEMENTS]
    return Sediments(sites, np.where(later, "East", "West"), assays)


def _regional(canvas: Canvas, gradient: float) -> Field:
    x, y = canvas.centres()
    east, north = canvas.generator.normal(0, gradient, 2)
    return east * (x - x.mean()) + north * (y - y.mean())


def _field_of_slab(canvas: Canvas, sources: Field, *, magnetic: bool) -> Field:
    """The potential field of a slab from 0.25 to 1.25 km down (Blakely 1995, chapter 11)."""
    margin = max(sources.shape) // 4
    padded = np.pad(sources, margin, mode="reflect")
    north = -2 * np.pi * np.fft.fftfreq(padded.shape[0], canvas.cell)[:, None]
    east = 2 * np.pi * np.fft.rfftfreq(padded.shape[1], canvas.cell)
    wavenumber = np.maximum(np.hypot(east, north), 1e-9)
    response = np.exp(-0.25 * wavenumber) * -np.expm1(-wavenumber)
    if magnetic:
        dip, bearing = np.radians([INCLINATION, DECLINATION])
        towards_pole = (east * np.sin(bearing) + north * np.cos(bearing)) / wavenumber
        response = response * (np.sin(dip) + 1j * np.cos(dip) * towards_pole) ** 2
    else:
        response = response / wavenumber
    field = np.fft.irfft2(np.fft.rfft2(padded) * response, padded.shape)
    return field[margin:-margin, margin:-margin]
