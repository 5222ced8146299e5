"""The list() command. Items from branches not taken are kept, but never counted."""

import re
from collections.abc import Callable

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.position import Position, Slots, slots_of
from orttui.condition.regex import TooCostly, first_match
from orttui.condition.value import (
    MARK,
    OPAQUE,
    UNSET,
    Item,
    Items,
    Value,
    bare,
    choices_of,
    either,
    flatten,
    guarded,
    of_text,
    spread,
    texts,
    unknowable,
)
from orttui.source.cmake.commands.strings import regex_replaced
from orttui.source.cmake.commands.variables import positional
from orttui.source.cmake.state import CMakeState

_OPAQUE = re.compile(OPAQUE)
_ANY_INDEX = (-1, 1)


def _without(cmake: CMakeState, items: Items, words: list[Item]) -> Items:
    causes: dict[str, Guard | None] = {}
    for text, guard in spread(flatten(words)):
        if MARK in text and state_of(guard):
            shape = re.compile(".*".join(map(re.escape, _OPAQUE.split(text, 3))))
            doubt = cmake.doubt()
            items = tuple((item, both(own, doubt) if shape.fullmatch(item) else own) for item, own in items)
        elif state_of(guard) > (state_of(causes[text]) if text in causes else ABSENT):
            causes[text] = guard
    kept = list(items)
    for index in reversed([index for index, item in enumerate(items) if item[0] in causes]):
        text, own = items[index]
        cause = causes[text]
        if cause is None:
            del kept[index]
        elif cause.state == UNKNOWN:
            kept[index] = (text, both(own, cause))
        else:
            kept[index] = (text, Guard(ABSENT, f"left out because {cause.reason}", *cause[2:]))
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
            if bool(first_match(pattern, text)) == (mode == "INCLUDE"):
                kept.append((text, guard))
        except TooCostly:
            kept.append((text, both(guard, cmake.doubt())))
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


def _bounds(index: str) -> tuple[int, int]:
    index = bare(index)
    if MARK not in index:
        return int(index), int(index)
    return index.bounds if isinstance(index, Position) else _ANY_INDEX


def _element(cmake: CMakeState, slots: Slots, index: str) -> Value:
    index = bare(index)
    if isinstance(index, Position):
        slot = index.slot()
        is_untaken_round = not index.is_from_end and not index.slots.states[index.anchor]
        if slot is not None and (MARK in index or is_untaken_round or not slots.is_sure):
            if twin := index.slots.twin(slots, slot):
                return of_text(twin[0], True)
            if is_untaken_round:
                return unknowable("element")
    if MARK not in index and slots.is_sure:
        return of_text(slots.live[int(index)][0] if slots.live else "NOTFOUND", cmake.varies)
    found = [of_text(slots.items[slot][0], True) for slot in slots.candidates(*_bounds(index))]
    doubt = next(filter(None, slots.doubts), None) or cmake.doubt("the index")
    return either([(doubt, value) for value in found]) if found[1:] else found[0]


def _query(cmake: CMakeState, action: str, value: Value, given: list[str]) -> Value | None:
    """None when only configuring tells."""
    slots = slots_of(value)
    if action == "LENGTH":
        return of_text(slots.length(), cmake.varies)
    if action == "GET":
        found = [_element(cmake, slots, index) for index in given]
        return Value(tuple(item for choice in found for item in choice.items), cmake.varies) if found[1:] else found[0]
    live = [text for text, _ in slots.live]
    if action == "FIND" and MARK not in given[0]:
        places = [offset for offset, (text, guard) in enumerate(slots.items) if text == given[0] and state_of(guard)]
        if places and slots.states[places[0]] == PRESENT:
            return of_text(slots.index_of(places[0]), cmake.varies)
        return None if places or MARK in "".join(live) else of_text("-1", cmake.varies)
    if action == "JOIN" and given[0] == ";":
        return Value(value.items, cmake.varies)
    if not slots.is_sure or MARK in "".join(given + live):
        return Value(guarded(value.items, cmake.doubt()), True) if action == "SUBLIST" else None
    if action == "JOIN":
        return of_text(given[0].join(live), cmake.varies)
    start, length = map(int, given)
    return of_text(";".join(live[start : start + length if length >= 0 else None]), cmake.varies)


def _remove_at(cmake: CMakeState, value: Value, indexes: list[str]) -> Value:
    slots = slots_of(value)
    gone, doubtful = set(), set()
    for index in indexes:
        found = slots.candidates(*_bounds(index))
        doubtful.update(found)
        # The item at an end is gone whether it was there or not.
        surest = found[-1 if index == "-1" else 0]
        if (len(found) == 1 or index in ("0", "-1")) and choices_of(slots.items[surest][0]):
            gone.add(surest)
    items = [
        (item[0], both(item[1], cmake.doubt())) if offset in doubtful else item
        for offset, item in enumerate(value.items)
    ]
    return Value(tuple(item for offset, item in enumerate(items) if offset not in gone), cmake.varies)


def _pop(cmake: CMakeState, name: str, index: str, outputs: list[str]) -> None:
    for output in outputs or [""]:
        value = cmake.read(name)
        slots = slots_of(value)
        popped = _element(cmake, slots, index) if slots.live else Value((), cmake.varies, False)
        if slots.live:
            cmake.assign(name, _remove_at(cmake, value, [index]))
        may_be_empty = slots.live and not slots.fewest[-1]
        cmake.assign(output, either([(cmake.doubt(), popped), (cmake.doubt(), UNSET)]) if may_be_empty else popped)


def _insert(cmake: CMakeState, name: str, value: Value, words: list[Item]) -> None:
    (index,), added = positional(words, 1)
    found = slots_of(value).candidates(*_bounds(index))
    offset = found[0] if found else len(value.items)
    cmake.set_items(name, value.items[:offset] + flatten(added) + value.items[offset:])


def _list(cmake: CMakeState, words: list[Item]) -> None:
    (action, name), rest = positional(words, 2)
    value = cmake.read(name)
    items = value.items
    if action in ("APPEND", "PREPEND"):
        added = flatten(rest)
        defined = value.defined or (True if texts(added) else value.defined)
        cmake.assign(name, Value(items + added if action == "APPEND" else added + items, cmake.varies, defined))
    elif action in ("LENGTH", "GET", "JOIN", "SUBLIST", "FIND"):
        *given, output = texts(rest)
        cmake.assign(output, _query(cmake, action, value, given) or unknowable(output, True))
    elif action == "TRANSFORM":
        _transform(cmake, name, items, texts(rest))
    elif action in ("POP_FRONT", "POP_BACK"):
        _pop(cmake, name, "0" if action == "POP_FRONT" else "-1", texts(rest))
    elif action == "REMOVE_AT":
        cmake.assign(name, _remove_at(cmake, value, texts(rest)))
    elif action == "INSERT":
        _insert(cmake, name, value, rest)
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
