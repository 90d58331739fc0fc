"""Mineral prospectivity in 2D and 3D. The tools are in `prospectivity.tools`."""

__version__ = "0.1.0"
