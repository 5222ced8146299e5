"""What a command can affect, so that code with no bearing on tests is passed over.

Most of a large project's CMake code sets warnings, installs files or generates sources.
"""

import re
from collections.abc import Callable
from functools import lru_cache, reduce
from operator import or_

from orttui.source.cmake.commands import HANDLERS, IGNORED, probes
from orttui.source.cmake.slicing import ALL_NAMES, Body, Names, name_of, names_in, outputs_of, written_arguments
from orttui.source.cmake.syntax import Command, every_command
from orttui.source.settings import SourceSettings

# A reach is a set of these bits. Plain integers, since it is tested for every command.
SETS = 1  # variables of the current scope, or the way through it
APPENDS = 2  # adds to such a variable
PARENT = 4  # variables of the calling scope
KEEPS = 8  # the cache, or a property of the project's own
COMPILES = 16  # how a target is built, or a test run
LIBRARY = 32  # which libraries there are
SOURCES = 64  # which files a target has
TESTS = 128  # which tests or programs there are
PROBES = 256  # results of asking the machine
STOPS = 512  # a fatal error
FEEDS = 1024  # something that matters only in a branch that is taken
WRITES = 2048  # something that is kept but not followed, such as a file
_ANYTHING = WRITES - 1
_IF_NOT_TAKEN = SETS | PARENT | KEEPS | SOURCES | TESTS | PROBES
_IF_TAKEN = _IF_NOT_TAKEN | COMPILES | LIBRARY | STOPS | FEEDS
# The bits that make a command worth following, by the state of its guard.
FOLLOWED = (_IF_NOT_TAKEN, _IF_TAKEN, _IF_TAKEN)
_READ_ON = frozenset({"include", "include_guard", "add_subdirectory", "subdirs", "cmake_language", "function", "macro"})
_STRUCTURES = frozenset({"if", "foreach", "while", "block"})

_COMPILING = re.compile(
    r"target_(compile|include|link)\w+|(add|remove)_(compile_)?(definitions|options)|include_directories"
    r"|set_(source_files|directory|tests)_properties|add_(custom_target|dependencies)|configure_file|cmake_policy"
)
_LOCAL = frozenset(
    {"list", "string", "math", "file", "cmake_parse_arguments", "cmake_path", "get_filename_component", "set"}
    | {"get_property", "get_target_property", "get_directory_property", "get_source_file_property", "unset"}
    | {"get_test_property", "break", "continue", "return", "separate_arguments", "aux_source_directory"}
)
_TO_PARENT = re.compile(r"PARENT_SCOPE|PROPAGATE|\$\{ARG[NV]\}\s*$")
_TO_CACHE = re.compile(r"\sCACHE\b|^\s*ENV\{")
_APPENDING = re.compile(r"\s*(APPEND|PREPEND|INSERT)\s|\s*(\S+)\s.*\$\{\2\}", re.S)
_FILE_CHANGE = re.compile(r"\s*(WRITE|APPEND|GENERATE|CONFIGURE|COPY|INSTALL|MAKE_DIRECTORY|REMOVE\w*|TOUCH|RENAME)\s")
_NO_HEADER = re.compile(r"\.(c|cc|cpp|py|sh|txt|cmake|pc|json|xml)\.in\b")
_DEFINES = re.compile(r"[-/][DU][A-Za-z_$]|\$\{")
_ONLY_FOLDER = re.compile(r"PROPERTIES\s+FOLDER\s+\S+\s*$")
_ONLY_ENVIRONMENT = re.compile(
    r'\s*TEST\s.*\sPROPERTY\s+ENVIRONMENT\s.*|\s*\S+\s+PROPERTIES\s+ENVIRONMENT\s+"[^"]*"\s*', re.S
)
_BUILD_PROPERTY = re.compile(r"^\s*(TEST|SOURCE)\s|PROPERTY\s+(INTERFACE_|IMPORTED_|COMPILE_|INCLUDE_|LINK_|FOLDER\s)")


@lru_cache(maxsize=16384)
def _of_built_in(name: str, text: str) -> int:
    if name == "message":
        return STOPS if "FATAL_ERROR" in text else 0
    if (name == "file" and _FILE_CHANGE.match(text)) or (name == "configure_file" and _NO_HEADER.search(text)):
        return WRITES
    if name in _LOCAL:
        reach = SETS | APPENDS if _APPENDING.match(text) else SETS
        if name in ("set", "unset", "return"):
            reach |= (PARENT if _TO_PARENT.search(text) else 0) | (KEEPS if _TO_CACHE.search(text) else 0)
        return reach
    if name in IGNORED or (name == "target_compile_options" and not _DEFINES.search(" ".join(text.split()[1:]))):
        return 0
    if name in ("set_property", "set_tests_properties") and _ONLY_ENVIRONMENT.fullmatch(text):
        return 0
    if name == "target_sources" or (name in ("set_target_properties", "set_property") and "SOURCES" in text):
        return SOURCES
    if name == "set_target_properties":
        return 0 if _ONLY_FOLDER.search(text) else COMPILES
    if name == "set_property":
        is_plain = text.lstrip().startswith("TARGET") and "APPEND" not in text
        return COMPILES if is_plain or _BUILD_PROPERTY.search(text) else KEEPS
    if name in HANDLERS and name.endswith("add_library"):
        return TESTS if "OBJECT" in text else LIBRARY
    if name in probes.HANDLERS:
        return PROBES
    if name in HANDLERS:
        return COMPILES if _COMPILING.fullmatch(name) else TESTS
    return _ANYTHING if name in _READ_ON or "test" in name or name[0] == "_" else SETS | PROBES


class Reach:
    """Tells what a block of commands can affect, so that the others can be skipped."""

    def __init__(self, definition_of: Callable[[str], Command | None], settings: SourceSettings) -> None:
        self._definition_of = definition_of
        self._ignored, self._described = frozenset(settings.ignore_commands), settings.macros
        self.rivalled: set[str] = set()
        """Commands that other flags could give another definition."""
        self._forget()

    def _forget(self) -> None:
        self._known: dict[Command, int] = {}
        self._bodies: dict[Command, int] = {}
        self._reads: dict[Command, Names] = {}
        """What each function and macro may read of its caller's variables."""
        self._in_functions: dict[Command, int] = {}
        """What is left of a command's own reach once the function's unused results are taken out."""
        self._asked: set[str] = set()

    def redefined(self, name: str) -> None:
        if name in self._asked or f"_{name}" in self._asked:
            self._forget()

    def of_body(self, command: Command) -> int:
        reach = self._bodies.get(command)
        if reach is None:
            # These stand while a recursive function is looked at.
            self._bodies[command] = _ANYTHING
            if command.name in ("function", "macro"):
                self._reads[command] = ALL_NAMES
                self._reads[command] = self._slice(command) if command.name == "function" else self._all_reads(command)
            reach = 0
            for inner in command.body:
                reach |= self.of(inner)
            self._bodies[command] = reach
        return reach

    def of(self, command: Command) -> int:
        reach = self._known.get(command)
        if reach is None:
            reach = self._in_functions.get(command)
            reach = self._own(command) if reach is None else reach
            for arm in (command, *command.alternatives) if command.name in _STRUCTURES else ():
                reach |= self.of_body(arm)
            self._known[command] = reach
        return reach

    def _own(self, command: Command) -> int:
        """Without what the commands inside it do."""
        name = command.name
        if name in _STRUCTURES:
            return (
                SETS if name == "if" and any("MATCHES" in arm.text for arm in (command, *command.alternatives)) else 0
            )
        self._asked.add(name)
        if name in self._ignored:
            return 0
        if name in self._described:
            return _ANYTHING
        definition = self._definition_of(name)
        if definition is None:
            return _of_built_in(name, command.text)
        reach = self.of_body(definition) | (WRITES if name in self.rivalled else 0)
        if definition.name == "macro":
            return reach
        return reach & ~(SETS | APPENDS | PARENT) | (SETS if reach & PARENT else 0)

    def _names(self, command: Command) -> Names:
        names = names_in(command.text).union(*[names_in(arm.text) for arm in command.alternatives])
        if command.name in _STRUCTURES or not self._own(command) & ~WRITES:
            return names
        if definition := self._definition_of(command.name):
            return names | self._reads[definition]
        return ALL_NAMES if command.name == "configure_file" or self._own(command) == _ANYTHING else names

    def _all_reads(self, macro: Command) -> Names:
        commands = [command for command in every_command(macro.body) if command.name not in ("else", "elseif")]
        return Names().union(*map(self._names, commands))

    def _outputs(self, command: Command) -> Names:
        """The variables of its own scope that the command may set."""
        definition = self._definition_of(command.name)
        if definition is None:
            return names_in(command.text) if self._own(command) & PROBES else outputs_of(command)
        if definition.name == "macro":
            return ALL_NAMES
        # An unquoted list among the arguments would shift those after it, but is no likely way to pass a name.
        given = zip(written_arguments(definition)[1:], written_arguments(command), strict=False)
        passed = {f"${{{parameter}}}": argument for parameter, argument in given}
        outputs = set()
        for inner in every_command(definition.body):
            if inner.name not in ("else", "elseif") and self._own(inner) & PARENT:
                written = written_arguments(inner)[0] if inner.name == "set" else ""
                outputs.add(name_of(passed.get(written, written)))
        return Names(outputs) or ALL_NAMES

    def _slice(self, function: Command) -> Names:
        """Narrows the reach of the function's commands to what its effects need."""
        body = Body(function)
        own = {command: self._own(command) for command in body.outer}
        for command, reach in own.items():
            # A loop that only checks its data is not worth its time.
            if reach & STOPS and not reach & ~(STOPS | WRITES) and body.loop_around(command):
                own[command] = reach & WRITES
        setters = {command: self._outputs(command) for command, reach in own.items() if reach & SETS}
        whole = reduce(or_, own.values(), 0)
        # What a function keeps while it only makes a library is no queue of tests.
        if_not_taken = PARENT if whole & LIBRARY and not whole & TESTS else _IF_NOT_TAKEN & ~SETS
        (always, _), (if_taken, names) = (
            body.needed_for([command for command, reach in own.items() if reach & effects], setters, self._names)
            for effects in (if_not_taken, _IF_TAKEN & ~SETS)
        )
        for command, reach in own.items():
            unseen = WRITES if reach & (WRITES | KEEPS | PROBES) else 0
            if command in always or not reach:
                self._in_functions[command] = reach
            else:
                self._in_functions[command] = reach & LIBRARY | FEEDS | unseen if command in if_taken else unseen
        return names
