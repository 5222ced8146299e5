"""The nodes, layers or operators with their cost and placement."""

from collections.abc import Sequence
from typing import NamedTuple

from orttui.model.text import count
from orttui.stats.check.groups import CostGroup
from orttui.stats.partition.placement import Placement
from orttui.stats.report.wording import short_bytes, tail
from orttui.ui.looks import Piece
from orttui.ui.stats.node_rows import NodeRow, NodeRows
from orttui.ui.stats.state import Costs
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.row_list import RowList

GROUPINGS = ("node", "layer", "operator")
_MATCHES = {
    "matched": ("✓", "good"),
    "missing": ("✗", "bad"),
    "renamed": ("≈", "warn"),
    "light": ("<", "warn"),
    "orphan": ("?", "warn"),
}
_LEAST_NAME = 22


class _Column(NamedTuple):
    title: str
    width: int
    rank: int
    """Where there is no room for all, the highest goes first."""
    is_number: bool = True


_NODE_COLUMNS = (
    _Column("op", 18, 3, False),
    _Column("weights", 8, 1),
    _Column("cost", 8, 0),
    _Column("running", 8, 2),
    _Column("", 1, 0),
    _Column("on", 4, 0, False),
)
_GROUP_COLUMNS = (
    _Column("weights", 8, 2),
    _Column("cost", 8, 0),
    _Column("running", 8, 1),
    _Column("limit in KiB", 12, 3),
    _Column("CUDA", 7, 0),
)


class CostTable(RowList[int]):
    def __init__(self) -> None:
        super().__init__("costs")
        self.grouping, self.filter_text, self.sort = "node", "", "order"
        self._costs: Costs | None = None
        self._node_rows: NodeRows | None = None
        self._placement: Placement | None = None

    @property
    def groups(self) -> Sequence[CostGroup]:
        """Empty while nodes are listed."""
        if self._costs is None or self.grouping == "node":
            return ()
        return self._costs.layers if self.grouping == "layer" else self._costs.operators

    def show(self, costs: Costs | None, placement: Placement | None) -> None:
        if costs is not self._costs:
            self._costs, self._node_rows = costs, NodeRows(costs.check) if costs else None
        self._placement, rows = placement, []
        if self._node_rows and placement and self.grouping == "node":
            rows = self._node_rows.select(self.filter_text, self.sort, placement)
        elif placement:
            words = self.filter_text.lower().split()
            rows = [
                index for index, group in enumerate(self.groups) if all(word in group.name.lower() for word in words)
            ]
        self.empty_text = "Nothing matches." if costs and self.filter_text else ""
        if rows is self.rows:
            self.redraw()
        else:
            self.show_rows(rows)

    @property
    def title(self) -> str:
        if self.grouping != "node":
            return f"By {self.grouping}: {count(len(self.rows), 'row')}"
        return f"{count(len(self.rows), 'row')} by {self.sort}"

    def node_at(self, row: int | None) -> NodeRow | None:
        if row is None or self.grouping != "node" or self._node_rows is None or self._placement is None:
            return None
        return self._node_rows.row(row, self._placement)

    def row_of_node(self, index: int) -> int | None:
        """Its place in the list, or that of its group."""
        holders = (position for position, group in enumerate(self.groups) if index in group.members)
        row = index if self.grouping == "node" else next(holders, None)
        return self.rows.index(row) if row is not None and row in self.rows else None

    def _line_of(self, number: str, name: Piece, cells: Sequence[Piece], width: int) -> list[Piece]:
        columns = _NODE_COLUMNS if self.grouping == "node" else _GROUP_COLUMNS
        most = len(self._costs.check.plan.nodes) if self._costs and self.grouping == "node" else len(self.groups)
        width -= (number_width := len(str(most))) + 1
        rank = max(column.rank for column in columns)
        while (
            rank
            and width - sum(column.width + 1 for column in columns if column.rank <= rank) < _LEAST_NAME + 4 * rank - 8
        ):
            rank -= 1
        shown = [(column, cell) for column, cell in zip(columns, cells, strict=True) if column.rank <= rank]
        name_width = max(4, width - sum(column.width + 1 for column, _ in shown))
        pieces = [(f"{number:>{number_width}} ", "dim"), (fit(tail(name[0], name_width), name_width), name[1])]
        for column, (text, tone) in shown:
            pieces.append((" " + fit(text.rjust(column.width) if column.is_number else text, column.width), tone))
        return pieces

    def heading(self) -> list[Piece]:
        columns = _NODE_COLUMNS if self.grouping == "node" else _GROUP_COLUMNS
        cells = [(column.title, "dim") for column in columns]
        return [(" ", ""), *self._line_of("#", (self.grouping, "dim"), cells, self.size.width - 2)]

    def pieces(self, row: int, width: int) -> list[Piece]:
        assert self._costs and self._placement
        if (node := self.node_at(row)) is None:
            return self._group_pieces(self.groups[row], self._placement, width)
        ledger, is_node = self._costs.check.ledger, bool(node.number)
        weights = ledger.plan.weights.brought[row] if is_node else 0
        place = {"CUDA": ("CUDA", "good"), "CPU cut": ("cut", "bad"), "": ("", "")}.get(node.place, ("CPU", "dim"))
        cells = [
            (node.op_type, "dim"),
            (short_bytes(weights) if weights else "", "dim"),
            (short_bytes(node.cost), ""),
            (short_bytes(ledger.spent_before[row + 1]) if is_node else "", "dim"),
            _MATCHES[node.match],
            place,
        ]
        return self._line_of(node.number, (node.name, ""), cells, width)

    def _group_pieces(self, group: CostGroup, placement: Placement, width: int) -> list[Piece]:
        on_cuda, supported = group.cuda_nodes(placement), placement.ledger.supported
        is_whole = on_cuda == sum(map(supported.__getitem__, group.members))
        share = f"{on_cuda}/{len(group.members)}"
        cells = [
            (short_bytes(group.weights), "dim"),
            (short_bytes(group.cost), ""),
            (short_bytes(group.running), "dim"),
            (f"{group.limit_kb:,}" if group.limit_kb else "", ""),
            (share if len(share) <= 7 else f"{on_cuda / len(group.members):.0%}", _tone(on_cuda, is_whole)),
        ]
        return self._line_of(str(group.layer or ""), (group.name, ""), cells, width)


def _tone(on_cuda: int, is_whole: bool) -> str:
    if is_whole:
        return "good" if on_cuda else "dim"
    return "warn" if on_cuda else "bad"
