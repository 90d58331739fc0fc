"""Drilling campaigns on the synthetic deposit, as the tables that a database would export."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .deposit import ROCKS, Deposit

SAMPLE_LENGTH = 2.0
_SURVEY_SPACING = 30
_DETECTION_LIMIT = 0.01


@dataclass(frozen=True)
class Campaign:
    """Collar, survey, assay and lithology tables. Dips are negative down.

    ``samples`` is the truth behind the assays: ``hole_id, depth_from, depth_to``, the midpoint's
    ``x, y, z``, and ``rock``, ``gold`` and ``alteration`` free of sampling error.
    """

    collar: pd.DataFrame
    survey: pd.DataFrame
    assay: pd.DataFrame
    lithology: pd.DataFrame
    samples: pd.DataFrame


def first_campaign(deposit: Deposit) -> Campaign:
    """Fences across the drilled shoot and past its ends; none comes near the other shoot."""
    shoot = deposit.drilled
    aims = [(shoot.north + along, shoot.elevation + up) for along in range(-360, 541, 90) for up in (85, 25, -45, -130)]
    aims += [(patch.north, patch.elevation) for patch in deposit.barren]
    aims += [(shoot.north + along, shoot.elevation - 250) for along in (-90, 90, 270)]
    return _drill(deposit, aims, "DH", stream=10)


def check_campaign(deposit: Deposit) -> Campaign:
    """Later holes in the north: four through the undrilled shoot and four that miss it."""
    shoot = deposit.undrilled
    offsets = [(-90, 20), (0, 50), (0, -40), (90, 0), (-310, 30), (300, 20), (-60, -210), (220, -150)]
    aims = [(shoot.north + along, shoot.elevation + up) for along, up in offsets]
    return _drill(deposit, aims, "CK", stream=11)


def _drill(deposit: Deposit, aims: list[tuple[float, float]], prefix: str, stream: int) -> Campaign:
    generator = np.random.default_rng([deposit.seed, stream])
    collars, surveys, logs = [], [], []
    for number, aim in enumerate(aims, start=1):
        hole = f"{prefix}{number:03d}"
        pierce = deposit.fault_point(*(np.array(aim) + generator.normal(0, 8, 2)))
        rise = float(deposit.ground(pierce[0], pierce[1])) - pierce[2]
        dip = 60.0 if rise < 330 else 72.0
        x, y = round(pierce[0] + rise / np.tan(np.radians(dip)), 2), round(pierce[1], 2)
        z = round(float(deposit.ground(x, y)), 2)
        length = _SURVEY_SPACING * np.ceil((rise / np.sin(np.radians(dip)) + 50) / _SURVEY_SPACING)

        stations = np.arange(0, length + 1, _SURVEY_SPACING)
        azimuths = (270 + np.cumsum(generator.normal(0.2, 0.4, len(stations)))).round(1)
        dips = (-dip + np.cumsum(generator.normal(0.2, 0.25, len(stations)))).round(1)
        tops = np.arange(0, length, SAMPLE_LENGTH)
        azimuth, slope = (
            np.radians(np.interp(tops + SAMPLE_LENGTH / 2, stations, angles)) for angles in (azimuths, dips)
        )
        steps = SAMPLE_LENGTH * np.column_stack(
            [np.sin(azimuth) * np.cos(slope), np.cos(azimuth) * np.cos(slope), np.sin(slope)]
        )
        middles = np.array([x, y, z]) + np.cumsum(steps, axis=0) - steps / 2

        collars.append({"hole_id": hole, "x": x, "y": y, "z": z, "max_depth": length})
        surveys.append(pd.DataFrame({"hole_id": hole, "depth": stations, "azimuth": azimuths, "dip": dips}))
        log = {"hole_id": hole, "depth_from": tops, "depth_to": tops + SAMPLE_LENGTH}
        logs.append(pd.DataFrame(log | dict(zip("xyz", middles.T, strict=True))))

    samples = pd.concat(logs, ignore_index=True)
    points = samples[["x", "y", "z"]].to_numpy()
    samples["rock"] = np.array(ROCKS)[deposit.lithology(points)]
    samples["gold"] = deposit.gold(points)
    samples["alteration"] = deposit.alteration(points)
    survey = pd.concat(surveys, ignore_index=True)
    return Campaign(pd.DataFrame(collars), survey, _assay(samples, generator), _log(samples), samples)


def _assay(samples: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    gold = samples["gold"] * generator.lognormal(-0.045, 0.3, len(samples))
    arsenic = (8 + 400 * samples["alteration"] ** 2) * generator.lognormal(0, 0.35, len(samples))
    return samples[["hole_id", "depth_from", "depth_to"]].assign(
        Au_ppm=gold.clip(lower=_DETECTION_LIMIT).round(2), As_ppm=arsenic.round()
    )


def _log(samples: pd.DataFrame) -> pd.DataFrame:
    keys = samples[["hole_id", "rock"]]
    runs = samples.groupby((keys != keys.shift()).any(axis=1).cumsum())
    return runs.agg(
        hole_id=("hole_id", "first"),
        depth_from=("depth_from", "first"),
        depth_to=("depth_to", "last"),
        rock=("rock", "first"),
    ).reset_index(drop=True)
