"""Keeps what matters from a stretch of output of any size: its failures, its start and its end."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from orttui.model.assertion import TOLERANCE_FAILURE, Form, assertion_of, names_provider, without_numbers
from orttui.model.lines import LineBuffer
from orttui.model.tests import Failure, Trace
from orttui.model.text import decode

Notices = Mapping[str, bytes]
TOO_MANY_FAILURES = Failure("It has more different failures than orttui keeps.")

_HEAD = re.compile(rb": (?:(Failure|Skipped)\n|(error): )")
_PLACE = re.compile(r"(.+?)(?::(\d{1,9})|\((\d{1,9})\))|.*(unknown file)")
_LOG_LINE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+ \[|[IWEF]\d{4} \d\d:\d\d"
_TEXT_END = re.compile(rf"\n(?:\n|Stack ?trace:|Google Test trace:|{_LOG_LINE})")
# gtest marks the end of a message only in these cases. Otherwise it runs on until a logger speaks.
_SURE_END = re.compile(r'\n(?=Google Test trace:\n|Stack trace:\n)|" thrown in [^\n]{1,80}\.(?=\n)')
_LOGGED = re.compile(rf"\n(?:{_LOG_LINE})")
_FRAMES = re.compile(r"(?m)^Stacktrace:\n(?:(?=[^\n]*?(?:0x[0-9a-fA-F]{4}|\(\d+\): |\w!\w|\?\?\?))[^\n\"]*\n)*")
_TRACES = re.compile(r"\n?Google Test trace:\n")
_TRACES_END = re.compile(rf"\n(?:Stack trace:\n|\n(?![^\n]+?(?::\d+|\(\d+\)): )|{_LOG_LINE})")
_TRACE = re.compile(r"(?m)^([^\n]{1,1000}?)(?::(\d{1,9})|\((\d{1,9})\)): ")
_PLAIN_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))  # these need no cleaning, which is slow
_TEXT_BYTES = 16_384
_MESSAGE_BYTES = 1 << 18
_EXCERPT_BYTES = 8192
_LONGEST_PLACE = 1000
_MOST_FAILURES = 500


class _Head(NamedTuple):
    """The line that opens a failure or a skip."""

    start: int
    end: int
    skipped: bool
    file: str
    line: int


@lru_cache(maxsize=64)
def _place(data: bytes) -> re.Match[str] | None:
    return _PLACE.fullmatch(decode(data))


def _heads(data: bytes) -> Iterator[_Head]:
    for match in _HEAD.finditer(data):
        earliest = max(0, match.start() - _LONGEST_PLACE)
        start = max(data.rfind(b"\n", earliest, match.start()) + 1, earliest)
        place = _place(data[start : match.start()])
        # Only MSVC's form is `file(line): error:`; GCC's `file:line: error:` is not gtest speaking.
        if place and not (match[2] and place[2]):
            yield _Head(start, match.end(), match[1] == b"Skipped", place[1] or "", int(place[2] or place[3] or 0))


@lru_cache(maxsize=64)
def _listed_traces(text: str) -> tuple[Trace, ...]:
    places = list(_TRACE.finditer(text))
    stops = [*(place.start() for place in places[1:]), len(text)]
    return tuple(
        Trace(text[place.end() : stop].strip(), place[1], int(place[2] or place[3]))
        for place, stop in zip(places, stops, strict=False)
    )


def _traces(body: str, start: int) -> tuple[tuple[Trace, ...], int]:
    """The traces at `start`, and where they end."""
    if not (title := _TRACES.match(body, start)):
        return (), start
    if closed := _TRACES_END.search(body, title.end() - 1):
        end = closed.start()
    else:  # the test's own prints may follow
        last = max((place.end() for place in _TRACE.finditer(body, title.end())), default=title.end() - 1)
        end = body.index("\n", last)
    return _listed_traces(body[title.end() : min(end, title.end() + _TEXT_BYTES)]), end


def _read_message(head: _Head, data: bytes) -> tuple[Failure, str]:
    """The failure, and the output after the part that is surely its own."""
    text = decode(data) if data.translate(None, _PLAIN_BYTES) else data.decode()
    body = f"\n{text}" + ("" if data.endswith(b"\n") else "\n")
    sure = _SURE_END.search(body)
    logged = None if sure else _LOGGED.search(body)
    end = sure.end() if sure else logged.start() if logged else len(body)
    paragraph = _TEXT_END.search(body)
    split = min(paragraph.start() if paragraph else end, end, _TEXT_BYTES + 1)
    rest = _FRAMES.sub("", body[split:end]).strip() if split < end else ""
    if len(rest) > 2 * _EXCERPT_BYTES:
        rest = f"{rest[:_EXCERPT_BYTES]}\n...\n{rest[-_EXCERPT_BYTES:]}"
    traces, after = _traces(body, end) if sure else ((), split)
    return Failure(body[:split].strip(), head.file, head.line, rest, traces), body[after:]


def after_failures(output: str) -> str:
    """What was printed after the last failure's message."""
    data = output.encode(errors="replace")
    heads = list(_heads(data))
    return _read_message(heads[-1], data[heads[-1].end :])[1] if heads else output


class _Tally:
    """Counts the failures that are the same, in bounded memory."""

    def __init__(self) -> None:
        self.failures: dict[object, Failure] = {}
        self._misses: dict[object, float] = {}

    @staticmethod
    def _key(failure: Failure) -> tuple[object, float]:
        """One tolerance check can fail for each of a million elements, so its numbers are left out."""
        if failure.text.startswith(TOLERANCE_FAILURE) and (found := assertion_of(failure)).form is Form.TOLERANCE:
            text = f"{found.check} {found.unbounded} {without_numbers(found.message)}"
            return (text, failure.file, failure.line, failure.traces), found.miss
        return (failure.text, failure.rest, failure.file, failure.line, failure.traces), 0.0

    def add(self, failure: Failure, *, again: bool = False) -> None:
        """With `again`, it comes from another run of the test, so the counts don't add up."""
        key, miss = self._key(failure)
        if key not in self.failures and len(self.failures) >= _MOST_FAILURES:
            failure = failure._replace(rest="", traces=tuple(filter(names_provider, failure.traces)))
            key, miss = self._key(failure)
        if key not in self.failures and len(self.failures) >= 2 * _MOST_FAILURES:
            self.failures[None] = TOO_MANY_FAILURES
            return
        if known := self.failures.get(key):
            times = max(known.times, failure.times) if again else known.times + failure.times
            failure = (failure if miss > self._misses[key] else known)._replace(times=times)
        self.failures[key], self._misses[key] = failure, max(miss, self._misses.get(key, 0.0))


def tallied(*runs: Iterable[Failure]) -> tuple[Failure, ...]:
    """A test's failures with the repeats counted. Over several runs of it, each gets its highest count."""
    whole = _Tally()
    for failures in runs:
        run = _Tally()
        for failure in failures:
            run.add(failure)
        for failure in run.failures.values():
            whole.add(failure, again=True)
    return tuple(whole.failures.values())


class Capture:
    """Collects the failures, the skip reason and an excerpt from one stretch of output."""

    __slots__ = ("_head", "_lines", "_message", "_open", "_tail", "_tally", "_wanted", "notices", "skip_reason")

    def __init__(self, notices: Notices | None = None) -> None:
        self._wanted = notices
        self._tally: _Tally | None = None
        self._head = self._tail = self._message = b""
        self._lines = LineBuffer()
        self._open: _Head | None = None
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
        self._scan(self._lines.feed(data))

    def add_failure(self, failure: Failure) -> None:
        self._tally = self._tally or _Tally()
        self._tally.add(failure)

    def _scan(self, lines: bytes) -> None:
        position = 0
        for head in _heads(lines):
            self._extend(lines, position, head.start)
            self._close()
            self._open, position = head, head.end
        self._extend(lines, position, len(lines))

    def _extend(self, lines: bytes, start: int, end: int) -> None:
        if self._open:
            self._message += lines[start : min(end, start + _MESSAGE_BYTES - len(self._message))]

    def _close(self) -> None:
        if head := self._open:
            message, stack_title, _ = self._message.partition(b"\nStack trace:\n")
            failure, _ = _read_message(head, message + stack_title)
            self._open, self._message = None, b""
            if head.skipped:
                self.skip_reason = self.skip_reason or failure.text
            else:
                self.add_failure(failure)

    def failures(self) -> tuple[Failure, ...]:
        """Call it when the stretch is over."""
        if last_line := self._lines.flush():
            self._scan(last_line)
        self._close()
        return tuple(self._tally.failures.values()) if self._tally else ()

    def failures_or_last_lines(self) -> tuple[Failure, ...]:
        """For a failed test that is not gtest's: it may print no failure in gtest's form."""
        last_lines = "\n".join(self.excerpt.strip().split("\n")[-3:])
        return self.failures() or ((Failure(last_lines),) if last_lines else ())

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
