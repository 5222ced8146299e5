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
from typing import Any, Generic, TypeVar

from orttui.build.paths import TreePaths, name_of
from orttui.detect.cmake_cache import CACHE_NAME
from orttui.model.errors import OrttuiError
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.system import cache
from orttui.system.files import read_text, stamp

# A macro that holds a file's name may be the subject of an `#include` elsewhere.
_INCLUDE = re.compile(
    r"""#[ \t]*(?:include(?:_next)?|import|embed|define[ \t]+\w+(?=.*\.[hi]\w*[">]))[ \t]*(["<][^">\n]+)[">]"""
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(if\w*|endif|include)\b.*", re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"#[ \t]*ifndef[ \t]+(\w+).*\s+#[ \t]*define[ \t]+\1\b")
_BLOCK_COMMENT = re.compile(r"^[ \t]*/\*.*?\*/", re.MULTILINE | re.DOTALL)
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "CMakeFiles"})
T = TypeVar("T")
_PARTS = 16
_LARGEST_FILE = 64 << 20


def includes_in(text: str) -> list[str]:
    """Each name after its opening quote or bracket."""
    return list(dict.fromkeys(name.replace("\\", "/") for name in _INCLUDE.findall(text)))


def unconditional_includes(text: str) -> list[str]:
    """Those outside every `#if` but an include guard."""
    found: list[str] = []
    guard = _INCLUDE_GUARD.search(text)
    depth = 0
    for directive in _DIRECTIVE.finditer(_BLOCK_COMMENT.sub("", text)):
        if directive[1].startswith("if"):
            is_guard = guard is not None and depth == 0 and guard[1] in directive[0]
            depth += not is_guard
        elif directive[1] == "endif":
            depth = max(depth - 1, 0)
        elif depth == 0:
            found += includes_in(directive[0])
    return found


class Checkout(TreePaths):
    """The files of a source tree, as they were when each was first looked at."""

    def __init__(self, root: Path, cancel: threading.Event | None) -> None:
        super().__init__(root, cancel)
        self._endings: dict[str, list[str]] = {}
        self._stamps: dict[str, list[int]] = {}
        self.facts: list[FileFacts[Any]] = []

    def save_facts(self) -> None:
        """Also worth doing when cancelled: the next reading goes on from here."""
        while self.facts:
            self.facts.pop().save()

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

    def modified(self, path: str) -> int:
        """0 for a file that is not there."""
        return (self.stamp(path) or [0])[0]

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


class FileFacts(Generic[T]):
    """One kind of fact about files, kept on disk until each file changes.

    It is stored in parts, since no other thread runs while one is encoded or decoded.
    """

    def __init__(
        self, checkout: Checkout, kind: str, freshness: object, shape: type[T], read: Callable[[str], T]
    ) -> None:
        self._shape = dict[str, tuple[list[int], shape]]  # type: ignore[valid-type]
        self._checkout, self._kind, self._freshness, self._read = checkout, f"impact-{kind}", freshness, read
        self._parts: dict[int, dict[str, tuple[list[int], T]]] = {}
        self._changed: set[int] = set()
        checkout.facts.append(self)

    def of(self, path: str) -> T:
        number = zlib.crc32(os.fsencode(path)) % _PARTS
        if number not in self._parts:
            subject = (str(self._checkout.root), number)
            self._parts[number] = cache.load(self._kind, subject, self._freshness, self._shape) or {}
        part, now = self._parts[number], self._checkout.stamp(path)
        if path not in part or part[path][0] != now:
            part[path] = (now, self._read(path))
            self._changed.add(number)
        return part[path][1]

    def save(self) -> None:
        while self._changed:
            number = self._changed.pop()
            kept = {path: fact for path, fact in self._parts[number].items() if self._checkout.stamp(path)}
            cache.store(self._kind, (str(self._checkout.root), number), self._freshness, kept)
