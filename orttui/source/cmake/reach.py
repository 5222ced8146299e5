"""How far a command's effects can reach, so that code with no bearing on tests is passed over.

Most of a large project's CMake code sets warnings and link options, for every target anew.
"""

import re
from collections.abc import Callable

from orttui.source.cmake.commands import HANDLERS, IGNORED
from orttui.source.cmake.flow import COMPILING, NOTHING, TESTS, VARIABLES
from orttui.source.cmake.syntax import Command

_COMPILING = re.compile(
    r"target_(compile|include|link)\w+|(add|remove)_(compile_)?(definitions|options)|include_directories"
    r"|set_(target|source_files|directory|tests)_properties|add_custom_target|configure_file|message"
    r"|find_\w+|check_\w+|try_\w+|execute_process|cmake_policy|fetchcontent_\w+"
)
_LEAVES_SCOPE = re.compile(r"PARENT_SCOPE|CACHE|PROPAGATE|ENV\{|\$\{ARG[NV]\}\s*$")
_LOCAL = frozenset(
    {"list", "string", "math", "file", "cmake_parse_arguments", "cmake_path", "get_filename_component"}
    | {"get_property", "get_target_property", "break", "continue", "separate_arguments"}
)
_DEFINES = re.compile(r"[-/][DU][A-Za-z_$]|\$\{")
_ONLY_FOLDER = re.compile(r"PROPERTIES\s+FOLDER\s+\S+\s*$")


class Reach:
    def __init__(self, definition_of: Callable[[str], Command | None], ignored: list[str]) -> None:
        self._definition_of = definition_of
        self._ignored = frozenset(ignored)
        self._known: dict[object, int] = {}

    def forget(self) -> None:
        """To be called when a command gets a new definition."""
        self._known = {}

    def of_body(self, command: Command) -> int:
        key = (command,)
        if key not in self._known:
            self._known[key] = TESTS  # stands while a recursive function is looked at
            reach = NOTHING
            for inner in command.body:
                reach = max(reach, self.of(inner))
                if reach == TESTS:
                    break
            self._known[key] = reach
        return self._known[key]

    def of(self, command: Command) -> int:
        reach = self._known.get(command)
        if reach is None:
            reach = self._known[command] = self._find(command)
        return reach

    def _find(self, command: Command) -> int:
        name, text = command.name, command.text
        if name in ("if", "foreach", "while", "block"):
            arms = (command, *command.alternatives)
            if name == "block" and "PROPAGATE" in text:
                return TESTS
            sets = VARIABLES if any("MATCHES" in arm.text and name == "if" for arm in arms) else NOTHING
            return max(sets, *map(self.of_body, arms))
        if name in self._ignored:
            return NOTHING
        if definition := self._definition_of(name):
            reach = self.of_body(definition)
            return COMPILING if reach == VARIABLES and definition.name == "function" else reach
        if name in IGNORED or (name == "message" and "FATAL_ERROR" not in text):
            return NOTHING
        if name == "target_compile_options" and not _DEFINES.search(" ".join(text.split()[1:])):
            return NOTHING
        if name == "set_target_properties":
            return TESTS if "SOURCES" in text else COMPILING if not _ONLY_FOLDER.search(text) else NOTHING
        if name in ("set", "unset", "return"):
            return TESTS if _LEAVES_SCOPE.search(text) else VARIABLES
        if name in _LOCAL:
            return VARIABLES
        if name == "add_library":
            return TESTS if "OBJECT" in text else COMPILING
        if name == "set_property" and "SOURCES" not in text and "GLOBAL" not in text:
            return COMPILING
        return COMPILING if name in HANDLERS and _COMPILING.fullmatch(name) else TESTS
