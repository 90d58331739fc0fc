"""Where a run's outputs go, and how they arrive in the project."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from .bundle import Entry
from .styling import style_layer

VERDICT = "prospectivity/verdict"
"""The property of a loaded layer that says how far its run can be trusted."""

# "memory:", "ogr:dbname=..." or "postgres://...", but not a drive letter.
_PROVIDER_PREFIX = re.compile(r"[a-z]{2,}:")


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, verdict: str) -> None:
        super().__init__()
        self._verdict = verdict

    def postProcessLayer(
        self, layer: QgsMapLayer, _context: QgsProcessingContext, _feedback: QgsProcessingFeedback
    ) -> None:
        # Processing loads a raster without its style file, and reuses a layer of a file that was just replaced.
        if layer.providerType() in ("gdal", "ogr"):
            layer.reload()
            layer.setDataSource(layer.source(), layer.name(), layer.providerType(), True)
            layer.loadDefaultStyle()
        style_layer(layer)
        layer.setCustomProperty(VERDICT, self._verdict)


# QGIS holds only a pointer to a post-processor, so Python has to keep it alive.
_stylers: list[_Styler] = []


@dataclass(frozen=True)
class Output:
    """``destination`` is what the user asked for, and ``path`` is the file the engine writes."""

    entry: Entry
    destination: str
    path: str


def resolve_output(
    algorithm: QgsProcessingAlgorithm,
    entry: Entry,
    parameters: dict[str, Any],
    context: QgsProcessingContext,
    scratch: Path,
) -> Output | None:
    """Call once per output: QGIS makes up a new temporary path at each call."""
    name, kind = entry["name"].upper(), entry["kind"]
    if kind in ("raster_out", "vector_out", "table_out"):
        destination = algorithm.parameterAsOutputLayer(parameters, name, context)
    else:
        destination = algorithm.parameterAsFileOutput(parameters, name, context)
    if not destination:
        return None
    is_file = not _PROVIDER_PREFIX.match(destination)
    if kind == "vector_out" and not (is_file and destination.lower().endswith(".gpkg")):
        return Output(entry, destination, str(scratch / f"{entry['name']}.gpkg"))
    if kind == "table_out" and not is_file:
        return Output(entry, destination, str(scratch / f"{entry['name']}.csv"))
    return Output(entry, destination, os.path.abspath(destination))


def deliver(output: Output, context: QgsProcessingContext, verdict: str) -> str | None:
    """The value of an output's result. Its layers are queued for loading if that was asked for."""
    queued = context.layersToLoadOnCompletion()
    details = queued.pop(output.destination, None)
    result, sources = None, {}
    if os.path.exists(output.path):
        is_in_place = output.path == os.path.abspath(output.destination)
        result = output.path if is_in_place else _copy_to_sink(output, context)
        sources = {result: ""}
        if details is not None and is_in_place and output.entry["kind"] == "vector_out":
            sources = _layers_of(output)
    if details is not None:
        for source, layer_name in sources.items():
            queued[source] = _loading_details(details, output, layer_name, verdict)
        context.setLayersToLoadOnCompletion(queued)
    return result


def _layers_of(output: Output) -> dict[str, str]:
    """Source and name of each layer of a GeoPackage. The main layer goes by the output's name."""
    metadata = QgsProviderRegistry.instance().providerMetadata("ogr")
    names = [sublayer.name() for sublayer in metadata.querySublayers(output.path)]
    if len(names) < 2:
        return {output.path: ""}
    main = output.entry.get("layer") or names[0]
    return {f"{output.path}|layername={name}": "" if name == main else name for name in names}


def _loading_details(
    asked: QgsProcessingContext.LayerDetails, output: Output, layer_name: str, verdict: str
) -> QgsProcessingContext.LayerDetails:
    details = QgsProcessingContext.LayerDetails(asked)
    name = details.name or output.entry["label"]
    details.name = f"{name}: {layer_name.replace('_', ' ')}" if layer_name else name
    # Otherwise QGIS names a layer after its file, and every temporary file is called OUTPUT.
    is_temporary = Path(output.path).is_relative_to(QgsProcessingUtils.tempFolder())
    details.forceName = details.forceName or is_temporary or bool(layer_name)
    _stylers.append(_Styler(verdict))
    details.setPostProcessor(_stylers[-1])
    return details


def _copy_to_sink(output: Output, context: QgsProcessingContext) -> str:
    main = output.entry.get("layer")
    layer = QgsVectorLayer(f"{output.path}|layername={main}" if main else output.path, "", "ogr")
    sink, identifier = QgsProcessingUtils.createFeatureSink(
        output.destination, context, layer.fields(), layer.wkbType(), layer.crs()
    )
    if not sink.addFeatures(layer.getFeatures()):
        raise QgsProcessingException(
            f"{output.entry['label']} could not be written to {output.destination}: "
            f"{sink.lastError()}. A GeoPackage (.gpkg) holds everything."
        )
    return identifier
