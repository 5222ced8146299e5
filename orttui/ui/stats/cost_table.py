"""The nodes, layers or operators with their cost and placement."""

from collections.abc import Sequence
from typing import NamedTuple

from orttui.model.text import count
from orttui.stats.check.groups import CostGroup
from orttui.stats.partition.placement import Placement
from orttui.stats.report.wording import Unit, tail
from orttui.ui.looks import Piece
from orttui.ui.stats.node_rows import NodeRow, NodeRows
from orttui.ui.stats.state import Costs
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.row_list import RowList

GROUPINGS = ("node", "layer", "operator")
_LEAST_NAME, _NEVER = 22, 4


class _Column(NamedTuple):
    title: str
    width: int
    rank: int
    """Where there is no room for all, the highest goes first."""
    is_number: bool = True


class CostTable(RowList[int]):
    """Its rows are numbers, which `NodeRows` or the groups spell out."""

    def __init__(self) -> None:
        super().__init__("costs")
        self.grouping, self.filter_text, self.by_cost = "node", "", False
        self._costs: Costs | None = None
        self._node_rows: NodeRows | None = None
        self._placement: Placement | None = None
        self._columns: list[_Column] = []
        self._units: list[Unit] = []
        self._units_for: tuple[Costs | None, str] = None, ""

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
            rows = self._node_rows.select(self.filter_text, self.by_cost, placement)
        elif placement:
            words = self.filter_text.lower().split()
            rows = [
                index for index, group in enumerate(self.groups) if all(word in group.name.lower() for word in words)
            ]
        if costs and (costs is not self._units_for[0] or self.grouping != self._units_for[1]):
            self._choose_columns(costs)
        self.empty_text = "Nothing matches." if costs and self.filter_text else ""
        if rows is self.rows:
            self.redraw()
        else:
            self.show_rows(rows)

    def _choose_columns(self, costs: Costs) -> None:
        check, groups = costs.check, self.groups
        weights = [group.weights for group in groups] or check.plan.weights.brought
        own_costs = [group.cost for group in groups] or check.ledger.costs
        self._units = [Unit.of(max(sizes, default=0)) for sizes in (weights, own_costs, [check.ledger.needed])]
        titles = [f"{name} {unit.name}" for name, unit in zip(("weights", "cost", "running"), self._units, strict=True)]
        sizes = [_Column(title, len(title), rank) for title, rank in zip(titles, (2, 0, 1), strict=True)]
        self._columns = [*sizes, _Column("limit KiB", 11, 3), _Column("on CUDA", 7, 0)]
        if not groups:
            row = _Column("row", 7, 0 if check.stale or check.light_rows else _NEVER, False)
            self._columns = [_Column("op", 18, 3, False), *sizes, row, _Column("on", 9, 0, False)]
        self._units_for = costs, self.grouping

    def _sizes(self, *sizes: int | None) -> list[Piece]:
        figures = ["" if size is None else unit.figure(size) for unit, size in zip(self._units, sizes, strict=True)]
        return list(zip(figures, ("dim", "", "dim"), strict=True))

    @property
    def title(self) -> str:
        if self.grouping != "node":
            return f"By {self.grouping}: {count(len(self.rows), 'row')}"
        return f"{count(len(self.rows), 'row')} by {'cost' if self.by_cost else 'order'}"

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
        columns = self._columns
        most = len(self._costs.check.plan.nodes) if self._costs and self.grouping == "node" else len(self.groups)
        width -= (number_width := len(str(most))) + 1
        rank = _NEVER - 1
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
        cells = [(column.title, "dim") for column in self._columns]
        return [(" ", ""), *self._line_of("#", (self.grouping, "dim"), cells, self.size.width - 2)]

    def pieces(self, row: int, width: int) -> list[Piece]:
        assert self._costs and self._placement
        if (node := self.node_at(row)) is None:
            return self._group_pieces(self.groups[row], self._placement, width)
        ledger, is_node = self._costs.check.ledger, bool(node.number)
        weights, running = (ledger.plan.weights.brought[row], ledger.spent_before[row + 1]) if is_node else (0, None)
        place = node.place.partition(":")[0]
        cells = [
            (node.op_type, "dim"),
            *self._sizes(weights or None, node.cost, running),
            ("" if node.match == "matched" else node.match, "bad" if node.match == "missing" else "warn"),
            (place, {"CUDA": "good", "offloaded": "warn"}.get(place, "dim")),
        ]
        return self._line_of(node.number, (node.name, ""), cells, width)

    def _group_pieces(self, group: CostGroup, placement: Placement, width: int) -> list[Piece]:
        on_cuda, supported = group.cuda_nodes(placement), placement.ledger.supported
        is_whole = on_cuda == sum(map(supported.__getitem__, group.members))
        share = f"{on_cuda}/{len(group.members)}"
        cells = [
            *self._sizes(group.weights, group.cost, group.running),
            (f"{group.limit_kb:,}" if group.limit_kb else "", ""),
            (share if len(share) <= 7 else f"{on_cuda / len(group.members):.0%}", _tone(on_cuda, is_whole)),
        ]
        return self._line_of(str(group.layer or ""), (group.name, ""), cells, width)


def _tone(on_cuda: int, is_whole: bool) -> str:
    if is_whole:
        return "good" if on_cuda else "dim"
    return "warn" if on_cuda else "bad"
