import importlib.util
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from prospectivity import tools
from prospectivity.core.errors import Refusal
from prospectivity.spectra.batch import Spectra
from prospectivity.spectra.cleaning import clean
from prospectivity.spectra.minerals import Library, identify
from prospectivity.spectra.species import BANDS, absorbance, group_of
from prospectivity.spectra.unmixing import unmix

NM = np.arange(1300.0, 2501.0, 2)


def drawn(**amounts):
    return 0.5 * np.exp(-sum(amount * absorbance(dict(BANDS)[name], NM) for name, amount in amounts.items()))


def minerals_of(*values, **options):
    return identify(clean(Spectra(["s"] * len(values), NM, np.array(values))), Library.diagnostic(), **options)


@pytest.fixture(scope="module")
def study():
    spec = importlib.util.spec_from_file_location("study", Path(__file__).parents[2] / "benchmarks/skill/minerals.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_usgs_specimens_left_out_in_turn_and_with_no_library(data, study):
    spectra = study.read(data / "spectra/usgs_splib07a/ChapterM_Minerals")
    right, specimens, *_ = study.by_specimen(spectra, study.without_each_specimen(spectra))
    assert specimens > 60 and right / specimens >= 0.95
    assert study.by_specimen(spectra, Library.diagnostic())[0] / specimens >= 0.85


def test_the_dominant_group_is_one_of_tsgs_picks(data, tmp_path):
    tools.minerals(spectra=[data / "spectra/tsg/SWMB008d_chips_tsg.bip"], output=tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv").dropna(subset="tsg_mineral1")
    picks = found[["tsg_mineral1", "tsg_mineral2", "tsg_mineral3"]].fillna("none").map(group_of)
    assert len(found) > 50 and picks.eq(found["group"], axis=0).any(axis=1).mean() > 0.95


def test_weights_follow_a_measured_series_of_mixtures(data, tmp_path):
    usgs = data / "spectra/usgs_splib07a"
    files = [next(usgs.glob(f"ChapterS*/*_GDS{number}_*")) for number in (315, 316)]  # 33% and 67% chlorite in calcite
    tools.minerals(spectra=files, library=[usgs / "ChapterM_Minerals"], output=tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found["w_chlorite"][1] > found["w_chlorite"][0] > 0.3


@given(st.integers(0, 1000))
def test_unmixing_without_pruning_is_non_negative_least_squares(seed):
    generator = np.random.default_rng(seed)
    references = generator.normal(size=(10, 30)) + generator.normal(size=30)
    references /= np.linalg.norm(references, axis=1, keepdims=True)
    sample = generator.normal(0.3, 1, 10) @ references + generator.normal(0, 0.1, 30)
    sample /= np.linalg.norm(sample)
    found, unexplained = unmix(references @ references.T, (references @ sample)[None], np.ones(10, bool), 10, 0.0)
    expected, residual = nnls(references.T, sample)
    np.testing.assert_allclose(found[0], expected, atol=0.01)
    assert unexplained[0] == pytest.approx(residual**2, abs=1e-4)


def test_a_planted_mixture_is_recovered_sparsely():
    found = minerals_of(drawn(Kaolinite=0.1, Calcite=0.3), drawn(Kaolinite=0.2, Calcite=0.1))
    assert list(found["mineral1"]) == ["Calcite", "Kaolinite"] and list(found["mineral3"]) == ["", ""]
    np.testing.assert_allclose(found["w_kaolin"] + found["w_carbonate"], 1)
    assert (found["fit"] > 0.98).all()
    assert minerals_of(drawn(Kaolinite=0.2, Calcite=0.2), max_minerals=1, min_fit=0)["weight1"] == 1


def test_flat_foreign_and_gapped_spectra_are_unknown():
    ripple = 0.5 + 0.03 * np.sin(NM / 9)
    gapped = np.where(abs(NM - 2200) < 40, np.nan, drawn(Muscovite=0.3))
    found = minerals_of(0 * NM + 0.5, ripple, gapped)
    assert list(found["group"]) == list(found["mineral1"]) == ["Unknown"] * 3
    assert np.isnan(found["w_mica"]).all()


def test_deleted_water_bands_do_not_hide_a_mineral():
    deleted = (abs(NM - 1400) < 60) | (abs(NM - 1880) < 90)
    assert minerals_of(np.where(deleted, np.nan, drawn(Dickite=0.3)))["mineral1"] == "Dickite"


def test_a_users_library_names_the_minerals_and_its_gaps_are_told(tmp_path):
    pd.DataFrame({"wavelength": NM, "Sericite 7": drawn(Muscovite=0.3), "Quartz": drawn(Muscovite=0.1)}).to_csv(
        tmp_path / "library.csv", index=False
    )
    pd.DataFrame({"wavelength": NM, "a": drawn(Muscovite=0.1), "b": drawn(Gypsum=0.5)}).to_csv(tmp_path / "a.csv")
    results = tools.minerals(
        spectra=[tmp_path / "a.csv"], library=[tmp_path / "library.csv"], output=tmp_path / "o.csv"
    )
    assert list(pd.read_csv(results.output)["mineral1"]) == ["Sericite", "Unknown"]
    assert "sulphate" in results.warnings[0]
    with pytest.raises(Refusal, match="library"):
        Library.from_spectra([Spectra(["flat"], NM, np.ones((1, len(NM))))])


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("WHITE-MICA", "mica"),
        ("MuscoviticIllite", "mica"),
        ("DARK-MICA", "other"),
        ("FeChlorite", "chlorite"),
        ("Kaolinite-WX", "kaolin"),
        ("splib07a_Hornblende_Fe_HS115", "epidote_amphibole"),
    ],
)
def test_groups_of_names_as_others_spell_them(name, group):
    assert group_of(name) == group
