"""Shows text, and may ask for a yes."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.looks import Piece, content

_MOST_LINES = 2000


class TextDialog(Dialog[bool]):
    BINDINGS = [
        Binding("y", "accept", "yes"),
        Binding("q,n,question_mark", "close", "close"),
        Binding("j", "scroll_by(1)", "down"),
        Binding("k", "scroll_by(-1)", "up"),
        Binding("g", "scroll_by(-100000)", "top"),
        Binding("G", "scroll_by(100000)", "end"),
    ]
    DEFAULT_CSS = "TextDialog VerticalScroll { height: auto; max-height: 80vh; scrollbar-size-vertical: 1; }"

    def __init__(self, title: str, lines: Sequence[Piece], question: str = "") -> None:
        super().__init__(title, f"y {question}, esc leave it" if question else "esc close")
        self._asks = bool(question)
        self.lines = list(lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            self.lines.append((f"and {len(lines) - _MOST_LINES:,} more lines", "dim"))

    def body(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(content(*((f"{text}\n", tone) for text, tone in self.lines)).rstrip())

    def action_accept(self) -> None:
        if self._asks:
            self.dismiss(True)

    def action_scroll_by(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)
