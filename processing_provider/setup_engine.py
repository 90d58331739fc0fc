"""The algorithm that sets up the engine."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingMultiStepFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFile,
)
from qgis.PyQt.QtGui import QIcon

from . import bundle, engine
from .installer import Installer, default_folder

_HELP = """\
The tools run in their own Python environment, apart from QGIS. This builds that environment, \
once: it downloads the libraries from PyPI, checks them, and compiles the fast kernels. It takes a \
few minutes, needs Python 3.11 or later on this computer, and uses QGIS's proxy settings.
You can cancel at any time. Running it again carries on from where it stopped, and also brings \
the engine up to date after the plugin is upgraded.
If you have installed the engine yourself with pip, choose that environment's interpreter under \
'Existing engine to adopt', and nothing is downloaded."""


class SetUpEngine(QgsProcessingAlgorithm):
    """Builds the engine's environment, or adopts an interpreter that already has the engine."""

    def createInstance(self) -> SetUpEngine:
        return SetUpEngine()

    def name(self) -> str:
        return "setup_engine"

    def displayName(self) -> str:
        return "Set up the engine"

    def tags(self) -> list[str]:
        return ["setup_engine", "install", "python", "environment", "first run"]

    def icon(self) -> QIcon:
        return bundle.icon("setup")

    def shortDescription(self) -> str:
        return "Build the Python environment that the tools run in, or adopt an existing one."

    def shortHelpString(self) -> str:
        return _HELP

    def flags(self) -> Any:
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagHideFromModeler

    def initAlgorithm(self, _configuration: dict[str, Any] | None = None) -> None:
        program = {"optional": True, "fileFilter": "All files (*)"}
        self._add(
            QgsProcessingParameterBoolean("NETWORKS", "Include the neural networks", True),
            "Installs PyTorch, which only the graph and convolutional networks need. "
            "On Linux it is a download of several gigabytes.",
        )
        self._add(
            QgsProcessingParameterBoolean("CLUSTER", "Include support for Dask clusters", True),
            "Needed only to run on a Dask scheduler.",
        )
        self._add(
            QgsProcessingParameterFile("PYTHON", "Existing engine to adopt", **program),
            "The Python interpreter of an environment where the engine is already installed.",
        )
        self._add(
            QgsProcessingParameterFile("BASE_PYTHON", "Python to build with", **program),
            "A Python 3.11 or later. By default one is looked for.",
            advanced=True,
        )
        folder = QgsProcessingParameterFile.Behavior.Folder
        self._add(
            QgsProcessingParameterFile("FOLDER", "Folder to build in", folder, optional=True),
            "By default, prospectivity-engine in the QGIS profile.",
            advanced=True,
        )
        self.addOutput(QgsProcessingOutputString("PYTHON", "The engine's interpreter"))

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        python, base, folder = (
            self.parameterAsFile(parameters, name, context) for name in ("PYTHON", "BASE_PYTHON", "FOLDER")
        )
        steps = QgsProcessingMultiStepFeedback(3, feedback)
        installer = Installer(steps)
        if not python:
            python = installer.create_environment(Path(folder or default_folder()), base)
            extras = [
                name.lower() for name in ("NETWORKS", "CLUSTER") if self.parameterAsBoolean(parameters, name, context)
            ]
            installer.install(python, extras)
        # Links are not followed: an environment's interpreter is a link to its base.
        python = os.path.abspath(python)
        steps.setCurrentStep(1)
        installer.check(python)
        steps.setCurrentStep(2)
        steps.setProgressText("Compiling the kernels")
        engine.run(python, ["warm-up"], steps)
        engine.remember(python)
        feedback.pushInfo("The engine is ready.")
        return {"PYTHON": python}

    def _add(self, definition: QgsProcessingParameterDefinition, text: str, *, advanced: bool = False) -> None:
        definition.setHelp(text)
        if advanced:
            definition.setFlags(definition.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        self.addParameter(definition)
