"""The nodes with their cost, match and placement. Only the visible lines are drawn."""

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from orttui.stats.values import Check, Placement
from orttui.ui.stats.node_rows import NodeRows, Row
from orttui.ui.stats.styled import cell, short_bytes

_MATCHES = {
    "matched": ("✓", "good"),
    "missing": ("✗", "bad"),
    "renamed": ("≈", "warning"),
    "orphan": ("?", "warning"),
}


class NodeTable(ScrollView, can_focus=False):
    COMPONENT_CLASSES = {f"node-table--{tone}" for tone in ("good", "warning", "bad", "muted", "cursor")}
    DEFAULT_CSS = """
    NodeTable { overflow: hidden scroll; scrollbar-size-vertical: 1; }
    NodeTable > .node-table--good { color: $text-success; }
    NodeTable > .node-table--warning { color: $text-warning; }
    NodeTable > .node-table--bad { color: $text-error; }
    NodeTable > .node-table--muted { color: $foreground 60%; }
    NodeTable > .node-table--cursor { background: $primary 30%; text-style: bold; }
    """

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.filter_text, self.sort = "", "order"
        self.cursor = 0
        self.rows: list[int] = []
        self._source: NodeRows | None = None
        self._placement: Placement | None = None

    def show(self, check: Check | None, placement: Placement | None) -> None:
        if self._source is None or self._source.check is not check:
            self._source = NodeRows(check) if check else None
        self._placement = placement
        self.rows = self._source.select(self.filter_text, self.sort, placement) if self._source and placement else []
        self.virtual_size = Size(0, len(self.rows) + 1)
        self.cursor = max(0, min(self.cursor, len(self.rows) - 1))
        self.refresh()

    def row_at(self, position: int) -> Row | None:
        if self._source is None or self._placement is None or position >= len(self.rows):
            return None
        return self._source.row(self.rows[position], self._placement)

    @property
    def page(self) -> int:
        return max(1, self.size.height - 2)

    def move_to(self, position: int) -> None:
        self.cursor = max(0, min(position, len(self.rows) - 1))
        # Two lines, as the header covers the first.
        self.scroll_to_region(Region(0, self.cursor, 1, 2), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self.move_to(self.scroll_offset.y + offset.y - 1)

    def _style(self, tone: str) -> Style:
        return Style(color=self.get_component_rich_style(f"node-table--{tone}").color)

    def _segments(self, row: Row | None, width: int) -> list[Segment]:
        """The header, for no row."""
        wide = width >= 80
        number_width = len(str(len(self._source.check.plan.nodes))) + 1 if self._source else 2
        op_width, cost_width, match_width, place_width = (20, 14, 9, 13) if wide else (0, 9, 1, 7)
        name_width = max(4, width - 1 - number_width - op_width - cost_width - match_width - place_width - 3)
        if row is None:
            number, name, cost, match, place = (
                title + "▾" * (self.sort == sort)
                for title, sort in (
                    ("#", "order"),
                    ("node", "name"),
                    ("bytes", "cost"),
                    ("match", "match"),
                    ("place", "placement"),
                )
            )
            mark, op_type, tones = " ", "op", ["muted"] * 3
            match = match if wide else "▾" if self.sort == "match" else "✓"
        else:
            symbol, match_tone = _MATCHES[row.match]
            number, name, op_type, place = row.number, row.name, row.op_type, row.place
            mark = "›" if row == self.row_at(self.cursor) else " "
            cost = f"{row.cost:,}" if len(f"{row.cost:,}") <= cost_width else short_bytes(row.cost)
            match = f"{symbol} {row.match}" if wide else symbol
            place = place if len(place) <= place_width else "CPU"
            tones = ["", match_tone, {"CUDA": "good", "CPU cut": "bad"}.get(place, "muted")]
        plain = self._style(tones[0]) if tones[0] else None
        return [
            Segment(
                f"{mark}{number:>{number_width - 1}} "[: number_width + 1].ljust(number_width + 1),
                self._style("muted"),
            ),
            Segment(cell(name, name_width), plain),
            Segment(f" {cell(op_type, op_width - 1)}" if wide else "", self._style("muted")),
            Segment(f" {cost:>{cost_width}} ", plain),
            Segment(match.ljust(match_width), self._style(tones[1])),
            Segment(f" {place}", self._style(tones[2])),
        ]

    def render_line(self, y: int) -> Strip:
        width, position = self.scrollable_content_region.width, self.scroll_offset.y + y - 1
        style = self.rich_style
        segments = []
        if y == 0:
            segments = self._segments(None, width)
        elif row := self.row_at(position):
            segments = self._segments(row, width)
            if position == self.cursor:
                style += self.get_component_rich_style("node-table--cursor")
        elif y == 1 and self._source and self.filter_text:
            segments = [Segment(" No node matches the filter.", self._style("muted"))]
        return Strip(segments).adjust_cell_length(width).apply_style(style)
