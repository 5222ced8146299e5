"""Splits a stream of gtest output into its markers and the text between them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orttui.model.lines import LineBuffer
from orttui.model.text import without_escapes

RUN, OK, FAILED, SKIPPED, BANNER, RULE = "RUN", "OK", "FAILED", "SKIPPED", "==========", "----------"

# A marker may follow other text on its line.
_MARKER = re.compile(rb"\[( RUN      |       OK |  FAILED  |  SKIPPED |==========|----------)\] ([^\n]*)\n")
_KINDS = {
    b" RUN      ": RUN,
    b"       OK ": OK,
    b"  FAILED  ": FAILED,
    b"  SKIPPED ": SKIPPED,
    b"==========": BANNER,
    b"----------": RULE,
}


class Marker(NamedTuple):
    """One of gtest's own lines, such as `[ RUN      ] Suite.Test`."""

    kind: str
    rest: str
    raw: bytes


class MarkerScanner:
    """Gives the same markers however the stream is cut into chunks, in bounded memory."""

    def __init__(self) -> None:
        self._lines = LineBuffer()

    def feed(self, data: bytes) -> Iterator[bytes | Marker]:
        return self._split(self._lines.feed(data))

    def finish(self) -> Iterator[bytes | Marker]:
        return self._split(self._lines.flush())

    @staticmethod
    def _split(lines: bytes) -> Iterator[bytes | Marker]:
        text = without_escapes(lines)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n")
        position = 0
        for match in _MARKER.finditer(text) if b"[" in text else ():
            if match.start() > position:
                yield text[position : match.start()]
            yield Marker(_KINDS[match[1]], match[2].decode("utf-8", "replace"), match[0])
            position = match.end()
        if position < len(text):
            yield text[position:]
