"""The string(), math() and separate_arguments() commands."""

import re
import shlex
from collections.abc import Callable
from itertools import islice

from orttui.condition.arguments import referenced
from orttui.condition.position import Position
from orttui.condition.regex import TooCostly, all_matches
from orttui.condition.truth import compare
from orttui.condition.value import MARK, Item, Joined, computed, flatten, opaque, texts
from orttui.source.arithmetic import calculate
from orttui.source.cmake.state import CMakeState

_LONGEST = 1 << 20


def _regex_replaced(pattern: str, replacement: str, subject: str) -> str:
    parts = re.split(r"\\(.)", replacement)
    pieces, end, size = [], 0, 0
    for match in all_matches(pattern, subject):
        if match[0]:
            filled = "".join(
                part if index % 2 == 0 else (match[int(part)] or "") if part.isdigit() else part.replace("n", "\n")
                for index, part in enumerate(parts)
            )
            pieces += [subject[end : match.start()], filled]
            end, size = match.end(), size + len(filled)
            if size > 16 * _LONGEST:
                raise TooCostly
    return "".join(pieces) + subject[end:]


def regex_replaced(pattern: str, replacement: str, subject: str) -> str:
    try:
        return computed(_regex_replaced, [pattern, replacement, subject], opaque(subject))
    except TooCostly:
        return opaque(subject)


def _substring(text: str, start: str, length: str) -> str:
    return text[int(start) :] if int(length) < 0 else text[int(start) : int(start) + int(length)]


def _replaced(old: str, new: str, *parts: str) -> str:
    text = "".join(parts)
    if not old or text.count(old) * len(new) > _LONGEST:
        return opaque("REPLACE") if old else text
    return text.replace(old, new)


# The place of the output variable among the arguments, and what to make of the others.
_PURE: dict[str, tuple[int, Callable[..., object]]] = {
    "TOUPPER": (1, str.upper),
    "TOLOWER": (1, str.lower),
    "STRIP": (1, str.strip),
    "LENGTH": (1, lambda text: len(text.encode())),
    "SUBSTRING": (3, _substring),
    "REPLACE": (2, _replaced),
    "FIND": (2, lambda text, part, *reverse: text.rfind(part) if reverse else text.find(part)),
    "MAKE_C_IDENTIFIER": (1, lambda text: re.sub(r"^(?=\d)|\W", "_", text, flags=re.A)),
    "COMPARE": (
        3,
        lambda how, first, other: int(first != other if how == "NOTEQUAL" else compare(first, f"STR{how}", other)),
    ),
}
_OUTPUT_PLACES = {"CONFIGURE": 1, "REPEAT": 2, "HEX": 1, "GENEX_STRIP": 1, "ASCII": -1, "RANDOM": -1}


def _regex(cmake: CMakeState, mode: str, pattern: str, *rest: str) -> None:
    if mode == "REPLACE":
        subject = rest[2] if len(rest) == 3 else "".join(rest[2:])
        cmake.set_text(rest[1], regex_replaced(pattern, rest[0], subject))
        cmake.matched(None, known=False)
        return
    subject = "".join(rest[1:])
    try:
        if MARK in pattern + subject:
            raise TooCostly
        found = list(islice(all_matches(pattern, subject), 1 if mode == "MATCH" else None))
    except TooCostly:
        cmake.set_unknown(rest[0])
        cmake.matched(None, known=False)
        return
    cmake.set_text(rest[0], ";".join(match[0] for match in found))
    cmake.matched(found[-1] if found else None, known=True)


def _replace_in_items(cmake: CMakeState, old: str, new: str, output: str, subject: Joined) -> None:
    """Keeps each item's guard, as `string(REPLACE ".cc" "" names "${files}")` deserves."""
    items = flatten([(subject, None)])
    replaced = [(computed(_replaced, [old, new, text], opaque(text)), own) for text, own in items]
    cmake.set_items(output, flatten(replaced) if len(replaced) > 1 or replaced[0][0] else ())


def _string(cmake: CMakeState, words: list[Item]) -> None:
    action, *rest = texts(words)
    if action == "REGEX":
        if len(rest) < 3:
            raise IndexError
        _regex(cmake, *rest)
    elif action == "APPEND" and len(rest) == 2 and rest[1].startswith(";") and cmake.read(rest[0]).text:
        cmake.set_items(rest[0], cmake.read(rest[0]).items + flatten(words[2:])[1:])
    elif action in ("APPEND", "PREPEND", "CONCAT"):
        old = [] if action == "CONCAT" else [cmake.read(rest[0]).text]
        pieces = rest[1:] + old if action == "PREPEND" else old + rest[1:]
        cmake.set_text(rest[0], computed(lambda *chosen: "".join(chosen), pieces, "".join(pieces)))
    elif action == "JOIN":
        cmake.set_text(rest[1], rest[0].join(rest[2:]))
    elif (
        action == "REPLACE"
        and len(rest) == 4
        and isinstance(rest[3], Joined)
        and not (rest[3].value.is_long_text or rest[3].value.has_choices)
        and ";" not in rest[0]
        and MARK not in rest[0]
    ):
        _replace_in_items(cmake, rest[0], rest[1], rest[2], rest[3])
    elif action in _PURE:
        place, function = _PURE[action]
        output = rest.pop(place)
        try:
            cmake.set_text(output, computed(lambda *chosen: str(function(*chosen)), rest, opaque(output)))
        except (TypeError, KeyError) as error:
            raise ValueError("its arguments do not fit") from error
    else:
        cmake.set_unknown(rest[_OUTPUT_PLACES.get(action, 0)])


def _moved(cmake: CMakeState, expression: str) -> Position | None:
    """A list's length or index, plus or minus a constant."""
    for argument in cmake.command.arguments:
        for name in referenced(argument.parts):
            start = (cmake.macro_values.get(name) or cmake.variable(name)).text
            if isinstance(start, Position):
                match = re.fullmatch(r"\s*(?:([-+])\s*(\d{1,9}))?\s*", expression.lstrip().removeprefix(start))
                is_moved = match and expression.lstrip().startswith(start)
                return start.plus(int(f"{match[1] or ''}{match[2] or 0}")) if match and is_moved else None
    return None


def _math(cmake: CMakeState, words: list[Item]) -> None:
    _, output, expression, *form = texts(words)

    def result(text: str) -> str:
        number = calculate(text)
        return opaque(output) if number is None else hex(number) if "HEXADECIMAL" in form else str(number)

    moved = None if form else _moved(cmake, expression)
    cmake.set_text(output, moved or computed(result, [expression], opaque(output)))


def _separate_arguments(cmake: CMakeState, words: list[Item]) -> None:
    output, *rest = texts(words)
    text = (rest[-1] if rest[1:] else "") if rest else cmake.read(output).text

    def separated(chosen: str) -> str:
        return ";".join(shlex.split(chosen) if rest else chosen.split(" "))

    cmake.set_text(output, computed(separated, [text], separated(text)))


HANDLERS = {"string": _string, "math": _math, "separate_arguments": _separate_arguments}
