"""The gtest cases of a target, each under the guards of its source file and of its `#if`s."""

from collections.abc import Iterator
from typing import NamedTuple

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.plain import arguments_of
from orttui.condition.value import MARK, shown
from orttui.model.errors import CancelledError, OrttuiError
from orttui.source.cmake.commands.files import COMPILED
from orttui.source.cmake.state import CMakeState
from orttui.source.compilation import Compilation
from orttui.source.cpp.headers import Headers
from orttui.source.cpp.preprocess import Declaration, Preprocessor
from orttui.source.cpp.scan import TEST_MACROS
from orttui.source.inputs import is_inside, normal
from orttui.source.values import Kind


class Case(NamedTuple):
    """A gtest case that a source declares, with the conditions around it."""

    name: str
    kind: Kind
    file: str
    line: int
    guard: Guard | None
    source: str
    source_state: int
    """Whether its file is compiled at all."""
    prefixes: tuple[str, ...]
    """Those of its suite's instantiations."""


class Cases:
    """Finds the gtest cases in a target's sources."""

    def __init__(self, cmake: CMakeState) -> None:
        self._cmake = cmake
        self._headers = Headers(cmake.files, cmake.found.generated)
        self._found: dict[str, list[Case]] = {}
        self._left_out = list(self._folders_left_out())

    def _folders_left_out(self) -> Iterator[tuple[str, Guard]]:
        for paths, when in self._cmake.settings.leave_out:
            truth = self._cmake.condition(arguments_of(when.text)).truth
            for path in paths if truth is not False else ():
                reason = f"{path} is left out when {when.text}"
                guard = Guard(ABSENT if truth else UNKNOWN, reason, when.file, when.line)
                yield normal(path, self._cmake.root), guard

    def _declarations(self, source: str, compilation: Compilation) -> list[Declaration]:
        cmake = self._cmake
        cmake.files.monitor.report(f"Reading {source.removeprefix(cmake.root + '/')}")
        folders = compilation.include_folders if cmake.settings.follow_includes else None
        preprocessor = Preprocessor(self._headers, compilation.macros_for(source), folders)
        try:
            preprocessor.read(source)
        except CancelledError:
            raise
        except OrttuiError as error:
            preprocessor.warnings.append(f"{error}, so the tests in {source} are not listed")
        except RecursionError:
            preprocessor.warnings.append(f"{source}:1: its includes are nested too deeply to list its tests")
        cmake.found.warnings |= dict.fromkeys(preprocessor.warnings)
        return preprocessor.declarations

    def _read(self, target: str) -> Iterator[tuple[Declaration, str, int]]:
        cmake = self._cmake
        compilations = {target: Compilation(cmake, target)}
        for source, guard, owner in compilations[target].sources():
            if MARK in source or not source.endswith(COMPILED) or not cmake.files.is_file(source):
                continue
            for folder, cause in self._left_out:
                guard = both(guard, cause) if is_inside(source, folder) else guard
            if owner not in compilations:
                compilations[owner] = Compilation(cmake, owner)
            written = cmake.found.targets[owner].written.get(source, source)
            for declaration in self._declarations(source, compilations[owner]):
                yield Declaration(*declaration[:5], both(guard, declaration.guard)), written, state_of(guard)

    def unread_sources(self, target: str) -> list[str]:
        sources = Compilation(self._cmake, target).sources()
        return [shown(source) for source, guard, _ in sources if MARK in source and state_of(guard) != ABSENT]

    def of(self, target: str) -> list[Case]:
        if target not in self._found:
            declared = list(self._read(target))
            instances: dict[str, list[Declaration]] = {}
            for declaration, _, _ in declared:
                if declaration.macro not in TEST_MACROS:
                    instances.setdefault(declaration.second, []).append(declaration)
            self._found[target] = [
                _case(
                    declaration,
                    source,
                    state,
                    instances.get(declaration.first, []) if declaration.macro.endswith("_P") else [],
                )
                for declaration, source, state in declared
                if declaration.macro in TEST_MACROS
            ]
        return self._found[target]


def _case(declared: Declaration, source: str, state: int, instances: list[Declaration]) -> Case:
    guard = declared.guard
    # A parameterised test exists only where its suite is instantiated.
    if instances and all(state_of(instance.guard) != PRESENT for instance in instances):
        guard = both(guard, max((instance.guard for instance in instances), key=state_of))
    name, kind = f"{declared.first}.{declared.second}", Kind(TEST_MACROS[declared.macro])
    return Case(
        name, kind, declared.file, declared.line, guard, source, state, tuple(instance.first for instance in instances)
    )
