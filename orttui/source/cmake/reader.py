"""Steps through a project's commands, and hands each to whatever carries it out."""

import re
from collections.abc import Callable
from functools import partial

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, state_of
from orttui.condition.value import MARK, UNSET, Item, Undecided, bare, texts
from orttui.model.errors import OrttuiError
from orttui.source.cmake.calls import Calls, Definitions
from orttui.source.cmake.commands import HANDLERS, IGNORED
from orttui.source.cmake.flow import Branch, Exit, Flow
from orttui.source.cmake.folders import Folders
from orttui.source.cmake.loops import run_foreach, run_while
from orttui.source.cmake.reach import APPENDS, FOLLOWED, KEEPS, PARENT, PROBES, WRITES, Reach
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.syntax import Command, flat_commands, nested
from orttui.source.cmake.unseen import register_by_profile, unread_command
from orttui.source.inputs import is_inside

_NAMING = frozenset(
    {"add_test", "add_executable", "gtest_discover_tests", "gtest_add_tests", "add_subdirectory", "include"}
)
_DEFERRED_CALL = re.compile(r"\bCALL\s+\S+")


class ListReader:
    """Reads a project's CMake files command by command."""

    def __init__(self, cmake: CMakeState, entry: str, top: str) -> None:
        self.cmake = cmake
        self._definitions: Definitions = {}
        self._reach = Reach(self._definition_of, cmake.settings)
        self._flow = Flow(cmake, self._reach, self._step)
        self._calls, self._folders = Calls(self._flow, self._definitions), Folders(self._flow, entry, top)
        self._structures: dict[str, Callable[[Command], Exit | None]] = {
            "if": self._flow.run_if,
            "foreach": partial(run_foreach, self._flow),
            "while": partial(run_while, self._flow),
            "block": self._block,
            "function": self._calls.define,
            "macro": self._calls.define,
        }
        cmake.commands.update(HANDLERS, IGNORED, self._structures, ("include", "add_subdirectory", "return"))

    def read_project(self) -> None:
        self._folders.read_project()

    def _definition_of(self, name: str) -> Command | None:
        definition = None if name in self.cmake.settings.macros else self._definitions.get(name)
        return definition.command if definition else None

    def _step(self, command: Command) -> Exit | None:
        cmake, reach = self.cmake, self._reach.of(command)
        state = PRESENT if cmake.guard is None else cmake.guard.state
        if not reach & FOLLOWED[state]:
            if reach & WRITES:
                cmake.pass_over()
            return None
        cmake.command = command
        if not cmake.nesting.calls:
            cmake.site, cmake.nesting.site_depth = command, len(cmake.store.levels)
            cmake.site_guard = cmake.guard
            if not cmake.nesting.open_loops:
                self._flow.endless.clear()
                cmake.budget.renew()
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
        below = len(cmake.store.levels) - cmake.nesting.site_depth
        if reach & WRITES:
            cmake.pass_over()
        elif reach & PROBES:
            cmake.uncertainty.new_version()
        elif cmake.nesting.calls and (reach & KEEPS or (reach & PARENT and below <= 1) or not below):
            cmake.escape()

    def _dispatch(self, name: str, words: list[Item]) -> Exit | None:
        cmake = self.cmake
        definition = self._definitions.get(name)
        by_profile = name in cmake.settings.macros
        if definition and (state_of(definition.guard) != ABSENT or not by_profile):
            if self._folders.focus and is_inside(cmake.site.file, self._folders.focus):
                cmake.found.named_in_focus.update(texts(words[:1]))
            return self._calls.call(definition, words)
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
                self._folders.add_subdirectory([text])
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
        index = int(len(live) > 1 and live[0][0] in ("NAME", "TARGET"))
        text, guard = live[index]

        def run(chosen: str) -> None:
            cmake.command = command
            given = [(chosen, None) if word[0] == text else word for word in words]
            if name in cmake.settings.macros:
                register_by_profile(self._flow, cmake.settings.macros[name], given)
            elif name in HANDLERS:
                HANDLERS[name](cmake, given)
            elif name == "include":
                self._folders.include(texts(given))
            else:
                self._folders.add_subdirectory(texts(given))

        if isinstance(subject := bare(text), Undecided):
            self._flow.fork([Branch(subject.doubt, partial(run, choice)) for choice in subject.choices])
        elif state_of(guard) == UNKNOWN:
            self._flow.under(guard, partial(run, text))
            if any(state_of(own) == UNKNOWN and other != text for other, own in live[index + 1 : index + 2]):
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
            if self._flow.may_enter((command.file, command.line), "cmake_language()"):
                self._flow.open.append((command.file, command.line))
                leaving = self._flow.run(commands)
                self._flow.open.pop()
                return leaving
        elif mode == "DEFER" and (call := _DEFERRED_CALL.search(command.text)):
            # CMake expands the call's arguments only when the folder ends.
            later = Command(rest[rest.index("CALL") + 1], command.text[call.end() :], cmake.site.file, cmake.site.line)
            folder = cmake.path(rest[1]) if rest[0] == "DIRECTORY" else cmake.folder
            self._folders.deferred.setdefault(folder, []).append((cmake.guard, later))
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
