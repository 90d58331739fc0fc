"""The picker of fields and of a stack's layers, in the tools' dialogs.

QGIS's own field picker crashes when its input turns out to be a raster, and cannot take a column that only the engine
can find. Its band picker would list every level of every layer of a voxel model.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from processing.gui.wrappers import WidgetWrapper
from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsCheckableComboBox,
    QgsGui,
)
from qgis.PyQt.QtWidgets import QComboBox

from ..processing_provider import stacks
from ..processing_provider.inputs import is_unset


class Picker(WidgetWrapper):
    """Processing makes one for each parameter whose metadata names this class.

    It extends the older Python base class: the newer one loses its widget's Python half, and crashes QGIS later.
    """

    def __new__(cls, parameter: QgsProcessingParameterDefinition, dialog: Any, *_place: int) -> Any:
        if not hasattr(dialog, "childId"):
            return super().__new__(cls)
        # A step in the model designer has no layers to list yet, and needs the designer's own widget.
        registry = QgsGui.processingGuiRegistry()
        widget = registry.createModelerParameterWidget(dialog.model, dialog.childId, parameter, dialog.context)
        widget.setDialog(dialog)
        return widget

    def createWidget(self) -> QComboBox:
        self._many = self.parameterDefinition().allowMultiple()
        self._names: list[str] = []
        box = QgsCheckableComboBox() if self._many else QComboBox()
        box.setToolTip(self.parameterDefinition().toolTip())
        if not self._many:
            box.setEditable(True)
        return box

    def postInitialize(self, wrappers: list[QgsAbstractProcessingParameterWidgetWrapper]) -> None:
        for wrapper in wrappers:
            if wrapper.parameterDefinition().name() == self.parameterDefinition().parentLayerParameterName():
                wrapper.widgetValueHasChanged.connect(self._offer)
                self._offer(wrapper)

    def value(self) -> Any:
        return (self.widget.checkedItems() if self._many else self.widget.currentText().strip()) or None

    def setValue(self, value: Any) -> None:
        values = [] if is_unset(value) else value if isinstance(value, list) else str(value).split(";")
        chosen = [str(name).strip() for name in values]
        self.widget.clear()
        if self._many:
            self.widget.addItems(list(dict.fromkeys([*self._names, *chosen])))
            self.widget.setCheckedItems(chosen)
        else:
            self.widget.addItems(["", *self._names])
            self.widget.setCurrentText(";".join(chosen))

    def _offer(self, parent: QgsAbstractProcessingParameterWidgetWrapper) -> None:
        names_of = _layer_names if self.parameterDefinition().type() == "band" else _field_names
        names = [name for layer in _layers(parent.parameterValue()) for name in names_of(layer)]
        self._names = list(dict.fromkeys(names))
        self.setValue(self.value())


def _layers(value: Any) -> Iterator[QgsMapLayer]:
    """One that is opened from a file lasts only as long as this iterator."""
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    for item in value if isinstance(value, list) else [value]:
        reference = item.source.staticValue() if isinstance(item, QgsProcessingFeatureSourceDefinition) else item
        if (
            isinstance(reference, str)
            and (layer := QgsProcessingUtils.mapLayerFromString(reference, context)) is not None
        ):
            yield layer


def _field_names(layer: QgsMapLayer) -> list[str]:
    return layer.fields().names() if isinstance(layer, QgsVectorLayer) else []


def _layer_names(layer: QgsMapLayer) -> list[str]:
    """Another program's raster has only band numbers."""
    if not isinstance(layer, QgsRasterLayer):
        return []
    return stacks.layer_names(layer) or [str(band) for band in range(1, layer.bandCount() + 1)]
