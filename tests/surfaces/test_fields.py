"""Fields against closed forms, and the nearest point against libigl."""

import geopandas
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from prospectivity import tools
from prospectivity.core.errors import Refusal
from prospectivity.surfaces.fields import SurfaceFields
from prospectivity.surfaces.mesh import Mesh, concatenate, from_corners, from_lattice
from prospectivity.surfaces.nearest import find_nearest
from prospectivity.surfaces.orientation import orient
from prospectivity.surfaces.tree import build_tree


def measure(mesh, points, scale=None, **options):
    fields = SurfaceFields(orient(mesh, **options), trend_scale=scale)
    return dict(zip(fields.fields, fields.at(points), strict=True))


def scrambled(mesh):
    return mesh.reversed(np.random.default_rng(0).random(len(mesh.triangles)) < 0.5)


@given(st.integers(0, 10**6), st.integers(1, 300), st.sampled_from([1.0, 1e-3]))
def test_nearest_point_matches_libigl_on_any_soup(seed, count, width):
    igl = pytest.importorskip("igl")
    generator = np.random.default_rng(seed)
    corners = generator.normal(size=(count, 1, 3)) * 3 + generator.normal(size=(count, 3, 3)) * [1, width, width]
    mesh, points = from_corners("soup", corners), generator.normal(size=(200, 3)) * 6
    squared, _, _ = igl.point_mesh_squared_distance(points, mesh.vertices, mesh.triangles)
    nearest = find_nearest(build_tree(mesh), points)
    assert_allclose(nearest.distance, np.sqrt(squared), atol=1e-7)
    on_triangle = np.einsum("ij,ijk->ik", nearest.weights, mesh.corners[nearest.triangle])
    assert_allclose(on_triangle, points + nearest.offset, atol=1e-9)


@pytest.mark.parametrize(("dip", "towards"), [(20, 10), (60, 135), (85, 250), (90, 90), (90, 0)])
@pytest.mark.parametrize("nodes", [(2, 2), (13, 9)])
def test_plane_has_its_closed_form_however_it_is_wound(shapes, dip, towards, nodes):
    local, frame = shapes.cloud([590, 290, 300]), shapes.frame(dip, towards)
    found = measure(scrambled(shapes.sheet(dip, towards, nodes=nodes)), local @ frame + shapes.centre)
    side = np.sign(local[:, 2])
    assert_allclose(found["signed_distance"], -local[:, 2], atol=1e-4)
    assert_allclose(found["distance"], np.abs(local[:, 2]), atol=1e-4)
    assert_allclose(found["slope"], dip, atol=1e-4)
    assert_allclose(found["vertical_angle"], -side * (90 - dip), atol=1e-4)
    direction = -side * np.exp(1j * np.radians(90 - towards))
    assert_allclose(found["horizontal_cos"] + 1j * found["horizontal_sin"], direction, atol=1e-5)
    assert_allclose(np.exp(1j * np.radians(found["horizontal_angle"])), direction, atol=1e-5)
    assert not found["undulation"].any()
    assert not found["beyond_edge"].any()


def test_flat_contact_is_negative_above_and_has_no_horizontal_direction(shapes):
    found = measure(shapes.sheet(0, 0), shapes.centre + np.array([[5, 5, 30.0], [5, 5, -30]]))
    assert_allclose(found["signed_distance"], [-30, 30])
    assert_allclose(found["vertical_angle"], [-90, 90])
    assert np.isnan(found["horizontal_angle"]).all()
    assert not np.any([found["horizontal_sin"], found["horizontal_cos"]])


def test_points_past_the_rim_are_flagged_and_keep_their_side(shapes):
    local, frame = shapes.cloud([900, 600, 200]), shapes.frame(70, 300)
    local[0] = [600, 0, 50]  # squarely over the rim
    found = measure(shapes.sheet(70, 300, nodes=(7, 5)), local @ frame + shapes.centre)
    past = np.maximum(np.abs(local[:, :2]) - [600, 300], 0)
    assert_array_equal(found["beyond_edge"], past.any(axis=1))
    expected = -np.sign(local[:, 2]) * np.linalg.norm(np.column_stack([past, local[:, 2]]), axis=1)
    assert_allclose(found["signed_distance"], expected, atol=1e-3)


def test_sphere_has_its_closed_form(shapes):
    local = shapes.cloud(160)
    radius = np.linalg.norm(local, axis=1)
    found = measure(scrambled(shapes.ball()), local + shapes.centre)
    assert_allclose(found["signed_distance"], radius - 100, atol=0.11)
    assert_allclose(found["slope"], np.degrees(np.arccos(np.abs(local[:, 2]) / radius)), atol=4)
    clear, way = np.abs(radius - 100) > 2, local * np.sign(100 - radius)[:, None]
    assert_allclose(found["vertical_angle"][clear], np.degrees(np.arcsin(way[:, 2] / radius))[clear], atol=4)
    away = clear & (np.abs(local[:, 2]) < 0.8 * radius)
    turn = np.exp(1j * (np.radians(found["horizontal_angle"]) - np.arctan2(way[:, 1], way[:, 0])))
    assert np.degrees(np.abs(np.angle(turn[away]))).max() < 4
    assert_allclose(found["undulation"], 0, atol=0.2)
    assert_allclose(found["thickness"], 200, atol=1)


@pytest.mark.parametrize("dip", [75, 90])
@pytest.mark.parametrize("phase", [0, 1.0, np.pi / 2])
def test_sine_folded_steep_sheet_has_its_closed_form(shapes, dip, phase):
    wave, frame = 2 * np.pi / 300, shapes.frame(dip, 100)
    along, down, away = shapes.cloud([590, 290, 40]).T
    height, tilt = 20 * np.sin(wave * along + phase), 20 * wave * np.cos(wave * along + phase)
    normal = np.column_stack([-tilt, 0 * tilt, np.ones(len(tilt))]) / np.hypot(1, tilt)[:, None]
    points = (np.column_stack([along, down, height]) + away[:, None] * normal) @ frame + shapes.centre
    found = measure(scrambled(shapes.sheet(dip, 100, lambda s: 20 * np.sin(wave * s + phase), (481, 5))), points)
    assert_allclose(found["signed_distance"], -away, atol=0.02)
    assert_allclose(found["slope"], np.degrees(np.arccos(np.abs(normal @ frame[:, 2]))), atol=0.2)
    clear = np.abs(away) > 1
    expected = np.degrees(np.arcsin(-np.sign(away) * (normal @ frame[:, 2])))
    assert_allclose(found["vertical_angle"][clear], expected[clear], atol=0.2)
    # Four waves tilt their own best-fit plane a little, which shows most at the ends.
    miss = found["undulation"] - height
    assert np.abs(miss[np.abs(along) < 300]).max() < 2
    assert np.abs(miss).max() < 5


def test_a_short_trend_scale_leaves_only_the_short_folds(shapes):
    def folds(along):
        return 40 * np.sin(along * 2 * np.pi / 2400) + 3 * np.sin(along * 2 * np.pi / 50)

    mesh = shapes.sheet(90, 90, folds, (601, 3))
    along = np.linspace(-500, 500, 200)
    points = np.column_stack([along, 0 * along, folds(along)]) @ shapes.frame(90, 90) + shapes.centre
    assert_allclose(measure(mesh, points, 25)["undulation"], 3 * np.sin(along * 2 * np.pi / 50), atol=0.3)
    with pytest.raises(Refusal, match="too fine"):
        measure(mesh, points, 0.01)


def test_a_bump_on_a_solid_is_positive(shapes):
    ball = shapes.ball(rings=32)
    out = (ball.vertices - shapes.centre) / 100
    bumped = Mesh("ball", ball.vertices + 10 * out * np.exp((out[:, :1] - 1) / 0.03), ball.triangles)
    bump, far = measure(bumped, shapes.centre + np.array([[130.0, 0, 0], [-130, 0, 0]]))["undulation"]
    assert 5 < bump < 10
    assert abs(far) < 0.5


def test_a_sharp_crease_and_an_overturned_limb_keep_one_side(shapes):
    # A fault that dips east above and rolls over to dip west below, with a sharp kink between.
    profile = np.array([[0, 300], [100, 0], [90, -100]])
    nodes = np.array([[[x, y, z] for y in (-500, 500)] for x, z in profile], float) + shapes.centre
    local = shapes.cloud([300, 400, 90])
    east = local[:, 0] > np.interp(-local[:, 2], -profile[:, 1], profile[:, 0])
    for mesh in (
        from_lattice("f", nodes),
        concatenate("f", [from_lattice("", nodes[:2]), from_lattice("", nodes[:0:-1])]),
    ):
        assert_array_equal(measure(mesh, local + shapes.centre)["signed_distance"] < 0, east)


def test_two_parallel_faults_wound_against_each_other_are_not_a_solid(shapes):
    first, frame = shapes.sheet(60, 90), shapes.frame(60, 90)
    second = Mesh("", first.vertices + 40 * frame[2], first.triangles).reversed()
    points = shapes.centre + np.array([[-5], [5], [35], [45]]) * frame[2]
    assert_allclose(
        measure(concatenate("faults", [first, second]), points)["signed_distance"], [5, -5, 5, -5], atol=1e-5
    )


def test_a_dipping_slab_has_its_true_thickness_even_at_its_rim(shapes):
    frame, local = shapes.frame(55, 40), shapes.cloud([260, 160, 40], 4000)
    found = measure(shapes.box((200, 120, 12), frame), local @ frame + shapes.centre)
    assert_allclose(found["thickness"], 24, atol=1e-3)
    assert_array_equal(found["signed_distance"] < 0, (np.abs(local) < [200, 120, 12]).all(axis=1))


def test_a_lens_thins_towards_its_rim(shapes):
    local = shapes.cloud([300, 200, 10])
    reach = ((local[:, :2] / [300, 200]) ** 2).sum(axis=1)
    found = measure(shapes.ball(np.array([300, 200, 15]), 32), local + shapes.centre)["thickness"]
    assert_allclose(found[reach < 0.8], 30 * np.sqrt(1 - reach[reach < 0.8]), atol=0.5)
    assert found[reach > 1].max() < 15


def test_the_order_of_points_changes_nothing_even_at_ties(shapes):
    points, fields = shapes.grid().centres(), SurfaceFields(orient(shapes.box()))
    order = np.random.default_rng(0).permutation(len(points))
    assert_array_equal(fields.at(points)[:, order], fields.at(points[order]))


def test_tool_writes_named_layers_flips_and_skips_air(shapes, saved, layers_of, tmp_path):
    grid = shapes.grid()
    rock = np.where(np.arange(grid.levels)[:, None, None] < 6, 1, np.nan)
    files = [saved("f1.ts", shapes.sheet(60, 120)), saved("stock.stl", shapes.ball(60, 16))]
    given = {"surfaces": files, "reference": saved("grid.tif", grid, rock), "output": tmp_path / "out.tif"}
    result = tools.surface_fields(**given)
    found = layers_of(given["output"])
    expected = -((grid.centres() - shapes.centre) @ shapes.frame(60, 120)[2]).reshape(grid.shape) * rock
    assert_allclose(found["f1_signed_distance"], expected, atol=1e-4)
    assert {"f1_distance", "f1_slope", "f1_beyond_edge", "stock_thickness"} <= set(found)
    assert result.negative_sides == [
        "f1: in the hanging wall, above the surface and to the south-east",
        "stock: inside the solid",
    ]
    result = tools.surface_fields(**given, flip=["F1.ts", "stock"], fields=["signed_distance"])
    assert_allclose(layers_of(given["output"])["f1_signed_distance"], -expected, atol=1e-4)
    assert_allclose(layers_of(given["output"])["stock_signed_distance"], -found["stock_signed_distance"])
    assert "footwall" in result.negative_sides[0]


@pytest.mark.parametrize(("kind", "last"), [("auto", "thickness"), ("solid", "thickness"), ("surface", "beyond_edge")])
def test_tool_measures_samples_and_separate_objects(shapes, saved, tmp_path, kind, last):
    table = pd.DataFrame(shapes.centre + np.array([[0, 0, 70], [300, 0, 0]]), columns=list("xyz"))
    table.assign(hole=["001", "NA"]).to_csv(tmp_path / "samples.csv", index=False)
    file = saved("both.obj", [shapes.box(), shapes.ball(20, 8, (300, 0, 0))])
    output = tmp_path / "out.gpkg"
    tools.surface_fields(
        surfaces=[file], samples=tmp_path / "samples.csv", sample_output=output, separate=True, kind=kind
    )
    found = geopandas.read_file(output)
    assert_allclose(found["box_distance"], [20, 250])
    assert found["hole"].tolist() == ["001", "NA"]
    assert f"ball_{last}" in found


def test_tool_refuses_a_map_a_stray_wireframe_and_an_unknown_flip(shapes, saved, tmp_path):
    sheet = shapes.sheet(60, 120)
    given = {
        "surfaces": [saved("f.obj", sheet)],
        "reference": saved("grid.tif", shapes.grid()),
        "output": tmp_path / "o.tif",
    }
    local = saved("mine_grid.obj", Mesh("f", sheet.vertices - shapes.centre, sheet.triangles))
    for change, message in [
        ({"reference": saved("map.tif", shapes.grid().plan)}, "is a map"),
        ({"surfaces": [local]}, "grid's coordinates"),
        ({"flip": ["g"]}, "no wireframe 'g'"),
        ({"fields": ["thickness"]}, "thickness is for solids"),
        ({"kind": "solid"}, "open surface"),
        ({"reference": None}, "Give a reference"),
    ]:
        with pytest.raises(Refusal, match=message):
            tools.surface_fields(**given | change)
