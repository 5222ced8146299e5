"""Cumulative cost in partition order, with the limit and the node that crosses it. Drawing never visits every node."""

from bisect import bisect_left, bisect_right
from itertools import groupby

from textual.content import Content
from textual.widget import Widget

from orttui.stats.partition.placement import Placement
from orttui.stats.report.wording import short_bytes, tail
from orttui.ui.looks import Piece, content

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_LABEL = 8


def _legend(placement: Placement, width: int, *, off_scale: bool) -> list[list[Piece]]:
    keys: list[Piece] = [("█", "note"), (" CUDA ", "")]
    if placement.limit is not None:
        keys += [("↑" if off_scale else "╌", "warn"), (" limit ", "")]
    if not placement.cuts:
        return [keys, []]
    index = placement.cuts[0].start
    name = tail(placement.ledger.plan.nodes[index].label, width - len(number := f" #{index + 1} ") - 1)
    return [[*keys, ("░", "dim"), (" CPU", "")], [("█", "bad"), (number, "dim"), (name, "bad")]]


class CostPlot(Widget):
    placement: Placement | None = None

    def show(self, placement: Placement | None) -> None:
        self.placement = placement
        self.refresh()

    def render(self) -> Content:
        placement, width, height = self.placement, self.size.width - _LABEL - 1, self.size.height - 3
        if placement is None or not placement.ledger.plan.nodes or width < 4 or height < 2:
            return Content()
        ledger, limit = placement.ledger, placement.limit
        nodes, starts = len(ledger.plan.nodes), [cut.start for cut in placement.cuts]
        # A limit far above the costs would flatten them, so it is drawn off the scale.
        off_scale = limit is not None and limit > 3 * ledger.needed
        top = max(1, ledger.needed, 0 if off_scale else limit or 0)
        limit_row = None if limit is None or off_scale else min(height - 1, limit * height // top)
        drawn = [-(-(x + 1) * nodes // width) - 1 for x in range(width)]
        if starts:  # the node that crosses the limit gets a column, however many nodes share it
            drawn[bisect_left(drawn, starts[0])] = starts[0]
        columns = []
        for node in drawn:
            cut = bisect_right(starts, node) - 1
            tone = "bad" if [node] == starts[:1] else "dim" if cut >= 0 and node in placement.cuts[cut] else "note"
            eighths = -(-ledger.spent_before[node + 1] * height * 8 // top)
            columns.append((max(eighths, 1) if tone == "bad" else eighths, tone))
        lines: list[list[Piece]] = []
        for row in reversed(range(height)):
            cells = []
            for eighths, tone in columns:
                fill = max(0, min(8, eighths - row * 8))
                if row == limit_row and (not fill or tone == "dim"):
                    cells.append(("╌", "warn"))
                else:
                    cells.append(("░" if tone == "dim" and fill else _EIGHTHS[fill], tone))
            label = short_bytes(top) if row == height - 1 else "0" if row == 0 else ""
            axis = (f"{label:>{_LABEL}}│", "dim")
            if row == limit_row:
                axis = (f"{short_bytes(limit or 0):>{_LABEL}}┤", "warn")
            runs = groupby(cells, lambda cell: cell[1])
            lines.append([axis, *(("".join(glyph for glyph, _ in run), tone) for tone, run in runs)])
        end = f" {nodes:,} nodes" if width > 14 else ""
        lines.append([(f"{'':{_LABEL}}└{end:─>{width}}", "dim")])
        lines += _legend(placement, self.size.width, off_scale=off_scale)
        return Content("\n").join(content(*line) for line in lines)
