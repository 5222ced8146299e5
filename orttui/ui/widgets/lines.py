"""The base of widgets that draw only their visible lines."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.scroll_view import ScrollView
from textual.strip import Strip

from orttui.model.text import printable
from orttui.ui.action import bindings
from orttui.ui.actions import MOVE_ACTIONS
from orttui.ui.looks import Piece


def fit(text: str, width: int) -> str:
    text = printable(text).replace("\n", " ").replace("\t", " ")
    if width <= 0:
        return ""
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    BINDINGS = bindings(MOVE_ACTIONS)
    COMPONENT_CLASSES = {
        f"lines--{tone}" for tone in ("good", "bad", "warn", "note", "dim", "strong", "cursor", "match")
    }
    DEFAULT_CSS = """
    Lines {
        overflow-x: hidden; overflow-y: hidden; background: $background;
        scrollbar-size-vertical: 1; scrollbar-background: $surface;
    }
    Lines > .lines--good { color: $text-success; }
    Lines > .lines--bad { color: $text-error; text-style: bold; }
    Lines > .lines--warn { color: $text-warning; }
    Lines > .lines--note { color: $text-primary; }
    Lines > .lines--dim { color: $foreground 60%; }
    Lines > .lines--strong { text-style: bold; }
    Lines > .lines--match { text-style: reverse; }
    Lines > .lines--cursor { background: $primary 35%; }
    """

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._tones: dict[tuple[str, bool], Style] = {}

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

    def strip(self, pieces: Sequence[Piece], *, at_cursor: bool = False) -> Strip:
        """The pieces must be printable already; `fit` makes them so."""
        segments = [Segment(text, self._style(tone, at_cursor)) for text, tone in pieces if text]
        return Strip(segments).adjust_cell_length(self.scrollable_content_region.width, self._style("", at_cursor))

    def move(self, rows: int) -> None:
        raise NotImplementedError

    def action_down(self) -> None:
        self.move(1)

    def action_up(self) -> None:
        self.move(-1)

    def action_next_page(self) -> None:
        self.move(max(1, self.size.height - 1))

    def action_previous_page(self) -> None:
        self.move(-max(1, self.size.height - 1))
