import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from prospectivity.core.errors import Refusal
from prospectivity.spectra.batch import Spectra
from prospectivity.spectra.cleaning import clean
from prospectivity.spectra.features import FEATURES, measure_features
from prospectivity.spectra.minerals import Library, identify

NM = np.arange(350.0, 2501.0)


def dip(centre, width=12, depth=0.2, x=NM):
    return 1 - depth * np.exp(-0.5 * ((x - centre) / width) ** 2)


def measure(values, x=NM):
    values = np.atleast_2d(values)
    cleaned = clean(Spectra.tidy(["s"] * len(values), x, values))
    return measure_features(cleaned) | {"quality": cleaned.quality}


def noise(shape, snr=500):
    return 1 + np.random.default_rng(0).normal(0, 1 / snr, shape)


@pytest.mark.parametrize(("step", "tolerance"), [(1, 1.0), (4, 2.0)])
@pytest.mark.parametrize(
    ("feature", "low", "high", "widths"),
    [
        (1400, 1385, 1440, (6, 25)),
        (1900, 1885, 1945, (15, 35)),
        (2200, 2180, 2228, (6, 25)),
        (2250, 2238, 2268, (6, 20)),
        (2330, 2305, 2340, (8, 25)),
        (2350, 2340, 2368, (8, 25)),
    ],
)
def test_positions_on_sloping_noisy_continua(step, tolerance, feature, low, high, widths):
    x, generator = NM[::step], np.random.default_rng(feature)
    centre, width, depth, slope = (
        generator.uniform(*limits, (500, 1)) for limits in ((low, high), widths, (0.15, 0.4), (-0.25, 0.25))
    )
    values = (0.5 + slope * (x - 1425) / 1075) * dip(centre, width, depth, x)
    found = measure(values * noise(values.shape), x)
    assert np.abs(found[f"pos{feature}"] - centre[:, 0]).max() < tolerance
    assert np.abs(found[f"dep{feature}"] - depth[:, 0]).max() < 0.012


def test_area_asymmetry_and_crystallinity_match_closed_forms():
    skewed = dip(2205, np.where(NM < 2205, 10, 20), 0.3)
    found = measure(0.5 * skewed * dip(1910, 20, 0.15))
    assert found["area1900"] == pytest.approx(0.15 * 20 * np.sqrt(2 * np.pi), rel=0.01)
    assert found["asym1900"] == pytest.approx(0, abs=0.01)
    assert found["area2200"] == pytest.approx(0.3 * 15 * np.sqrt(2 * np.pi), rel=0.01)
    assert found["asym2200"] == pytest.approx(1 / 3, abs=0.06)
    assert found["pos2200"] == pytest.approx(2205, abs=1)
    assert found["ic"] == pytest.approx(2, rel=0.01)


def test_neighbouring_features_are_told_apart():
    found = measure(0.5 * dip(2204, 11) * dip(2253, 9, 0.15) * dip(2318, 9) * dip(2358, 9))
    for name, centre in ((2200, 2204), (2250, 2253), (2330, 2318), (2350, 2358)):
        assert found[f"pos{name}"] == pytest.approx(centre, abs=0.3)


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("snr", [1e9, 500, 60])
@pytest.mark.parametrize("continuum", [0 * NM + 0.5, 0.2 + NM / 5000, np.exp(-NM / 1500), 0.5 * dip(2000, 300, 0.2)])
def test_a_featureless_spectrum_has_no_features(step, snr, continuum):
    found = measure(continuum[::step] * noise((50, len(NM[::step])), snr), NM[::step])
    assert all(np.isnan(values).all() for name, values in found.items() if name != "quality")


def test_a_flank_of_another_feature_is_not_a_feature():
    found = measure(0.5 * dip(2215, 25, 0.4) * noise(len(NM)))
    assert [name for name in FEATURES if np.isfinite(found[f"pos{name}"])] == [2200]


@pytest.mark.parametrize(("scale", "unit"), [(100, 1), (10_000, 1), (1, 1e-3), (100, 1e-3)])
def test_units_and_channel_order_do_not_matter(scale, unit):
    values = 0.5 * dip(2207.3) * noise(len(NM))
    plain, other = measure(values), measure(scale * values[::-1], unit * NM[::-1])
    assert other["quality"] == "good"
    assert other["pos2200"] == pytest.approx(plain["pos2200"], abs=0.01)
    assert other["dep2200"] == pytest.approx(plain["dep2200"], abs=1e-4)


@pytest.mark.parametrize("code", [np.nan, -1.23e34, 0, -9999])
def test_deleted_channels(code):
    values = 0.5 * dip(2207.3) * dip(1910, 20) * dip(1412)
    values[(NM > 2202) & (NM < 2210) | (NM > 1800) & (NM < 1950) | (NM > 2460)] = code
    found = measure(values)
    assert found["quality"] == "incomplete"
    assert found["pos2200"] == pytest.approx(2207.3, abs=0.3)
    assert found["pos1400"] == pytest.approx(1412, abs=0.1)
    assert np.isnan(found["pos1900"]) and np.isnan(found["ic"])


@pytest.mark.parametrize("step", [1, 4])
@pytest.mark.parametrize("splice", [1000, 1800, 1830, 1900])
@pytest.mark.parametrize("factor", [0.9, 1.06])
def test_detector_steps_neither_move_nor_make_features(step, splice, factor):
    x = NM[::step]
    steps = np.where(x > splice, factor, 1) * noise(len(x), 2000)
    found = measure([0.5 * dip(1915, 25, x=x) * steps, 0.5 * steps], x)
    assert found["pos1900"][0] == pytest.approx(1915, abs=1)
    assert found["dep1900"][0] == pytest.approx(0.2, abs=0.005)
    assert np.isnan(found["pos1900"][1])


def test_the_water_vapour_bands_of_a_sunlit_spectrum_are_left_out():
    dark = (abs(NM - 1385) < 25) | (abs(NM - 1870) < 55)
    found = measure(0.5 * dip(2205) * np.where(dark, noise(len(NM), 0.7), 1))
    assert found["quality"] == "incomplete" and found["pos2200"] == pytest.approx(2205, abs=0.1)
    assert np.isnan(found["pos1400"]) and np.isnan(found["pos1900"])


def test_a_spike_is_not_a_feature():
    assert np.isnan(measure(0.5 * np.where(NM == 2205, 0.6, 1) * noise(len(NM)))["pos2200"])


def test_poor_spectra_are_flagged_and_not_measured():
    good = (0.3 + NM / 5000) * dip(2205)
    poor = [np.minimum(1.6 * good, 1), 2.4 * good, good * noise(len(NM), 10), good * np.nan]
    found = measure([good, dip(2205), *poor])
    assert list(found["quality"]) == ["good", "good", "saturated", "saturated", "noisy", "incomplete"]
    assert list(np.isfinite(found["pos2200"])) == [True, True, False, False, False, False]


def test_a_spectrum_of_part_of_the_range_gives_what_it_holds():
    part = NM >= 2100
    found = measure(0.5 * dip(2205)[part], NM[part])
    assert found["pos2200"] == pytest.approx(2205, abs=0.1)
    assert np.isnan(found["pos1900"])


def test_visible_light_alone_is_refused():
    with pytest.raises(Refusal, match="between 1300 and 2500 nm"):
        measure(np.ones(600), NM[:600])


@given(
    arrays(np.float32, (2, 150), elements=st.floats(width=32)),
    st.sampled_from([0.5, 3.0, 8.0]),
    st.integers(1300, 2300),
)
def test_any_numbers_give_positions_inside_their_windows_or_none(values, step, start):
    x = start + step * np.arange(150)
    found = measure(values, x)
    for name, (_, low, high) in FEATURES.items():
        position = found[f"pos{name}"]
        assert (np.isnan(position) | (low <= position) & (position <= high)).all()
    weights = identify(clean(Spectra(["a", "b"], x, values)), Library.diagnostic())["w_mica"]
    assert not ((weights < 0) | (weights > 1.0001)).any()
