"""Splits a command's arguments and expands the variables in them, as CMake does."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from orttui.condition.value import MARK, Item, Joined, Value, choices_of, computed, flatten, split_list, unknowable

_PLAIN = r"""\$\([A-Za-z0-9_]*\)|[^\s()\#"\\]|\\."""
# An unquoted argument may hold a quoted stretch, as in -DNAME="a b".
_TOKEN = re.compile(
    rf"""\s+ | \#\[(?P<fence>=*)\[.*?\](?P=fence)\] | \#[^\n]*
    | \[(?P<level>=*)\[\n?(?P<bracket>.*?)\](?P=level)\]
    | "(?P<quoted>(?:[^"\\]++|\\.)*+)"
    | (?P<unquoted>[()]|(?:{_PLAIN})(?:{_PLAIN}|"(?:{_PLAIN}|[ \t])*+")*+)
    | (?P<stray>.)""",
    re.X | re.S,
)
_SPECIAL = re.compile(r"(\\.|\$(?:ENV|CACHE)?\{|\})", re.S)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", ";": "\\;", "\n": ""}


class Reference(NamedTuple):
    """A `${...}` inside an argument."""

    space: str
    """Empty, ENV or CACHE."""
    parts: "list[str | Reference]"


class Argument(NamedTuple):
    """One argument of a CMake command, before its variables are expanded."""

    quoted: bool
    parts: list[str | Reference]
    constant: list[Item] | None
    """The words, when no variable is involved."""
    is_list: bool = False
    """Whether its own text has a `;` that surely divides elements."""


Reader = Callable[[str], Value]


def _parts(text: str) -> list[str | Reference]:
    nest: list[list[str | Reference]] = [[]]
    for index, piece in enumerate(_SPECIAL.split(text)):
        if index % 2 == 0 or (piece == "}" and len(nest) == 1):
            if piece:
                nest[-1].append(piece)
        elif piece == "}":
            nest.pop()
        elif piece[0] == "\\":
            nest[-1].append(_ESCAPES.get(piece[1], piece[1]))
        else:
            reference = Reference(piece[1:-1], [])
            nest[-1].append(reference)
            nest.append(reference.parts)
    if len(nest) > 1:
        raise ValueError(f"a variable reference in {text[:60]} is not closed")
    return nest[0]


def _words(text: str, quoted: bool) -> list[Item]:
    if quoted or (text and ";" not in text):
        return [(text, None)]
    return [(piece.replace("\\;", ";"), None) for piece in split_list(text) if piece]


def parse_arguments(text: str) -> Iterator[Argument]:
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        if kind == "stray":
            raise ValueError("a quote is not closed" if match[0] == '"' else f"stray {match[0]}")
        if kind == "bracket":
            yield Argument(True, [], [(match[kind], None)])
        elif kind in ("quoted", "unquoted"):
            written, quoted = match[kind], kind == "quoted"
            parts = _parts(written) if "$" in written or "\\" in written else [written]
            plain = [part for part in parts if isinstance(part, str)]
            own = "".join(plain)
            is_list = ";" in own and "\\" not in own and "[" not in own
            yield Argument(quoted, parts, _words(own, quoted) if plain == parts else None, is_list)


def _value(reference: Reference, read: Reader) -> Value:
    space, parts = reference
    if not space and len(parts) == 1 and isinstance(parts[0], str):
        return read(parts[0])
    name = _text(parts, read)
    if MARK in name:
        return unknowable(name)
    return read(f"{space}{{{name}}}" if space else name)


def _text(parts: list[str | Reference], read: Reader) -> str:
    if len(parts) == 1 and isinstance(parts[0], str):
        return parts[0]
    pieces = [part if isinstance(part, str) else _value(part, read).text for part in parts]
    text = "".join(pieces)
    return computed(lambda *chosen: "".join(chosen), pieces, text) if MARK in text else text


def _spliced(parts: list[str | Reference], read: Reader) -> Value:
    """`"${queue};${name}"` is a list too, whose items keep their guards."""
    elements: list[list[str | Reference]] = [[]]
    for part in parts:
        first, *others = part.split(";") if isinstance(part, str) else [part]
        elements[-1] += [first] if first else []
        elements += [[other] if other else [] for other in others]
    items: list[Item] = []
    for element in elements:
        if len(element) == 1 and isinstance(element[0], Reference):
            value = _value(element[0], read)
            items += value.items if value.text else [*[item for item in value.items if item[0]], ("", None)]
        else:
            items += flatten([(_text(element, read), None)])
    return Value(tuple(items))


def expand(argument: Argument, read: Reader) -> list[Item]:
    """The words that one argument stands for. `read` gets `ENV{NAME}` for `$ENV{NAME}`."""
    quoted, parts, constant, is_list = argument
    if constant is not None:
        return constant
    if is_list:
        value = _spliced(parts, read)
    elif len(parts) > 1 or isinstance(parts[0], str):
        return _words(_text(parts, read), quoted)
    else:
        value = _value(parts[0], read)
    # A value that is one word whichever choice it takes stays one word.
    if quoted or (value.has_choices and all(choice and ";" not in choice for choice in choices_of(value.text))):
        joined = Joined(value.text)
        joined.value = value
        return [(joined, None)]
    return [(item[0].replace("\\;", ";"), item[1]) if ";" in item[0] else item for item in value.items if item[0]]


def referenced(parts: list[str | Reference]) -> Iterator[str]:
    """The variables named in `${...}`, where the name is written out."""
    for part in parts:
        if isinstance(part, Reference):
            if part.space != "ENV" and len(part.parts) == 1 and isinstance(part.parts[0], str):
                yield part.parts[0]
            yield from referenced(part.parts)
