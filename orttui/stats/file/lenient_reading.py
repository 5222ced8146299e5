"""Reads a stats file as its author meant it, whatever separators, quotes and encoding it was saved with."""

import csv
import re
from collections.abc import Container
from dataclasses import dataclass, field
from decimal import Decimal

from orttui.stats.file.rows import SIZE_LIMIT, Sizes
from orttui.system.files import encoding_of

_CLEAN = re.compile(r"([^\s,\"#\ufeff](?:[^,]*[^\s,])?)" + r",([0-9]{1,19})" * 4)
_LIKE_A_ROW = re.compile(r"_\d{10,20}\b|(?:[,;\t] ?\"?-?\d+\"?){3}")
_WHOLE_NUMBER = re.compile(r"\+?\d{1,40}(?:\.0{0,2}|(?:\.\d{1,40})?[eE]\+?\d{1,2})?")
_SEPARATORS = ",;\t"
_PADDING = " \t\xa0\ufeff\u200b\x1a"


@dataclass
class LenientReading:
    rows: dict[str, Sizes] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each key last stands."""
    repeated: list[str] = field(default_factory=list)
    unreadable: dict[int, str] = field(default_factory=dict)
    """The cause, by line."""
    comments: list[str] = field(default_factory=list)
    """What a rewrite keeps besides the rows: comments, titles and unreadable lines."""
    text_lines: list[str] = field(default_factory=list)
    clean_rows: int = 0
    """Lines spelt as onnxruntime writes them."""


def _size(cell: str) -> int:
    """A size such as 12.800 may be a fraction or thousands, so it is refused."""
    if _WHOLE_NUMBER.fullmatch(cell) and (value := Decimal(cell)) == int(value) < SIZE_LIMIT:
        return int(value)
    raise ValueError(f"{cell[:30]!r} is not a whole number of bytes from 0 up")


def _row(line: str, known: Container[str]) -> tuple[str, Sizes]:
    verbatim, *rest = line.split(",")
    if verbatim in known:
        line = ",".join(["key", *rest])
    for separator in _SEPARATORS if len(line) < csv.field_size_limit() else ():
        cells = next(csv.reader([line.rstrip(_SEPARATORS)], delimiter=separator, skipinitialspace=True))
        key, *sizes = (cell.strip(_PADDING) for cell in cells)
        if len(sizes) == 4 and key and "," not in key:
            return verbatim if verbatim in known else key, tuple(map(_size, sizes))
    raise ValueError("it is not a key followed by four sizes")


def read_leniently(data: bytes, known: Container[str] = ()) -> LenientReading:
    """`known` keys are taken verbatim, as a node's name may start with a space or a quote."""
    encoding = encoding_of(data)
    text = data.decode(encoding, "replace" if encoding == "utf-16" else "surrogateescape")
    reading = LenientReading(text_lines=re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n"))
    for number, line in enumerate(reading.text_lines, 1):
        sizes: Sizes
        if clean := _CLEAN.fullmatch(line):
            key, inputs, weights, dynamic, temporary = clean.groups()
            sizes = int(inputs), int(weights), int(dynamic), int(temporary)
            reading.clean_rows += 1
        elif not (content := line.strip(_PADDING + _SEPARATORS + '"')) or "initializers_sizes" in line:
            continue
        elif content[0] == "#" or not (reading.rows or _LIKE_A_ROW.search(line)):
            reading.comments.append(content if content[0] == "#" else f"# {content}")
            continue
        else:
            try:
                key, sizes = _row(line, known)
            except ValueError as error:
                reading.unreadable[number] = str(error)
                reading.comments.append(f"# unreadable: {line}")
                continue
        if key in reading.rows:
            reading.repeated.append(key)
        reading.rows[key], reading.lines[key] = sizes, number
    return reading
