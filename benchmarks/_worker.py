"""List cases, make their inputs or call a tool: `_worker.py TASK`, with JSON on standard input and on the last line."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from peers._timing import timed

from prospectivity import tools


def cases_in(file: str) -> dict[str, Any]:
    sys.path.insert(0, str(Path(file).parent))
    return import_module(Path(file).stem).CASES


def names(file: str) -> list[str]:
    return list(cases_in(file))


def prepare(file: str, name: str, folder: str, large: bool) -> dict[str, Any]:
    return cases_in(file)[name](Path(folder), large)


def call(tool: str, warm_up: dict[str, Any], parameters: dict[str, Any], runs: int) -> float:
    function = getattr(tools, tool)
    function(**warm_up)
    return timed(lambda: function(**parameters), runs)


if __name__ == "__main__":
    tasks: dict[str, Any] = {"list": names, "prepare": prepare, "call": call}
    print("\n" + json.dumps(tasks[sys.argv[1]](**json.load(sys.stdin)), default=str))
