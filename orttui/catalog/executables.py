"""Recognises GoogleTest programs by their bytes, so that no unknown program is ever run."""

import os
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
_SKIPPED_FOLDERS = ("CMakeFiles", "_deps", "third_party", "testdata", "Testing", "node_modules")
_DEPTH = 6


def links_gtest(path: Path) -> bool:
    freshness = stamp(path)
    known = cache.load("links-gtest", str(path), freshness)
    if known is None:
        known = is_native(path) and holds_any(path, _SIGNS)
        cache.store("links-gtest", str(path), freshness, known)
    return bool(known)


def find_gtest_programs(top: Path, other_configs: frozenset[str] = frozenset()) -> list[Path]:
    found: dict[Path, Path] = {}
    for folder, subfolders, files in os.walk(top):
        deep = len(Path(folder).parts) - len(top.parts) >= _DEPTH
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not deep and name[0] != "." and name not in _SKIPPED_FOLDERS and name not in other_configs
        )
        for path in (Path(folder, name) for name in sorted(files)):
            is_library = any(suffix in LIBRARY_SUFFIXES for suffix in path.suffixes)
            if not is_library and is_executable(path) and links_gtest(path):
                found.setdefault(path.resolve(), path)
    return list(found.values())
