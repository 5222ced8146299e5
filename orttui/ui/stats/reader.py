"""Lines to read and scroll; with a question, also to accept or refuse."""

from collections.abc import Iterable
from itertools import islice

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from orttui.model.text import one_line
from orttui.ui.stats.dialog import Dialog
from orttui.ui.stats.styled import paragraphs
from orttui.workspace.node_stats.wording import Line

_MOST_LINES = 1000


class Reader(Dialog[bool]):
    BINDINGS = [
        Binding("y", "accept", "Yes"),
        Binding("n", "dismiss(None)", "No"),
        Binding("j", "scroll('down')", "Down"),
        Binding("k", "scroll('up')", "Up"),
        Binding("g", "scroll('home')", "Top"),
        Binding("G", "scroll('end')", "End"),
    ]

    def __init__(self, title: str, lines: Iterable[Line], accept: str = "") -> None:
        """`accept` names what `y` does."""
        super().__init__()
        self._title, self._accept = title, accept
        self.lines = list(islice(lines, _MOST_LINES + 1))
        if len(self.lines) > _MOST_LINES:
            self.lines[-1] = Line(f"Only the first {_MOST_LINES:,} lines are shown.", "warning")

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame") as frame:
            frame.border_title = Content(one_line(self._title))
            frame.border_subtitle = Content(f"y {self._accept} · esc close" if self._accept else "esc close")
            yield Static(paragraphs(self.lines))

    def action_accept(self) -> None:
        if self._accept:
            self.dismiss(True)

    async def action_scroll(self, where: str) -> None:
        await self.query_one(VerticalScroll).run_action(f"scroll_{where}")
