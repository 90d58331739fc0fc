"""The layers of a stack that is open in QGIS.

The engine's style for a stack carries a style for each of its layers. QGIS keeps those with the map layer.
"""

from __future__ import annotations

import json

from qgis.core import QgsMapLayer, QgsRasterLayer
from qgis.PyQt.QtXml import QDomDocument

_STYLES_PROPERTY = "prospectivity/styles"


def _styles(stack: QgsMapLayer | None) -> dict[str, str]:
    return json.loads(stack.customProperty(_STYLES_PROPERTY, "{}")) if isinstance(stack, QgsRasterLayer) else {}


def layer_names(stack: QgsMapLayer | None) -> list[str]:
    """Empty for anything but a stack."""
    return list(_styles(stack))


def layer_of_band(stack: QgsRasterLayer, band: int) -> str | None:
    names = layer_names(stack)
    if not names or not 1 <= band <= stack.bandCount():
        return None
    return names[(band - 1) * len(names) // stack.bandCount()]


def shown_layer(stack: QgsRasterLayer) -> str | None:
    bands = stack.renderer().usesBands() if stack.renderer() else []
    return layer_of_band(stack, bands[0]) if bands else None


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
