"""How a target's sources are compiled: which files, with which macros and include folders."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache, partial

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.plain import arguments_of
from orttui.condition.value import END_MARK, MARK, OPAQUE, Item
from orttui.source.cmake.state import CMakeState
from orttui.source.cpp.macros import definition
from orttui.source.cpp.predefined import is_predefined, may_be_predefined
from orttui.source.cpp.preprocess import Known, Outside
from orttui.source.values import SourceTarget

_FLAG = re.compile(rf"""({OPAQUE})|(?<![^\s"':{END_MARK}])[-/]([DU])\s?(\w+(?:=(?:{OPAQUE}|\S)*)?)""")
_BORROWED = re.compile(r"\$<TARGET_PROPERTY:([^,>]+),(\w+)>")
_OBJECTS = re.compile(r"\$<TARGET_OBJECTS:([^>]+)>")
_TARGET_NAME = re.compile(r"[\w.+-]+(?:::[\w.+-]+)*")
_IN_DOUBT = Guard(UNKNOWN, "", "", 0)
ONE = Known(True, definition("ONE 1")[1])


@lru_cache(maxsize=4096)
def _defined_by(flags: str) -> list[tuple[str, bool]]:
    """`NAME=VALUE` for each -D and `-NAME` for each -U, with whether it is surely there."""
    found = []
    for hidden, letter, defined in _FLAG.findall(flags):
        if defined:
            found.append((defined if letter == "D" else f"-{defined}", True))
        found += [(name, False) for name in re.findall(r"-D(\w+)", hidden)]
    return found


def _definitions_in(flags: list[Item]) -> list[Item]:
    return [
        (defined, guard if is_sure else both(guard, _IN_DOUBT))
        for text, guard in flags
        if state_of(guard)
        for defined, is_sure in _defined_by(text)
    ]


def made_of(cmake: CMakeState, name: str) -> SourceTarget:
    def gathered(*properties: str) -> list[Item]:
        return [
            item
            for name_of_property in properties
            for item in cmake.get_property("TARGET", name, name_of_property).items
        ]

    sources = gathered("SOURCES", "INTERFACE_SOURCES")
    links = gathered("LINK_LIBRARIES", "INTERFACE_LINK_LIBRARIES", "MANUALLY_ADDED_DEPENDENCIES")
    paths = {text: None for text, _ in sources if MARK not in text and "$<" not in text}
    named = [word for text, _ in sources + links if text not in paths for word in (text, *_TARGET_NAME.findall(text))]
    uses = {word: None for word in named if word in cmake.found.targets and word != name}
    is_opaque = any(
        MARK in text and state_of(guard) for text, guard in sources + links if not _names_target(cmake, text)
    )
    compiled = {text: None for text, guard in sources if text in paths and state_of(guard)}
    return SourceTarget(cmake.found.targets[name].kind, tuple(paths), tuple(compiled), tuple(uses), is_opaque)


def _names_target(cmake: CMakeState, text: str) -> bool:
    return "TARGET_" in text and any(word in cmake.found.targets for word in _TARGET_NAME.findall(text))


class Compilation:
    """The macros and include folders with which a target is compiled."""

    def __init__(self, cmake: CMakeState, target: str) -> None:
        self._cmake, self.target = cmake, target
        self._folder = cmake.found.targets[target].folder
        self._answers: dict[tuple[str, bool], Known] = {}

    def _of(self, target: str, name: str) -> tuple[Item, ...]:
        return self._cmake.get_property("TARGET", target, name).items

    @cached_property
    def _linked(self) -> dict[str, Guard | None]:
        """Every library whose usage requirements reach this target."""
        found: dict[str, Guard | None] = {}
        pending = list(self._of(self.target, "LINK_LIBRARIES"))
        while pending:
            name, guard = pending.pop()
            if name not in found or state_of(guard) > state_of(found[name]):
                found[name] = guard
                pending += [(text, both(guard, own)) for text, own in self._of(name, "INTERFACE_LINK_LIBRARIES")]
        return found

    def _gathered(self, name: str) -> list[Item]:
        items = [*self._of(self.target, name)]
        if name != "COMPILE_OPTIONS":
            items += self._cmake.get_property("DIRECTORY", self._folder, name).items
        for library, guard in self._linked.items():
            items += [(text, both(guard, own)) for text, own in self._of(library, f"INTERFACE_{name}")]
        for text, guard in list(items):
            if text.startswith("$<") and (borrowed := _BORROWED.fullmatch(text)):
                items += [(compilation, both(guard, own)) for compilation, own in self._of(borrowed[1], borrowed[2])]
        return items

    def sources(self) -> Iterator[tuple[str, Guard | None, str]]:
        """Each source with its guard, and the target that compiles it."""
        targets = self._cmake.found.targets
        libraries = [
            (name, guard)
            for name, guard in self._of(self.target, "LINK_LIBRARIES")
            if name in targets and targets[name].kind == "OBJECT"
        ]
        for text, guard in self._gathered("SOURCES"):
            if objects := _OBJECTS.fullmatch(text):
                libraries += [(objects[1], guard)] if objects[1] in targets else []
            else:
                yield text, guard, self.target
        for name, guard in libraries:
            yield from ((text, both(guard, own), name) for text, own in self._of(name, "SOURCES"))

    @cached_property
    def include_folders(self) -> tuple[str, ...]:
        cmake = self._cmake
        own = cmake.get_property("DIRECTORY", self._folder, "<current folders>").items
        items = [*own, *self._gathered("INCLUDE_DIRECTORIES")]
        return tuple(dict.fromkeys(text for text, guard in items if state_of(guard) and MARK not in text))

    @cached_property
    def _definitions(self) -> dict[str, Known]:
        flags = [
            *self._cmake.get_property("DIRECTORY", self._folder, "<flags>").items,
            *self._of(self.target, "COMPILE_FLAGS"),
            *self._gathered("COMPILE_OPTIONS"),
        ]
        doubtful = [(name, _IN_DOUBT) for name in self._cmake.found.undecided_macros]
        return _table({}, [*doubtful, *self._gathered("COMPILE_DEFINITIONS"), *_definitions_in(flags)])

    def _unset(self, name: str, read_all: bool) -> Known:
        cmake = self._cmake
        if name in cmake.settings.defines:
            truth = cmake.condition(arguments_of(cmake.settings.defines[name].text)).truth
            return ONE if truth else Known(truth)
        system, processor = (cmake.variable(f"CMAKE_SYSTEM_{key}").text for key in ("NAME", "PROCESSOR"))
        predefined = is_predefined(name, system, processor)
        if predefined is not None:
            return ONE if predefined and name not in ("__cplusplus", "__GNUC__") else Known(predefined)
        if any(re.fullmatch(shape, name) for shape in self._definitions if not shape.isidentifier()):
            return Known(None)
        is_controlled = name in cmake.found.macro_names or name == "NDEBUG"
        return Known(False if (is_controlled or read_all) and not may_be_predefined(name) else None)

    def _definitions_for(self, source: str) -> dict[str, Known]:
        get = self._cmake.get_property
        flags = [*get("SOURCE", source, "COMPILE_OPTIONS").items, *get("SOURCE", source, "COMPILE_FLAGS").items]
        own = [*get("SOURCE", source, "COMPILE_DEFINITIONS").items, *_definitions_in(flags)]
        return _table(self._definitions, own) if own else self._definitions

    def macros_for(self, source: str) -> Outside:
        definitions = cache(partial(self._definitions_for, source))  # most sources ask for no macro

        def outside(name: str, read_all: bool) -> Known:
            known = definitions().get(name) or self._answers.get((name, read_all))
            return known or self._answers.setdefault((name, read_all), self._unset(name, read_all))

        return outside


def _table(earlier: dict[str, Known], definitions: list[Item]) -> dict[str, Known]:
    """A name that is partly opaque is entered as a pattern of the names it could be."""
    table = dict(earlier)
    for text, guard in definitions:
        name, equals, value = text.removeprefix("-").partition("=")
        state = state_of(guard)
        if state == ABSENT or (MARK not in name and not name.isidentifier()):
            continue
        if MARK in name:
            table[".*".join(map(re.escape, re.split(OPAQUE, name, maxsplit=2)))] = Known(None)
        elif state != PRESENT:
            table[name] = Known(True if name in table and table[name].defined and text[0] != "-" else None)
        elif text[0] == "-":
            table[name] = Known(False)
        else:
            table[name] = Known(True) if MARK in value else Known(True, definition(f"_ {value}")[1]) if equals else ONE
    return table
