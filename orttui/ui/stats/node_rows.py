"""Which rows the node table shows, and in what order."""

from typing import NamedTuple

from orttui.stats.check.check import Check
from orttui.stats.partition.placement import Placement
from orttui.stats.partition.plan import Support

_PLACES = ("cuda", "cpu", "offloaded")
_SHORT_REASONS = {
    Support.NO_KERNEL: "CPU: no kernel",
    Support.DECLINED: "CPU: declined",
    Support.NO_WORKSPACE: "CPU: declined",
    Support.CPU_PREFERRED: "CPU: shape",
    Support.ASSIGNED: "CPU: assigned",
}


class NodeRow(NamedTuple):
    number: str
    name: str
    op_type: str
    scope: str
    cost: int
    match: str
    place: str
    key: str


class NodeRows:
    """Rows are numbers: the plan's nodes, then the orphan rows. Only those on the screen are spelt out."""

    def __init__(self, check: Check) -> None:
        self.check = check
        self._nodes = len(check.plan.nodes)
        self._renamed = {rename.new_key for rename in check.renames}
        self._light = {row.node.key for row in check.light_rows}
        self._costs = check.ledger.costs + [sum(check.file.rows[key]) for key in check.orphans]
        self._chosen: tuple[tuple[str, ...], bool, list[int]] | None = None

    def _name(self, row: int) -> str:
        return self.check.plan.nodes[row].label if row < self._nodes else self.check.orphans[row - self._nodes]

    def _match(self, row: int) -> str:
        if row >= self._nodes:
            return "orphan"
        if self.check.has_row[row]:
            return "low" if self.check.plan.nodes[row].key in self._light else "matched"
        return "renamed" if self.check.plan.nodes[row].key in self._renamed else "missing"

    def row(self, row: int, placement: Placement) -> NodeRow:
        name, cost, match = self._name(row), self._costs[row], self._match(row)
        if row >= self._nodes:
            return NodeRow("", name, "", "", cost, match, "", name)
        node = self.check.plan.nodes[row]
        place = "CUDA" if placement.on_cuda[row] else _SHORT_REASONS.get(node.support, "offloaded")
        return NodeRow(str(row + 1), name, node.op_type, node.scope, cost, match, place, node.key)

    def _searchable(self, row: int) -> str:
        if row >= self._nodes:
            return self._name(row).lower()
        node = self.check.plan.nodes[row]
        return f"{node.key} {node.op_type} {node.scope} {_SHORT_REASONS.get(node.support, '')}".lower()

    def _whatever_the_limit(self, words: tuple[str, ...], by_cost: bool) -> list[int]:
        if self._chosen is None or self._chosen[:2] != (words, by_cost):
            rows = list(range(len(self._costs)))
            for word in words:
                # Only a whole word names a match, or "mat" for MatMul would find every matched row.
                matches = {word, "renamed"} if word == "missing" else {word}
                rows = [row for row in rows if self._match(row) in matches or word in self._searchable(row)]
            self._chosen = words, by_cost, sorted(rows, key=lambda row: -self._costs[row]) if by_cost else rows
        return self._chosen[2]

    def select(self, text: str, by_cost: bool, placement: Placement) -> list[int]:
        words = text.lower().split()
        rows = self._whatever_the_limit(tuple(word for word in words if word not in _PLACES), by_cost)
        places = [word for word in words if word in _PLACES]
        if not places:
            return rows
        # Orphan rows have no place.
        place = placement.on_cuda + bytes([2]) * len(self.check.orphans)
        for word in places:
            wanted = int(word == "cuda")
            rows = [row for row in rows if place[row] == wanted]
        if "offloaded" in places:
            supported = self.check.ledger.supported
            rows = [row for row in rows if supported[row]]
        return rows
