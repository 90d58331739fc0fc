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
