"""Steps through a project's commands: calls, included files and subfolders."""

import re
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
from orttui.source.cmake import modules
from orttui.source.cmake.commands import HANDLERS, IGNORED
from orttui.source.cmake.commands.tests import register_by_profile, unread_command
from orttui.source.cmake.flow import COMPILING, VARIABLES, Exit, Flow
from orttui.source.cmake.host import BUILD_FOLDER
from orttui.source.cmake.machine import Machine
from orttui.source.cmake.mentions import macro_mentions
from orttui.source.cmake.reach import Reach
from orttui.source.cmake.syntax import Command, flat_commands, nested
from orttui.source.inputs import folder_of, is_inside, normal

_INHERITED = ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "INCLUDE_DIRECTORIES")
_DEEPEST = 50


class Definition(NamedTuple):
    command: Command
    parameters: list[str]
    guard: Guard | None
    captured: dict[str, Value]
    """The arguments of the macro in which it was defined, which CMake pastes in as text."""
    rival: bool
    """Whether an undecided branch may have left an earlier definition in force."""


class Interpreter(Flow):
    def __init__(self, machine: Machine, focus: str | None = None) -> None:
        """With a `focus`, only the folders above and below that one are read."""
        super().__init__(machine)
        self._focus = focus
        self._definitions: dict[str, Definition] = {}
        self._reach = Reach(self._definition_of, machine.settings.ignore_commands)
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
        machine.commands.update(HANDLERS, IGNORED, self._structures, ("include", "add_subdirectory", "return"))

    def read_project(self, entry: str) -> None:
        machine = self.machine
        machine.set_text("CMAKE_SOURCE_DIR", folder_of(entry))
        machine.set_text("CMAKE_BINARY_DIR", BUILD_FOLDER)
        try:
            self._folder(entry, BUILD_FOLDER)
            if self._focus and self._focus not in self._visited:
                machine.warnings[f"{entry}:1: no add_subdirectory() was seen to lead to {self._focus}"] = None
                self._add_subdirectory([self._focus])
        except RecursionError as error:
            raise machine.error("gave up here: nested too deeply") from error

    def _definition_of(self, name: str) -> Command | None:
        definition = None if name in self.machine.settings.macros else self._definitions.get(name)
        return definition.command if definition else None

    def reach_of_body(self, command: Command) -> int:
        return self._reach.of_body(command)

    def step(self, command: Command) -> Exit | None:
        machine, name = self.machine, command.name
        machine.command = command
        machine.spend(1)
        if self._reach.of(command) < (VARIABLES if machine.is_ghost else COMPILING):
            return None
        if self.calls and machine.is_ghost and not machine.may_explore():
            return None
        if not self.calls:
            machine.site = command
        try:
            if name in self._structures:
                return self._structures[name](command)
            return self._dispatch(name, machine.words(command.arguments))
        except (ValueError, IndexError) as error:
            machine.command = command
            cause = error if isinstance(error, ValueError) else "an argument is missing or out of range"
            machine.warn(f"skipped {command.shown}: {cause}")
            return None

    def _dispatch(self, name: str, words: list[Item]) -> Exit | None:
        machine = self.machine
        definition = self._definitions.get(name)
        by_profile = name in machine.settings.macros
        if definition and (state_of(definition.guard) != ABSENT or not by_profile):
            if self._focus and is_inside(machine.site.file, self._focus):
                machine.named_in_focus.update(texts(words[:1]))
            return self._call(definition, words)
        if name[0] == "_" and name[1:] in machine.commands:
            name = name[1:]  # the built-in command that a project has wrapped
        if by_profile:
            register_by_profile(self, machine.settings.macros[name], words)
        elif name in HANDLERS:
            HANDLERS[name](machine, words)
        elif name in ("return", "break", "continue"):
            for variable in texts(words)[1:]:
                machine.assign(variable, machine.variable(variable), -2)
            return Exit(name)
        elif name == "include":
            self._include(texts(words))
        elif name in ("add_subdirectory", "subdirs"):
            self._subdirectories(name, words)
        elif name == "include_guard":
            key = ("INCLUDED", machine.command.file, "" if "GLOBAL" in texts(words) else machine.folder)
            if machine.get_property(*key).defined:
                return Exit("return")
            machine.set_property(key, [])
        elif name == "cmake_language" and texts(words)[:1] == ["CALL"] and MARK not in words[1][0]:
            return self._dispatch(words[1][0].lower(), words[2:])
        elif name not in IGNORED:
            unread_command(self, words)
        return None

    def _block(self, command: Command) -> Exit | None:
        machine = self.machine
        words = texts(machine.words(command.arguments))
        if "SCOPE_FOR" in words and "VARIABLES" not in words:
            return self.run(command.body)
        levels = machine.store.levels
        levels.append(dict(levels[-1]))
        leaving = self.run(command.body)
        inner = levels.pop()
        for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else []:
            machine.assign(name, inner.get(name, UNSET))
        return leaving

    def _define(self, command: Command) -> None:
        machine = self.machine
        name, *parameters = texts(machine.words(command.arguments))
        name, state = name.lower(), state_of(machine.guard)
        machine.set_property(("COMMAND", name), [])
        old = self._definitions.get(name)
        if old and state_of(old.guard) != ABSENT:
            if state == ABSENT:
                return
            self._definitions[f"_{name}"] = old
        elif state == ABSENT and name in machine.commands:
            return
        self._reach.forget()
        rival = bool(old and state == UNKNOWN and state_of(old.guard) and old.command is not command)
        self._definitions[name] = Definition(command, parameters, machine.guard, machine.macro_values, rival)

    def _may_enter(self, what: object, name: str) -> bool:
        """A recursion must end by itself, unless it is in a branch whose values may be nonsense."""
        depth, state = self._open.count(what), state_of(self.machine.guard)
        if depth > _DEEPEST:
            raise self.machine.error(f"{name} leads back to itself without end")
        if state == UNKNOWN and depth > 2:
            self.machine.warn(f"stopped following {name}: where its recursion ends cannot be decided")
        return state == PRESENT or depth < (3 if state == UNKNOWN else 1)

    def _call(self, definition: Definition, words: list[Item]) -> Exit | None:
        machine, command = self.machine, definition.command
        if not self._may_enter(command, f"{machine.command.written_name}()"):
            return None
        count = len(definition.parameters)
        real = [at for at, (_, guard) in enumerate(words) if guard is None or guard.state != ABSENT]
        if len(real) < count:
            raise ValueError(f"it takes at least {count} arguments")
        varies = machine.varies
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
        if guard and (definition.rival or (guard.state == ABSENT and not machine.is_ghost)):
            return self.under(guard, action)
        return action()

    def _body(self, definition: Definition, values: dict[str, Value]) -> Exit | None:
        machine, command = self.machine, definition.command
        levels, outer = machine.store.levels, machine.macro_values
        is_function = command.name == "function"
        if is_function:
            scope = levels[-1].copy()
            scope.update(values.items())
            scope["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = of_text(folder_of(command.file))
            levels.append(scope)
        machine.macro_values = definition.captured if is_function else values | definition.captured
        self._open.append(command)
        self.calls, self.repeats = self.calls + 1, self.repeats + 1
        leaving = self.run(command.body)
        self.calls, self.repeats = self.calls - 1, self.repeats - 1
        self._open.pop()
        machine.macro_values = outer
        if is_function:
            levels.pop()
        return None if is_function else leaving

    def _file(self, path: str) -> None:
        machine = self.machine
        if not self._may_enter(path, path):
            return
        machine.files_read.add(path)
        machine.inputs.monitor.report(f"Reading {path.removeprefix(machine.root + '/')}")
        try:
            machine.macro_names.update(machine.inputs.parsed(path, macro_mentions, lambda names, _: names))
            if machine.is_ghost and self._matches(path, machine.settings.skip_if_off):
                return
            commands = machine.inputs.parsed(path, flat_commands, nested)
        except OrttuiError as error:
            if state_of(machine.guard) == PRESENT or isinstance(error, CancelledError):
                raise
            machine.warnings[str(error)] = None
            return
        place = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": folder_of(path)}
        scope = machine.store.levels[-1]
        outer = {name: scope.get(name, UNSET) for name in place}
        saved = machine.macro_values, machine.site, self.calls, self.repeats
        # Written past the journal: a branch must not leave its own place behind.
        scope.update((name, of_text(text)) for name, text in place.items())
        machine.macro_values, self.calls, self.repeats = {}, 0, 0
        self._open.append(path)
        self.run(commands)
        self._open.pop()
        machine.macro_values, machine.site, self.calls, self.repeats = saved
        scope.update(outer.items())

    def _is_skipped(self, path: str) -> bool:
        return self._matches(path, self.machine.settings.skip)

    def _matches(self, path: str, patterns: list[str]) -> bool:
        inside = path.removeprefix(self.machine.root + "/")
        return any(fnmatchcase(inside, pattern) for pattern in patterns)

    def _include(self, words: list[str]) -> None:
        machine, name = self.machine, words[0]
        places = [] if "/" in name or name.endswith(".cmake") else machine.read("CMAKE_MODULE_PATH").items
        candidates = [machine.path(f"{folder}/{name}.cmake") for folder, _ in places] + [machine.path(name)]
        path = next((one for one in candidates if MARK not in one and machine.inputs.is_file(one)), None)
        if path and (is_inside(path, machine.root) or not machine.is_ghost):
            if not self._is_skipped(path):
                self._file(path)
        elif re.fullmatch(r"[A-Z]\w+", name) and modules.is_standard(name):
            modules.include(machine, name)
        elif "OPTIONAL" not in words and not self._is_skipped(candidates[-1]):
            machine.warn(f"cannot find the included file {name}, so whatever it sets is missing")

    def _subdirectories(self, name: str, words: list[Item]) -> None:
        if name == "add_subdirectory":
            self._add_subdirectory(texts(words))
        for text in texts(words) if name == "subdirs" else []:
            self._add_subdirectory([text])

    def _add_subdirectory(self, words: list[str]) -> None:
        machine, folder = self.machine, self.machine.path(words[0])
        focus = self._focus
        if self._is_skipped(folder) or (focus and not (is_inside(focus, folder) or is_inside(folder, focus))):
            return
        if MARK in folder or folder.startswith(BUILD_FOLDER):
            machine.warn(f"only configuring tells where {shown(words[0])} is, so its tests are not listed")
            return
        if not machine.inputs.is_file(f"{folder}/CMakeLists.txt"):
            cause = "has no CMakeLists.txt" if machine.inputs.is_folder(folder) else "is missing"
            machine.warn(f"the subfolder {words[0]} {cause}, so its tests are not listed")
            return
        for name in _INHERITED:
            inherited = machine.get_property("DIRECTORY", machine.folder, name).items
            machine.set_property(("DIRECTORY", folder, name), inherited)
        given = [word for word in words[1:2] if word not in ("EXCLUDE_FROM_ALL", "SYSTEM")]
        inner = given[0] if given else folder.removeprefix(machine.folder + "/")
        outer, policies, levels = machine.folder, set(machine.old_policies), machine.store.levels
        levels.append(dict(levels[-1]))
        self._folder(f"{folder}/CMakeLists.txt", normal(inner, machine.read("CMAKE_CURRENT_BINARY_DIR").text))
        levels.pop()
        machine.folder, machine.old_policies = outer, policies

    def _folder(self, path: str, binary_folder: str) -> None:
        machine = self.machine
        machine.folder, machine.varies = folder_of(path), False
        self._visited.add(machine.folder)
        machine.set_text("CMAKE_CURRENT_SOURCE_DIR", machine.folder)
        machine.set_text("CMAKE_CURRENT_BINARY_DIR", binary_folder)
        self._file(path)
        config = machine.variable("CMAKE_BUILD_TYPE").text.upper()
        flags = machine.variable("CMAKE_CXX_FLAGS").items
        if MARK in config or machine.variable("CMAKE_CONFIGURATION_TYPES").text:
            flags += unknowable("-DNDEBUG").items
        else:
            flags += machine.variable(f"CMAKE_CXX_FLAGS_{config}").items
        machine.set_property(("DIRECTORY", machine.folder, "<flags>"), flags)
        if not is_off(machine.variable("CMAKE_INCLUDE_CURRENT_DIR").text):
            folders = [(binary_folder, None), (machine.folder, None)]
            machine.set_property(("DIRECTORY", machine.folder, "<current folders>"), folders)
