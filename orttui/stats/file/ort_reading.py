"""Reads a stats file exactly as ONNX Runtime does on Linux, mistakes included."""

import re
from typing import NamedTuple

from orttui.model.text import count, one_line
from orttui.stats.file.rows import SIZE_LIMIT, Sizes

# std::stoull: it skips white space, wraps a negative number around and stops at the first other character.
_STOULL = re.compile(r"[ \t-\r]*([+-]?)0*([0-9]+)")


class OrtReading(NamedTuple):
    rows: dict[str, Sizes]
    rejections: dict[int, str]
    """By line. ONNX Runtime stops at the first, and opens no session."""


def _size(field: str) -> int:
    if field.isdigit() and field.isascii() and len(field) < 20:
        return int(field)
    match = _STOULL.match(field)
    if not match:
        raise ValueError(f"{one_line(field, 30)!r} is not a number (a header must start with #)")
    if len(match[2]) > 20 or int(match[2]) >= SIZE_LIMIT:
        raise ValueError(f"{one_line(field, 30)} does not fit 64 bits")
    return int(match[1] + match[2]) % SIZE_LIMIT


def _why_not_five(line: str, fields: int) -> str:
    if "\0" in line:
        return "the file is UTF-16, and onnxruntime reads plain bytes"
    if not line.strip():
        return "a blank line that holds a carriage return (CRLF) or spaces is not empty to onnxruntime"
    if "\r" in line.rstrip():
        return "its lines end in a carriage return alone"
    if line.lstrip("\ufeff \t").startswith("#"):
        return "a byte order mark (BOM) or a space stands before the # of this comment"
    for separator, name in ((";", "semicolons"), ("\t", "tabs")):
        if line.count(separator) >= 4:
            return f"its fields are separated by {name}, not commas"
    return f"it has {count(fields, 'comma-separated field')}, not 5"


def read_as_ort(data: bytes) -> OrtReading:
    reading = OrtReading({}, {})
    for number, line in enumerate(data.decode("utf-8", "surrogateescape").split("\n"), 1):
        if not line or line[0] == "#":
            continue
        key, *fields = line.split(",")
        if len(fields) != 4:
            reading.rejections[number] = _why_not_five(line, len(fields) + 1)
        elif key:
            try:
                reading.rows[key] = tuple(map(_size, fields))
            except ValueError as error:
                hidden_comment = "\0" in line or line.lstrip("\ufeff \t").startswith("#")
                reading.rejections[number] = _why_not_five(line, 5) if hidden_comment else str(error)
    return reading
