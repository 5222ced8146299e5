"""For modules that would delay a start: those that only some key needs, or only the end of a run."""

from importlib import import_module
from typing import Any


class LateModule:
    """Stands for a module until something of it is used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._name), name)
