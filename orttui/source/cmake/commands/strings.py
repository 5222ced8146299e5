"""The string(), math() and separate_arguments() commands."""

import re
import shlex
from collections.abc import Callable

from orttui.condition.regex import TooCostly, regex_for
from orttui.condition.truth import compare
from orttui.condition.value import MARK, Item, Joined, flatten, opaque, texts
from orttui.source.arithmetic import calculate
from orttui.source.cmake.state import CMakeState

_LONGEST = 1 << 20


def regex_replaced(pattern: str, replacement: str, subject: str) -> str:
    def one(match: re.Match[str]) -> str:
        def part(escape: re.Match[str]) -> str:
            return (match[int(escape[1])] or "") if escape[1].isdigit() else escape[1].replace("n", "\n")

        return re.sub(r"\\(.)", part, replacement) if match[0] else ""

    try:
        if MARK not in pattern + subject and len(subject) * len(replacement) < 16 * _LONGEST:
            return regex_for(pattern, subject).sub(one, subject)
    except TooCostly:
        pass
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
        lambda how, one, other: int(one != other if how == "NOTEQUAL" else compare(one, f"STR{how}", other)),
    ),
}
_OUTPUT_PLACES = {"CONFIGURE": 1, "REPEAT": 2, "HEX": 1, "GENEX_STRIP": 1, "ASCII": -1, "RANDOM": -1}


def _regex(cmake: CMakeState, mode: str, pattern: str, *rest: str) -> None:
    if mode == "REPLACE":
        subject = "".join(rest[2:])
        cmake.set_text(rest[1], regex_replaced(pattern, rest[0], subject))
        cmake.matched(None, known=False)
        return
    subject = "".join(rest[1:])
    try:
        if MARK in pattern + subject:
            raise TooCostly
        found = list(regex_for(pattern, subject).finditer(subject))[: 1 if mode == "MATCH" else None]
    except TooCostly:
        cmake.set_unknown(rest[0])
        cmake.matched(None, known=False)
        return
    cmake.set_text(rest[0], ";".join(match[0] for match in found))
    cmake.matched(found[-1] if found else None, known=True)


def _replace_in_items(cmake: CMakeState, old: str, new: str, output: str, subject: Joined) -> None:
    """Keeps each item's guard, as `string(REPLACE ".cc" "" names "${files}")` deserves."""
    replaced = [(opaque(text) if MARK in text else _replaced(old, new, text), own) for text, own in subject.items]
    cmake.set_items(output, flatten(replaced) if len(replaced) > 1 or replaced[0][0] else ())


def _string(cmake: CMakeState, words: list[Item]) -> None:
    action, *rest = texts(words)
    if action == "REGEX":
        if len(rest) < 3:
            raise IndexError
        _regex(cmake, *rest)
    elif action in ("APPEND", "PREPEND", "CONCAT"):
        old, added = "" if action == "CONCAT" else cmake.read(rest[0]).text, "".join(rest[1:])
        cmake.set_text(rest[0], added + old if action == "PREPEND" else old + added)
    elif action == "JOIN":
        cmake.set_text(rest[1], rest[0].join(rest[2:]))
    elif (
        action == "REPLACE"
        and len(rest) == 4
        and isinstance(rest[3], Joined)
        and ";" not in rest[0]
        and MARK not in rest[0]
    ):
        _replace_in_items(cmake, rest[0], rest[1], rest[2], rest[3])
    elif action in _PURE:
        place, function = _PURE[action]
        output = rest.pop(place)
        try:
            cmake.set_text(output, opaque(output) if MARK in "".join(rest) else str(function(*rest)))
        except (TypeError, KeyError) as error:
            raise ValueError("its arguments do not fit") from error
    else:
        cmake.set_unknown(rest[_OUTPUT_PLACES.get(action, 0)])


def _math(cmake: CMakeState, words: list[Item]) -> None:
    _, output, expression, *form = texts(words)
    number = None if MARK in expression else calculate(expression)
    if number is None:
        cmake.set_unknown(output)
    else:
        cmake.set_text(output, hex(number) if "HEXADECIMAL" in form else str(number))


def _separate_arguments(cmake: CMakeState, words: list[Item]) -> None:
    output, *rest = texts(words)
    pieces = shlex.split(rest[-1] if rest[1:] else "") if rest else cmake.read(output).text.split(" ")
    cmake.set_text(output, ";".join(pieces))


HANDLERS = {"string": _string, "math": _math, "separate_arguments": _separate_arguments}
