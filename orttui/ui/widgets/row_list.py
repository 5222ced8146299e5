"""A list of any length with a cursor."""

import textwrap
from typing import Generic, TypeVar

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip

from orttui.model.text import printable
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import Lines

R = TypeVar("R")
_Line = tuple[list[Piece], bool, bool]


class RowList(Lines, Generic[R]):
    """A list of any length that draws only the rows in view."""

    class Moved(Message):
        pass

    class Chosen(Message):
        """By a double click, or by a key where a list has one for it."""

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id, classes)
        self.rows: list[R] = []
        self.cursor = self._top = 0
        self.moves = 0
        """Goes up when the cursor is sent somewhere, but not when the rows change around it."""
        self.empty_text = ""
        self._drawn: dict[int, _Line] = {}

    @property
    def current(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    def pieces(self, row: R, width: int) -> list[Piece]:
        raise NotImplementedError

    def show_rows(self, rows: list[R], keep: R | None = None) -> None:
        """The cursor stays on its row, or goes to `keep`, if that row is there."""
        wanted = self.current if keep is None else keep
        self.rows = rows
        index = rows.index(wanted) if wanted is not None and wanted in rows else 0
        if not self._top <= index < self._top + self.size.height:  # after a jump, show what is around the row
            self._top = max(0, index - self.size.height // 2)
        self._put_cursor(index)

    def go_to(self, index: int) -> None:
        self.moves += 1
        self._put_cursor(index)

    def _put_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self._reveal_cursor()
        self.redraw()
        self.post_message(self.Moved())

    def redraw(self) -> None:
        """Repaints only the lines that look different now."""
        width, height = self.size
        changed = []
        for y in range(height):
            if (line := self._line(y, width, height)) != self._drawn.get(y):
                self._drawn[y] = line
                changed.append(Region(0, y, width, 1))
        if changed:
            self.refresh(*changed)

    def _reveal_cursor(self) -> None:
        height = max(1, self.size.height)
        self._top = max(min(self._top, self.cursor, len(self.rows) - height), self.cursor - height + 1, 0)

    def on_resize(self) -> None:
        self._top = 0 if self.cursor < self.size.height else self._top
        self._reveal_cursor()
        self.redraw()

    def move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        self.go_to(len(self.rows))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.go_to(self._top + offset.y)
            if self._top + offset.y < len(self.rows) and (self.is_on_switch(offset.x) or event.chain == 2):
                self.action_choose()

    def is_on_switch(self, x: int) -> bool:
        """Whether one click in this column of the current row is enough to choose it."""
        return False

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def _line(self, y: int, width: int, height: int) -> _Line:
        index, total = self._top + y, len(self.rows)
        if index >= total:
            lines = [] if total else textwrap.wrap(printable(self.empty_text), max(1, width - 2))
            return [(f" {line}", "dim") for line in lines[y : y + 1]], False, False
        at_cursor = index == self.cursor
        on_thumb = total > height and self._top * height // total <= y <= (self._top + height - 1) * height // total
        return [("▌" if at_cursor else " ", "strong"), *self.pieces(self.rows[index], width - 2)], at_cursor, on_thumb

    def render_line(self, y: int) -> Strip:
        pieces, at_cursor, on_thumb = self._drawn.get(y) or self._line(y, *self.size)
        return self.strip(pieces, at_cursor=at_cursor, edge="▐" if on_thumb else "")
