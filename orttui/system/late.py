"""For modules that would delay a start: those that only some key needs, or only the end of a run."""

from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any


class LateModule:
    """Stands for a module until something of it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _module(self) -> ModuleType:
        return import_module(self._name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)
