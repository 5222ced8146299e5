"""Whether the programs hold the changes that a run is meant to test."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.model.binary import Binary
from orttui.model.events import RunError
from orttui.model.late_regex import late_regex
from orttui.model.machine import OUTDATED, Problem
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.run.selection import by_files
from orttui.system.files import read_bytes, stamp
from orttui.workspace.workspace import Workspace

_DECLARES_A_TEST = late_regex(rb"^[ \t]*(?:TYPED_)?TEST(?:_[FP])?\(", re.MULTILINE)


def is_source(path: str) -> bool:
    return path.endswith((*SOURCES, *HEADERS, ".cmake", "CMakeLists.txt"))


def declaring(catalog: Catalog, file: Path) -> set[str]:
    """The programs that list a test of this file."""
    return {test.binary for test in by_files(catalog, [file])}


def unlisted_test_files(workspace: Workspace, catalog: Catalog, files: Iterable[Path]) -> list[Path]:
    """Those that declare tests which no built program has."""
    paths = {file: workspace.project.home / file for file in files if file.name.endswith(SOURCES + HEADERS)}
    return [
        file
        for file, path in paths.items()
        if path.is_file() and _DECLARES_A_TEST.search(read_bytes(path)) and not declaring(catalog, file)
    ]


def untested_changes(
    workspace: Workspace,
    catalog: Catalog,
    files: Iterable[Path],
    uncompiled: Mapping[Path, set[str]],
    programs: list[Binary],
    *,
    any_source: bool,
) -> tuple[list[RunError], list[Problem]]:
    """A program older than a file that is known to be built into it is an error. Any other file may not be its own."""
    hint = "Build it, or use --build."
    errors: list[RunError] = []
    doubts: dict[str, Path] = {}
    programs = [binary for binary in programs if binary.built]
    last_link = max((binary.modified for binary in programs), default=0)
    oldest = min((binary.stamps[0][0] for binary in programs), default=0)
    for file in dict.fromkeys([*files, *uncompiled]):
        saved = (stamp(workspace.project.home / file) or (0,))[0]
        if saved <= oldest or not is_source(file.name):
            continue
        listing = declaring(catalog, file)
        owners = listing | uncompiled.get(file, set())
        if late := [binary.name for binary in programs if binary.name in owners and saved > binary.modified]:
            errors += [RunError("", f"{file} changed after {name} was built. {hint}") for name in late]
        elif not listing and saved > last_link and (any_source or unlisted_test_files(workspace, catalog, [file])):
            doubts |= {binary.name: file for binary in programs}
    return errors, [Problem(OUTDATED, f"{file} changed after {name} was built.", hint) for name, file in doubts.items()]
