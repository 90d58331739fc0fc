"""Work in the background, with its progress and a cancel button in the message bar."""

from __future__ import annotations

import html
from collections.abc import Callable
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsFeedback,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsTask,
)
from qgis.gui import QgsMessageBar
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLabel, QProgressBar, QPushButton


def run_algorithm(identifier: str, parameters: dict[str, Any], feedback: QgsProcessingFeedback) -> dict[str, Any]:
    """Run apart from the user's project, so that any thread will do. Failure is a ``QgsProcessingException``."""
    algorithm = QgsApplication.processingRegistry().algorithmById(identifier)
    return algorithm.run(parameters, QgsProcessingContext(), feedback, {}, False)[0]


class Feedback(QgsProcessingFeedback):
    """Passes the current step's name to the window's thread."""

    step = pyqtSignal(str)

    def setProgressText(self, text: str) -> None:
        self.step.emit(text)


class Job(QgsTask):
    """``work`` runs in another thread, and ``then`` gets its result in the window's."""

    def __init__(
        self,
        bar: QgsMessageBar,
        title: str,
        work: Callable[[QgsFeedback], Any],
        then: Callable[[Any], None],
        otherwise: Callable[[str], None],
    ) -> None:
        # QGIS's own notice of the end would cover ours. It can be silenced from 3.26.
        cancellable = QgsTask.Flag.CanCancel
        super().__init__(title, cancellable | getattr(QgsTask.Flag, "Silent", cancellable))
        self._bar, self._work, self._then, self._otherwise = bar, work, then, otherwise
        self._result: Any = None
        self._failure = "Cancelled."
        self._feedback = Feedback()
        self._feedback.progressChanged.connect(self.setProgress)
        self._message = bar.createMessage(html.escape(title), "")
        step, progress, cancel = QLabel(), QProgressBar(), QPushButton("Cancel")
        progress.setMaximumWidth(200)
        self._feedback.step.connect(step.setText)
        self.progressChanged.connect(lambda percent: sip.isdeleted(progress) or progress.setValue(int(percent)))
        cancel.clicked.connect(self.cancel)
        for widget in (step, progress, cancel):
            self._message.layout().addWidget(widget)
        bar.pushWidget(self._message, Qgis.MessageLevel.Info, 0)
        QgsApplication.taskManager().addTask(self)

    def is_running(self) -> bool:
        return not sip.isdeleted(self) and self.status() not in (self.TaskStatus.Complete, self.TaskStatus.Terminated)

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()

    def run(self) -> bool:
        try:
            self._result = self._work(self._feedback)
        except QgsProcessingException as error:
            self._failure = str(error)
            return False
        return True

    def finished(self, succeeded: bool) -> None:
        if not sip.isdeleted(self._message):
            self._bar.popWidget(self._message)
        if succeeded:
            self._then(self._result)
        else:
            self._otherwise(self._failure)
