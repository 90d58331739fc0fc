"""Importing this starts QGIS without a window, with the plugin loaded. For scripts run by ``with-qgis``."""

from qgis.core import QgsApplication
from qgis.utils import loadPlugin, startProcessingPlugin

application = QgsApplication([], True)
application.initQgis()

from processing.core.Processing import Processing  # noqa: E402 (it needs a running QGIS)

Processing.initialize()
if not (loadPlugin("mineral_prospectivity") and startProcessingPlugin("mineral_prospectivity")):
    raise SystemExit("The plugin did not start. Run this script with scripts/with-qgis.")
