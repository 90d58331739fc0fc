"""The provider's settings, shown under Settings > Options > Processing > Providers."""

from __future__ import annotations

import os

from processing.core.ProcessingConfig import ProcessingConfig, Setting

from .bundle import icon

PYTHON = "PROSPECTIVITY_PYTHON"
SCHEDULER = "PROSPECTIVITY_SCHEDULER"

_DESCRIPTIONS = {
    PYTHON: "The engine's Python interpreter (filled in by 'Set up the engine')",
    SCHEDULER: "Dask scheduler, such as tcp://host:8786 (empty: run on this computer)",
}


def register(group: str) -> None:
    ProcessingConfig.settingIcons[group] = icon("plugin")
    for name, description in _DESCRIPTIONS.items():
        setting = Setting(group, name, description, "", valuetype=Setting.STRING)
        ProcessingConfig.addSetting(setting)
        setting.read()


def unregister() -> None:
    for name in _DESCRIPTIONS:
        ProcessingConfig.removeSetting(name)


def read(name: str) -> str:
    """The setting's value. An environment variable of the same name takes precedence."""
    return os.environ.get(name) or str(ProcessingConfig.getSetting(name) or "").strip()


def write(name: str, value: str) -> None:
    ProcessingConfig.setSettingValue(name, value)
