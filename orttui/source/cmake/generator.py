"""Generator expressions such as `$<$<BOOL:${WITH_GPU}>:gpu_test.cc>`."""

import re

from orttui.condition.guard import Guard, both, judged
from orttui.condition.truth import compare
from orttui.condition.value import MARK, Item, opaque, shown, texts
from orttui.model.flags import is_false_constant
from orttui.source.cmake.state import CMakeState

_PIECE = re.compile(r"(\$<|[>:,])")
_VARIABLES = {"CONFIG": "CMAKE_BUILD_TYPE", "PLATFORM_ID": "CMAKE_SYSTEM_NAME"}
_KEPT_FOR_LATER = ("$<TARGET_OBJECTS:", "$<TARGET_PROPERTY:")


def _end_of_first(text: str) -> int:
    """Where the expression that starts the text ends; 0 if it never does."""
    depth = 0
    for match in _PIECE.finditer(text):
        depth += (match[0] == "$<") - (match[0] == ">")
        if depth == 0:
            return match.end()
    return 0


def _apply(cmake: CMakeState, name: str, values: list[str]) -> str:
    if name in ("AND", "OR"):
        deciding = "0" if name == "AND" else "1"
        return deciding if deciding in values else opaque(name) if MARK in "".join(values) else str(1 - int(deciding))
    if name in ("0", "INSTALL_INTERFACE"):
        return ""
    if name == "LINK_ONLY":
        return f"$<LINK_ONLY:{','.join(values)}>"  # names no target, so that no usage requirement comes through
    if name in ("1", "BUILD_INTERFACE"):
        return ",".join(values)
    if name in ("LINK_LIBRARY", "LINK_GROUP"):
        return ";".join(values[1:])
    if name in ("TARGET_FILE", "TARGET_LINKER_FILE"):
        return opaque(f"{name}:{','.join(values)}")
    if name == "IF" and len(values) == 3 and values[0] in ("0", "1"):
        return values[2 - int(values[0])]
    subject = cmake.variable(_VARIABLES[name]).text if name in _VARIABLES else "CXX"
    if MARK in name + subject + "".join(values):
        return opaque(name)
    if name in _VARIABLES or name == "COMPILE_LANGUAGE":
        return str(int(subject.lower() in map(str.lower, values))) if values else subject
    if name in ("BOOL", "NOT"):
        return str(int(is_false_constant(",".join(values)) == (name == "NOT")))
    if len(values) == 2 and re.fullmatch(r"(STR)?EQUAL|VERSION_(LESS|GREATER|EQUAL)(_EQUAL)?", name):
        return str(int(compare(values[0], name, values[1])))
    return opaque(name)


def _evaluated(cmake: CMakeState, text: str) -> str:
    nest = [[""]]
    for piece in _PIECE.split(text):
        if piece == "$<":
            nest.append([""])
        elif piece == ">" and len(nest) > 1:
            name, *values = nest.pop()
            nest[-1][-1] += _apply(cmake, name, values)
        elif len(nest) > 1 and piece == (":" if len(nest[-1]) == 1 else ","):
            nest[-1].append("")
        else:
            nest[-1][-1] += piece
    return nest[0][0] if len(nest) == 1 else opaque(text)


def _items(cmake: CMakeState, text: str, guard: Guard | None) -> list[Item]:
    if text.startswith(_KEPT_FOR_LATER):
        return [(text, guard)]
    end = _end_of_first(text[2:]) + 2 if text.startswith("$<$<") else 0
    if end and text[end : end + 1] == ":" and _end_of_first(text) == len(text):
        result, command = _evaluated(cmake, text[2:end]), cmake.command
        own = judged(shown(text[2:end]), None if MARK in result else result == "1", command.file, command.line)
        return resolved(cmake, tuple((part, both(guard, own)) for part in text[end + 1 : -1].split(";")))
    return [(part, guard) for part in _evaluated(cmake, text).split(";") if part]


def resolved(cmake: CMakeState, items: tuple[Item, ...]) -> list[Item]:
    found: list[Item] = []
    open_items: list[Item] = []
    for item in items:
        if open_items or "$<" in item[0]:
            # A list inside an expression arrives in pieces.
            open_items.append(item)
            text = ";".join(texts(open_items)) if len(open_items) > 1 else item[0]
            if text.count("$<") <= text.count(">"):
                found += _items(cmake, text, open_items[0][1])
                open_items = []
        elif item[0]:
            found.append(item)
    return found
