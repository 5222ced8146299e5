"""Reads a stretch of output of any size by byte offset, a screenful at a time."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from orttui.model.tests import OutputRef
from orttui.model.text import decode

_LOOK_BACK = 1 << 15
_SEARCH_BLOCK = 1 << 20
FAILURE_SEARCH_BYTES = 1 << 20


class OutputRow(NamedTuple):
    start: int
    end: int
    text: str


class OutputText:
    """Offsets count from the start of the stretch."""

    def __init__(self, source: OutputRef | bytes) -> None:
        self.source = source

    @property
    def size(self) -> int:
        """0 once the file has been pruned."""
        if isinstance(self.source, bytes):
            return len(self.source)
        try:
            on_disk = max(0, Path(self.source.path).stat().st_size - self.source.offset)
        except OSError:
            return 0
        return on_disk if self.source.length < 0 else min(on_disk, self.source.length)

    def read(self, start: int, length: int) -> bytes:
        if isinstance(self.source, bytes):
            return self.source[start : start + length]
        if self.source.length >= 0:
            length = max(0, min(length, self.source.length - start))
        try:
            with Path(self.source.path).open("rb") as file:
                file.seek(self.source.offset + start)
                return file.read(length)
        except OSError:
            return b""

    def rows(self, start: int, count: int, width: int) -> list[OutputRow]:
        """Wraps by bytes, which never overflows: no character is wider than its UTF-8 is long."""
        width = max(width, 8)
        data = self.read(start, count * (width + 1) + 4)
        rows: list[OutputRow] = []
        position = 0
        while position < len(data) and len(rows) < count:
            end = data.find(b"\n", position, position + width + 1) + 1
            if not end:
                end = min(position + width, len(data))
                while position + width - 3 < end < len(data) and data[end] & 0xC0 == 0x80:
                    end -= 1
            text = decode(data[position:end].rstrip(b"\r\n")).replace("\t", " ")
            rows.append(OutputRow(start + position, start + end, text))
            position = end
        return rows

    def back(self, offset: int, count: int, width: int) -> int:
        """The start of the row so many rows before the one at this offset."""
        width = max(width, 8)
        while count > 0 and offset > 0:
            floor = max(0, offset - _LOOK_BACK)
            newline = self.read(floor, offset - 1 - floor).rfind(b"\n")
            if newline < 0 and floor:
                return max(floor, offset - count * width)  # inside a huge line any offset will do
            line_start = floor + newline + 1
            rows = self.rows(line_start, (offset - line_start) // (width - 3) + 1, width)
            starts = [row.start for row in rows if row.start < offset][-count:] or [line_start]
            offset, count = starts[0], count - len(starts)
        return offset

    def row_start(self, offset: int, width: int) -> int:
        return self.back(offset + 1, 1, width)

    def find(self, needle: str, start: int, *, backwards: bool, stop: Callable[[], bool]) -> int | None:
        """The next match from `start` on, or the last one before it. ASCII case is ignored."""
        pattern = needle.encode(errors="replace").lower()
        blocks = range(start, 0, -_SEARCH_BLOCK) if backwards else range(start, self.size, _SEARCH_BLOCK)
        for edge in blocks:
            if stop():
                break
            first = max(0, edge - _SEARCH_BLOCK) if backwards else edge
            data = self.read(first, (edge - first if backwards else _SEARCH_BLOCK) + len(pattern) - 1).lower()
            if (found := data.rfind(pattern) if backwards else data.find(pattern)) >= 0:
                return first + found
        return None

    def first_failure(self) -> int:
        """Where the first failure starts, if that is near enough to find at once."""
        data = self.read(0, FAILURE_SEARCH_BYTES)
        found = re.search(rb": (?:Failure\n|(?:fatal )?error: )", data)
        return data.rfind(b"\n", 0, found.start()) + 1 if found else 0
