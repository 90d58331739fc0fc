"""Run by test_debian.py under the system's QGIS: `prospect` from the sample data to styled layers."""

import json
import sys

import headless  # noqa: F401
import processing
from mineral_prospectivity.processing_provider import stacks
from qgis.core import Qgis, QgsApplication, QgsProject, QgsRasterLayer, QgsVectorLayer

samples = sys.argv[1]
deposits = QgsVectorLayer(f"{samples}/deposits.gpkg", "deposits")
deposits.setSubsetString("fid > 1")
parameters = {"EVIDENCE": [QgsRasterLayer(f"{samples}/evidence.tif", "evidence")], "DEPOSITS": deposits}
outputs = dict.fromkeys(("OUTPUT", "TARGETS"), "TEMPORARY_OUTPUT")
results = processing.runAndLoadResults("prospectivity:prospect", {**parameters, **outputs, "VALIDATE": False})
layers = list(QgsProject.instance().mapLayers().values())
(score,) = (layer for layer in layers if isinstance(layer, QgsRasterLayer))
stacks.show_layer(score, stacks.layer_names(score)[1])
registry = QgsApplication.processingRegistry()
seen = {
    "version": Qgis.QGIS_VERSION_INT,
    "algorithms": [each.id() for each in registry.algorithms() if each.create().parameterDefinitions()],
    "renderers": sorted(layer.renderer().type() for layer in layers),
    "bands": score.renderer().usesBands(),
}
print(json.dumps(seen))
