"""The base of widgets that draw only their visible lines."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from orttui.model.text import printable
from orttui.ui.actions import MOVE_ACTIONS, bindings
from orttui.ui.looks import TONES, Piece, content


def fit(text: str, width: int) -> str:
    text = printable(text).replace("\n", " ").replace("\t", " ")
    if width <= 0:
        return ""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def fit_name(text: str, width: int) -> str:
    """Names in one suite often differ only at their end, so a long one loses its middle."""
    tail = width // 2
    return fit(text if len(text) <= width or not tail else f"{text[: width - tail - 1]}…{text[-tail:]}", width)


class Lines(Widget, can_focus=True):
    """It scrolls itself: a ScrollView would lay the screen out again whenever its length changes."""

    ACTIONS = MOVE_ACTIONS
    BINDINGS = bindings(MOVE_ACTIONS)
    COMPONENT_CLASSES = {f"lines--{tone}" for tone in (*filter(None, TONES), "cursor", "match")}

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._tones: dict[tuple[str, bool], Style] = {}
        self._title = ""

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._tones = {}

    def _style(self, tone: str, at_cursor: bool) -> Style:
        if (tone, at_cursor) not in self._tones:
            style = self.get_component_rich_style(f"lines--{tone}") if tone else self.rich_style
            if at_cursor:
                style += Style(bgcolor=self.get_component_rich_style("lines--cursor").bgcolor)
            self._tones[tone, at_cursor] = style
        return self._tones[tone, at_cursor]

    def strip(self, pieces: Sequence[Piece], *, at_cursor: bool = False, edge: str = "") -> Strip:
        """The pieces must be printable already; `fit` makes them so. `edge` fills the last column."""
        width = self.size.width
        segments = [Segment(text, self._style(tone, at_cursor)) for text, tone in pieces if text]
        segments = Segment.adjust_line_length(segments, width - len(edge), self._style("", at_cursor))
        return Strip([*segments, Segment(edge, self._style("dim", at_cursor))] if edge else segments, width)

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title, self.border_title = title, content(title)

    def move(self, rows: int) -> None:
        raise NotImplementedError

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.move(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.move(-3)

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_next_page(self) -> None:
        self.move(max(1, self.size.height - 1))

    def action_previous_page(self) -> None:
        self.move(-max(1, self.size.height - 1))
