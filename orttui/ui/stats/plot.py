"""Cumulative cost in partition order, with the limit and the node that crosses it. Drawing never visits every node."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import groupby
from math import ceil

from textual.content import Content
from textual.widget import Widget

from orttui.stats.partition.placement import Placement
from orttui.stats.report.wording import Unit, tail
from orttui.ui.looks import Piece, content

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_LABEL = 6


def _columns(placement: Placement, width: int, eighths_a_byte: float) -> list[tuple[int, str]]:
    """The height and the tone of each."""
    nodes, starts = len(placement.ledger.plan.nodes), [cut.start for cut in placement.cuts]
    drawn = [-(-(x + 1) * nodes // width) - 1 for x in range(width)]
    if starts:  # the node that crosses the limit gets a column, however many nodes share it
        drawn[bisect_left(drawn, starts[0])] = starts[0]
    columns = []
    for node in drawn:
        cut = bisect_right(starts, node) - 1
        tone = "warn" if [node] == starts[:1] else "dim" if cut >= 0 and node in placement.cuts[cut] else "note"
        columns.append((max(ceil(placement.ledger.spent_before[node + 1] * eighths_a_byte), tone == "warn"), tone))
    return columns


class CostPlot(Widget):
    """Each limit is a line with its name and its margin."""

    placement: Placement | None = None
    _limits: Mapping[int, Piece] = {}

    def show(self, placement: Placement | None, limits: Mapping[int, Piece]) -> None:
        self.placement, self._limits = placement, limits
        self.refresh()

    def render(self) -> Content:
        placement, width, height = self.placement, self.size.width - _LABEL - 1, self.size.height - 2
        if placement is None or not placement.ledger.plan.nodes or width < 4 or height < 2:
            return Content()
        nodes, needed = placement.ledger.plan.nodes, placement.ledger.needed
        # A limit far above the costs would flatten them, so it is left out.
        limits = [limit for limit in self._limits if limit <= 3 * needed]
        unit = Unit.of(top := max(1, needed, *limits))
        marks = {max(0, ceil(size * height / top) - 1): size for size in (0, needed, *limits)}
        columns = _columns(placement, width, height * 8 / top)
        lines: list[list[Piece]] = []
        for row in reversed(range(height)):
            label, line_tone = self._limits.get(marks.get(row, -1), ("", ""))
            cells = []
            for eighths, tone in columns:
                if (fill := max(0, min(8, eighths - row * 8))) and not (label and tone == "dim"):
                    cells.append(("░" if tone == "dim" else _EIGHTHS[fill], tone))
                else:
                    cells.append(("╌" if label else " ", line_tone))
            if label:  # at the end where the costs leave more room
                text = [(letter, line_tone) for letter in f" {label} "[:width]]
                start = 0 if row * 2 > height else width - len(text)
                cells[start : start + len(text)] = text
            figure = f"{unit.figure(marks[row]):>{_LABEL}}┤" if row in marks else f"{'':{_LABEL}}│"
            runs = groupby(cells, lambda cell: cell[1])
            lines.append([(figure, line_tone or "dim"), *(("".join(g for g, _ in run), tone) for tone, run in runs)])
        lines.append([(f"{unit.name:>{_LABEL}}└{f' {len(nodes):,} nodes':─>{width}}", "dim")])
        lines.append([("█", "note"), (" CUDA", "")])
        if placement.cuts:
            first = tail(nodes[placement.cuts[0].start].label, max(4, self.size.width - 21))
            lines[-1] += [("  ░", "dim"), (" CPU from ", ""), (f"█ {first}", "warn")]
        return Content("\n").join(content(*line) for line in lines)
