"""The cut that a limit makes. Its cost grows with the number of graphs, not of nodes."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from orttui.stats.partition.plan import Plan, PlannedNode, Support

KIB = 1024


@dataclass(frozen=True, eq=False)
class Placement:
    ledger: "Ledger"
    limit: int | None
    cuts: list[range]
    """The stretches of the plan's nodes that come at or after a graph's first miss."""
    consumed: int
    offloaded: int
    """Nodes that are on the CPU only because of the limit."""

    @property
    def cuda_nodes(self) -> int:
        return self.ledger.candidates - self.offloaded

    @property
    def cpu_nodes(self) -> int:
        return len(self.ledger.plan.nodes) - self.cuda_nodes

    @property
    def margin(self) -> int | None:
        return None if self.limit is None else self.limit - self.ledger.needed

    @property
    def cuts_top_level(self) -> bool:
        top = self.ledger.plan.graphs[-1]
        return bool(self.cuts) and self.cuts[-1].start in top

    def first_cut_among(self, indexes: Sequence[int]) -> PlannedNode | None:
        """`indexes` are sorted."""
        for cut in self.cuts if indexes else ():
            if (place := bisect_left(indexes, cut.start)) < len(indexes) and indexes[place] in cut:
                return self.ledger.plan.nodes[indexes[place]]
        return None

    @property
    def fatal_node(self) -> PlannedNode | None:
        """An offloaded node that the CPU cannot run, so that no session opens."""
        return self.first_cut_among(self.ledger.plan.fatal_if_cut)

    @cached_property
    def on_cuda(self) -> bytearray:
        """One flag for each of the plan's nodes."""
        flags = bytearray(self.ledger.supported)
        for cut in self.cuts:
            flags[cut.start : cut.stop] = bytes(len(cut))
        return flags


class Ledger:
    """What each node of a plan costs."""

    def __init__(self, plan: Plan, costs: Mapping[str, int]) -> None:
        self.plan = plan
        self.costs = [costs.get(node.key, 0) for node in plan.nodes]
        self.supported = bytes([node.support is Support.CUDA for node in plan.nodes])
        self.spent_before = list(accumulate(map(int.__mul__, self.costs, self.supported), initial=0))
        self._candidates_before = list(accumulate(self.supported, initial=0))
        self.needed = self.spent_before[-1]
        self.candidates = self._candidates_before[-1]

    @property
    def smallest_limit_kb(self) -> int:
        """That keeps on CUDA all that it can take. The comparison is strict, so an exact fit is too small."""
        return self.needed // KIB + 1

    def place(self, limit: int | None) -> Placement:
        if limit is None or self.needed < limit:
            return Placement(self, limit, [], self.needed, 0)
        spent, candidates = self.spent_before, self._candidates_before
        cuts, consumed, offloaded = [], 0, 0
        for graph in self.plan.graphs:
            start, stop = graph.start, graph.stop
            miss = bisect_left(spent, limit - consumed + spent[start], start + 1, stop + 1) - 1
            if miss < stop and candidates[stop] > candidates[miss]:
                cuts.append(range(self.supported.index(1, miss), stop))
                offloaded += candidates[stop] - candidates[miss]
            consumed += spent[miss] - spent[start]
        return Placement(self, limit, cuts, consumed, offloaded)
