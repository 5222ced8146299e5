"""Finds the files that CTest's list of tests depends on, so that the list can be kept until one of them changes."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from orttui.catalog.executables import SEARCH_DEPTH, SKIPPED_FOLDERS
from orttui.detect.build import Build
from orttui.detect.cmake_cache import CACHE_NAME
from orttui.system.files import Stamp, read_text, stamp

TESTFILE = "CTestTestfile.cmake"
CUSTOM_FILES = ("CTestCustom.cmake", "CTestCustom.ctest")
SETTINGS_FILES = ("CTestConfiguration.ini", "DartConfiguration.tcl")

# Quoted text and comments are skipped whole, so that nothing in them is taken for a command.
_WORD = re.compile(r'#[^\n]*|\[(=*)\[.*?\]\1\]|"(?:[^"\\]|\\.)*"|\b(\w+)[ \t]*\(', re.DOTALL)
_PATH_ARGUMENT = re.compile(r'\s*(?:EXISTS\s+)?"([^"\\$;]+)"\s*\)')
_CONFIG_TEST = re.compile(r'\s*(?:CTEST_CONFIGURATION_TYPE|"\$\{CTEST_CONFIGURATION_TYPE\}") MATCHES "[^"]*"\s*\)')
# What these do follows from their own text.
_PLAIN = frozenset({"add_test", "set_tests_properties", "set_directory_properties", "set", "list", "else", "endif"})


class _UnknownInputError(Exception):
    """CTest's files do something whose result cannot be cached."""


def _folders_with_tests(folder: Path, depth: int) -> Iterator[Path]:
    if stamp(folder / TESTFILE):
        yield folder
        return
    try:
        with os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return
    for name in names if depth else ():
        # A folder with a cache of its own is another build.
        if name[0] != "." and name not in SKIPPED_FOLDERS and not stamp(folder / name / CACHE_NAME):
            yield from _folders_with_tests(folder / name, depth - 1)


def ctest_folders(build: Build) -> list[Path]:
    """Where ctest has to be started: at the top, or else in each uppermost folder that calls enable_testing()."""
    folders = list(_folders_with_tests(build.folder, SEARCH_DEPTH))
    targets = build.folder / "CMakeFiles" / "TargetDirectories.txt"
    if folders == [build.folder] or not (folders and stamp(targets)):
        return folders
    # CMake leaves behind the files of a folder that is no longer part of the project.
    current = read_text(targets)
    return [folder for folder in folders if f"/{folder.relative_to(build.folder).as_posix()}/" in current]


def first_file(folders: Sequence[Path], names: Sequence[str]) -> Path | None:
    return next(filter(Path.is_file, (folder / name for folder in folders for name in names)), None)


def _visit(path: Path, folder: Path, config: str, inputs: dict[str, Stamp], read: set[Path]) -> None:
    if path in read:
        return
    read.add(path)
    inputs[str(path)] = stamp(path)
    if not inputs[str(path)]:
        return
    text = path.read_text(encoding="utf-8")
    if "ENV{" in text:
        raise _UnknownInputError
    text = text.replace("-${CTEST_CONFIGURATION_TYPE}", f"-{config}")
    for word in _WORD.finditer(text):
        command = (word[2] or "set").lower()
        if command in _PLAIN or (command in ("if", "elseif") and _CONFIG_TEST.match(text, word.end())):
            continue
        argument = _PATH_ARGUMENT.match(text, word.end())
        if argument and command == "subdirs":
            _visit(folder / argument[1] / TESTFILE, folder / argument[1], config, inputs, read)
        elif argument and command == "include" and Path(argument[1]).is_absolute():
            _visit(Path(argument[1]), folder, config, inputs, read)
        elif argument and command == "if" and Path(argument[1]).is_absolute():
            inputs.setdefault(argument[1], stamp(argument[1]))
        else:
            raise _UnknownInputError


def ctest_inputs(build: Build, folders: Sequence[Path]) -> dict[str, Stamp] | None:
    """Each with its stamp. None if the files do more than declare tests, as when they ask a program for them."""
    places = (*folders, build.folder)
    inputs = {str(folder / name): stamp(folder / name) for folder in places for name in SETTINGS_FILES}
    read: set[Path] = set()
    try:
        for folder in places:
            for name in (TESTFILE, *CUSTOM_FILES):
                _visit(folder / name, folder, build.config, inputs, read)
    except (_UnknownInputError, OSError, ValueError):
        return None
    return inputs
