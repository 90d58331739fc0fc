"""The layers of a stack that is open in QGIS.

The engine's style for a stack carries a style for each of its layers.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from qgis.core import QgsMapLayer, QgsObjectCustomProperties, QgsRasterLayer
from qgis.PyQt.QtXml import QDomDocument

_STYLES_PROPERTY = "prospectivity/styles"


def _styles(stack: QgsMapLayer | None) -> dict[str, str]:
    """Read from the file: older QGIS drops a raster style's custom properties, and a project's may be stale."""
    if not isinstance(stack, QgsRasterLayer) or not os.path.isfile(stack.styleURI()):
        return {}
    style = QDomDocument()
    style.setContent(Path(stack.styleURI()).read_bytes())
    properties = QgsObjectCustomProperties()
    properties.readXml(style.documentElement())
    return json.loads(properties.value(_STYLES_PROPERTY, "{}"))


def layer_names(stack: QgsMapLayer | None) -> list[str]:
    """Empty for anything but a stack."""
    return list(_styles(stack))


def shown_layer(stack: QgsRasterLayer) -> str | None:
    names, bands = layer_names(stack), stack.renderer().usesBands() if stack.renderer() else []
    return names[(bands[0] - 1) * len(names) // stack.bandCount()] if bands and bands[0] <= stack.bandCount() else None


def show_layer(stack: QgsRasterLayer, name: str) -> None:
    """Draw one of a stack's layers, with its own legend and, in a voxel model, its own elevation ranges."""
    style = QDomDocument()
    style.setContent(_styles(stack)[name])
    categories = QgsMapLayer.StyleCategory
    opacity = stack.opacity()
    stack.importNamedStyle(style, categories.Symbology | categories.Rendering | categories.Elevation)
    stack.setOpacity(opacity)
    stack.emitStyleChanged()
    stack.triggerRepaint()


def level_ranges(stack: QgsMapLayer | None) -> list[tuple[float, float]]:
    """Bottom and top of each level, lowest first. Empty for a map, and before QGIS 3.38."""
    properties = stack.elevationProperties() if isinstance(stack, QgsRasterLayer) else None
    if not hasattr(properties, "fixedRangePerBand") or properties is None:
        return []
    return sorted((span.lower(), span.upper()) for span in properties.fixedRangePerBand().values())
