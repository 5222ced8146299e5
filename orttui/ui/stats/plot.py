"""Cumulative cost in partition order, with the limit and the cut. Drawing it never visits every node."""

from bisect import bisect_right
from itertools import groupby

from textual.content import Content
from textual.widget import Widget

from orttui.stats.values import Placement
from orttui.ui.stats.styled import STYLES, short_bytes

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_LABEL = 8
_LOOK = {"░": STYLES["bad"], "╌": STYLES["warning"], "┃": STYLES["bad"], " ": ""}


class CostPlot(Widget):
    DEFAULT_CSS = "CostPlot { text-wrap: nowrap; text-overflow: clip; }"

    placement: Placement | None = None

    def show(self, placement: Placement | None) -> None:
        self.placement = placement
        self.refresh()

    def render(self) -> Content:
        placement, width, height = self.placement, self.size.width - _LABEL - 1, self.size.height - 2
        if placement is None or not placement.ledger.plan.nodes or width < 4 or height < 2:
            return Content()
        ledger, limit = placement.ledger, placement.limit
        nodes = len(ledger.plan.nodes)
        # A limit far above the costs would flatten them, so it is drawn off the scale.
        off_scale = limit is not None and limit > 3 * ledger.needed
        top = max(1, ledger.needed, 0 if off_scale else limit or 0)
        limit_row = None if limit is None or off_scale else min(height - 1, limit * height // top)
        last_nodes = [-(-(x + 1) * nodes // width) - 1 for x in range(width)]
        starts = [cut.start for cut in placement.cuts]
        cut_column = bisect_right(last_nodes, starts[0] - 1) if starts else None
        columns = []
        for node in last_nodes:
            cut = bisect_right(starts, node) - 1
            columns.append(
                (ledger.spent_before[node + 1] * height * 8 // top, cut >= 0 and node in placement.cuts[cut])
            )
        lines = []
        for row in reversed(range(height)):
            cells = []
            for x, (eighths, offloaded) in enumerate(columns):
                fill = max(0, min(8, eighths - row * 8))
                if x == cut_column:
                    cells.append("┃")
                elif row == limit_row and (fill < 4 or offloaded):
                    cells.append("╌")
                else:
                    cells.append("░" if offloaded and fill else _EIGHTHS[fill])
            label = short_bytes(top) if row == height - 1 else "0" if row == 0 else ""
            axis = (f"{label:>{_LABEL}}│", STYLES["muted"])
            if row == limit_row:
                axis = (f"{short_bytes(limit or 0):>{_LABEL}}┤", STYLES["warning"])
            runs = groupby(cells, lambda glyph: _LOOK.get(glyph, "$primary"))
            lines.append(Content.assemble(axis, *(("".join(run), style) for style, run in runs)))
        end = f" {nodes:,} nodes" if width > 14 else ""
        lines.append(Content.styled(f"{'':{_LABEL}}└{end:─>{width}}", STYLES["muted"]))
        lines.append(self._legend(starts[0] if starts else None, off_scale))
        return Content("\n").join(lines)

    @staticmethod
    def _legend(first_cut: int | None, off_scale: bool) -> Content:
        return Content.assemble(
            ("█", "$primary"),
            " CUDA ",
            ("↑" if off_scale else "╌", _LOOK["╌"]),
            " limit ",
            *(() if first_cut is None else (("░", _LOOK["░"]), " CPU ", ("┃", _LOOK["┃"]), f" cut #{first_cut + 1}")),
        )
