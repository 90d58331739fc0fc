"""Composites against sums worked out directly."""

import numpy as np
import pandas as pd
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from prospectivity import tools
from prospectivity.core.errors import Refusal
from prospectivity.drilling.compositing import composite
from prospectivity.drilling.intervals import Intervals

ASSAYS = "hole,from,to,Au A,0,1,1 A,1,3,4 A,3,4.5,20 A,4.5,7.5,NS A,7.5,8.4,2"
ROCKS = "hole,from,to,rock A,0,0.5,tuff A,0.5,3,ash A,3,8.4,vein"


@pytest.fixture
def run(drill, tmp_path):
    holes = drill("hole,x,y,z A,0,0,100", None, ASSAYS, ROCKS).path

    def run(**options):
        tools.composite(drillholes=holes, output=tmp_path / "out.gpkg", **{"length": 2} | options)
        return pyogrio.read_dataframe(tmp_path / "out.gpkg", layer="intervals")

    return run


def test_weighting_coverage_and_the_remainder(run):
    table = run()
    assert table.depth_to.tolist() == [2, 4, 6, 8.4]
    assert_allclose(table.z, [99, 97, 95, 92.8])
    assert_allclose(table.Au, [2.5, 12, np.nan, np.nan])
    assert_allclose(table.Au_coverage, [1, 1, 0.25, 0.375])
    assert table.rock[0] == "ash"
    assert_allclose(run(min_coverage=0.25).Au, [2.5, 12, 20, 2])
    assert_allclose(run(unsampled="background").Au, [2.5, 12, 5, 0.75])


def test_domains_groups_top_cut_and_statistics(run, tmp_path):
    (tmp_path / "groups.csv").write_text("code,group\nTUFF,volcanic\nash,volcanic\n")
    table = run(domain="ROCK", groups=tmp_path / "groups.csv", top_cut="au=10", statistics=tmp_path / "statistics.csv")
    assert table.depth_to.tolist() == [2, 3, 5, 7, 8.4]
    assert table.rock.tolist() == ["volcanic"] * 2 + ["vein"] * 3
    assert_allclose(table.Au, [2.5, 4, 10, np.nan, 2])
    means = pd.read_csv(tmp_path / "statistics.csv").set_index(["rock_type", "stage"])["mean"]
    assert means["volcanic"].tolist() == [3, 3]
    assert means["vein", "samples"] == pytest.approx((30 + 1.8) / 2.4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"top_cut": "2,5"}, "top cut"), ({"values": ["rock"]}, "hold numbers"), ({"length": 1e-7}, "limit")],
)
def test_refusals(run, options, cause):
    with pytest.raises(Refusal, match=cause):
        run(**options)


@given(st.lists(st.tuples(st.integers(1, 90), st.floats(0, 50), st.booleans()), min_size=1), st.floats(0.3, 12))
def test_length_and_metal_are_conserved_in_each_domain(samples, length):
    lengths, grades, domain = np.array(samples).T
    bottom = np.cumsum(lengths) / 10
    before = Intervals(
        np.zeros(len(bottom), int),
        bottom - lengths / 10,
        bottom,
        {"Au": grades, "zone": domain.astype(str).astype(object)},
    )
    after = composite(before, length, "zone")
    assert (after.length < 1.5 * length + 1e-6).all()
    for zone in set(before.data["zone"]):
        one, other = (each.take(each.data["zone"] == zone) for each in (before, after))
        assert other.length.sum() == pytest.approx(one.length.sum())
        assert other.length @ other.data["Au"] == pytest.approx(one.length @ one.data["Au"], abs=1e-6)
