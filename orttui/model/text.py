"""Makes untrusted text safe to show, and numbers easy to read."""

import re
from collections.abc import Collection
from itertools import islice

_ESCAPE_PATTERN = r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B])"
_ESCAPE = re.compile(_ESCAPE_PATTERN)
_ESCAPE_BYTES = re.compile(_ESCAPE_PATTERN.encode())
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def without_escapes(data: bytes) -> bytes:
    """Drops colours and other terminal escapes."""
    return _ESCAPE_BYTES.sub(b"", data) if b"\x1b" in data else data


def printable(text: str) -> str:
    """Drops terminal escapes and replaces every other control character but tab and newline."""
    if text.isprintable():
        return text
    return _CONTROL.sub("\ufffd", _ESCAPE.sub("", text).replace("\r\n", "\n"))


def decode(data: bytes) -> str:
    return printable(data.decode("utf-8", "replace"))


def one_line(text: str, width: int = 10_000) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_names(names: Collection[str], most: int = 6) -> str:
    """The first few of them, and how many more there are."""
    shown = ", ".join(one_line(name, 120) for name in islice(names, most))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s"
