"""A toolbar that chooses which layer of the active stack is drawn, and starts the elevation slider."""

from __future__ import annotations

from qgis.core import QgsDoubleRange, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QAction, QComboBox, QLabel, QToolBar

from ..processing_provider import bundle, stacks


class StackToolbar(QToolBar):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("Prospectivity", iface.mainWindow())
        self.setObjectName("ProspectivityToolbar")
        self._iface = iface
        self.chooser = QComboBox(self)
        self.chooser.setMinimumContentsLength(22)
        self.chooser.setToolTip("The layer of the selected stack or voxel model to draw")
        self.chooser.textActivated.connect(self._show_layer)
        self.addWidget(QLabel(" Show ", self))
        self.addWidget(self.chooser)
        self.slider = self.addAction(bundle.icon("levels"), "Step through the levels with the elevation slider")
        self.slider.triggered.connect(self._start_slider)
        iface.currentLayerChanged.connect(self._follow_selection)
        self._follow_selection()

    def detach(self) -> None:
        self._iface.currentLayerChanged.disconnect(self._follow_selection)

    def _follow_selection(self) -> None:
        stack = self._iface.activeLayer()
        names = stacks.layer_names(stack)
        self.chooser.clear()
        self.chooser.addItems(names or ["(select a stack)"])
        self.chooser.setEnabled(bool(names))
        self.slider.setEnabled(bool(stacks.level_ranges(stack)))
        if names:
            self.chooser.setCurrentText(stacks.shown_layer(stack))

    def _show_layer(self, name: str) -> None:
        stack = self._iface.activeLayer()
        stacks.show_layer(stack, name)
        self._iface.layerTreeView().refreshLayerSymbology(stack.id())

    def _start_slider(self) -> None:
        """Fit the slider to the voxel model, as a thin slice through its middle level."""
        levels = stacks.level_ranges(self._iface.activeLayer())
        bottom, top = levels[len(levels) // 2]
        centre, thickness = (bottom + top) / 2, (top - bottom) / 10
        elevation = QgsProject.instance().elevationProperties()
        elevation.setElevationRange(QgsDoubleRange(levels[0][0], levels[-1][1]))
        elevation.setElevationFilterRangeSize(thickness)
        controller = self._iface.mainWindow().findChild(QAction, "mActionElevationController")
        controller.setChecked(True)
        from qgis.gui import QgsElevationControllerWidget  # New in QGIS 3.38.

        for slider in self._iface.mapCanvas().findChildren(QgsElevationControllerWidget):
            slider.setFixedRangeSize(thickness)
            slider.setRange(QgsDoubleRange(centre - thickness / 2, centre + thickness / 2))
