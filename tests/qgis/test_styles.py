import itertools

import numpy as np
import processing
import pytest
from mineral_prospectivity.processing_provider import stacks
from qgis.core import QgsDoubleRange, QgsMapRendererSequentialJob, QgsMapSettings, QgsRasterLayer
from qgis.PyQt.QtCore import QSize

DARK, BRIGHT = "#440154", "#fde725"


def colours(layer, elevations=None):
    """What QGIS draws in the west and the east of a layer."""
    settings = QgsMapSettings()
    settings.setLayers([layer])
    settings.setExtent(layer.extent())
    settings.setOutputSize(QSize(20, 20))
    if elevations:
        settings.setZRange(QgsDoubleRange(*elevations))
    job = QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    return [job.renderedImage().pixelColor(x, 10).name() for x in (4, 15)]


def test_a_voxel_model_follows_the_elevation_slider(voxels):
    assert stacks.level_ranges(voxels) == [(100, 110), (110, 120), (120, 130)]
    assert colours(voxels, (101, 109)) == [BRIGHT, BRIGHT]
    assert colours(voxels, (121, 129)) == [DARK, DARK]
    assert colours(voxels, (200, 210)) == ["#ffffff", "#ffffff"]


def test_switching_layers_moves_the_slider_to_that_layers_bands(voxels):
    assert (stacks.layer_names(voxels), stacks.shown_layer(voxels)) == (["depth", "east"], "depth")
    stacks.show_layer(voxels, "east")
    assert stacks.shown_layer(voxels) == "east"
    assert colours(voxels, (101, 109)) == colours(voxels, (121, 129)) == [DARK, BRIGHT]
    stacks.show_layer(voxels, "depth")
    assert colours(voxels, (101, 109)) == [BRIGHT, BRIGHT]


def test_a_saved_project_can_still_switch_layers(voxels, project, tmp_path):
    project.write(str(tmp_path / "saved.qgz"))
    project.read(str(tmp_path / "saved.qgz"))
    (reopened,) = project.mapLayersByName("voxels")
    stacks.show_layer(reopened, "east")
    assert colours(reopened, (111, 119)) == [DARK, BRIGHT]


def test_a_scores_legend_gives_true_shares_of_the_ground(samples, read):
    parameters = {
        "EVIDENCE": str(samples / "gravity.tif"),
        "DEPOSITS": str(samples / "deposits.gpkg"),
        "VALIDATE": False,
    }
    path = processing.run("prospectivity:woe", {**parameters, "OUTPUT": "TEMPORARY_OUTPUT"})["OUTPUT"]
    score, layer = read(path)[0], QgsRasterLayer(path)
    items = layer.renderer().shader().rasterShaderFunction().colorRampItemList()
    assert len(items) > 1
    for below, item in itertools.pairwise(items):
        stated = float(item.label.removeprefix("Top ").split("%")[0])
        assert stated == pytest.approx(100 * np.mean(score > below.value), rel=0.1)


def test_categories_are_named_in_the_legend_and_names_stay_text(geotiff, samples):
    odd = QgsRasterLayer(geotiff("odd", np.ones((2, 2), "float32")), '<b a="1">&amp;')
    results = processing.run("prospectivity:stack", {"LAYERS": odd, "OUTPUT": "TEMPORARY_OUTPUT"})
    assert stacks.layer_names(QgsRasterLayer(results["OUTPUT"])) == ['<b a="1">&amp;']
    evidence = QgsRasterLayer(str(samples / "evidence.tif"))
    stacks.show_layer(evidence, "lithology")
    legend = evidence.renderer().classes()
    assert len({entry.color.name() for entry in legend}) == len(legend) > 3
    assert not any(entry.label.isdigit() for entry in legend)
