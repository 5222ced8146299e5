"""Reads a stats file as its author meant it, however an editor or a spreadsheet saved it."""

import csv
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from orttui.stats.file.rows import HEADER, SIZE_LIMIT, Sizes
from orttui.system.files import encoding_of

_CLEAN = re.compile(r"([^\s,\"#\ufeff](?:[^,]*[^\s,])?)" + r",([0-9]{1,19})" * 4)
_KEY = re.compile(r"_\d{10,20}\b")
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


def _size(cell: str) -> int:
    if _ONE_DOT.fullmatch(cell):
        raise ValueError(f"{cell} may be a fraction or thousands: write it in plain digits")
    if _GROUPED.fullmatch(cell):
        cell = re.sub(r"[.,]0{1,2}$|\D", "", cell)
    if _DECIMAL.fullmatch(cell):
        value = Decimal(cell.replace(",", "."))
        if value == int(value) < SIZE_LIMIT:
            return int(value)
    raise ValueError(f"{cell[:30]!r} is not a whole number of bytes from 0 up")


def _splittings(line: str) -> Iterator[list[str]]:
    for separator in _SEPARATORS:
        if separator in line and len(line) < csv.field_size_limit():
            cells = [
                cell.strip(_PADDING)
                for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
            filled = [index for index, cell in enumerate(cells) if cell]
            yield cells[filled[0] : filled[-1] + 1] if filled else []
    yield line.split()


def _row(line: str, known: Container[str]) -> tuple[str, Sizes]:
    cause = ""
    for cells in _splittings(line):
        if len(cells) == 5 and "," not in cells[0]:
            verbatim = line.partition(",")[0]
            try:
                return verbatim if verbatim in known else cells[0], tuple(map(_size, cells[1:]))
            except ValueError as error:
                cause = cause or str(error)
    raise ValueError(cause or "it is not a key followed by four sizes")


def read_leniently(data: bytes, known: Container[str] = ()) -> LenientReading:
    """`known` keys are taken verbatim, as a node's name may start with a space or a quote."""
    encoding = encoding_of(data)
    text = data.decode(encoding, "replace" if encoding == "utf-16" else "surrogateescape")
    reading = LenientReading(text_lines=re.split(r"\r*\n|\r", text))
    for number, line in enumerate(reading.text_lines, 1):
        if clean := _CLEAN.fullmatch(line):
            key, sizes = clean[1], tuple(map(int, clean.groups()[1:]))
        elif not (content := line.strip(_PADDING + _SEPARATORS + '"')):
            continue
        elif content.startswith("#") or not (
            reading.rows or _KEY.search(line) or re.search(r"[,;]\s*-?\d", line)
        ):
            if re.findall(r"\w+", content.lower()) != re.findall(r"\w+", HEADER):
                reading.comments.append(content if content.startswith("#") else f"# {content}")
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
