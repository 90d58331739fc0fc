"""Spectra that share their channels, as every reader returns them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import Refusal

SWIR = (1290.0, 2510.0)  # nm; everything measured lies inside
_MICROMETRE_LIMIT = 100.0


@dataclass(frozen=True)
class Spectra:
    """Reflectance as (samples, channels), at wavelengths in nanometres that increase.

    Reflectance may be a fraction or a percentage. Deleted channels are NaN or not positive.
    `columns` holds what the file says about each sample, such as `hole_id`, `depth` or `saturated`.
    """

    names: Sequence[str]
    wavelengths: NDArray[np.float64]
    reflectance: NDArray[np.floating]
    columns: Mapping[str, Sequence[Any] | NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def tidy(
        cls,
        names: Sequence[str],
        wavelengths: NDArray[np.floating],
        reflectance: NDArray[np.floating],
        **columns: Sequence[Any] | NDArray[Any],
    ) -> "Spectra":
        """Take channels in any order, in micrometres or nanometres.

        Where overlapping detectors repeat a wavelength, the first reading is kept.
        """
        if reflectance.shape != (len(names), len(wavelengths)):
            raise Refusal(
                f"it lists {len(names)} spectra at {len(wavelengths)} wavelengths but holds "
                f"{' x '.join(map(str, reflectance.shape))} values. Export it again."
            )
        if not reflectance.size or not (np.isfinite(wavelengths) & (wavelengths > 0)).all():
            raise Refusal("it has no spectra, or a wavelength is missing. Export it again.")
        unique, first = np.unique(in_nanometres(wavelengths), return_index=True)
        if not np.array_equal(first, np.arange(len(wavelengths))):
            reflectance = reflectance[:, first]
        return cls(names, unique, reflectance, columns)

    def swir(self) -> "Spectra":
        """The channels that the methods use, without a copy."""
        start, stop = np.searchsorted(self.wavelengths, SWIR)
        return replace(
            self,
            wavelengths=self.wavelengths[start:stop],
            reflectance=self.reflectance[:, start:stop],
        )

    def pieces(self, size: int = 2048) -> Iterator["Spectra"]:
        """Runs of samples small enough to copy and work on."""
        for start in range(0, len(self.names), size):
            rows = slice(start, start + size)
            columns = {name: values[rows] for name, values in self.columns.items()}
            yield Spectra(self.names[rows], self.wavelengths, self.reflectance[rows], columns)


def in_nanometres(wavelengths: Any) -> NDArray[np.float64]:
    """Convert micrometres; no reflectance spectrometer reads below 100 nm or above 100 µm."""
    values = np.asarray(wavelengths, dtype=np.float64)
    return np.where(values < _MICROMETRE_LIMIT, values * 1000, values).round(3)
