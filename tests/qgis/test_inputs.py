"""The engine gets what QGIS shows. Each point lies on a cell centre, where its distance is zero."""

import numpy as np
import processing
import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsField,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType, QUrl


def point_in(column):
    return QgsGeometry.fromWkt(f"Point ({500_050 + 100 * column} 6999950)")


def memory_points(columns):
    layer = QgsVectorLayer("Point?crs=EPSG:32754&field=fid:string&field=column:integer", "mines", "memory")
    for column in columns:
        feature = QgsFeature(layer.fields())
        feature.setAttributes(["not a key", column])
        feature.setGeometry(point_in(column))
        layer.dataProvider().addFeature(feature)
    return layer


@pytest.fixture
def mines(tmp_path, project):
    """The second layer of a GeoPackage, with points in columns 1, 3 and 5."""
    path = tmp_path / "mines.gpkg"
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(path)) as package:
        for name, columns in (("first", [0]), ("second", [1, 3, 5])):
            crs = ogr.osr.SpatialReference()
            crs.ImportFromEPSG(32754)
            layer = package.CreateLayer(name, crs, ogr.wkbPoint)
            layer.CreateField(ogr.FieldDefn("column", ogr.OFTInteger))
            for column in columns:
                feature = ogr.Feature(layer.GetLayerDefn())
                feature["column"] = column
                feature.SetGeometry(ogr.CreateGeometryFromWkt(point_in(column).asWkt()))
                layer.CreateFeature(feature)
    return project.addMapLayer(QgsVectorLayer(f"{path}|layername=second", "mines"))


@pytest.fixture
def columns_of(geotiff, read):
    def run(features):
        reference = geotiff("reference", np.ones((1, 8), "float32"))
        parameters = {"FEATURES": features, "REFERENCE": reference, "OUTPUT": "TEMPORARY_OUTPUT"}
        return np.flatnonzero(read(processing.run("prospectivity:distance", parameters)["OUTPUT"]) < 0.01).tolist()

    return run


def stacked(layer, **others):
    return processing.run("prospectivity:stack", {"LAYERS": [layer], "OUTPUT": "TEMPORARY_OUTPUT", **others})


def test_the_second_layer_of_a_geopackage(mines, columns_of):
    assert columns_of(mines.id()) == [1, 3, 5]


def test_a_filter(mines, columns_of):
    mines.setSubsetString('"column" > 1')
    assert columns_of(mines) == [3, 5]


def test_a_selection_combined_with_an_expression(mines, columns_of):
    mines.selectByExpression('"column" < 5')
    source = QgsProcessingFeatureSourceDefinition(mines.id(), selectedFeaturesOnly=True)
    assert columns_of(source) == [1, 3]
    source.filterExpression = '"column" > 1'
    assert columns_of(source) == [3]


def test_a_selection_in_an_input_that_takes_any_kind_of_layer(mines, geotiff, read):
    mines.selectByExpression('"column" = 3')
    results = stacked(mines, REFERENCE=geotiff("reference", np.ones((1, 8), "float32")), SELECTED_ONLY=True)
    assert np.flatnonzero(read(results["OUTPUT"]) < 0.01).tolist() == [3]


def test_an_empty_selection_is_not_taken_for_the_whole_layer(mines, columns_of):
    with pytest.raises(QgsProcessingException, match="mines"):
        columns_of(QgsProcessingFeatureSourceDefinition(mines.id(), selectedFeaturesOnly=True))


def test_unsaved_edits(mines, columns_of):
    mines.startEditing()
    mines.changeGeometry(1, point_in(7))
    assert columns_of(mines) == [3, 5, 7]
    mines.rollBack()


def test_a_memory_layer_with_a_field_named_fid(columns_of):
    assert columns_of(memory_points([2, 6])) == [2, 6]


def test_a_vector_layers_crs_override(mines, columns_of):
    east = "+proj=tmerc +lon_0=141 +k=0.9996 +x_0=499900 +y_0=10000000 +datum=WGS84 +units=m"
    mines.setCrs(QgsCoordinateReferenceSystem.fromProj(east))
    assert columns_of(mines) == [2, 4, 6]


def test_a_csv_that_ogr_misreads_goes_to_the_engine_as_it_is(tmp_path, columns_of, project):
    table = tmp_path / "mines.csv"
    table.write_text("Mines of the district\n\nName;Easting;Northing\nA;500250,0;6999950,0\nB;500450,0;6999950,0\n")
    assert columns_of(project.addMapLayer(QgsVectorLayer(f"{table}|layername=mines", "mines"))) == [2, 4]


def test_a_text_layer_keeps_its_encoding(tmp_path, columns_of):
    table = tmp_path / "mines.csv"
    table.write_text("x,y,name\n500350,6999950,Peña\n", encoding="cp1252")
    address = f"{QUrl.fromLocalFile(str(table)).toString()}?encoding=windows-1252&geomType=none"
    assert columns_of(QgsVectorLayer(address, "mines", "delimitedtext")) == [3]


def test_a_text_layer_keeps_the_coordinate_columns_that_the_user_chose(tmp_path, columns_of):
    table = tmp_path / "mines.csv"
    table.write_text("x,y,good_x\n500050,6999950,500350\n")
    address = f"{QUrl.fromLocalFile(str(table)).toString()}?xField=good_x&yField=y&crs=EPSG:32754"
    assert columns_of(QgsVectorLayer(address, "mines", "delimitedtext")) == [3]


def test_a_virtual_field(geotiff, read):
    zones = QgsVectorLayer("Polygon?crs=EPSG:32754", "zones", "memory")
    zone = QgsFeature()
    zone.setGeometry(point_in(0).buffer(500, 4))
    zones.dataProvider().addFeature(zone)
    zones.addExpressionField("6 * 7", QgsField("answer", QMetaType.Type.Double))
    results = stacked(zones, FIELDS="answer", REFERENCE=geotiff("reference", np.ones((1, 2), "float32")))
    assert read(results["OUTPUT"]).tolist() == [[42, 42]]


def test_a_rasters_name_scale_nodata_and_crs_overrides(geotiff, read):
    layer = QgsRasterLayer(geotiff("file", np.array([[2, 4, 6]], "int16"), scale=0.5), "Potassium")
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(2, 2)])
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32755"))
    block = layer.dataProvider().block(1, layer.extent(), 3, 1)
    shown = [np.nan if block.isNoData(0, column) else block.value(0, column) for column in range(3)]
    results = stacked(layer)
    np.testing.assert_array_equal(read(results["OUTPUT"])[0], shown)
    assert np.isnan(shown).sum() == 1
    assert results["LAYERS"] == ["Potassium"]
    assert QgsRasterLayer(results["OUTPUT"]).crs().authid() == "EPSG:32755"


def test_a_raster_that_is_not_a_file(geotiff, read):
    gdal.Translate("/vsimem/held.tif", geotiff("file", np.array([[1, 2, 3]], "float32")))
    assert read(stacked(QgsRasterLayer("/vsimem/held.tif", "held"))["OUTPUT"]).tolist() == [[1, 2, 3]]


def test_a_path_that_is_not_there_is_named(tmp_path):
    with pytest.raises(QgsProcessingException, match=r"absent\.tif is neither a file nor a layer"):
        stacked(str(tmp_path / "absent.tif"))


@pytest.mark.parametrize(("suffix", "crs"), [("", ""), (" [EPSG:32754]", "EPSG:32754")])
def test_an_extent_never_borrows_the_projects_crs(project, suffix, crs):
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    box = {"EXTENT": f"1000,1400,2000,2200{suffix}", "Z_MIN": 0, "Z_MAX": 20, "CELL_SIZE": 100, "CELL_HEIGHT": 10}
    grid = QgsRasterLayer(processing.run("prospectivity3d:voxel_grid", {**box, "OUTPUT": "TEMPORARY_OUTPUT"})["OUTPUT"])
    assert (grid.extent().xMinimum(), grid.width(), grid.height(), grid.crs().authid()) == (1000, 4, 2, crs)
