"""Puts the mixed output of several copies of one gtest program, such as MPI ranks, one after the other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from orttui.read.gtest_reader import STARTING, ends, printed_ms
from orttui.read.markers import BANNER, FAILED, RULE, RUN, Marker

Piece = bytes | Marker

_FAILURE_START = re.compile(rb"(?m)^(?=.*(?:: Failure$|\(\d+\): error: ))")
_MOST_BYTES = 32 << 20
_MOST_RANKS = 1024


@dataclass
class _Rank:
    """One copy of the program."""

    started: set[str] = field(default_factory=set)
    open: str | None = None
    is_over: bool = False
    markers: list[tuple[Marker, str]] = field(default_factory=list)
    """Each with the name of the test that it ends, if any."""


class _Ranks:
    """Deals each marker to a rank that can have printed it.

    Nothing tells whose a line of text is, so it counts against each test that was running.
    """

    def __init__(self, first: _Rank, announced: int) -> None:
        self._ranks = [first]
        self._announced = announced
        self._texts: defaultdict[str, list[bytes]] = defaultdict(list)
        self._between: list[bytes] = []
        self._lists: list[Marker] = []
        self._failed: Counter[str] = Counter()

    def take_text(self, text: bytes) -> None:
        running = {rank.open for rank in self._ranks if rank.open is not None}
        for name in running:
            self._texts[name] += filter(None, _FAILURE_START.split(text))
        if not running:
            self._between.append(text)

    def take_marker(self, marker: Marker) -> bool:
        """False if no rank can have printed it."""
        if marker.kind == BANNER and STARTING.match(marker.rest):
            self._ranks.append(_Rank(markers=[(marker, "")]))
            return True
        if marker.kind not in (BANNER, RUN) and printed_ms(marker) is None and self._any_is_over:
            self._lists.append(marker)
            return True
        rank = max(self._writers_of(marker), key=lambda rank: len(rank.started), default=None)
        if rank is None:
            return False
        rank.markers.append((marker, rank.open or ""))
        if marker.kind == FAILED:
            self._failed[rank.open or ""] += 1
        rank.is_over, rank.open = marker.kind == BANNER, None
        if marker.kind == RUN:
            rank.open = marker.rest.rstrip()
            rank.started.add(rank.open)
        return True

    @property
    def _any_is_over(self) -> bool:
        return any(rank.is_over for rank in self._ranks)

    def _writers_of(self, marker: Marker) -> Iterator[_Rank]:
        idle = (rank for rank in self._ranks if rank.open is None and not rank.is_over)
        if marker.kind == BANNER:
            return (rank for rank in idle if len(rank.started) == self._announced)
        if marker.kind == RUN:
            return (rank for rank in idle if marker.rest.rstrip() not in rank.started)
        return (rank for rank in self._ranks if rank.open is not None and ends(marker, rank.open))

    def _share_of(self, name: str) -> Iterator[bytes]:
        """Of a failure that each failing rank has printed once, a rank gets one."""
        seen: Counter[bytes] = Counter()
        for text in self._texts[name]:
            if seen[text.rstrip()] % max(1, self._failed[name]) == 0:
                yield text
            seen[text.rstrip()] += 1

    def in_turn(self) -> list[Piece]:
        """Empty unless each rank has run the same tests to the end."""
        if not all(rank.is_over and rank.started == self._ranks[0].started for rank in self._ranks):
            return []
        pieces: list[Piece] = []
        for marker, name in (entry for rank in self._ranks for entry in rank.markers):
            pieces += [*self._share_of(name), marker]
        # A failure that no failing test can have printed is one outside tests.
        claimed = {text for name in self._failed for text in self._texts[name]}
        strays = {text: None for texts in self._texts.values() for text in texts if _FAILURE_START.match(text)}
        return [
            *pieces[:-1],
            *self._between,
            *(text for text in strays if text not in claimed),
            pieces[-1],
            *self._lists,
        ]


def _in_turn(first: _Rank, announced: int, pieces: Iterable[Piece]) -> list[Piece]:
    ranks = _Ranks(first, announced)
    text: list[bytes] = []
    for piece in pieces:
        if isinstance(piece, bytes):
            text.append(piece)
        elif piece.kind != RULE:
            ranks.take_text(b"".join(text))
            text = []
            if not ranks.take_marker(piece):
                return []
    return ranks.in_turn()


class RankSorter:
    """Holds the output back from a banner that repeats that of an unfinished process, until each has its summary.

    What then does not fit, such as a crash and a second try, or a gtest inside a test, is given as it came.
    """

    def __init__(self) -> None:
        self._banner = ""
        self._first = _Rank()
        self._held: list[Piece] = []
        self._held_bytes = self._unfinished = self._open_tests = 0

    def sort(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            if self._held:
                yield from self._hold(piece)
            elif isinstance(piece, bytes):
                yield piece
            elif piece.kind == BANNER and piece.rest == self._banner:
                self._held, self._held_bytes, self._unfinished = [piece], 0, 2
                self._open_tests = int(self._first.open is not None)
            else:
                self._follow(piece)
                yield piece

    def _follow(self, marker: Marker) -> None:
        if marker.kind == BANNER:
            self._banner, self._first = marker.rest if STARTING.match(marker.rest) else "", _Rank()
        elif marker.kind == RUN and self._banner:
            self._first.open = marker.rest.rstrip()
            self._first.started.add(self._first.open)
        elif self._first.open is not None and ends(marker, self._first.open):
            self._first.open = None

    def _hold(self, piece: Piece) -> list[Piece]:
        self._held.append(piece)
        self._held_bytes += 100 + len(piece if isinstance(piece, bytes) else piece.raw)
        if self._held_bytes > _MOST_BYTES or self._unfinished > _MOST_RANKS:
            return self.release()
        if isinstance(piece, bytes) or piece.kind == RULE:
            return []
        if piece.kind != BANNER:
            self._open_tests += 1 if piece.kind == RUN else -1
            return []
        if STARTING.match(piece.rest):
            self._unfinished += 1
            return [] if piece.rest == self._banner else self.release()
        self._unfinished -= 1
        announced = int(self._banner.split()[1])
        if announced == 1 and self._first.open is not None and self._open_tests == self._unfinished == 1:
            return self.release()  # a whole process within the only test: that test has started it
        if self._unfinished:
            return []
        self._held = _in_turn(self._first, announced, self._held) or self._held
        return self.release()

    def release(self) -> list[Piece]:
        held, self._held, self._banner, self._first = self._held, [], "", _Rank()
        return held
