"""Reads a stats file as its author meant it, however an editor or a spreadsheet saved it."""

import csv
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from orttui.stats.file.rows import HEADER, SIZE_LIMIT, Sizes
from orttui.system.files import encoding_of

_CLEAN = re.compile(r"([^\s,\"#\ufeff](?:[^,]*[^\s,])?)" + r",([0-9]{1,19})" * 4)
_LIKE_A_ROW = re.compile(r"_\d{10,20}\b|(?:[,;\t] ?\"?-?\d+\"?){3}")
_COLUMNS = HEADER[1:].split(",")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,'\u2019\s])\d{3}(?:\1\d{3})*|(?:\.\d{3}){2,})(?:[.,]0{1,2})?")
_DECIMAL = re.compile(r"\+?\d{1,40}(?:[.,]\d{0,40})?(?:[eE][+-]?\d{1,2})?")
_ONE_DOT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_SEPARATORS = ",;\t|"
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


def _size(cell: str, separator: str) -> int:
    if _ONE_DOT.fullmatch(cell):
        # Spreadsheets separate by semicolons where the comma is the decimal mark.
        if separator != ";":
            raise ValueError(f"{cell} may be a fraction or thousands: write it in plain digits")
        cell = cell.replace(".", "")
    if _GROUPED.fullmatch(cell):
        cell = re.sub(r"[.,]0{1,2}$|\D", "", cell)
    if _DECIMAL.fullmatch(cell):
        value = Decimal(cell.replace(",", "."))
        if value == int(value) < SIZE_LIMIT:
            return int(value)
    raise ValueError(f"{cell[:30]!r} is not a whole number of bytes from 0 up")


def _splittings(line: str) -> Iterator[tuple[str, list[str]]]:
    for separator in _SEPARATORS:
        if separator in line and len(line) < csv.field_size_limit():
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            yield separator, [cell.strip(_PADDING) for cell in cells]
    yield " ", line.split()


def _header_columns(line: str) -> list[int] | None:
    """Where the key and the four sizes stand, if this line is a header that names them."""
    for _, cells in _splittings(line):
        names = [cell.lstrip("# ").lower().replace(" ", "_") for cell in cells]
        if set(_COLUMNS) <= set(names):
            return [names.index(name) for name in _COLUMNS]
    return None


def _row(line: str, columns: list[int] | None, known: Container[str]) -> tuple[str, Sizes]:
    verbatim, *rest = line.split(",")
    cause = ""
    for separator, cells in _splittings(",".join(["key", *rest]) if verbatim in known else line):
        filled = [index for index, cell in enumerate(cells) if cell]
        if columns and len(cells) > max(columns):
            # A number beyond the named columns means that the cells have shifted.
            shifted = any(cell.isdecimal() for cell in cells[max(columns) + 1 :])
            cells = [] if shifted else [cells[index] for index in columns]
        elif filled:
            cells = cells[filled[0] : filled[-1] + 1]
        if len(cells) == 5 and cells[0] and "," not in cells[0]:
            try:
                sizes = tuple(_size(cell, separator) for cell in cells[1:])
            except ValueError as error:
                cause = cause or str(error)
            else:
                return verbatim if verbatim in known else cells[0], sizes
    raise ValueError(cause or "it is not a key followed by four sizes")


def read_leniently(data: bytes, known: Container[str] = ()) -> LenientReading:
    """`known` keys are taken verbatim, as a node's name may start with a space or a quote."""
    encoding = encoding_of(data)
    text = data.decode(encoding, "replace" if encoding == "utf-16" else "surrogateescape")
    reading = LenientReading(text_lines=re.split(r"\r*\n|\r", text) if "\r" in text else text.split("\n"))
    columns = None
    for number, line in enumerate(reading.text_lines, 1):
        sizes: Sizes
        if clean := _CLEAN.fullmatch(line):
            key, inputs, weights, dynamic, temporary = clean.groups()
            sizes = int(inputs), int(weights), int(dynamic), int(temporary)
            reading.clean_rows += 1
        elif not (content := line.strip(_PADDING + _SEPARATORS + '"')):
            continue
        elif "input" in line.lower() and (named := _header_columns(line)):
            columns = named
            continue
        elif content[0] == "#" or not (reading.rows or _LIKE_A_ROW.search(line)):
            reading.comments.append(content if content[0] == "#" else f"# {content}")
            continue
        else:
            try:
                key, sizes = _row(line, columns, known)
            except ValueError as error:
                reading.unreadable[number] = str(error)
                reading.comments.append(f"# unreadable: {line}")
                continue
        if key in reading.rows:
            reading.repeated.append(key)
        reading.rows[key], reading.lines[key] = sizes, number
    return reading
