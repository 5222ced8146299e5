"""Shows text, and may ask for a yes."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.looks import Piece, content

_MOST_LINES = 2000


class TextDialog(Dialog[bool]):
    """Text to read, or to confirm."""

    BINDINGS = [
        Binding("y", "accept", "yes"),
        Binding("q,n,question_mark", "close", "close"),
        Binding("j", "scroll_by(1)", "down"),
        Binding("k", "scroll_by(-1)", "up"),
        Binding("g", "scroll_by(-100000)", "top"),
        Binding("G", "scroll_by(100000)", "end"),
    ]

    def __init__(self, title: str, lines: Sequence[Piece | list[Piece]], question: str = "") -> None:
        super().__init__(title, f"y {question}, esc leave it" if question else "esc close")
        self._asks = bool(question)
        self.lines = list(lines[:_MOST_LINES])
        if len(lines) > _MOST_LINES:
            self.lines.append((f"and {len(lines) - _MOST_LINES:,} more lines", "dim"))

    def body(self) -> ComposeResult:
        with VerticalScroll():
            lines = (content(*line) if isinstance(line, list) else content(line) for line in self.lines)
            yield Static(Content("\n").join(lines).rstrip())

    def action_accept(self) -> None:
        if self._asks:
            self.dismiss(True)

    def action_scroll_by(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)


def confirm(
    owner: Widget, title: str, lines: Sequence[Piece | list[Piece]], question: str, then: Callable[[], object]
) -> None:
    TextDialog(title, lines, question).open(owner, lambda _: then())


def diff_lines(diff: str) -> list[Piece]:
    """Of a unified diff, less its two file names."""
    return [(line, {"+": "good", "-": "bad", "@": "dim"}.get(line[:1], "")) for line in diff.splitlines()[2:]]
