"""Every tool, as a function: `prospectivity.tools.NAME(parameter=value, ...)`.

A tool is the function NAME in the file `<area>/NAME.py`, imported when it is first used.
"""

from importlib import import_module
from pathlib import Path
from typing import Any


def tool_modules() -> dict[str, str]:
    """Each tool's name and its module."""
    files = sorted(Path(__file__).parent.glob("[!_]*/[!_]*.py"))
    return {file.stem: f"{__name__}.{file.parent.name}.{file.stem}" for file in files}


def __getattr__(name: str) -> Any:
    if name not in (modules := tool_modules()):
        raise AttributeError(f"There is no tool '{name}'.")
    return getattr(import_module(modules[name]), name)


def __dir__() -> list[str]:
    return list(tool_modules())
