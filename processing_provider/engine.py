"""Run one tool in the engine's own process, and relay its progress and messages."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsSettings

from . import settings
from .bundle import version
from .child import Child

HOW_TO_SET_UP = (
    "Run 'Set up the engine' from the Prospectivity menu or the Processing Toolbox "
    "(in a shell: qgis_process run prospectivity:setup_engine). It is needed once."
)
_ENGINE_RECORD = "mineral_prospectivity/engine"


def remember(python: str) -> None:
    """Use this interpreter from now on, and note the plugin version that it was checked for."""
    settings.write(settings.PYTHON, python)
    store = QgsSettings()
    store.setValue(f"{_ENGINE_RECORD}/python", python)
    store.setValue(f"{_ENGINE_RECORD}/version", version())
    store.sync()


def problem() -> str | None:
    """Why the engine cannot run, or None if it can."""
    python = settings.read(settings.PYTHON)
    if not python:
        return "The engine is not set up yet."
    if not Path(python).is_file():
        return f"The engine is no longer at {python}."
    store = QgsSettings()
    set_up_for = store.value(f"{_ENGINE_RECORD}/version")
    if store.value(f"{_ENGINE_RECORD}/python") == python and set_up_for != version():
        return f"The engine is version {set_up_for}, but the plugin is {version()}."
    return None


def interpreter() -> str:
    """The engine's Python, or a refusal that says how to get one."""
    if reason := problem():
        raise QgsProcessingException(f"{reason} {HOW_TO_SET_UP}")
    return settings.read(settings.PYTHON)


def run(
    python: str,
    arguments: Sequence[str],
    feedback: QgsProcessingFeedback,
    job: dict[str, Any] | None = None,
    outputs: Iterable[str] = (),
) -> dict[str, Any]:
    """Run the engine's command and return its results. ``outputs`` are the paths it will write."""
    scheduler = settings.read(settings.SCHEDULER)
    variables = {settings.SCHEDULER: scheduler} if scheduler else {}
    try:
        child = Child(python, ["-m", "prospectivity", *arguments], variables)
    except OSError as error:
        raise QgsProcessingException(
            f"The engine's interpreter {python} does not start: {error.strerror}. {HOW_TO_SET_UP}"
        ) from error
    try:
        with child:
            if job is not None:
                child.send(json.dumps(job))
            results, refusal = _relay(child.lines(feedback.isCanceled), feedback)
    finally:
        # A killed engine has had no chance to remove the folders that it stages outputs in.
        for output in map(Path, outputs):
            staging = output.with_name(f".{output.name}.{child.pid}.partial")
            shutil.rmtree(staging, ignore_errors=True)
    if child.status == 0:
        return results
    if feedback.isCanceled():
        raise QgsProcessingException("Cancelled.")
    raise QgsProcessingException(refusal or _crash_message(child))


def _relay(lines: Iterable[str], feedback: QgsProcessingFeedback) -> tuple[dict[str, Any], str]:
    results, refusal = {}, ""
    for line in lines:
        message = _parse(line)
        event = message.get("event")
        if event is None:
            results = message
        elif event == "progress":
            feedback.setProgress(100 * message["fraction"])
        elif event == "warning":
            feedback.pushWarning(message["message"])
        elif event == "error":
            refusal = message["message"]
        else:
            feedback.pushInfo(message["message"])
    return results, refusal


def _parse(line: str) -> dict[str, Any]:
    """A line of the protocol. Anything else that was printed becomes a line of the log."""
    try:
        message = json.loads(line)
    except ValueError:
        message = None
    return message if isinstance(message, dict) else {"event": "info", "message": line}


def _crash_message(child: Child) -> str:
    if "ModuleNotFoundError" in child.stderr or "No module named" in child.stderr:
        return f"The engine is incomplete ({child.stderr.splitlines()[-1]}). {HOW_TO_SET_UP}"
    if child.status < 0:
        cause = f"was killed by signal {-child.status}, which usually means that memory ran out"
    else:
        cause = f"stopped with exit status {child.status}"
    return f"The engine {cause}.\n{child.stderr[-3000:]}".strip()
