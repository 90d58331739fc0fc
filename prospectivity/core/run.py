"""The tool call in progress, which every output records."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

_LIBRARIES = ("prospectivity", "numpy", "scipy", "rasterio", "sklearn", "lightgbm", "xgboost", "catboost", "torch")


@dataclass(frozen=True)
class Run:
    """A tool's name, its parameters as JSON values, and the warnings that it has raised so far."""

    tool: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def recipe(self) -> dict[str, Any]:
        """What it takes to make the same output again."""
        versions = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
        return {"tool": self.tool, "parameters": self.parameters, "versions": versions}


_current: ContextVar[Run | None] = ContextVar("run", default=None)


def current_run() -> Run:
    """The innermost tool call, or an empty one when the science is called directly."""
    return _current.get() or Run()


@contextmanager
def running(run: Run) -> Iterator[Run]:
    """Make `run` the current one. An enclosing run inherits its warnings."""
    token = _current.set(run)
    try:
        yield run
    finally:
        _current.reset(token)
        outer = current_run().warnings
        outer.extend([message for message in run.warnings if message not in outer])
