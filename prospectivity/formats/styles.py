"""QGIS styles, written beside outputs."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement  # nosec B405

import numpy as np

from ..core.grid import Grid
from ..core.stack import Layer

_VIRIDIS = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")


def write_raster_style(path: Path, grid: Grid, layer: Layer, sample: np.ndarray) -> None:
    """Style a stack's first layer, given an even sample of its values."""
    known = sample[np.isfinite(sample)]
    low, high = np.percentile(known, [2, 98]) if len(known) else (0, 1)
    root = Element("qgis", version="3.22")
    renderer = SubElement(
        SubElement(root, "pipe"), "rasterrenderer", type="singlebandpseudocolor", band="1", opacity="1"
    )
    shader = SubElement(SubElement(renderer, "rastershader"), "colorrampshader", colorRampType="INTERPOLATED")
    for value, colour in zip(np.linspace(low, high, len(_VIRIDIS)), _VIRIDIS, strict=True):
        SubElement(shader, "item", value=str(value), label=f"{value:.3g}", color=colour, alpha="255")
    ElementTree(root).write(path, encoding="utf-8")
