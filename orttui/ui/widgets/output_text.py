"""Reads a stretch of output of any size by byte offset, a screenful at a time."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from orttui.model.tests import OutputRef
from orttui.model.text import count, decode, one_line
from orttui.read.frames import Frame, frame_of

_LOOK_BACK = 1 << 15
_SEARCH_BLOCK = 1 << 20
_FAILURE_SEARCH_BYTES = 1 << 20
_LINE_HEAD = 1000
# glibc's backtrace with no symbol of the program's own, and the same from Abseil and the sanitizers.
_BARE_FRAME = re.compile(
    rb"[ \t]*(?:[^\s(]{1,300}\((?:__libc_\w+|_start)?\+?(?:0x[0-9a-f]+)?\) ?\[0x[0-9a-f]+\]"
    rb"|(?:@ +|#\d+ +)?0x[0-9a-f]+:? *(?:\(unknown\)|in \?\? \(\)|\([^\s()]{1,300}\+0x[0-9a-f]+\))?) *\r?\n"
)
_FRAME_SIGN = re.compile(rb"0x|#\d")
_ADDRESSES = "addresses"
_LINE_TONES = [
    ("bad", re.compile(rb": (?:Failure$|(?:fatal )?error: )|\[[EF]:onnxruntime|ERROR: \w+Sanitizer|received signal")),
    ("warn", re.compile(rb": warning: |\[W:onnxruntime|WARNING: \w+Sanitizer")),
    ("dim", re.compile(rb"^(?:Stack ?trace:|\.\.\. Google Test internal|  0x[0-9a-f]+: testing::)")),
]


class OutputRow(NamedTuple):
    """One row of the pane, and the bytes that it stands for."""

    start: int
    end: int
    text: str
    tone: str = ""
    """That of its whole line."""
    frame: Frame | None = None


def _frame_at(data: bytes, start: int) -> Frame | None:
    end = data.find(b"\n", start)
    return frame_of(decode(data[start:end])) if end >= 0 else None


def _why_folded(data: bytes, start: int) -> str:
    """For the line that starts here: the library of its stack frame, or that it is only an address."""
    frame = _frame_at(data, start)
    if frame and frame.library:
        return frame.library
    return _ADDRESSES if _BARE_FRAME.match(data, start) else ""


def _fold_text(reasons: list[str]) -> str:
    libraries = ", ".join(dict.fromkeys(reason for reason in reasons if reason != _ADDRESSES))
    if libraries:
        return f"… {count(len(reasons), 'frame')} in {libraries}{' or unknown' if _ADDRESSES in reasons else ''}"
    return f"… {len(reasons)} stack frames that are only addresses"


def _row_end(data: bytes, start: int, width: int) -> int:
    if end := data.find(b"\n", start, start + width + 1) + 1:
        return end
    end = min(start + width, len(data))
    if end < len(data) and (space := data.rfind(b" ", start + width // 2, end) + 1):
        return space
    while start + width - 3 < end < len(data) and data[end] & 0xC0 == 0x80:
        end -= 1
    return end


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

    def _row_of_frames(self, start: int, width: int) -> OutputRow | None:
        """One row for the foldable stack frames that begin here, or for one of the user's, with its place first."""
        data, end, reasons = self.read(start, _LOOK_BACK), 0, []
        while reason := _why_folded(data, end):
            reasons.append(reason)
            end = data.index(b"\n", end) + 1
        if reasons and reasons != [_ADDRESSES]:
            return OutputRow(start, start + end, _fold_text(reasons)[:width], "dim")
        frame = _frame_at(data, 0)
        if frame and frame.file:
            text = f"{frame.number and '#'}{frame.number} {frame.file_name}:{frame.line} {frame.function}"
            return OutputRow(start, start + data.index(b"\n") + 1, one_line(text, width), "note", frame)
        return None

    def rows(self, start: int, count: int, width: int) -> list[OutputRow]:
        """Wraps at words, by bytes, which never overflows: no character is wider than its UTF-8 is long."""
        width = max(width, 8)
        rows: list[OutputRow] = []
        while len(rows) < count:
            floor = max(0, start - _LINE_HEAD)
            data, position = self.read(floor, start - floor + count * (width + 1) + _LINE_HEAD), start - floor
            while position < len(data) and len(rows) < count:
                line_start = data.rfind(b"\n", max(0, position - _LINE_HEAD), position) + 1
                may_be_a_frame = position == line_start and _FRAME_SIGN.search(data, position, position + _LINE_HEAD)
                if may_be_a_frame and (row := self._row_of_frames(floor + position, width)):
                    rows.append(row)
                    start = row.end
                    break
                end = _row_end(data, position, width)
                text = decode(data[position:end].rstrip(b"\r\n")).replace("\t", " ")
                line = data[line_start : line_start + _LINE_HEAD].partition(b"\n")[0]
                tone = next((tone for tone, pattern in _LINE_TONES if pattern.search(line)), "")
                rows.append(OutputRow(floor + position, floor + end, text, tone))
                position = end
            else:
                break
        return rows

    def back(self, offset: int, count: int, width: int) -> int:
        """The start of the row so many rows before the one at this offset."""
        width = max(width, 8)
        while count > 0 and offset > 0:
            floor = max(0, offset - _LOOK_BACK)
            data = self.read(floor, offset - floor + _LINE_HEAD)
            line_start = data.rfind(b"\n", 0, offset - floor - 1) + 1
            if not line_start and floor:
                return max(floor, offset - count * width)  # inside a huge line any offset will do
            while line_start and _why_folded(data, line_start):
                previous = data.rfind(b"\n", 0, line_start - 1) + 1
                if not _why_folded(data, previous):
                    break
                line_start = previous
            line_start += floor
            most = 1 if self._row_of_frames(line_start, width) else (offset - line_start) // (width // 2) + 1
            starts = [row.start for row in self.rows(line_start, most, width) if row.start < offset][-count:]
            offset, count = min(starts, default=line_start), count - max(1, len(starts))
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

    def start_of(self, frame: Frame) -> int:
        """Of the line before that frame's, which gives it its context."""
        data, previous, start = self.read(0, _FAILURE_SEARCH_BYTES), 0, 0
        for line in data.split(b"\n"):
            if frame_of(decode(line)) == frame:
                return previous
            previous, start = start, start + len(line) + 1
        return 0

    def first_failure(self) -> int:
        """Where the first failure starts, if that is near enough to find at once."""
        data = self.read(0, _FAILURE_SEARCH_BYTES)
        found = re.search(rb": (?:Failure\n|(?:fatal )?error: )|received signal SIG|ERROR: \w+Sanitizer", data)
        return data.rfind(b"\n", 0, found.start()) + 1 if found else 0
