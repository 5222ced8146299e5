"""Included files and subfolders."""

import contextlib
import re
from fnmatch import fnmatchcase
from functools import partial

from orttui.condition.evaluate import is_absolute
from orttui.condition.guard import UNKNOWN, Guard
from orttui.condition.value import MARK, UNSET, of_text, shown, unknowable
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.flags import is_false_constant
from orttui.source.cmake.commands.probes import STANDARD_MODULES, include_standard_module
from orttui.source.cmake.flow import Flow
from orttui.source.cmake.host import BUILD_FOLDER
from orttui.source.cmake.syntax import Command, assigned_names, every_command, flat_commands, macro_mentions, nested
from orttui.source.cmake.unseen import register_unfollowed
from orttui.source.inputs import folder_of, is_inside, normal

_INHERITED = ("COMPILE_DEFINITIONS", "COMPILE_OPTIONS", "INCLUDE_DIRECTORIES", "LABELS")


class Folders:
    """Follows add_subdirectory and include."""

    def __init__(self, flow: Flow, entry: str, top: str) -> None:
        """If `entry` is not the project's `top` list, only the folders above and below its own are read."""
        self._flow, self._entry, self._top = flow, entry, top
        self.focus = folder_of(entry) if top != entry else None
        self._visited: set[str] = set()
        self.deferred: dict[str, list[tuple[Guard | None, Command]]] = {}
        """The calls to make when each folder ends."""

    def read_project(self) -> None:
        cmake = self._flow.cmake
        top = self._top
        cmake.set_text("CMAKE_SOURCE_DIR", folder_of(top))
        cmake.set_text("CMAKE_BINARY_DIR", BUILD_FOLDER)
        self._folder(top, BUILD_FOLDER)
        if self.focus and self.focus not in self._visited:
            cmake.found.warnings[f"{top}:1: no add_subdirectory() was seen to lead to {self.focus}"] = None
            self.add_subdirectory([self.focus])

    def _commands_of(self, path: str) -> list[Command] | None:
        cmake = self._flow.cmake
        cmake.found.files_read.add(path)
        cmake.files.monitor.report(f"Reading {path.removeprefix(cmake.root + '/')}")
        try:
            cmake.found.macro_names.update(cmake.files.parsed(path, macro_mentions, lambda names, _: names))
            if not (cmake.in_untaken_branch and self._matches(path, cmake.settings.skip_if_off)):
                return cmake.files.parsed(path, flat_commands, nested)
        except OrttuiError as error:
            if path in (self._entry, self._top) or isinstance(error, CancelledError):
                raise
            cmake.found.warnings[f"{error}. The file's tests are not listed, and what it sets is unknown"] = None
            self._forget_what_sets(path)
        cmake.pass_over()
        return None

    def _forget_what_sets(self, path: str) -> None:
        with contextlib.suppress(OrttuiError):
            for name in assigned_names(self._flow.cmake.files.text(path)):
                self._flow.cmake.set_probed(name)

    def _file(self, path: str) -> None:
        cmake = self._flow.cmake
        commands = self._commands_of(path) if self._flow.may_enter(path, path) else None
        if commands is None:
            return
        place = {"CMAKE_CURRENT_LIST_FILE": path, "CMAKE_CURRENT_LIST_DIR": folder_of(path)}
        scope = cmake.store.levels[-1]
        outer = {name: scope.get(name, UNSET) for name in place}
        saved = cmake.macro_values, cmake.site, cmake.nesting.site_depth, cmake.nesting.calls, cmake.nesting.repeats
        # Written past the journal: a branch must not leave its own place behind.
        scope.update((name, of_text(text)) for name, text in place.items())
        cmake.macro_values, cmake.nesting.calls, cmake.nesting.repeats = {}, 0, 0
        opened, depth = len(self._flow.open), cmake.store.depth()
        where = cmake.guard, cmake.premises, cmake.folder, cmake.nesting.open_loops
        self._flow.open.append(path)
        try:
            self._flow.run(commands)
        except RecursionError:
            cmake.store.unwind(depth)
            cmake.guard, cmake.premises, cmake.folder, cmake.nesting.open_loops = where
            self._give_up(path, commands)
        del self._flow.open[opened:]
        cmake.macro_values, cmake.site, cmake.nesting.site_depth, cmake.nesting.calls, cmake.nesting.repeats = saved
        scope.update(outer.items())

    def _give_up(self, path: str, commands: list[Command]) -> None:
        cmake = self._flow.cmake
        cmake.warn(f"this is nested too deeply to follow, so the rest of {path} is unknown")
        doubt = Guard(UNKNOWN, "it is nested too deeply to follow", cmake.command.file, cmake.command.line)
        self._forget_what_sets(path)
        for command in every_command(commands):
            if command.name == "add_test":
                cmake.command = cmake.site = command
                register_unfollowed(self._flow, re.findall(r'\A\s*(?:NAME\s+)?+"?([\w.-]+)[\s"]', command.text), doubt)

    def _is_skipped(self, path: str) -> bool:
        return self._matches(path, self._flow.cmake.settings.skip)

    def _matches(self, path: str, patterns: list[str]) -> bool:
        inside = path.removeprefix(self._flow.cmake.root + "/")
        return any(fnmatchcase(inside, pattern) for pattern in patterns)

    def include(self, words: list[str]) -> None:
        cmake, name = self._flow.cmake, words[0]
        places = [] if is_absolute(name) else cmake.read("CMAKE_MODULE_PATH").items
        candidates = [cmake.path(f"{folder}/{name}.cmake") for folder, _ in places] + [cmake.path(name)]
        path = next(
            (candidate for candidate in candidates if MARK not in candidate and cmake.files.is_file(candidate)), None
        )
        is_standard = not path and STANDARD_MODULES.fullmatch(name)
        if path and (is_inside(path, cmake.root) or not cmake.in_untaken_branch) and not self._is_skipped(path):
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

    def add_subdirectory(self, words: list[str]) -> None:
        cmake, folder = self._flow.cmake, self._flow.cmake.path(words[0])
        focus = self.focus
        cmake.uncertainty.new_version()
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
        cmake = self._flow.cmake
        cmake.folder, cmake.varies = folder_of(path), False
        self._visited.add(cmake.folder)
        cmake.set_text("CMAKE_CURRENT_SOURCE_DIR", cmake.folder)
        cmake.set_text("CMAKE_CURRENT_BINARY_DIR", binary_folder)
        self._file(path)
        for guard, command in self.deferred.pop(cmake.folder, []):
            self._flow.under(None if guard == cmake.guard else guard, partial(self._flow.run, [command]))
        config = cmake.variable("CMAKE_BUILD_TYPE").text.upper()
        flags = cmake.variable("CMAKE_CXX_FLAGS").items
        if MARK in config or cmake.variable("CMAKE_CONFIGURATION_TYPES").text:
            flags += unknowable("-DNDEBUG").items
        else:
            flags += cmake.variable(f"CMAKE_CXX_FLAGS_{config}").items
        cmake.set_property(("DIRECTORY", cmake.folder, "<flags>"), flags)
        if not is_false_constant(cmake.variable("CMAKE_INCLUDE_CURRENT_DIR").text):
            folders = [(binary_folder, None), (cmake.folder, None)]
            cmake.set_property(("DIRECTORY", cmake.folder, "<current folders>"), folders)
