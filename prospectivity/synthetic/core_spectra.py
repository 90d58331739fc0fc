"""Synthetic SWIR spectra of the synthetic deposit's core.

Chlorite in fresh rock gives way to white mica towards ore, with carbonate between them and along the fault, and clay
in the weathered top. Crystallinity and the Al-OH wavelength drift across the deposit and dip locally in ore, so that
it is the local low, more than the value, that points to it.
"""

import numpy as np

from ..spectra.batch import Spectra
from ..spectra.species import BANDS, absorbance, carbonate, chlorite, white_mica
from .deposit import Deposit

WAVELENGTHS = np.arange(1300.0, 2501.0, 4.0)
SIGNAL_TO_NOISE = 400


def true_mineralogy(deposit: Deposit, points: np.ndarray) -> dict[str, np.ndarray]:
    """Each mineral's share of the absorption, the positions of the mica and chlorite bands, and the mica's water."""
    intensity = deposit.alteration(points)
    weathering = np.exp((points[:, 2] - deposit.ground(points[:, 0], points[:, 1])) / 14)
    amounts = {
        "mica": 0.15 + 2.4 * intensity**2,
        "chlorite": 0.9 * (1 - intensity) ** 2,
        "Epidote": 0.25 * (1 - intensity) ** 3,
        "carbonate": 0.08 + 0.9 * np.exp(-(((deposit.above_fault(points) + 25) / 22) ** 2)),
        "Montmorillonite": 2.0 * weathering,
        "Kaolinite": 3.0 * weathering**2,
    }
    varied = {
        name: amount * np.exp(0.35 * deposit.noise(points, 35, 20 + i))
        for i, (name, amount) in enumerate(amounts.items())
    }
    total = sum(varied.values())
    ore = intensity**3
    return {name: amount / total for name, amount in varied.items()} | {
        "pos2200": 2213 + 2.5 * deposit.noise(points, 300, 30) - 7 * ore,
        "pos2250": 2250 + 1.0 * deposit.noise(points, 250, 31) + 4 * intensity,
        "water": 0.5 * np.exp(0.2 * deposit.noise(points, 300, 32)) + 0.8 * ore,
    }


def core_spectra(
    deposit: Deposit, names: list[str], points: np.ndarray, wavelengths: np.ndarray = WAVELENGTHS
) -> Spectra:
    """What a spectrometer would read at these points, with noise, sloping continua and a detector step at 1830 nm."""
    generator = np.random.default_rng([deposit.seed, 40])
    truth, count = true_mineralogy(deposit, points), len(points)
    total = np.zeros((count, len(wavelengths)))
    for name in ("Epidote", "Montmorillonite", "Kaolinite"):
        total += truth[name][:, None] * absorbance(dict(BANDS)[name], wavelengths)
    calcite = absorbance(carbonate(2336), wavelengths)
    for row in range(count):
        mica = white_mica(truth["pos2200"][row] + generator.normal(0, 0.7), truth["water"][row])
        total[row] += truth["mica"][row] * absorbance(mica, wavelengths) + truth["carbonate"][row] * calcite
        total[row] += truth["chlorite"][row] * absorbance(chlorite(truth["pos2250"][row]), wavelengths)
    level, slope, strength, step = (
        generator.uniform(low, high, (count, 1))
        for low, high in ((0.25, 0.55), (-0.1, 0.1), (0.25, 0.45), (0.97, 1.03))
    )
    reflectance = level * (1 + slope * (wavelengths - 1900) / 600) * np.exp(-strength * total)
    reflectance *= np.where(wavelengths > 1830, step, 1)
    return Spectra(names, wavelengths, reflectance + level * generator.normal(0, 1 / SIGNAL_TO_NOISE, total.shape))
