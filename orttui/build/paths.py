"""One spelling for each path of a source tree and its builds."""

import os
import threading
from pathlib import Path

from orttui.model.errors import CancelledError


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


class TreePaths:
    """Paths have forward slashes. Those inside the root are relative to it, and others are absolute."""

    def __init__(self, root: Path, cancel: threading.Event | None = None) -> None:
        self.root = Path(os.path.realpath(root))
        self.cancel = cancel
        self._prefix = self.root.as_posix().rstrip("/") + "/"
        self._folders: dict[str, str] = {}

    def check_cancel(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError

    def path_of(self, path: Path | str) -> str:
        """The one spelling of a path, whichever links lead to its folder."""
        folder, name = os.path.split(os.path.normpath(os.path.join(self._prefix, path)))  # noqa: PTH118
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder).replace(os.sep, "/").rstrip("/")
        return f"{self._folders[folder]}/{name}".removeprefix(self._prefix)


def stem_of(path: str) -> str:
    return name_of(path).partition(".")[0]
