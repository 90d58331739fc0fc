"""Outputs are written in a hidden folder beside their destination, and moved only when the whole run has worked."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import Refusal
from ..formats.files import InputFile

# What GDAL and SQLite keep beside a file would describe the file that was there before.
_STALE = (".aux.xml", ".ovr", ".msk", "-wal", "-shm", "-journal")
_active: set[Path] = set()


@contextmanager
def staged(outputs: Mapping[str, Path], folders: set[str], inputs: Sequence[InputFile]) -> Iterator[dict[str, Path]]:
    """Yield the paths to write to. Whatever else is written beside one, such as its style, moves with it."""
    files = {name: path for name, path in outputs.items() if name not in folders}
    _refuse_overwriting(list(files.values()), inputs)
    _refuse_overwriting_in_folders(list(files.values()), inputs)
    stages = {name: path.parent / f".{path.name}.{os.getpid()}.partial" for name, path in outputs.items()}
    _active.update(stages.values())
    try:
        for name, stage in stages.items():
            (stage / outputs[name].name if name in folders else stage).mkdir(parents=True, exist_ok=True)
        yield {name: stage / outputs[name].name for name, stage in stages.items()}
        moves = [
            (file, outputs[name].parent / file.relative_to(stage))
            for name, stage in stages.items()
            for file in sorted(stage.rglob("*"))
            if file.is_file()
        ]
        moves = [(file, target) for file, target in moves if not _is_an_inputs_style(target, inputs)]
        _refuse_overwriting(list({target for _, target in moves}), inputs)
        for _, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            for suffix in _STALE:
                target.with_name(target.name + suffix).unlink(missing_ok=True)
        for file, target in moves:
            file.replace(target)
    finally:
        for stage in stages.values():
            shutil.rmtree(stage, ignore_errors=True)
            _active.discard(stage)


def discard_all() -> None:
    """Remove every half-written output, when the process is about to be ended."""
    for stage in list(_active):
        shutil.rmtree(stage, ignore_errors=True)


def _refuse_overwriting(outputs: Sequence[Path], inputs: Sequence[InputFile]) -> None:
    resolved = [os.path.normcase(path.resolve()) for path in outputs]
    for path, real in zip(outputs, resolved, strict=True):
        if resolved.count(real) > 1:
            raise Refusal(f"Two outputs would both be written to {path}. Give each its own file.")
        if path.exists() and any(path.samefile(file.path) for file in inputs):
            raise Refusal(f"{path} is both an input and an output, and would be lost. Choose another output file.")


def _refuse_overwriting_in_folders(outputs: Sequence[Path], inputs: Sequence[InputFile]) -> None:
    """A table in an input folder may be an input itself, unless its recipe shows it to be an earlier output."""
    for path in outputs:
        in_input = any(path.resolve().is_relative_to(file.path.resolve()) for file in inputs)
        earlier = path.with_name(path.name + ".recipe.json").exists()
        if in_input and path.suffix.lower() in (".csv", ".xlsx") and path.exists() and not earlier:
            raise Refusal(f"{path} is already in a folder of inputs, and would be lost. Choose another output file.")


def _is_an_inputs_style(target: Path, inputs: Sequence[InputFile]) -> bool:
    """faults.tif and faults.shp share faults.qml, and the user's work on it must not be lost."""
    shared = any(file.path.with_name(file.path.stem + ".qml") == target for file in inputs if file.path.name)
    return shared and target.exists() and b'"prospectivity/' not in target.read_bytes()
