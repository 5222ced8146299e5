"""Finds the commands of a function that its effects depend on, by the names that they mention."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache

from orttui.source.cmake.syntax import Command

Names = frozenset[str]
"""Names of variables. A `*` stands for a part that comes from another variable, as in `${prefix}_SOURCES`."""
ALL_NAMES: Names = frozenset("*")

_WORD = re.compile(r"[\w.+/-]+")
_INNERMOST_REFERENCE = re.compile(r"\$\{([^${}]*)\}")
_COMPOSED_NAME = re.compile(r"(?<![\w*./])\w*+\*[\w*]*+(?![./])")
_ARGUMENT = re.compile(r'#.*|"((?:[^"\\]|\\.)*)"|([^\s"#]+)')
_MATCH_GROUPS = "CMAKE_MATCH_*"
# Where a command names the variable that it sets, by its name and its first keywords.
_OUTPUT_PLACES = {
    command: place
    for place, commands in {
        0: "set, unset, separate_arguments, get_filename_component, get_property, get_target_property",
        1: "math, string APPEND, string PREPEND, string CONCAT, file GLOB, file GLOB_RECURSE, file RELATIVE_PATH,"
        " list APPEND, list PREPEND, list INSERT, list REMOVE_ITEM, list REMOVE_AT, list REMOVE_DUPLICATES,"
        " list FILTER, list SORT, list REVERSE",
        2: "string TOUPPER, string TOLOWER, string STRIP, string LENGTH, file READ, file STRINGS, file TO_CMAKE_PATH,"
        " file TO_NATIVE_PATH",
        3: "string REPLACE, string FIND, string REGEX MATCH, string REGEX MATCHALL",
        4: "string SUBSTRING, string REGEX REPLACE",
        -1: "list LENGTH, list GET, list FIND, list JOIN",
    }.items()
    for command in commands.split(", ")
}


def _may_be_same(first: str, other: str) -> bool:
    """`other` has a `*`."""
    if "*" not in first:
        return fnmatchcase(first, other)
    (start, *_, end), (other_start, *_, other_end) = first.split("*"), other.split("*")
    return (start.startswith(other_start) or other_start.startswith(start)) and (
        end.endswith(other_end) or other_end.endswith(end)
    )


@lru_cache(maxsize=8192)
def names_in(text: str) -> Names:
    """What a command may read. Any word counts, since if() and list() take a variable by its bare name."""
    names = {*_WORD.findall(text), *re.findall(r"\w+", text)}
    text, count = text.replace("*", " "), 1
    while count:
        names.update(map(name_of, _INNERMOST_REFERENCE.findall(text)))
        text, count = _INNERMOST_REFERENCE.subn("*", text)
        names.update(name for name in _COMPOSED_NAME.findall(text) if name.strip("*"))
    return frozenset(names)


@lru_cache(maxsize=8192)
def written_arguments(command: Command) -> list[str]:
    return [match[1] or match[2] or "" for match in _ARGUMENT.finditer(command.text) if match[0][0] != "#"]


def name_of(argument: str) -> str:
    name = _INNERMOST_REFERENCE.sub("*", argument)
    return name if re.fullmatch(r"[\w*.+/-]+", name) else "*"


def outputs_of(command: Command) -> Names:
    """The variables that a built-in command sets."""
    words = written_arguments(command)
    if command.name == "if":
        return frozenset([_MATCH_GROUPS])
    if command.name == "cmake_parse_arguments" and words[2:]:
        return frozenset([f"{name_of(words[2 if words[0] == 'PARSE_ARGV' else 0])}_*"])
    for count in range(3):
        place = _OUTPUT_PLACES.get(" ".join([command.name, *words[:count]]))
        if place is not None and -len(words) <= place < len(words):
            return frozenset([name_of(words[place]), *([_MATCH_GROUPS] if words[0] == "REGEX" else [])])
    return ALL_NAMES


class Body:
    """A function's commands in their order, each with the if() or the loop around it."""

    def __init__(self, function: Command) -> None:
        self.outer: dict[Command, Command | None] = {}
        self._place: dict[Command, int] = {}
        """Commands inside one loop share a place, since any may run before any other."""
        self._add(function.body, None, None)

    def _add(self, commands: list[Command], outer: Command | None, looped: int | None) -> None:
        for command in commands:
            self.outer[command] = outer
            place = self._place[command] = len(self.outer) if looped is None else looped
            for arm in (command, *command.alternatives) if command.name not in ("function", "macro") else ():
                self._add(arm.body, command, place if command.name in ("foreach", "while") else looped)

    def loop_around(self, command: Command) -> Command | None:
        outer = self.outer[command]
        return outer if outer is None or outer.name in ("foreach", "while") else self.loop_around(outer)

    def needed_for(
        self, effects: list[Command], setters: dict[Command, Names], reads: Callable[[Command], Names]
    ) -> tuple[set[Command], Names]:
        """The effects, all that leads to them, and the names that these read."""
        needed: set[Command] = set()
        last_read: dict[str, int] = {}
        last_read_composed: dict[str, int] = {}

        def is_read(name: str, place: int) -> bool:
            if last_read.get(name, -1) >= place or (name.startswith("CMAKE_") and name != _MATCH_GROUPS):
                return True
            if "*" in name and any(index >= place and _may_be_same(other, name) for other, index in last_read.items()):
                return True
            return any(index >= place and _may_be_same(name, other) for other, index in last_read_composed.items())

        def is_needed(command: Command) -> bool:
            if command.name in ("break", "continue"):
                return self.loop_around(command) in needed
            return command.name == "return" or any(is_read(name, self._place[command]) for name in setters[command])

        waiting = set(setters)
        while effects:
            waiting.difference_update(effects)
            for effect in effects:
                command: Command | None = effect
                while command and command not in needed:
                    needed.add(command)
                    for name in reads(command):
                        table = last_read_composed if "*" in name else last_read
                        table[name] = max(table.get(name, -1), self._place[command])
                    command = self.outer[command]
            effects = list(filter(is_needed, waiting))
        return needed - waiting, frozenset([*last_read, *last_read_composed])
