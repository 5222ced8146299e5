"""Steps through a project's commands: calls, included files and subfolders."""

from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, state_of
from orttui.condition.truth import is_off
from orttui.condition.value import (
    MARK,
    UNSET,
    Item,
    Value,
    flatten,
    of_text,
    shown,
    texts,
    unknowable,
)
from orttui.model.errors import CancelledError, OrttuiError
from orttui.source.cmake.commands import HANDLERS, IGNORED
from orttui.source.cmake.commands.probes import STANDARD_MODULES, include_standard_module
from orttui.source.cmake.commands.tests import register_by_profile, unread_command
from orttui.source.cmake.flow import COMPILING, VARIABLES, Exit, Flow
from orttui.source.cmake.host import BUILD_FOLDER
from orttui.source.cmake.reach import Reach
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.syntax import Command, flat_commands, macro_mentions, nested
from orttui.source.inputs import folder_of, is_inside, normal

_INHERITED = ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "INCLUDE_DIRECTORIES")
_DEEPEST = 50


class DefinedCommand(NamedTuple):
    command: Command
    parameters: list[str]
    guard: Guard | None
    captured: dict[str, Value]
    """The arguments of the macro in which it was defined, which CMake pastes in as text."""
    rival: bool
    """Whether an undecided branch may have left an earlier definition in force."""


class ListReader(Flow):
    def __init__(self, cmake: CMakeState, focus: str | None = None) -> None:
        """With a `focus`, only the folders above and below that one are read."""
        super().__init__(cmake)
        self._focus = focus
        self._definitions: dict[str, DefinedCommand] = {}
        self._reach = Reach(self._definition_of, cmake.settings.ignore_commands)
        self._open: list[object] = []
        self._visited: set[str] = set()
        self._structures = {
            "if": self.run_if,
            "foreach": self.run_foreach,
            "while": self.run_while,
            "block": self._block,
            "function": self._define,
            "macro": self._define,
        }
        cmake.commands.update(HANDLERS, IGNORED, self._structures, ("include", "add_subdirectory", "return"))

    def read_project(self, entry: str) -> None:
        cmake = self.cmake
        cmake.set_text("CMAKE_SOURCE_DIR", folder_of(entry))
        cmake.set_text("CMAKE_BINARY_DIR", BUILD_FOLDER)
        try:
            self._folder(entry, BUILD_FOLDER)
            if self._focus and self._focus not in self._visited:
                cmake.warnings[f"{entry}:1: no add_subdirectory() was seen to lead to {self._focus}"] = None
                self._add_subdirectory([self._focus])
        except RecursionError as error:
            raise cmake.error("gave up here: nested too deeply") from error

    def _definition_of(self, name: str) -> Command | None:
        definition = None if name in self.cmake.settings.macros else self._definitions.get(name)
        return definition.command if definition else None

    def reach_of_body(self, command: Command) -> int:
        return self._reach.of_body(command)

    def step(self, command: Command) -> Exit | None:
        cmake, name = self.cmake, command.name
        cmake.command = command
        cmake.spend(1)
        if self._reach.of(command) < (VARIABLES if cmake.is_ghost else COMPILING):
            return None
        if self.calls and cmake.is_ghost and not cmake.may_explore():
            return None
        if not self.calls:
            cmake.site = command
        try:
            if name in self._structures:
                return self._structures[name](command)
            return self._dispatch(name, cmake.words(command.arguments))
        except (ValueError, IndexError) as error:
            cmake.command = command
            cause = error if isinstance(error, ValueError) else "an argument is missing or out of range"
            cmake.warn(f"skipped {command.shown}: {cause}")
            return None

    def _dispatch(self, name: str, words: list[Item]) -> Exit | None:
        cmake = self.cmake
        definition = self._definitions.get(name)
        by_profile = name in cmake.settings.macros
        if definition and (state_of(definition.guard) != ABSENT or not by_profile):
            if self._focus and is_inside(cmake.site.file, self._focus):
                cmake.named_in_focus.update(texts(words[:1]))
            return self._call(definition, words)
        if name[0] == "_" and name[1:] in cmake.commands:
            name = name[1:]  # the built-in command that a project has wrapped
        if by_profile:
            register_by_profile(self, cmake.settings.macros[name], words)
        elif name in HANDLERS:
            HANDLERS[name](cmake, words)
        elif name in ("return", "break", "continue"):
            for variable in texts(words)[1:]:
                cmake.assign(variable, cmake.variable(variable), -2)
            return Exit(name)
        elif name == "include":
            self._include(texts(words))
        elif name in ("add_subdirectory", "subdirs"):
            self._subdirectories(name, words)
        elif name == "include_guard":
            key = ("INCLUDED", cmake.command.file, "" if "GLOBAL" in texts(words) else cmake.folder)
            if cmake.get_property(*key).defined:
                return Exit("return")
            cmake.set_property(key, [])
        elif name == "cmake_language" and texts(words)[:1] == ["CALL"] and MARK not in words[1][0]:
            return self._dispatch(words[1][0].lower(), words[2:])
        elif name not in IGNORED:
            unread_command(self, words)
        return None

    def _block(self, command: Command) -> Exit | None:
        cmake = self.cmake
        words = texts(cmake.words(command.arguments))
        if "SCOPE_FOR" in words and "VARIABLES" not in words:
            return self.run(command.body)
        levels = cmake.store.levels
        levels.append(dict(levels[-1]))
        leaving = self.run(command.body)
        inner = levels.pop()
        for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else []:
            cmake.assign(name, inner.get(name, UNSET))
        return leaving

    def _define(self, command: Command) -> None:
        cmake = self.cmake
        name, *parameters = texts(cmake.words(command.arguments))
        name, state = name.lower(), state_of(cmake.guard)
        cmake.set_property(("COMMAND", name), [])
        old = self._definitions.get(name)
        if old and state_of(old.guard) != ABSENT:
            if state == ABSENT:
                return
            self._definitions[f"_{name}"] = old
        elif state == ABSENT and name in cmake.commands:
            return
        self._reach.forget()
        rival = bool(old and state == UNKNOWN and state_of(old.guard) and old.command is not command)
        self._definitions[name] = DefinedCommand(command, parameters, cmake.guard, cmake.macro_values, rival)

    def _may_enter(self, what: object, name: str) -> bool:
        """A recursion must end by itself, unless it is in a branch whose values may be nonsense."""
        depth, state = self._open.count(what), state_of(self.cmake.guard)
        if depth > _DEEPEST:
            raise self.cmake.error(f"{name} leads back to itself without end")
        if state == UNKNOWN and depth > 2:
            self.cmake.warn(f"stopped following {name}: where its recursion ends cannot be decided")
        return state == PRESENT or depth < (3 if state == UNKNOWN else 1)

    def _call(self, definition: DefinedCommand, words: list[Item]) -> Exit | None:
        cmake, command = self.cmake, definition.command
        if not self._may_enter(command, f"{cmake.command.written_name}()"):
            return None
        count = len(definition.parameters)
        real = [at for at, (_, guard) in enumerate(words) if guard is None or guard.state != ABSENT]
        if len(real) < count:
            raise ValueError(f"it takes at least {count} arguments")
        varies = cmake.varies
        each = [Value(flatten([words[at]]) if words[at] != ("", None) else (), varies) for at in real[:20]]
        values = {f"ARGV{number}": value for number, value in enumerate(each)}
        values |= zip(definition.parameters, each, strict=False)
        values["ARGV"] = Value(flatten(words), varies)
        values["ARGN"] = Value(flatten(words[real[count - 1] + 1 if count else 0 :]), varies)
        values["ARGC"] = of_text(
            str(len(texts(words))) if all(state_of(words[at][1]) == PRESENT for at in real) else MARK, varies
        )
        action = partial(self._body, definition, values)
        guard = definition.guard
        if guard and (definition.rival or (guard.state == ABSENT and not cmake.is_ghost)):
            return self.under(guard, action)
        return action()

    def _body(self, definition: DefinedCommand, values: dict[str, Value]) -> Exit | None:
        cmake, command = self.cmake, definition.command
        levels, outer = cmake.store.levels, cmake.macro_values
        is_function = command.name == "function"
        if is_function:
            scope = levels[-1].copy()
            scope.update(values.items())
            scope["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = of_text(folder_of(command.file))
            levels.append(scope)
        cmake.macro_values = definition.captured if is_function else values | definition.captured
        self._open.append(command)
        self.calls, self.repeats = self.calls + 1, self.repeats + 1
        leaving = self.run(command.body)
        self.calls, self.repeats = self.calls - 1, self.repeats - 1
        self._open.pop()
        cmake.macro_values = outer
        if is_function:
            levels.pop()
        return None if is_function else leaving

    def _file(self, path: str) -> None:
        cmake = self.cmake
        if not self._may_enter(path, path):
            return
        cmake.files_read.add(path)
        cmake.files.monitor.report(f"Reading {path.removeprefix(cmake.root + '/')}")
        try:
            cmake.macro_names.update(cmake.files.parsed(path, macro_mentions, lambda names, _: names))
            if cmake.is_ghost and self._matches(path, cmake.settings.skip_if_off):
                return
            commands = cmake.files.parsed(path, flat_commands, nested)
        except OrttuiError as error:
            if state_of(cmake.guard) == PRESENT or isinstance(error, CancelledError):
                raise
            cmake.warnings[str(error)] = None
            return
        place = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": folder_of(path)}
        scope = cmake.store.levels[-1]
        outer = {name: scope.get(name, UNSET) for name in place}
        saved = cmake.macro_values, cmake.site, self.calls, self.repeats
        # Written past the journal: a branch must not leave its own place behind.
        scope.update((name, of_text(text)) for name, text in place.items())
        cmake.macro_values, self.calls, self.repeats = {}, 0, 0
        self._open.append(path)
        self.run(commands)
        self._open.pop()
        cmake.macro_values, cmake.site, self.calls, self.repeats = saved
        scope.update(outer.items())

    def _is_skipped(self, path: str) -> bool:
        return self._matches(path, self.cmake.settings.skip)

    def _matches(self, path: str, patterns: list[str]) -> bool:
        inside = path.removeprefix(self.cmake.root + "/")
        return any(fnmatchcase(inside, pattern) for pattern in patterns)

    def _include(self, words: list[str]) -> None:
        cmake, name = self.cmake, words[0]
        places = [] if "/" in name or name.endswith(".cmake") else cmake.read("CMAKE_MODULE_PATH").items
        candidates = [cmake.path(f"{folder}/{name}.cmake") for folder, _ in places] + [cmake.path(name)]
        path = next((one for one in candidates if MARK not in one and cmake.files.is_file(one)), None)
        if path and (is_inside(path, cmake.root) or not cmake.is_ghost):
            if not self._is_skipped(path):
                self._file(path)
        elif STANDARD_MODULES.fullmatch(name):
            include_standard_module(cmake, name)
        elif "OPTIONAL" not in words and not self._is_skipped(candidates[-1]):
            cmake.warn(f"cannot find the included file {name}, so whatever it sets is missing")

    def _subdirectories(self, name: str, words: list[Item]) -> None:
        if name == "add_subdirectory":
            self._add_subdirectory(texts(words))
        for text in texts(words) if name == "subdirs" else []:
            self._add_subdirectory([text])

    def _add_subdirectory(self, words: list[str]) -> None:
        cmake, folder = self.cmake, self.cmake.path(words[0])
        focus = self._focus
        if self._is_skipped(folder) or (focus and not (is_inside(focus, folder) or is_inside(folder, focus))):
            return
        if MARK in folder or folder.startswith(BUILD_FOLDER):
            cmake.warn(f"only configuring tells where {shown(words[0])} is, so its tests are not listed")
            return
        if not cmake.files.is_file(f"{folder}/CMakeLists.txt"):
            cause = "has no CMakeLists.txt" if cmake.files.is_folder(folder) else "is missing"
            cmake.warn(f"the subfolder {words[0]} {cause}, so its tests are not listed")
            return
        for name in _INHERITED:
            inherited = cmake.get_property("DIRECTORY", cmake.folder, name).items
            cmake.set_property(("DIRECTORY", folder, name), inherited)
        given = [word for word in words[1:2] if word not in ("EXCLUDE_FROM_ALL", "SYSTEM")]
        inner = given[0] if given else folder.removeprefix(cmake.folder + "/")
        outer, policies, levels = cmake.folder, set(cmake.old_policies), cmake.store.levels
        levels.append(dict(levels[-1]))
        self._folder(f"{folder}/CMakeLists.txt", normal(inner, cmake.read("CMAKE_CURRENT_BINARY_DIR").text))
        levels.pop()
        cmake.folder, cmake.old_policies = outer, policies

    def _folder(self, path: str, binary_folder: str) -> None:
        cmake = self.cmake
        cmake.folder, cmake.varies = folder_of(path), False
        self._visited.add(cmake.folder)
        cmake.set_text("CMAKE_CURRENT_SOURCE_DIR", cmake.folder)
        cmake.set_text("CMAKE_CURRENT_BINARY_DIR", binary_folder)
        self._file(path)
        config = cmake.variable("CMAKE_BUILD_TYPE").text.upper()
        flags = cmake.variable("CMAKE_CXX_FLAGS").items
        if MARK in config or cmake.variable("CMAKE_CONFIGURATION_TYPES").text:
            flags += unknowable("-DNDEBUG").items
        else:
            flags += cmake.variable(f"CMAKE_CXX_FLAGS_{config}").items
        cmake.set_property(("DIRECTORY", cmake.folder, "<flags>"), flags)
        if not is_off(cmake.variable("CMAKE_INCLUDE_CURRENT_DIR").text):
            folders = [(binary_folder, None), (cmake.folder, None)]
            cmake.set_property(("DIRECTORY", cmake.folder, "<current folders>"), folders)
