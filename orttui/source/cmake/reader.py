"""Steps through a project's commands: calls, included files and subfolders."""

import contextlib
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from orttui.condition.evaluate import is_absolute
from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, state_of
from orttui.condition.truth import is_off
from orttui.condition.value import MARK, UNSET, Item, Undecided, Value, bare, flatten, of_text, shown, texts, unknowable
from orttui.model.errors import CancelledError, OrttuiError
from orttui.source.cmake.commands import HANDLERS, IGNORED
from orttui.source.cmake.commands.probes import STANDARD_MODULES, include_standard_module
from orttui.source.cmake.flow import Branch, Exit, Flow
from orttui.source.cmake.host import BUILD_FOLDER
from orttui.source.cmake.loops import run_foreach, run_while
from orttui.source.cmake.reach import APPENDS, FOLLOWED, KEEPS, PARENT, PROBES, TESTS, WRITES, Reach
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.syntax import Command, assigned_names, every_command, flat_commands, macro_mentions, nested
from orttui.source.cmake.unseen import register_by_profile, register_unfollowed, unread_command
from orttui.source.inputs import folder_of, is_inside, normal

_INHERITED = ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "INCLUDE_DIRECTORIES", "LABELS")
_NAMING = frozenset(
    {"add_test", "add_executable", "gtest_discover_tests", "gtest_add_tests", "add_subdirectory", "include"}
)
_DEFERRED_CALL = re.compile(r"\bCALL\s+\S+")
_DEEPEST = 50


class DefinedCommand(NamedTuple):
    command: Command
    parameters: list[str]
    guard: Guard | None
    captured: dict[str, Value]
    """The arguments of the macro in which it was defined, which CMake pastes in as text."""
    rival: bool
    """Whether an undecided branch may have left an earlier definition in force."""


def _argument(word: Item, varies: bool) -> Value:
    return of_text(word[0], varies) if word[1] is None else Value(flatten([word]), varies)


class ListReader:
    def __init__(self, cmake: CMakeState, entry: str) -> None:
        """If `entry` is not the project's top list, only the folders above and below its own are read."""
        self.cmake, self._entry = cmake, entry
        self._focus: str | None = None
        self._definitions: dict[str, DefinedCommand] = {}
        self._reach = Reach(self._definition_of, cmake.settings)
        self._flow = Flow(cmake, self._reach, self._step)
        self._open: list[object] = []
        self._endless: set[object] = set()
        """Functions and files that are not entered again until the outermost loop or call ends."""
        self._visited: set[str] = set()
        self._deferred: dict[str, list[tuple[Guard | None, Command]]] = {}
        self._structures: dict[str, Callable[[Command], Exit | None]] = {
            "if": self._flow.run_if,
            "foreach": partial(run_foreach, self._flow),
            "while": partial(run_while, self._flow),
            "block": self._block,
            "function": self._define,
            "macro": self._define,
        }
        cmake.commands.update(HANDLERS, IGNORED, self._structures, ("include", "add_subdirectory", "return"))

    def read_project(self, top: str) -> None:
        cmake = self.cmake
        self._focus = folder_of(self._entry) if top != self._entry else None
        cmake.set_text("CMAKE_SOURCE_DIR", folder_of(top))
        cmake.set_text("CMAKE_BINARY_DIR", BUILD_FOLDER)
        self._folder(top, BUILD_FOLDER)
        if self._focus and self._focus not in self._visited:
            cmake.warnings[f"{top}:1: no add_subdirectory() was seen to lead to {self._focus}"] = None
            self._add_subdirectory([self._focus])

    # Commands

    def _definition_of(self, name: str) -> Command | None:
        definition = None if name in self.cmake.settings.macros else self._definitions.get(name)
        return definition.command if definition else None

    def _step(self, command: Command) -> Exit | None:
        cmake, reach = self.cmake, self._reach.of(command)
        state = PRESENT if cmake.guard is None else cmake.guard.state
        if not reach & FOLLOWED[state]:
            if reach & WRITES:
                cmake.new_era()
            return None
        cmake.command = command
        if not cmake.calls:
            cmake.site, cmake.site_depth = command, len(cmake.store.levels)
            if reach & WRITES:
                cmake.escape()
            if not cmake.open_loops:
                self._endless.clear()
                cmake.grant_steps()
        elif state == ABSENT and not cmake.may_explore():
            return None
        cmake.spend(1)
        try:
            if structure := self._structures.get(command.name):
                return structure(command)
            if reach & (APPENDS | PARENT | KEEPS | PROBES | WRITES) and command.name in HANDLERS:
                self._note_effects(reach)
                if reach == PROBES and state == ABSENT:
                    return None
            return self._dispatch(command.name, cmake.words(command.arguments))
        except (ValueError, IndexError) as error:
            cmake.command = command
            cause = error if isinstance(error, ValueError) else "an argument is missing or out of range"
            cmake.warn(f"skipped {command.shown}: {cause}")
            cmake.pass_over()
            return None

    def _note_effects(self, reach: int) -> None:
        """A call that leaves something behind may be queueing a test that is registered later."""
        cmake = self.cmake
        below = len(cmake.store.levels) - cmake.site_depth
        if reach & (PROBES | WRITES):
            cmake.new_era()
        elif cmake.calls and (reach & KEEPS or (reach & PARENT and below <= 1) or not below):
            cmake.escape()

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
        if by_profile or name in _NAMING:
            self._for_each_name(name, words)
        elif name in HANDLERS:
            HANDLERS[name](cmake, words)
        elif name in ("return", "break", "continue"):
            for variable in texts(words)[1:]:
                cmake.assign(variable, cmake.variable(variable), -2)
            return Exit(name)
        elif name == "subdirs":
            for text in texts(words):
                self._add_subdirectory([text])
        elif name == "include_guard":
            key = ("INCLUDED", cmake.command.file, "" if "GLOBAL" in texts(words) else cmake.folder)
            if cmake.get_property(*key).defined:
                return Exit("return")
            cmake.set_property(key, [])
        elif name == "cmake_language":
            return self._language(words)
        elif name not in IGNORED:
            unread_command(self._flow, words)
        return None

    def _for_each_name(self, name: str, words: list[Item]) -> None:
        """Runs a command once for each thing that its first argument can name."""
        cmake, command = self.cmake, self.cmake.command
        live = [word for word in words if state_of(word[1])]
        at = int(len(live) > 1 and live[0][0] in ("NAME", "TARGET"))
        text, guard = live[at]

        def run(chosen: str) -> None:
            cmake.command = command
            given = (
                words
                if chosen is text and guard is None
                else [(chosen, None) if word[0] == text else word for word in words]
            )
            if name in cmake.settings.macros:
                register_by_profile(self._flow, cmake.settings.macros[name], given)
            elif name in HANDLERS:
                HANDLERS[name](cmake, given)
            else:
                (self._include if name == "include" else self._add_subdirectory)(texts(given))

        if isinstance(subject := bare(text), Undecided):
            self._flow.fork([Branch(subject.doubt, partial(run, choice)) for choice in subject.choices])
        elif state_of(guard) == UNKNOWN:
            self._flow.under(guard, partial(run, text))
            if any(state_of(own) == UNKNOWN and other != text for other, own in live[at + 1 : at + 2]):
                self._for_each_name(name, [word for word in words if word[0] != text])
        else:
            run(text)

    def _language(self, words: list[Item]) -> Exit | None:
        cmake, command = self.cmake, self.cmake.command
        mode, *rest = texts(words)
        if mode == "CALL" and MARK not in rest[0]:
            return self._dispatch(rest[0].lower(), words[2:])
        if mode == "EVAL" and MARK not in "".join(rest):
            try:
                flat = [(name, text, command.line) for name, text, _ in flat_commands(" ".join(rest[1:]), "its code")]
                commands = nested(flat, command.file)
            except OrttuiError as error:
                raise ValueError(str(error)) from error
            if self._may_enter((command.file, command.line), "cmake_language()"):
                self._open.append((command.file, command.line))
                leaving = self._flow.run(commands)
                self._open.pop()
                return leaving
        elif mode == "DEFER" and (call := _DEFERRED_CALL.search(command.text)):
            # CMake expands the call's arguments only when the folder ends.
            later = Command(rest[rest.index("CALL") + 1], command.text[call.end() :], cmake.site.file, cmake.site.line)
            folder = cmake.path(rest[1]) if rest[0] == "DIRECTORY" else cmake.folder
            self._deferred.setdefault(folder, []).append((cmake.guard, later))
            cmake.escape()
        elif mode in ("CALL", "EVAL"):
            cmake.warn("only configuring tells the code given to cmake_language(), so it is not followed")
            cmake.pass_over()
        return None

    def _block(self, command: Command) -> Exit | None:
        cmake = self.cmake
        words = texts(cmake.words(command.arguments))
        if "SCOPE_FOR" in words and "VARIABLES" not in words:
            return self._flow.run(command.body)
        levels = cmake.store.levels
        levels.append(dict(levels[-1]))
        leaving = self._flow.run(command.body)
        inner = levels.pop()
        for name in words[words.index("PROPAGATE") + 1 :] if "PROPAGATE" in words else []:
            cmake.assign(name, inner.get(name, UNSET))
        return leaving

    # Functions and macros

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
        self._reach.redefined(name)
        rival = bool(old and state == UNKNOWN and state_of(old.guard) and old.command is not command)
        self._definitions[name] = DefinedCommand(command, parameters, cmake.guard, cmake.macro_values, rival)

    def _may_enter(self, what: object, name: str) -> bool:
        """A recursion must end by itself, unless it is in a branch whose values may be nonsense."""
        cmake = self.cmake
        depth, state = self._open.count(what), state_of(cmake.guard)
        may_enter = what not in self._endless and depth < (1, 3, _DEEPEST)[state]
        if depth >= _DEEPEST:
            cmake.warn(f"stopped following {name}: it leads back to itself without end")
        elif state == UNKNOWN and depth > 2:
            cmake.warn(f"stopped following {name}: where its recursion ends cannot be decided")
        if depth >= _DEEPEST or cmake.is_exhausted:
            self._endless.add(what)
        if not may_enter:
            cmake.pass_over()
        return may_enter

    def _call(self, definition: DefinedCommand, words: list[Item]) -> Exit | None:
        cmake, command = self.cmake, definition.command
        if not self._may_enter(command, f"{cmake.command.written_name}()"):
            if cmake.is_exhausted and self._reach.of_body(command) & TESTS and command not in self._open:
                register_unfollowed(self._flow, texts(words)[:1], cmake.doubt("what this call does"))
            return None
        count = len(definition.parameters)
        real = [at for at, (_, guard) in enumerate(words) if guard is None or guard.state != ABSENT]
        if len(real) < count:
            raise ValueError(f"it takes at least {count} arguments")
        varies = cmake.varies
        each = [_argument(words[at], varies) for at in real]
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
            return self._flow.under(guard, action)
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
        cmake.calls, cmake.repeats, cmake.open_loops = cmake.calls + 1, cmake.repeats + 1, cmake.open_loops + 1
        leaving = self._flow.run(command.body)
        cmake.calls, cmake.repeats, cmake.open_loops = cmake.calls - 1, cmake.repeats - 1, cmake.open_loops - 1
        self._open.pop()
        cmake.macro_values = outer
        if is_function:
            levels.pop()
        return None if is_function else leaving

    # Files and folders

    def _commands_of(self, path: str) -> list[Command] | None:
        cmake = self.cmake
        cmake.files_read.add(path)
        cmake.files.monitor.report(f"Reading {path.removeprefix(cmake.root + '/')}")
        try:
            cmake.macro_names.update(cmake.files.parsed(path, macro_mentions, lambda names, _: names))
            if not (cmake.is_ghost and self._matches(path, cmake.settings.skip_if_off)):
                return cmake.files.parsed(path, flat_commands, nested)
        except OrttuiError as error:
            if path == self._entry or not self._open or isinstance(error, CancelledError):
                raise
            cmake.warnings[f"{error}. The file's tests are not listed, and what it sets is unknown"] = None
            self._forget_what_sets(path)
        cmake.pass_over()
        return None

    def _forget_what_sets(self, path: str) -> None:
        with contextlib.suppress(OrttuiError):
            for name in assigned_names(self.cmake.files.text(path)):
                self.cmake.set_probed(name)

    def _file(self, path: str) -> None:
        cmake = self.cmake
        commands = self._commands_of(path) if self._may_enter(path, path) else None
        if commands is None:
            return
        place = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": folder_of(path)}
        scope = cmake.store.levels[-1]
        outer = {name: scope.get(name, UNSET) for name in place}
        saved = cmake.macro_values, cmake.site, cmake.site_depth, cmake.calls, cmake.repeats
        # Written past the journal: a branch must not leave its own place behind.
        scope.update((name, of_text(text)) for name, text in place.items())
        cmake.macro_values, cmake.calls, cmake.repeats = {}, 0, 0
        opened, depth = len(self._open), cmake.store.depth()
        where = cmake.guard, cmake.premises, cmake.folder, cmake.open_loops
        self._open.append(path)
        try:
            self._flow.run(commands)
        except RecursionError:
            cmake.store.unwind(depth)
            cmake.guard, cmake.premises, cmake.folder, cmake.open_loops = where
            self._give_up(path, commands)
        del self._open[opened:]
        cmake.macro_values, cmake.site, cmake.site_depth, cmake.calls, cmake.repeats = saved
        scope.update(outer.items())

    def _give_up(self, path: str, commands: list[Command]) -> None:
        cmake = self.cmake
        cmake.warn(f"this is nested too deeply to follow, so the rest of {path} is unknown")
        doubt = Guard(UNKNOWN, "it is nested too deeply to follow", cmake.command.file, cmake.command.line)
        self._forget_what_sets(path)
        for command in every_command(commands):
            if command.name == "add_test":
                cmake.command = cmake.site = command
                register_unfollowed(self._flow, re.findall(r'\A\s*(?:NAME\s+)?+"?([\w.-]+)[\s"]', command.text), doubt)

    def _is_skipped(self, path: str) -> bool:
        return self._matches(path, self.cmake.settings.skip)

    def _matches(self, path: str, patterns: list[str]) -> bool:
        inside = path.removeprefix(self.cmake.root + "/")
        return any(fnmatchcase(inside, pattern) for pattern in patterns)

    def _include(self, words: list[str]) -> None:
        cmake, name = self.cmake, words[0]
        places = [] if is_absolute(name) else cmake.read("CMAKE_MODULE_PATH").items
        candidates = [cmake.path(f"{folder}/{name}.cmake") for folder, _ in places] + [cmake.path(name)]
        path = next((one for one in candidates if MARK not in one and cmake.files.is_file(one)), None)
        is_standard = not path and STANDARD_MODULES.fullmatch(name)
        if path and (is_inside(path, cmake.root) or not cmake.is_ghost) and not self._is_skipped(path):
            self._file(path)
        elif is_standard:
            include_standard_module(cmake, name)
        else:
            cmake.pass_over()
            if not path and "OPTIONAL" not in words and not self._is_skipped(candidates[-1]):
                cmake.warn(f"cannot find the included file {name}, so whatever it sets is missing")
        if "RESULT_VARIABLE" in words[:-1]:
            result = words[words.index("RESULT_VARIABLE") + 1]
            if path or is_standard:
                cmake.set_text(result, path or f"{name}.cmake")
            else:
                cmake.set_unknown(result)

    def _add_subdirectory(self, words: list[str]) -> None:
        cmake, folder = self.cmake, self.cmake.path(words[0])
        focus = self._focus
        cmake.new_era()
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
        for guard, command in self._deferred.pop(cmake.folder, []):
            self._flow.under(None if guard == cmake.guard else guard, partial(self._step, command))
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
