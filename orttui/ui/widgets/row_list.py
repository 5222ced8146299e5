"""A list of any length with a cursor."""

from typing import Generic, TypeVar

from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import Lines

R = TypeVar("R")


class RowList(Lines, Generic[R]):
    DEFAULT_CSS = "RowList { overflow-y: scroll; }"

    class Moved(Message):
        pass

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: list[R] = []
        self.cursor = 0
        self.empty_text = ""

    @property
    def current(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    def pieces(self, row: R, width: int) -> list[Piece]:
        raise NotImplementedError

    def show_rows(self, rows: list[R], keep: R | None = None) -> None:
        """The cursor stays on its row, or goes to `keep`, if that row is there."""
        wanted = self.current if keep is None else keep
        self.rows = rows
        self.virtual_size = Size(0, len(rows))
        self.go_to(rows.index(wanted) if wanted is not None and wanted in rows else 0)

    def go_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self._reveal_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def _reveal_cursor(self) -> None:
        height, top = max(1, self.scrollable_content_region.height), round(self.scroll_y)
        top = max(min(top, self.cursor, len(self.rows) - height), self.cursor - height + 1, 0)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        self.go_to(len(self.rows))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.go_to(round(self.scroll_y) + offset.y)
            if event.chain == 2:
                self.action_choose()

    def action_choose(self) -> None:
        pass

    def render_line(self, y: int) -> Strip:
        index = round(self.scroll_y) + y
        if index >= len(self.rows):
            return self.strip([(f" {self.empty_text}", "dim")] if index == 0 else [])
        at_cursor = index == self.cursor
        pieces = self.pieces(self.rows[index], self.scrollable_content_region.width - 1)
        return self.strip([("▌" if at_cursor else " ", "strong"), *pieces], at_cursor=at_cursor)
