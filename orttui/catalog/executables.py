"""Recognises GoogleTest programs by their bytes, so that no unknown program is ever run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from orttui.system import cache
from orttui.system.files import stamp
from orttui.system.programs import LIBRARY_SUFFIXES, holds_any, is_executable, is_native

# The help text is there when gtest is linked statically, and the symbols when it is a shared library.
_SIGNS = (
    b"This program contains tests written using ",
    b"MakeAndRegisterTestInfo",
    b"7testing14InitGoogleTest",
)
SKIPPED_FOLDERS = ("CMakeFiles", "_deps", "third_party", "testdata", "Testing", "node_modules")
SEARCH_DEPTH = 6
_LIBRARY = re.compile(rf"(?:{'|'.join(map(re.escape, LIBRARY_SUFFIXES))})(?:\.|$)")


def links_gtest(path: Path) -> bool:
    freshness = stamp(path)
    known = cache.load("links-gtest", str(path), freshness, bool)
    if known is None:
        known = is_native(path) and holds_any(path, _SIGNS)
        cache.store("links-gtest", str(path), freshness, known)
    return known


def _executables(folder: str, skipped: frozenset[str], depth: int) -> Iterator[Path]:
    try:
        with os.scandir(folder) as listed:
            entries = sorted(listed, key=lambda entry: entry.name)
    except OSError:
        return
    subfolders = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    # Every run comes here, and most of a build's files are passed over without making a Path.
    for entry in entries:
        if os.access(entry, os.X_OK) and not _LIBRARY.search(entry.name) and is_executable(path := Path(entry)):
            yield path
    for entry in subfolders if depth else ():
        if entry.name[0] != "." and entry.name not in skipped:
            yield from _executables(entry.path, skipped, depth - 1)


def find_gtest_programs(top: Path, other_configs: frozenset[str] = frozenset()) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in filter(links_gtest, _executables(str(top), other_configs.union(SKIPPED_FOLDERS), SEARCH_DEPTH)):
        found.setdefault(path.resolve(), path)
    return list(found.values())
