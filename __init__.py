"""Mineral Prospectivity, a QGIS plugin."""

from typing import Any


def classFactory(iface: Any) -> Any:
    """Make the plugin. ``iface`` is None in ``qgis_process`` and in scripts."""
    from .prospectivity_plugin.plugin import Plugin

    return Plugin(iface)
