"""Keeps what matters from a stretch of output of any size: its failures, its start and its end."""

import re
from collections.abc import Mapping

from orttui.model.tests import Failure
from orttui.model.text import decode

Notices = Mapping[str, bytes]
TOO_MANY_FAILURES = Failure("It has more different failures than orttui keeps.")
TOLERANCE_FAILURE = "The difference between"

_HEAD = re.compile(rb": (?:(Failure|Skipped)\n|(error): )")
_PLACE = re.compile(r"(.+?)(?::(\d+)|\((\d+)\))|.*(unknown file)")
# gtest doesn't mark the end of a message. These lines are known not to be part of it.
_MESSAGE_END = re.compile(
    rb"\n(?:\n|Stack ?trace:|Google Test trace:|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+ \[|[IWEF]\d{4} \d\d:\d\d)"
)
_MESSAGE_BYTES = 16_384
_EXCERPT_BYTES = 8192
_MOST_FAILURES = 500


class Capture:
    __slots__ = ("_failures", "_head", "_open_message", "_tail", "_wanted", "notices", "skip_reason")

    def __init__(self, notices: Notices | None = None) -> None:
        self._wanted = notices
        self._failures: dict[object, Failure] = {}
        self._head = self._tail = self._open_message = b""
        self.notices: tuple[str, ...] = ()
        self.skip_reason = ""

    def add(self, data: bytes) -> None:
        room = _EXCERPT_BYTES - len(self._head)
        self._head += data[:room]
        if len(data) > room:
            self._tail = (self._tail + data[max(room, len(data) - _EXCERPT_BYTES) :])[-_EXCERPT_BYTES:]
        if self._wanted:
            self.notices += tuple(
                name for name, text in self._wanted.items() if name not in self.notices and text in data
            )
        if self._open_message or b": " in data:
            self._scan(self._open_message + data, final=False)

    def add_failure(self, failure: Failure) -> None:
        # One tolerance check can fail for each of a million elements.
        key = (failure.file, failure.line) if failure.text.startswith(TOLERANCE_FAILURE) else failure
        if key not in self._failures and len(self._failures) >= _MOST_FAILURES:
            key = failure = TOO_MANY_FAILURES
        self._failures.setdefault(key, failure)

    def _scan(self, text: bytes, *, final: bool) -> None:
        self._open_message = b""
        heads = []
        for match in _HEAD.finditer(text):
            start = max(text.rfind(b"\n", max(0, match.start() - 1000), match.start()) + 1, match.start() - 1000)
            place = _PLACE.fullmatch(decode(text[start : match.start()]))
            # Only MSVC's form is `file(line): error:`; GCC's `file:line: error:` is not gtest speaking.
            if place and not (match[2] and place[2]):
                heads.append((start, match, place))
        for index, (start, match, place) in enumerate(heads):
            is_last = index == len(heads) - 1
            stop = min(len(text) if is_last else heads[index + 1][0], match.end() + _MESSAGE_BYTES)
            end = _MESSAGE_END.search(text, match.end() - 1, stop)
            if is_last and not end and not final and stop == len(text):
                self._open_message = text[start:]
                return
            message = decode(text[match.end() : end.start() if end else stop]).strip()
            if match[1] == b"Skipped":
                self.skip_reason = self.skip_reason or message
            else:
                self.add_failure(Failure(message, place[1] or "", int(place[2] or place[3] or 0)))

    def failures(self) -> tuple[Failure, ...]:
        """Call it when the stretch is over."""
        if self._open_message:
            self._scan(self._open_message, final=True)
        return tuple(self._failures.values())

    @property
    def excerpt(self) -> str:
        gap = b"\n...\n" if len(self._tail) == _EXCERPT_BYTES else b""
        return decode(self._head + gap + self._tail)


def failures_in(message: str) -> tuple[Failure, ...]:
    """The failures in a report's message, read as they would be from the console."""
    message = message.strip().replace("\r\n", "\n")
    first, _, rest = message.partition("\n")
    if not _HEAD.search(first.encode(errors="replace") + b"\n"):
        place = first.removesuffix(":")
        has_place = rest and re.fullmatch(r".+:\d+|unknown file", place)
        message = f"{place}: Failure\n{rest}" if has_place else f"unknown file: Failure\n{message}"
    capture = Capture()
    capture.add(message.encode(errors="replace") + b"\n")
    return capture.failures()
