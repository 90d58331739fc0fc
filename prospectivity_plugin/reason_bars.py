"""A target's reasons, as bars."""

from __future__ import annotations

from qgis.PyQt.QtCore import QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent
from qgis.PyQt.QtWidgets import QWidget

_FOR, _AGAINST = QColor("#d55e00"), QColor("#0072b2")
_MOST_BARS = 8
_MARGIN = 4


class ReasonBars(QWidget):
    """Each layer's share of a target's score. Bars to the right raise it and bars to the left lower it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.shares: list[tuple[str, float]] = []
        self.setToolTip("Each layer's share of the score: to the right raises it, to the left lowers it")

    def show_shares(self, shares: dict[str, float]) -> None:
        largest = sorted(shares.items(), key=lambda share: -abs(share[1]))[:_MOST_BARS]
        self.shares = sorted((share for share in largest if share[1]), key=lambda share: -share[1])
        self.setFixedHeight(len(self.shares) * self._row_height())
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        if not self.shares:
            return
        metrics, height = self.fontMetrics(), self._row_height()
        names_width = min(max(metrics.horizontalAdvance(name) for name, _ in self.shares), self.width() // 2)
        figures_width = metrics.horizontalAdvance("+100%")
        low, high = min(0.0, self.shares[-1][1]), max(0.0, self.shares[0][1])
        scale = (self.width() - names_width - figures_width - 3 * _MARGIN) / (high - low)
        zero = names_width + 2 * _MARGIN - low * scale
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter = QPainter(self)
        for row, (name, share) in enumerate(self.shares):
            top = row * height
            label = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, names_width + 1)
            painter.drawText(QRectF(0, top, names_width + _MARGIN, height), right, label)
            bar = QRectF(zero, top + _MARGIN, share * scale, height - 2 * _MARGIN).normalized()
            painter.fillRect(bar, _FOR if share > 0 else _AGAINST)
            painter.drawText(QRectF(0, top, self.width(), height), right, f"{share:+.0%}")
        painter.end()

    def _row_height(self) -> int:
        return self.fontMetrics().height() + _MARGIN
