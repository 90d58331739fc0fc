"""Build the engine's environment, or check that an existing one will serve."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsApplication, QgsNetworkAccessManager, QgsProcessingException, QgsProcessingFeedback
from qgis.PyQt.QtNetwork import QNetworkProxy

from . import bundle
from .child import Child, clean_environment

_OLDEST_PYTHON = (3, 11)
# The oldest come first: the pinned libraries are tested on them.
_PYTHON_NAMES = ("python3.11", "python3.12", "python3.13", "python3", "python")
_PACKAGE_FILES = ("pyproject.toml", "README.md", "LICENSE")
_NATIVE_LIBRARIES = ("rasterio", "pyogrio", "numba", "sklearn", "lightgbm", "xgboost")
_PIP_LINES = 450  # About how many lines a full installation prints.
_GET_PYTHON = (
    "Install Python 3.11 or later from python.org (on Debian and Ubuntu: the python3-venv "
    "package), or choose its interpreter under 'Python to build with'."
)
_NETWORK = (
    "The libraries could not be downloaded from PyPI. Check the connection, and the proxy under "
    "Settings > Options > Network."
)
_CAUSES = {
    "No space left": "The disk is full. Free some space, or choose another folder.",
    "CERTIFICATE_VERIFY_FAILED": "PyPI's certificate was not accepted, as happens behind a company "
    "firewall. Set the environment variable PIP_CERT to your company's certificate file.",
    "ProxyError": _NETWORK,
    "connection broken": _NETWORK,
    "timed out": _NETWORK,
    "Long Path": "A path is too long for Windows. Choose a short folder, such as C:\\engine.",
    "Permission denied": "The folder cannot be written to. Choose another one.",
    "Access is denied": "The folder is in use or protected. Close other copies of QGIS.",
    "ensurepip": _GET_PYTHON,
    "libomp": "The OpenMP runtime is missing. On macOS, run: brew install libomp",
    "libgomp": "The OpenMP runtime is missing. Install your system's libgomp package.",
    "DLL load failed": "Install Microsoft's Visual C++ Redistributable.",
    "No matching distribution": "A library has no build for this Python or this computer. "
    "Choose Python 3.11 under 'Python to build with'.",
}


def default_folder() -> Path:
    """In the profile but outside the plugin's folder, which an upgrade erases."""
    return Path(QgsApplication.qgisSettingsDirPath(), "prospectivity-engine")


def explain(output: str) -> str:
    """The likely cause of a failed step and its remedy, from what the step printed."""
    fallback = "Its last messages follow."
    return next((cause for sign, cause in _CAUSES.items() if sign in output), fallback)


def proxy_variables() -> dict[str, str]:
    """QGIS's proxy, in the form that pip reads."""
    proxy = QgsNetworkAccessManager.instance().fallbackProxy()
    types = QNetworkProxy.ProxyType
    if not proxy.hostName() or proxy.type() not in (types.HttpProxy, types.HttpCachingProxy):
        return {}
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@"
    address = f"http://{login if proxy.user() else ''}{proxy.hostName()}:{proxy.port()}"
    return dict.fromkeys(("http_proxy", "https_proxy"), address)


class Installer:
    """The steps of set-up. Each can be repeated, so a cancelled set-up resumes by running again."""

    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self._feedback = feedback

    def create_environment(self, folder: Path, base: str) -> str:
        """Make a virtual environment, unless there is one, and return its interpreter."""
        if folder.is_dir() and any(folder.iterdir()) and not _looks_like_environment(folder):
            raise QgsProcessingException(f"{folder} holds other files. Choose an empty folder for the engine.")
        python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
        if not self._succeeds(python, "import pip.__main__"):
            base = self._base_python(base)
            self._run(f"Creating an environment with {base}", base, ["-m", "venv", str(folder)])
        return python

    def install(self, python: str, extras: Sequence[str]) -> None:
        # pip builds inside the source's folder, and the plugin's may be read-only.
        with tempfile.TemporaryDirectory(prefix="prospectivity-") as folder:
            source = Path(folder)
            for name in _PACKAGE_FILES:
                shutil.copy(bundle.ROOT / name, source)
            shutil.copytree(
                bundle.ROOT / "prospectivity", source / "prospectivity", ignore=shutil.ignore_patterns("__pycache__")
            )
            requirement = f"{source}[{','.join(extras)}]" if extras else str(source)
            constraints = str(bundle.ROOT / "constraints.txt")
            options = ["--no-input", "--prefer-binary", "--constraint", constraints]
            self._run(
                "Downloading and installing the libraries", python, ["-m", "pip", "install", *options, requirement]
            )

    def check(self, python: str) -> None:
        """Refuse an interpreter that lacks this plugin's version of the engine, or a library."""
        digest = hashlib.sha256(bundle.CATALOG.read_bytes()).hexdigest()
        same_tools = (
            "import hashlib, importlib.resources as resources;"
            "catalog = resources.files('prospectivity') / 'catalog.json';"
            f"raise SystemExit(hashlib.sha256(catalog.read_bytes()).hexdigest() != '{digest}')"
        )
        if not self._succeeds(python, same_tools):
            raise QgsProcessingException(
                f"{python} does not have this version of the engine. Install it there with: "
                f'"{python}" -m pip install "{bundle.ROOT}"'
            )
        # Each has a process of its own, because a broken native library crashes on import.
        for library in _NATIVE_LIBRARIES:
            self._run(f"Checking {library}", python, ["-c", f"import {library}"])

    def _base_python(self, chosen: str) -> str:
        recent = f"import sys, ensurepip; sys.exit(sys.version_info < {_OLDEST_PYTHON})"
        for python in [chosen] if chosen else _installed_pythons():
            if self._succeeds(python, recent):
                return python
        found = f"{chosen} is not" if chosen else "This computer seems to have no"
        raise QgsProcessingException(f"{found} Python 3.11 or later with venv. {_GET_PYTHON}")

    def _succeeds(self, python: str, code: str) -> bool:
        try:
            return self._start(python, ["-c", code]).status == 0
        except OSError:
            return False

    def _run(self, step: str, python: str, arguments: Sequence[str]) -> None:
        self._feedback.setProgressText(step)
        child = self._start(python, arguments)
        if child.status != 0:
            raise QgsProcessingException(
                f"{step} failed. {explain(child.stderr)} Running set-up again carries on from "
                f"here.\n{child.stderr[-1500:]}"
            )

    def _start(self, python: str, arguments: Sequence[str]) -> Child:
        with Child(python, arguments, proxy_variables()) as child:
            for count, line in enumerate(child.lines(self._feedback.isCanceled)):
                self._feedback.pushConsoleInfo(line)
                self._feedback.setProgress(min(99, 100 * count / _PIP_LINES))
        if self._feedback.isCanceled():
            raise QgsProcessingException("Cancelled. Running set-up again carries on from here.")
        return child


def _looks_like_environment(folder: Path) -> bool:
    """True too of one whose creation was cut short before ``pyvenv.cfg`` was written."""
    names = {path.name.lower() for path in folder.iterdir()}
    return "pyvenv.cfg" in names or names <= {"bin", "scripts", "include", "lib", "lib64"}


def _installed_pythons() -> Iterator[str]:
    """Interpreters to try. ``sys.executable`` is no use: on Windows and macOS it is QGIS."""
    # A program started from the Dock or the Start menu may not have these on its PATH.
    folders = [
        clean_environment()["PATH"],
        "/opt/homebrew/bin",
        "/usr/local/bin",
        *map(str, sorted(Path.home().glob("AppData/Local/Programs/Python/Python3*"))),
        sys.base_prefix,
        os.path.join(sys.base_prefix, "bin"),
    ]
    for folder in folders:
        for name in _PYTHON_NAMES:
            if python := shutil.which(name, path=folder):
                yield python
