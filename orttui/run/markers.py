"""Splits a stream of gtest output into its markers and the text between them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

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
_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_LONGEST_LINE = 1 << 18
_LONGEST_MARKER = 1 << 16


class Marker(NamedTuple):
    kind: str
    rest: str
    raw: bytes


class MarkerScanner:
    """Gives the same markers however the stream is cut into chunks, in bounded memory."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> Iterator[bytes | Marker]:
        data = self._unfinished + data
        end = data.rfind(b"\n") + 1
        if len(data) - end > _LONGEST_LINE:
            end = len(data) - _LONGEST_MARKER
        text, self._unfinished = data[:end], data[end:]
        if b"\x1b" in text:
            text = _COLOUR.sub(b"", text)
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

    def finish(self) -> Iterator[bytes | Marker]:
        return self.feed(b"\n" if self._unfinished else b"")
