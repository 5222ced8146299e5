"""Finds the project's own headers."""

from collections.abc import Mapping

from orttui.source.cpp.scan import INSTANTIATIONS, TEST_MACROS, Outline, scan
from orttui.source.inputs import TreeFiles, folder_of, normal


class Headers:
    def __init__(self, files: TreeFiles, generated: Mapping[str, str]) -> None:
        self._files, self._generated = files, generated
        self._outlines: dict[tuple[str, frozenset[str]], Outline] = {}
        self._found: dict[tuple[str, str, tuple[str, ...]], str | None] = {}

    def outline(self, path: str, wrappers: frozenset[str] = frozenset()) -> Outline:
        if (path, wrappers) not in self._outlines:
            if path in self._generated:
                found = Outline(scan(self._generated[path], path, wrappers), path)
            elif wrappers:
                found = Outline(scan(self._files.text(path), path, wrappers), path)
            else:
                found = self._files.parsed(path, scan, Outline)
            self._outlines[path, wrappers] = found
        return self._outlines[path, wrappers]

    def find(self, written: str, includer: str, folders: tuple[str, ...]) -> str | None:
        """The file that `#include` means, if it is one of the project's and not GoogleTest's."""
        key = (written, folder_of(includer) if written[:1] == '"' else "", folders)
        if key not in self._found:
            name = written[1:-1]
            is_own = written[:1] in '"<' and not name.startswith(("gtest/", "gmock/"))
            paths = (normal(name, folder) for folder in (key[1], *folders) if folder and is_own)
            self._found[key] = next(
                (path for path in paths if path in self._generated or self._files.is_file(path)), None
            )
        return self._found[key]

    def reachable(self, source: str, folders: tuple[str, ...]) -> dict[str, Outline]:
        found = {source: self.outline(source)}
        pending = [source]
        while pending:
            includer = pending.pop()
            for written in found[includer].includes:
                path = self.find(written, includer, folders)
                if path and path not in found:
                    found[path] = self.outline(path)
                    pending.append(path)
        return found


def wrappers_among(outlines: list[Outline]) -> frozenset[str]:
    """The macros that declare tests, directly or through each other."""
    names: set[str] = set()
    fresh = {*TEST_MACROS, *INSTANTIATIONS}
    while fresh:
        fresh = {
            name
            for outline in outlines
            for name, words in outline.defines.items()
            if name not in names and not words.isdisjoint(fresh)
        }
        names |= fresh
    return frozenset(name for name in names if name.isidentifier() and name not in TEST_MACROS)
