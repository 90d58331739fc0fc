"""One timed run of a tool through each of its interfaces. Every job is a process, so none can spoil the next."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from peers._timing import ROOT, Failure, run_process, tool_command

INTERFACES = ("processing", "command", "python")
_WORKER = Path(__file__).with_name("_worker.py")
_QGIS_WORKER = Path(__file__).with_name("_qgis_worker.py")


def in_worker(task: str, timeout: float, **job: Any) -> Any:
    """The answer of one of `_worker.py`'s functions."""
    return json.loads(run_process([sys.executable, _WORKER, task], json.dumps(job, default=str), timeout).last_line)


def through_command(tool: str, parameters: dict[str, Any], runs: int, timeout: float) -> dict[str, float]:
    """The whole process, start-up included."""
    done = [run_process(tool_command(tool), json.dumps(parameters), timeout) for _ in range(runs)]
    return {"seconds": min(run.seconds for run in done), "peak_mb": max(run.peak_mb for run in done)}


def through_python(
    tool: str, warm_up: dict[str, Any], parameters: dict[str, Any], runs: int, timeout: float
) -> dict[str, float]:
    """A call in a session that has already run the tool on `warm_up`, and so has its libraries loaded."""
    job = {"tool": tool, "warm_up": warm_up, "parameters": parameters, "runs": runs}
    run = run_process([sys.executable, _WORKER, "call"], json.dumps(job), timeout)
    return {"seconds": float(run.last_line), "peak_mb": run.peak_mb}


class Qgis:
    """One running QGIS for all cases. It starts when first needed, and again after a crash or a timeout."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: subprocess.Popen[str] | None = None

    def time(self, tool: str, parameters: dict[str, Any], runs: int) -> dict[str, float]:
        """`processing.run`, from call to return."""
        process = self._process = self._process or subprocess.Popen(
            [ROOT / "scripts" / "with-qgis", "python", _QGIS_WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": str(ROOT / "scripts")},
            start_new_session=True,
        )
        alarm = threading.Timer(self._timeout, _end, [process])
        alarm.start()
        try:
            with suppress(BrokenPipeError):
                print(json.dumps([tool, parameters, runs]), file=process.stdin, flush=True)
            line = next((line for line in process.stdout or () if line.startswith('{"answer"')), None)
        finally:
            alarm.cancel()
        if line is None:
            self.close()
            raise Failure(f"QGIS ended, or was still running after {self._timeout:g} s")
        answer = json.loads(line)["answer"]
        if isinstance(answer, str):
            raise Failure(answer)
        return {"seconds": answer}

    def close(self) -> None:
        if self._process:
            _end(self._process)
            self._process.communicate()
            self._process = None


def _end(process: "subprocess.Popen[str]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
