"""Scrolls, searches and copies output of any size. Only the visible rows are ever read."""

import re
import threading
from functools import partial
from itertools import accumulate

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from orttui.model.tests import OutputRef
from orttui.model.text import decode, printable
from orttui.read.frames import Frame
from orttui.ui.actions import MOVE_ACTIONS, OUTPUT_ACTIONS, bindings
from orttui.ui.dialogs.form import Text, ask_one
from orttui.ui.jobs import start_job, tell
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import Lines
from orttui.ui.widgets.output_text import OutputRow, OutputText

_MOST_COPIED = 1 << 20


class OutputPager(Lines):
    """Shows output of any size, and reads only the lines in view."""

    ACTIONS = MOVE_ACTIONS + OUTPUT_ACTIONS
    BINDINGS = bindings(OUTPUT_ACTIONS)

    class FrameChosen(Message):
        """By a double click."""

        def __init__(self, frame: Frame) -> None:
            super().__init__()
            self.frame = frame

    def __init__(self) -> None:
        super().__init__("output", "pane")
        self.root = ""
        """Paths are drawn without this start, though they are copied whole."""
        self.text = OutputText(b"")
        self.rows: list[OutputRow] = []
        self._subject = "Output"
        self._spans: list[tuple[int, int, str]] = []
        self._top = 0
        self._opened_at: int | None = None
        """Until the user scrolls, a pane of another size opens here again."""
        self._following = False
        self._needle = ""
        self._match = -1

    def show(
        self, subject: str, source: OutputRef | bytes, *, follow: bool = False, frame: Frame | None = None
    ) -> None:
        """Live output is followed. Finished output opens at `frame`, or else at its first failure."""
        old = self.text.source
        same_stretch = isinstance(old, OutputRef) and isinstance(source, OutputRef) and old[:2] == source[:2]
        if source == old and subject == self._subject and not (follow or self._following):
            return
        self.text, self._subject, self._spans = OutputText(source), subject, []
        if not same_stretch or (self._following and not follow and source != old):
            self._following, self._match = follow, -1
            self._top = 0 if follow else self.text.first_failure()
            if frame:
                self._top = self.text.row_start(self.text.start_of(frame), self.size.width)
            self._opened_at = self._top
        self._read()

    def show_pieces(self, subject: str, pieces: list[Piece]) -> None:
        parts = [printable(text).encode() for text, _ in pieces]
        if (data := b"".join(parts)) != self.text.source or subject != self._subject:
            ends = list(accumulate(map(len, parts)))
            self._spans = [
                (end - len(part), end, tone) for end, part, (_, tone) in zip(ends, parts, pieces, strict=True)
            ]
            self.text, self._subject, self._top, self._following = OutputText(data), subject, 0, False
            self._opened_at = None
            self._read()

    def _read(self) -> None:
        width, height, size = self.size.width, max(1, self.size.height), self.text.size
        rows = [] if self._following else self.text.rows(self._top, height, width)
        if len(rows) < height:
            self._top = self.text.back(size, height, width)
            rows = self.text.rows(self._top, height, width)
        if rows != self.rows:
            self.refresh(Region(0, 0, width, max(len(rows), len(self.rows))))  # most of the pane is often empty
            self.rows = rows
        if size and rows and (self._top or rows[-1].end < size):
            share = f"{self._subject}: {rows[-1].end * 100 // size}%"
            self.set_title(share if self._spans else f"{share} of {size:,} bytes")
        elif size:
            self.set_title(self._subject)
        else:
            pruned = isinstance(self.text.source, OutputRef) and self.text.source.length > 0
            self.set_title(f"{self._subject}: {'pruned' if pruned else 'none'}")

    def on_resize(self) -> None:
        if self._opened_at is not None:
            self._top = self._opened_at
        self._read()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if event.chain == 2 and offset and offset.y < len(self.rows) and (frame := self.rows[offset.y].frame):
            self.post_message(self.FrameChosen(frame))

    def move(self, rows: int) -> None:
        self._following, self._opened_at = False, None
        if rows < 0:
            self._top = self.text.back(self._top, -rows, self.size.width)
        elif passed := self.text.rows(self._top, rows, self.size.width):
            self._top = passed[-1].end
        self._read()

    def action_first(self) -> None:
        self._following, self._top, self._opened_at = False, 0, None
        self._read()

    def action_last(self) -> None:
        self._following = True
        self._read()

    def action_search(self) -> None:
        def search(needle: str) -> None:
            if needle:
                self._needle, self._match = needle, self._top - 1
                self.action_next_match()

        ask_one(self, "Search the output", Text("Text", self._needle), search)

    def action_next_match(self) -> None:
        self._find(backwards=False)

    def action_previous_match(self) -> None:
        self._find(backwards=True)

    def _find(self, *, backwards: bool) -> None:
        if not self._needle:
            self.action_search()
            return
        text = self.text

        def find(cancel: threading.Event) -> int | None:
            look = partial(text.find, self._needle, backwards=backwards, stop=cancel.is_set)
            found = look(max(0, self._match + (not backwards)))
            return look(text.size if backwards else 0) if found is None else found

        def arrive(found: int | None) -> None:
            if found is None:
                tell(self, f"The output has no {self._needle!r}.")
            elif self.text.source == text.source:
                self._following, self._match, self._top = False, found, text.row_start(found, self.size.width)
                self._opened_at = None
                self._read()
                self.refresh()

        start_job(self, "search", find, arrive)

    def _copy(self, start: int, length: int) -> None:
        data = self.text.read(start, length)
        self.app.copy_to_clipboard(decode(data))
        tell(self, f"Copied {len(data):,} of {self.text.size:,} bytes.")

    def action_copy_page(self) -> None:
        self._copy(self._top, self.rows[-1].end - self._top if self.rows else 0)

    def action_copy_output(self) -> None:
        self._copy(0 if self.text.size <= _MOST_COPIED else self._top, _MOST_COPIED)

    def _pieces(self, row: OutputRow) -> list[Piece]:
        spans = [(max(start, row.start), min(end, row.end), tone) for start, end, tone in self._spans]
        toned = [(self.text.read(start, end - start), tone) for start, end, tone in spans if start < end]
        return [(decode(data).rstrip("\n").replace("\t", " "), tone) for data, tone in toned] or [
            (row.text.replace(self.root, ""), row.tone)
        ]

    def render_line(self, y: int) -> Strip:
        pieces = self._pieces(self.rows[y]) if y < len(self.rows) else []
        if self._needle:
            split = re.compile(f"({re.escape(self._needle)})", re.IGNORECASE).split
            pieces = [
                (part, "match" if index % 2 else tone)
                for text, tone in pieces
                for index, part in enumerate(split(text))
            ]
        return self.strip(pieces)
