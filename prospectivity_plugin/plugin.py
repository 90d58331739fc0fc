"""What QGIS calls to start and stop the plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..processing_provider import settings
from ..processing_provider.provider import add_providers, remove_providers

if TYPE_CHECKING:
    from qgis.gui import QgisInterface

    from .desktop import Desktop


class Plugin:
    """The providers everywhere, and the menu and panels where there is a window."""

    def __init__(self, iface: QgisInterface | None) -> None:
        self._iface = iface
        self.desktop: Desktop | None = None

    def initProcessing(self) -> None:
        add_providers()
        if self._iface is None:
            settings.register()

    def initGui(self) -> None:
        from .desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.remove()
            self.desktop = None
        remove_providers()
