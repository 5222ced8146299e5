"""Takes the lines of a verbose log out of a process's output, and reads from them what each test ran."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from orttui.model.sessions import CPU, Sessions
from orttui.read.session_patterns import Continued, Patterns, SessionPatterns

_MOST_NAMES = 500


class Observing(NamedTuple):
    """How the sessions of a run or a log are observed."""

    patterns: SessionPatterns
    keeps_lines: bool
    """The user asked for the verbose log, so the stored output has it. Nothing is judged by it either way."""


class Part(NamedTuple):
    """Some lines of output."""

    text: bytes
    is_extra: bool


@lru_cache(maxsize=4)
def _runs_of_lines(starts: Patterns) -> re.Pattern[bytes]:
    """The first line is spelled out, since `re` searches far faster for a pattern that does not start with a repeat."""
    line = b"(?:" + b"|".join(start.pattern for start in starts) + rb").*+\n"
    return re.compile(line + b"(?:" + line + b")*+")


def _matches(patterns: Patterns, text: bytes) -> Iterator[re.Match[bytes]]:
    for pattern in patterns:
        yield from pattern.finditer(text)


def _first(patterns: Patterns, text: bytes) -> int | None:
    return min((match.start() for pattern in patterns if (match := pattern.search(text))), default=None)


class _Tally:
    """What the lines of one test have shown so far."""

    def __init__(self, patterns: SessionPatterns) -> None:
        self._patterns = patterns
        self._opened = 0
        self._started = self._hidden = False
        self._providers: set[str] = set()
        self._fell_back: set[str] = set()
        self._operators: set[str] = set()
        self._optimisers: set[str] = set()
        self._asked: set[str] = set()
        self._placed: set[str] = set()
        """This and `_asked` are those of the latest session."""

    def _add_names(self, names: set[str], patterns: Patterns, lines: bytes) -> None:
        for match in _matches(patterns, lines):
            if match[1] and len(names) < _MOST_NAMES:
                name = match[1].decode(errors="replace")
                names.add(self._patterns.providers.get(name, name))

    def _end_session(self) -> None:
        self._providers |= self._placed
        if self._placed == {CPU}:
            self._fell_back |= self._asked - {CPU}
        self._asked, self._placed = set(), set()

    def add(self, lines: bytes) -> None:
        patterns = self._patterns
        self._started = self._started or _first(patterns.started, lines) is not None
        self._hidden = self._hidden or _first(patterns.hidden, lines) is not None
        self._add_names(self._operators, patterns.operators, lines)
        self._add_names(self._optimisers, patterns.optimisers, lines)
        openings = sorted(match.start() for match in _matches(patterns.opened, lines))
        self._opened += len(openings)
        for index, (start, end) in enumerate(zip([0, *openings], [*openings, len(lines)], strict=True)):
            if index:
                self._end_session()
            self._add_names(self._asked, patterns.asked, lines[start:end])
            self._add_names(self._placed, patterns.placed, lines[start:end])

    def sessions(self, *, is_confirmed: bool) -> Sessions | None:
        self._end_session()
        if not self._opened and (self._hidden or self._providers or not is_confirmed):
            return None
        names = (self._providers, self._fell_back, self._operators, self._optimisers)
        providers, fell_back, operators, optimisers = (tuple(sorted(found)) for found in names)
        started = self._started or self._hidden or bool(providers)
        return Sessions(self._opened, providers, fell_back, operators, optimisers, started)


class SessionLog:
    """Follows one process. It takes whole lines."""

    def __init__(self, observing: Observing) -> None:
        self._patterns, self.keeps_lines = observing
        self._runs = _runs_of_lines(self._patterns.extra)
        self.is_confirmed = False
        """The process has said that it logs, so a test with no line opened no session."""
        self._tally: _Tally | None = None
        self._continued: Continued | None = None
        self._has_own_level = False

    def without_confirmation(self, lines: bytes) -> bytes:
        if not self._patterns.confirms(lines):
            return lines
        self.is_confirmed = True
        return lines.replace(self._patterns.confirmation.encode(), b"")

    def begin_test(self) -> None:
        self._tally, self._has_own_level = _Tally(self._patterns), False

    def end_test(self) -> Sessions | None:
        """None if the log cannot tell."""
        tally, self._tally = self._tally, None
        return tally.sessions(is_confirmed=self.is_confirmed) if tally else None

    def _of_extra_lines(self, lines: bytes) -> Iterator[Part]:
        if self._tally:
            self._tally.add(lines)
        last = lines[lines.rfind(b"\n", 0, -1) + 1 : -1]
        self._continued = next((rule for rule in self._patterns.continued if rule.message.search(last)), None)
        own_from = 0 if self._has_own_level else _first(self._patterns.own_level, lines)
        if own_from is None:
            yield Part(lines, is_extra=True)
            return
        self._has_own_level = True
        own_from = lines.rfind(b"\n", 0, own_from) + 1
        yield Part(lines[:own_from], is_extra=True)
        for line in lines[own_from:].splitlines(keepends=True):
            is_extra = _first(self._patterns.not_of_a_session, line) is not None
            yield Part(line, is_extra)
        if not is_extra:
            self._continued = None

    def split(self, lines: bytes) -> Iterator[Part]:
        """The parts that are not extra are what the process prints at its usual level."""
        position = 0
        while position < len(lines):
            if self._continued and (more := self._continued.lines.match(lines, position)):
                yield Part(more[0], is_extra=True)
                position = more.end()
                continue
            self._continued = None
            run = self._runs.search(lines, position)
            if usual := lines[position : run.start() if run else len(lines)]:
                yield Part(usual, is_extra=False)
            if run is None:
                return
            yield from self._of_extra_lines(run[0])
            position = run.end()
