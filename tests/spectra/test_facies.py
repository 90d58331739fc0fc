import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from prospectivity import tools
from prospectivity.core.errors import Refusal
from prospectivity.spectra.facies import Thresholds, classify
from prospectivity.spectra.naming import from_pattern
from prospectivity.spectra.species import GROUPS

TSG_EXPORT = """Sample,HoleID,Depth (m),Min1 sTSAS,Wt1 sTSAS,Min2 sTSAS,Wt2 sTSAS,2200W,2200D,1900D
a,001,1.5,Phengite,0.7,Chlorite-FeMg,0.3,2215.1,0.3,0.1
b,001,2.5,Chlorite-Mg,0.6,Epidote,0.4,NULL,NULL,0.1
c,1,3.5,Ankerite,1,NULL,NULL,-999,-999,0.2
d,1,4.5,Aspectral,1,NULL,NULL,NULL,NULL,NULL
"""


@pytest.mark.parametrize(
    ("weights", "facies"),
    [
        ({"carbonate": 0.45, "mica": 0.55}, "Carbonate"),
        ({"mica": 0.50, "carbonate": 0.34, "kaolin": 0.16}, "Phyllic"),
        ({"mica": 0.50, "smectite": 0.50}, "Phyllic"),
        ({"chlorite": 0.15, "epidote_amphibole": 0.30, "smectite": 0.55}, "Propylitic"),
        ({"chlorite": 0.45, "carbonate": 0.40, "other": 0.15}, "Uncertain"),
        ({"smectite": 0.3, "kaolin": 0.3, "mica": 0.4}, "Argillic-Smectite"),
        ({"mica": 0.35, "chlorite": 0.33, "carbonate": 0.32}, "Uncertain"),
        ({"sulphate": 0.85, "mica": 0.15}, "Uncertain"),
        ({"mica": 60, "chlorite": 40}, "Phyllic"),
        ({}, "Uncertain"),
    ],
)
def test_the_rules_at_their_limits(weights, facies):
    assert classify({g: np.array([weights.get(g, 0.0)]) for g in GROUPS}, {}, Thresholds())["facies"] == facies


def test_indices_are_the_mean_z_scores_of_their_terms():
    generator = np.random.default_rng(0)
    weights = dict(zip(GROUPS, generator.dirichlet(np.ones(len(GROUPS)), 40).T, strict=True))
    scalars = {name: generator.random(40) for name in ("dep2200", "area2200", "ic", "pos2330", "pos2350", "area2350")}
    found = classify(weights, scalars, Thresholds())
    terms = list(scalars.values())
    for index, parts in {
        "psi": [*terms[:3], weights["mica"], found["score_phyllic"]],
        "cbi": [*terms[3:], weights["carbonate"], found["score_carbonate"]],
        "pri": [weights["chlorite"] + weights["epidote_amphibole"], found["score_propylitic"]],
    }.items():
        np.testing.assert_allclose(found[index], zscore(parts, axis=1).mean(axis=0))


@pytest.mark.parametrize("separators", [{}, {",": ";", ".": ","}])
def test_a_tsg_export_is_classified(tmp_path, separators):
    (tmp_path / "tsg.csv").write_text(TSG_EXPORT.translate(str.maketrans(separators)))
    tools.alteration_facies(minerals=tmp_path / "tsg.csv", output=tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv", dtype={"hole_id": str})
    assert list(found["facies"]) == ["Phyllic", "Propylitic", "Carbonate", "Uncertain"]
    assert list(found["hole_id"]) == ["001", "001", "1", "1"] and list(found["depth"]) == [1.5, 2.5, 3.5, 4.5]
    np.testing.assert_allclose(found["pos2200"], [2215.1, np.nan, np.nan, np.nan])
    assert found["ic"][0] == 3 and np.isnan(found["psi"][3])
    tools.alteration_facies(minerals=tmp_path / "tsg.csv", mica=0.8, min_margin=0.9, output=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["facies"][0] == "Uncertain"


def test_tables_are_joined_by_sample_not_by_row(tmp_path):
    (tmp_path / "m.csv").write_text("sample,w_mica,w_chlorite\na,1,0\nb,0,1\n")
    (tmp_path / "f.csv").write_text("sample,dep2200\nc,0.3\nb,0.2\na,0.1\n")
    results = tools.alteration_facies(
        minerals=tmp_path / "m.csv", features=[tmp_path / "f.csv"], output=tmp_path / "o.csv"
    )
    found = pd.read_csv(results.output)
    assert list(found["dep2200"]) == [0.1, 0.2, 0.3] and list(found["facies"]) == ["Phyllic", "Propylitic", "Uncertain"]
    with pytest.raises(Refusal, match="no mineral weights"):
        tools.alteration_facies(minerals=tmp_path / "f.csv", output=tmp_path / "o.csv")


@pytest.mark.parametrize(
    ("pattern", "name", "hole", "depth"),
    [
        ("{hole}_{depth}m", "ZK_32-4_154.5M", "ZK_32-4", 154.5),
        ("{hole}_{depth}_*.sed", "001_12p5_00003", "001", 12.5),
        ("{hole}_{from}-{to}", "DH1_10-12.asd", "DH1", 11),
        ("{hole}-*{depth}", "A-core123.5", "A", 123.5),
        ("{hole}_{depth}", "white_reference", "", np.nan),
    ],
)
def test_name_patterns(pattern, name, hole, depth):
    holes, depths = from_pattern([name], pattern)
    assert holes[0] == hole and depths[0] == pytest.approx(depth, nan_ok=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name_pattern": "{hole}"}, "must have"),
        ({"name_pattern": "{hole}_{depth}"}, "No sample is named like"),
        ({"register": "sample,hole,depth\na,H,1\na,H,2\n"}, "listed at two places"),
        ({"register": "sample,hole\na,H\n"}, "no depths"),
    ],
)
def test_ties_that_cannot_be_made_are_refused(tmp_path, options, message):
    (tmp_path / "tsg.csv").write_text(TSG_EXPORT)
    if "register" in options:
        (tmp_path / "register.csv").write_text(options["register"])
        options = {"register": tmp_path / "register.csv"}
    with pytest.raises(Refusal, match=message):
        tools.alteration_facies(minerals=tmp_path / "tsg.csv", **options, output=tmp_path / "out.csv")


def test_samples_take_the_position_and_assay_at_their_depth(tmp_path):
    tables = {
        "tsg": TSG_EXPORT,
        "collar": "hole_id,x,y,z,max_depth\n001,1000,2000,300,10\n1,1100,2000,300,10\n",
        "assay": "hole_id,from,to,Au\n001,0,2,5\n001,3,4,6\n1,0,10,7\n",
        "register": "File,BHID,From,To\nA.sed,001,1,2\nb.sed,001,2,3\nc.sed,1,3,4\nd.sed,1,400,401\n",
    }
    files = {name: tmp_path / f"{name}.csv" for name in tables}
    for name, text in tables.items():
        files[name].write_text(text)
    holes = tools.drillholes(collar=files["collar"], intervals=[files["assay"]], output=tmp_path / "h.gpkg").output
    results = tools.alteration_facies(
        minerals=files["tsg"], register=files["register"], drillholes=holes, output=tmp_path / "out.csv"
    )
    found = pd.read_csv(results.output)
    expected = [[1000, 298.5, 5], [1000, 297.5, np.nan], [1100, 296.5, 7], [np.nan] * 3]
    np.testing.assert_allclose(found[["x", "z", "Au"]], expected)
    assert any("1 at 400.5" in warning for warning in results.warnings)
