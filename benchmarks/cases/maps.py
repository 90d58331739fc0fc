"""Inputs for distance, density, weights of evidence, the networks and the sample data."""

from pathlib import Path

from _maps import write_deposits, write_faults, write_layers


def linework(folder: Path, large: bool) -> dict:
    side = 5000 if large else 100
    reference = write_layers(folder, side, 1)[0]
    return {"features": write_faults(folder, side), "reference": reference, "output": folder / "out.tif"}


def modelling(folder: Path, side: int, layers: int) -> dict:
    evidence, deposits = write_layers(folder, side, layers), write_deposits(folder, side, layers, 60)
    return {"evidence": evidence, "deposits": deposits, "output": folder / "out.tif"}


def woe(folder: Path, large: bool) -> dict:
    return modelling(folder, *((2000, 10) if large else (200, 3))) | {"weights": folder / "weights.csv"}


def gat(folder: Path, large: bool) -> dict:
    side = 500 if large else 100
    return modelling(folder, side, 5) | {"faults": write_faults(folder, side, 20), "validate": False}


def sample_data(folder: Path, large: bool) -> dict:
    return {"output": folder / "sample"}


CASES = {"distance": linework, "density": linework, "woe": woe, "gat": gat, "sample_data": sample_data}
