"""Inputs for association rules, the comparison of methods, and the heavier learners."""

from pathlib import Path

from _maps import write_deposits, write_layers


def study(folder: Path, side: int, layers: int) -> dict:
    evidence, deposits = write_layers(folder, side, layers), write_deposits(folder, side, layers, 60)
    return {"evidence": evidence, "deposits": deposits, "output": folder / "out.tif"}


def rules(folder: Path, large: bool) -> dict:
    return study(folder, *((2000, 10) if large else (100, 3))) | {"table": folder / "rules.csv"}


def compare(folder: Path, large: bool) -> dict:
    methods = ["baseline_forest", "logistic", "svm"] if large else ["logistic", "naive_bayes"]
    return study(folder, *((700, 10) if large else (100, 3))) | {"methods": methods, "table": folder / "skill.csv"}


def fuse(folder: Path, large: bool) -> dict:
    return study(folder, *((1000, 10) if large else (100, 3))) | {"method": "fuse", "validate": False}


CASES = {"rules": rules, "compare": compare, "prospect:fuse": fuse}
