"""The list() command. Items from branches not taken are kept, but never counted."""

import re
from collections.abc import Callable

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.regex import TooCostly, regex_for
from orttui.condition.value import END_MARK, MARK, Item, Value, flatten, opaque, texts
from orttui.source.cmake.commands.strings import regex_replaced
from orttui.source.cmake.commands.variables import positional
from orttui.source.cmake.state import CMakeState

Items = tuple[Item, ...]
_QUERIES = frozenset({"LENGTH", "GET", "JOIN", "SUBLIST", "FIND"})
_OPAQUE = re.compile(f"{MARK}[^{END_MARK}]*{END_MARK}?")


def _doubt(cmake: CMakeState) -> Guard:
    command = cmake.command
    return Guard(UNKNOWN, f"{command.shown} cannot be decided from the source", command.file, command.line)


def _without(cmake: CMakeState, items: Items, words: list[Item]) -> Items:
    for text, guard in flatten(words):
        if MARK in text:
            shape = re.compile(".*".join(map(re.escape, _OPAQUE.split(text, 3))))
            items = tuple((one, both(own, _doubt(cmake)) if shape.fullmatch(one) else own) for one, own in items)
        elif state_of(guard) == UNKNOWN:
            items = tuple((one, both(own, guard) if one == text else own) for one, own in items)
    gone = {text: guard for text, guard in flatten(words) if state_of(guard) == PRESENT and MARK not in text}
    kept = []
    for item in items:
        if item[0] not in gone:
            kept.append(item)
        elif cause := gone[item[0]]:
            kept.append((item[0], Guard(ABSENT, f"left out because {cause.reason}", *cause[2:])))
    return tuple(kept)


def _unique(items: Items) -> Items:
    best: dict[str, Guard | None] = {}
    for text, guard in items:
        if text not in best or state_of(guard) > state_of(best[text]):
            best.pop(text, None)
            best[text] = guard
    return tuple(best.items())


def _filtered(cmake: CMakeState, items: Items, mode: str, pattern: str) -> Items:
    kept = []
    for text, guard in items:
        try:
            if MARK in text + pattern:
                raise TooCostly
            if bool(regex_for(pattern, text).search(text)) == (mode == "INCLUDE"):
                kept.append((text, guard))
        except TooCostly:
            kept.append((text, both(guard, _doubt(cmake))))
    return tuple(kept)


def _transform(cmake: CMakeState, name: str, items: Items, words: list[str]) -> None:
    if "OUTPUT_VARIABLE" in words[-2:-1]:
        name, words = words[-1], words[:-2]
    action, *rest = words
    actions: dict[str, tuple[int, Callable[[str], str]]] = {
        "APPEND": (1, lambda text: text + rest[0]),
        "PREPEND": (1, lambda text: rest[0] + text),
        "TOLOWER": (0, str.lower),
        "TOUPPER": (0, str.upper),
        "STRIP": (0, str.strip),
        "REPLACE": (2, lambda text: regex_replaced(rest[0], rest[1], text)),
    }
    if action not in actions or rest[actions[action][0] :]:
        cmake.set_unknown(name)
    else:
        cmake.set_items(name, [(actions[action][1](text), guard) for text, guard in items])


def _query(action: str, live: list[str], given: list[str]) -> str:
    if action == "LENGTH":
        return str(len(live))
    if action == "GET":
        return ";".join(live[int(index)] for index in given) if live else "NOTFOUND"
    if action == "JOIN":
        return given[0].join(live)
    if action == "FIND":
        return str(live.index(given[0]) if given[0] in live else -1)
    start, length = map(int, given)
    return ";".join(live[start : start + length if length >= 0 else None])


def _by_position(cmake: CMakeState, action: str, name: str, items: Items, rest: list[Item]) -> None:
    live, given = [item for item in items if state_of(item[1])], texts(rest)
    if MARK in "".join(texts(items)) + "".join(given[:1]):
        for output in given if action.startswith("POP") else []:
            cmake.set_unknown(output)
        added = flatten(rest[1:]) if action == "INSERT" else ()
        doubt = None if action == "INSERT" else _doubt(cmake)
        cmake.set_items(name, [*[(text, both(guard, doubt)) for text, guard in items], *added, (opaque(name), None)])
        return
    if action == "INSERT":
        live[int(given[0]) : int(given[0])] = flatten(rest[1:])
    elif action == "REMOVE_AT":
        for index in sorted({range(len(live))[int(index)] for index in given}, reverse=True):
            del live[index]
    else:
        for output in given or [""]:
            popped = [(live.pop(0 if action == "POP_FRONT" else -1)[0], None)] if live else []
            cmake.assign(output, Value(tuple(popped), cmake.varies, bool(popped)))
    cmake.set_items(name, live + [item for item in items if not state_of(item[1])])


def _list(cmake: CMakeState, words: list[Item]) -> None:
    (action, name), rest = positional(words, 2)
    value = cmake.read(name)
    items = value.items
    if action in ("APPEND", "PREPEND"):
        added = flatten(rest)
        defined = value.defined or (True if texts(added) else value.defined)
        cmake.assign(name, Value(items + added if action == "APPEND" else added + items, cmake.varies, defined))
    elif action in _QUERIES:
        *given, output = texts(rest)
        live = texts(items)
        if MARK in "".join(live + given):
            cmake.set_unknown(output)
        else:
            cmake.set_text(output, _query(action, live, given))
    elif action == "TRANSFORM":
        _transform(cmake, name, items, texts(rest))
    elif action in ("INSERT", "REMOVE_AT", "POP_FRONT", "POP_BACK"):
        _by_position(cmake, action, name, items, rest)
    else:
        if action == "REMOVE_ITEM":
            items = _without(cmake, items, rest)
        elif action == "REMOVE_DUPLICATES":
            items = _unique(items)
        elif action == "FILTER":
            mode, _, pattern = texts(rest)
            items = _filtered(cmake, items, mode, pattern)
        elif action == "SORT":
            items = tuple(sorted(items, key=lambda item: item[0], reverse="DESCENDING" in texts(rest)))
        elif action == "REVERSE":
            items = items[::-1]
        else:
            raise ValueError(f"list() has no {action}")
        cmake.assign(name, Value(items, cmake.varies, value.defined))


HANDLERS = {"list": _list}
