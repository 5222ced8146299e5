"""Finds the project's own headers."""

from collections.abc import Iterable, Mapping

from orttui.source.cpp.scan import INSTANTIATIONS, TEST_MACROS, Outline, scan
from orttui.source.inputs import TreeFiles, folder_of, is_inside, normal


class Headers:
    """The scanned files of one source tree."""

    def __init__(self, files: TreeFiles, generated: Mapping[str, str]) -> None:
        self._files, self._generated = files, generated
        self._outlines: dict[tuple[str, frozenset[str]], Outline] = {}
        self._searches: dict[tuple[str, ...], HeaderSearch] = {}

    def outline(self, path: str, wrappers: frozenset[str] = frozenset()) -> Outline:
        if (path, wrappers) not in self._outlines:
            self._files.monitor.check()
            if path in self._generated:
                found = Outline(scan(self._generated[path], path, wrappers), path)
            elif wrappers:
                found = Outline(scan(self._files.text(path), path, wrappers), path)
            else:
                found = self._files.parsed(path, scan, Outline)
            self._outlines[path, wrappers] = found
        return self._outlines[path, wrappers]

    def exists(self, path: str) -> bool:
        return path in self._generated or self._files.is_file(path)

    def search(self, folders: tuple[str, ...]) -> "HeaderSearch":
        """Targets whose folders differ only in those that hold nothing share one search."""
        if folders not in self._searches:
            real = tuple(
                folder
                for folder in folders
                if self._files.is_folder(folder) or any(is_inside(path, folder) for path in self._generated)
            )
            self._searches[folders] = self._searches.setdefault(real, HeaderSearch(self, real))
        return self._searches[folders]


class HeaderSearch:
    """What `#include` means with one list of include folders."""

    def __init__(self, headers: Headers, folders: tuple[str, ...]) -> None:
        self._headers, self._folders = headers, folders
        self._in_folders: dict[str, str | None] = {}
        self._found: dict[tuple[str, str], str | None] = {}
        self.without_tests: set[str] = set()
        """Sources that were found to declare no test under any flags."""
        self._included: dict[Outline, set[Outline]] = {}

    def find(self, written: str, includer: str) -> str | None:
        """The file that `#include` means, if it is one of the project's and not GoogleTest's."""
        key, name = (written, folder_of(includer)), written[1:-1]
        if key not in self._found:
            if written[:1] not in ('"', "<") or name.startswith(("gtest/", "gmock/")):
                return None
            if name not in self._in_folders:
                paths = (normal(name, folder) for folder in self._folders)
                self._in_folders[name] = next(filter(self._headers.exists, paths), None)
            beside = normal(name, key[1]) if written[0] == '"' else ""
            self._found[key] = beside if beside and self._headers.exists(beside) else self._in_folders[name]
        return self._found[key]

    def _included_by(self, outline: Outline) -> set[Outline]:
        if outline not in self._included:
            paths = [self.find(written, outline.path) for written in outline.includes]
            self._included[outline] = {self._headers.outline(path) for path in paths if path}
        return self._included[outline]

    def reachable(self, source: Outline) -> set[Outline]:
        """The headers that a file may include, under any flags."""
        found: set[Outline] = set()
        fresh = {source}
        while fresh:
            fresh = set().union(*map(self._included_by, fresh)) - found
            found |= fresh
        return found - {source}


def wrappers_among(outlines: Iterable[Outline]) -> frozenset[str]:
    """The macros that declare tests, directly or through each other."""
    defining = [outline for outline in outlines if outline.defines]
    names: set[str] = set()
    fresh = {*TEST_MACROS, *INSTANTIATIONS}
    while fresh:
        fresh = {
            name
            for outline in defining
            if not outline.words.isdisjoint(fresh)
            for name, words in outline.defines.items()
            if name not in names and not words.isdisjoint(fresh)
        }
        names |= fresh
    return frozenset(name for name in names if name.isidentifier() and name not in TEST_MACROS)
