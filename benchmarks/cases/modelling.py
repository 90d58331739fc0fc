"""Inputs for the main job, from stacking layers to ranking targets."""

from pathlib import Path

from _maps import CELL, write_deposits, write_layers

from prospectivity import tools


def stack(folder: Path, large: bool) -> dict:
    layers = write_layers(folder, *((3000, 10) if large else (100, 3)))
    return {"layers": layers, "cell_size": 1.2 * CELL, "output": folder / "out.tif"}


def study(folder: Path, large: bool) -> dict:
    side, layers = (1500, 10) if large else (100, 3)
    return {"evidence": write_layers(folder, side, layers), "deposits": write_deposits(folder, side, layers, 60)}


def prospect(folder: Path, large: bool) -> dict:
    outputs = {"output": folder / "out.tif", "targets": folder / "targets.gpkg", "report": folder / "report.html"}
    return study(folder, large) | outputs


def predict(folder: Path, large: bool) -> dict:
    inputs, model = study(folder, large), folder / "model.zip"
    tools.prospect(**inputs, validate=False, output=folder / "fitted.tif", model=model)
    return {"model": model, "evidence": inputs["evidence"], "output": folder / "out.tif"}


def evaluate(folder: Path, large: bool) -> dict:
    side = 4000 if large else 100
    return {"score": write_layers(folder, side, 1)[0], "deposits": write_deposits(folder, side, 1, 60)}


def targets(folder: Path, large: bool) -> dict:
    return evaluate(folder, large) | {"output": folder / "targets.gpkg"}


CASES = {case.__name__: case for case in (stack, prospect, predict, evaluate, targets)}
