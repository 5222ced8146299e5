"""A source tree's files: which there are, which one a name means, and facts kept about each."""

import os
import posixpath
import re
import threading
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from orttui.detect.cmake_cache import CACHE_NAME
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.system import cache
from orttui.system.files import read_text, stamp

# A macro that holds a file's name may be the subject of an `#include` elsewhere.
_INCLUDE = re.compile(
    r"""#[ \t]*(?:include(?:_next)?|import|embed|define[ \t]+\w+(?=.*\.[hi]\w*[">]))[ \t]*(["<][^">\n]+)[">]"""
)
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "CMakeFiles"})
_PARTS = 16
_LARGEST_FILE = 64 << 20


def includes_in(text: str) -> list[str]:
    """Each name after its opening quote or bracket."""
    return list(dict.fromkeys(name.replace("\\", "/") for name in _INCLUDE.findall(text)))


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


class Checkout:
    """Paths have forward slashes. Those inside the root are relative to it, and others absolute."""

    def __init__(self, root: Path, cancel: threading.Event | None) -> None:
        self.root = Path(os.path.realpath(root))
        self._prefix = self.root.as_posix().rstrip("/") + "/"
        self.cancel = cancel
        self._folders: dict[str, str] = {}
        self._endings: dict[str, list[str]] = {}
        self._stamps: dict[str, list[int]] = {}
        self.facts: list[FileFacts] = []

    def save_facts(self) -> None:
        """Also worth doing when cancelled: the next reading goes on from here."""
        while self.facts:
            self.facts.pop().save()

    def check_cancel(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise CancelledError

    def path_of(self, path: Path | str) -> str:
        """The one spelling of a path, whichever links lead to its folder."""
        folder, name = os.path.split(os.path.normpath(os.path.join(self._prefix, path)))  # noqa: PTH118
        if folder not in self._folders:
            self._folders[folder] = os.path.realpath(folder).replace(os.sep, "/").rstrip("/")
        return f"{self._folders[folder]}/{name}".removeprefix(self._prefix)

    @cached_property
    def files(self) -> list[str]:
        """Without hidden folders, virtual environments and build folders."""
        found = []
        for folder, folders, names in os.walk(self.root):
            self.check_cancel()
            start = f"{folder.replace(os.sep, '/')}/".removeprefix(self._prefix)
            if start and (CACHE_NAME in names or "pyvenv.cfg" in names) and "CMakeLists.txt" not in names:
                folders.clear()
                continue
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
            found += [start + name for name in sorted(names)]
        return found

    @cached_property
    def code(self) -> list[str]:
        return [path for path in self.files if path.removesuffix(".in").endswith(SOURCES + HEADERS)]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.files:
            by_name.setdefault(name_of(path).removesuffix(".in").lower(), []).append(path)
        return by_name

    def add(self, paths: Iterable[str]) -> None:
        """Lets names also mean these files, which may be deleted or lie elsewhere."""
        for path in paths:
            namesakes = self._by_name.setdefault(name_of(path).removesuffix(".in").lower(), [])
            if path not in namesakes:
                namesakes.append(path)
        self._endings.clear()

    def ending_in(self, written: str) -> list[str]:
        """Every file that this relative path may mean. A template `x.in` stands for the `x` made from it."""
        if written not in self._endings:
            tail = "/" + posixpath.normpath(written).rpartition("../")[2].lower()
            namesakes = self._by_name.get(name_of(tail), [])
            found = [path for path in namesakes if f"/{path}".removesuffix(".in").lower().endswith(tail)]
            self._endings[written] = found
        return self._endings[written]

    def included(self, include: str, includer: str) -> list[str]:
        """The files that an include may mean under any include folders."""
        written = include[1:]
        if os.path.isabs(written):  # noqa: PTH117
            return [self.path_of(written)]
        found = self.ending_in(written)
        if len(found) > 1 and include[0] == '"':
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), written))
            return [beside] if beside in found and self.stamp(beside) else found
        # A link or a copy in the build folder can give a header a prefix that the source tree lacks.
        return found

    def listed(self, file: str) -> list[str]:
        """The files that a path in a listing may mean. It can be relative to a build, or from another machine."""
        parts = file.replace("\\", "/").lower().split("/")

        def shared_parts(path: str) -> int:
            pairs = zip(reversed(parts), reversed(path.lower().split("/")), strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        namesakes = self._by_name.get(parts[-1], [])
        if len(namesakes) > 1 and os.path.isabs(file) and (path := self.path_of(file)) in namesakes:  # noqa: PTH117
            return [path]
        most = max(map(shared_parts, namesakes), default=0)
        return [path for path in namesakes if shared_parts(path) == most]

    def stamp(self, path: str) -> list[int]:
        if path not in self._stamps:
            self._stamps[path] = list(stamp(os.path.join(self._prefix, path)))  # noqa: PTH118
        return self._stamps[path]

    def is_readable(self, path: str) -> bool:
        """A pipe would never end."""
        return (self.root / path).is_file() and (self.stamp(path) or [0, 0])[1] <= _LARGEST_FILE

    def text(self, path: str) -> str:
        """Empty for a file that is gone or cannot be read: no compiler has read that either."""
        self.check_cancel()
        try:
            text = read_text(self.root / path) if self.is_readable(path) else ""
        except OrttuiError:
            return ""
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class FileFacts:
    """One kind of JSON fact about files, kept on disk until each file changes.

    It is stored in parts, since no other thread runs while one is encoded or decoded.
    """

    def __init__(self, checkout: Checkout, kind: str, freshness: object, read: Callable[[str], Any]) -> None:
        self._checkout, self._kind, self._freshness, self._read = checkout, f"impact-{kind}", freshness, read
        self._parts: dict[int, dict[str, list[Any]]] = {}
        self._changed: set[int] = set()
        checkout.facts.append(self)

    def of(self, path: str) -> Any:
        number = zlib.crc32(os.fsencode(path)) % _PARTS
        if number not in self._parts:
            self._parts[number] = cache.load(self._kind, (str(self._checkout.root), number), self._freshness) or {}
        part, now = self._parts[number], self._checkout.stamp(path)
        if path not in part or part[path][0] != now:
            part[path] = [now, self._read(path)]
            self._changed.add(number)
        return part[path][1]

    def save(self) -> None:
        while self._changed:
            number = self._changed.pop()
            kept = {path: one for path, one in self._parts[number].items() if self._checkout.stamp(path)}
            cache.store(self._kind, (str(self._checkout.root), number), self._freshness, kept)
