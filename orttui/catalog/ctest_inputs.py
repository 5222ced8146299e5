"""Finds the files that CTest's list of tests depends on, so that the list can be kept until one of them changes."""

import re
from pathlib import Path

from orttui.detect.build import Build
from orttui.system.files import Stamp, stamp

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


def ctest_inputs(build: Build) -> dict[str, Stamp] | None:
    """Each with its stamp. None if the files do more than declare tests, as when they ask a program for them."""
    inputs = {str(build.folder / name): stamp(build.folder / name) for name in SETTINGS_FILES}
    read: set[Path] = set()
    try:
        for name in (TESTFILE, *CUSTOM_FILES):
            _visit(build.folder / name, build.folder, build.config, inputs, read)
    except (_UnknownInputError, OSError, ValueError):
        return None
    return inputs
