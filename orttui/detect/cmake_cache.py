"""Reads CMakeCache.txt."""

import re
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.system.files import read_text

CACHE_NAME = "CMakeCache.txt"
_ENTRY = re.compile(r'\s*(?:"([^"]*)"|([^=:]+?))(?::([^=]*))?=(.*)')


def parse_cache(text: str) -> dict[str, tuple[str, str]]:
    """Each entry's type and value, by name."""
    entries = {}
    for line in text.split("\n"):
        if line.lstrip().startswith(("#", "//")) or not (match := _ENTRY.fullmatch(line)):
            continue
        name, value = match[1] or match[2] or "", match[4].rstrip(" \t\r")
        if len(value) > 1 and value[0] == value[-1] == "'":
            value = value[1:-1]
        if not name.endswith(("-ADVANCED", "-STRINGS", "-MODIFIED")):
            entries[name] = (match[3] or "UNINITIALIZED", value)
    return entries


def read_cache(folder: Path) -> dict[str, tuple[str, str]]:
    path = folder / CACHE_NAME
    entries = parse_cache(read_text(path))
    if not entries:
        raise OrttuiError(f"{path}: it holds no CMake cache entries. Configure the build again.")
    return entries
