"""The manual, read from the Markdown pages that come with the plugin."""

from __future__ import annotations

from typing import Any

from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QImage, QTextDocument
from qgis.PyQt.QtWidgets import QMainWindow, QTextBrowser, QWidget

from ..processing_provider import bundle

_WIDTH = 980


class _Pages(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl) -> Any:
        """Shrink pictures to the page, since Markdown cannot give them a size."""
        resource = super().loadResource(kind, name)
        if QTextDocument.ResourceType(kind) != QTextDocument.ResourceType.ImageResource or resource is None:
            return resource
        image = QImage.fromData(resource)
        return image.scaledToWidth(min(image.width(), _WIDTH - 80), Qt.TransformationMode.SmoothTransformation)


class Manual(QMainWindow):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Mineral Prospectivity manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(_WIDTH, 800)
        self.pages = _Pages(self)
        self.pages.setOpenExternalLinks(True)
        self.pages.document().setDocumentMargin(20)
        self.pages.setSource(QUrl.fromLocalFile(str(bundle.ROOT / "README.md")))
        self.setCentralWidget(self.pages)
        toolbar = self.addToolBar("Pages")
        toolbar.addAction("Contents").triggered.connect(self.pages.home)
        toolbar.addAction("Back").triggered.connect(self.pages.backward)
