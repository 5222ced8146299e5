"""The cut that a limit makes. Its cost grows with the number of graphs, not of nodes."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from orttui.stats.file.rows import SIZE_LIMIT, Rows
from orttui.stats.partition.plan import Plan, PlannedNode, Support
from orttui.stats.session import KIB

_ALIGNMENT = 256


def padding(size: int) -> int:
    """What the GPU's allocator adds to a tensor."""
    return -size % _ALIGNMENT


@dataclass(frozen=True, eq=False)
class Placement:
    ledger: "Ledger"
    limit: int | None
    cuts: list[range]
    """For each graph that the limit cuts, the stretch of the plan's nodes from the first that CUDA does not get."""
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
    def limit_kb(self) -> int | None:
        return None if self.limit is None else self.limit // KIB

    @property
    def margin(self) -> int | None:
        return None if self.limit is None else self.limit - self.ledger.needed

    @property
    def misses(self) -> list[int]:
        """The nodes that are weighed and found too large."""
        return [cut.start for cut in (self.cuts[:1] if self.ledger.plan.release.stops_for_good else self.cuts)]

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
    def fatal(self) -> str:
        """Why no session opens; empty when one does."""
        if causes := self.ledger.plan.crash_causes:
            return f"onnxruntime crashes, as the shape work of {causes[0]} feeds a node that is assigned to the CPU"
        node = self.ledger.stranded or self.first_cut_among(self.ledger.plan.cuda_only)
        return f"only CUDA can run {node.label}" if node else ""

    @cached_property
    def on_cuda(self) -> bytearray:
        """One flag for each of the plan's nodes."""
        flags = bytearray(self.ledger.supported)
        for cut in self.cuts:
            flags[cut.start : cut.stop] = bytes(len(cut))
        return flags

    def _uncut(self, before: Sequence[int]) -> int:
        return before[-1] - sum(before[cut.stop] - before[cut.start] for cut in self.cuts)

    @cached_property
    def _shared_on_cuda(self) -> list[int]:
        shared = self.ledger.plan.weights.shared
        return [weight.size for weight in shared if any(self.on_cuda[index] for index in weight.readers)]

    @property
    def weight_bytes(self) -> int:
        """On CUDA. They come from the model, whatever the rows say."""
        return self._uncut(self.ledger.plan.weights.bytes_before) + sum(self._shared_on_cuda)

    @property
    def allocated_bytes(self) -> int:
        """The most that the provider allocates when the session opens."""
        padded = self._uncut(self.ledger.plan.weights.overhead_before) + sum(map(padding, self._shared_on_cuda))
        return self.weight_bytes + padded

    @cached_property
    def copies(self) -> int:
        """The Memcpy nodes between CPU and GPU, in all graphs."""
        plan, starts = self.ledger.plan, {cut.stop: cut.start for cut in self.cuts}
        counts = zip(plan.graphs, plan.copies(), strict=True)
        return sum(copies[starts.get(graph.stop, graph.stop) - graph.start] for graph, copies in counts if graph)


class Ledger:
    """What each node of a plan costs."""

    def __init__(self, plan: Plan, rows: Rows) -> None:
        self.plan = plan
        self.costs = [sum(rows.get(node.key, ())) % SIZE_LIMIT for node in plan.nodes]
        for index, workspace in plan.workspaces.items():
            row = rows.get(plan.nodes[index].key)
            self.costs[index] += max(0, workspace.size - row[-1]) if row else workspace.size + workspace.without_a_row
        cuda = Support.CUDA
        self.supported = bytes([node.support is cuda for node in plan.nodes])
        self.spent_before = list(accumulate(map(int.__mul__, self.costs, self.supported), initial=0))
        self._candidates_before = list(accumulate(self.supported, initial=0))
        self.needed = self.spent_before[-1]
        self.candidates = self._candidates_before[-1]
        self.stranded = next((plan.nodes[index] for index in plan.cuda_only if not self.supported[index]), None)

    def limit_kb_through(self, index: int) -> int:
        """The smallest that keeps this node, and all before it, on CUDA. An exact fit is too small."""
        return self.spent_before[index + 1] // KIB + 1

    @property
    def smallest_limit_kb(self) -> int:
        return self.limit_kb_through(len(self.costs) - 1)

    def place(self, limit: int | None) -> Placement:
        if limit is None or self.needed < limit:
            return Placement(self, limit, [], self.needed, 0)
        spent, candidates = self.spent_before, self._candidates_before
        cuts: list[range] = []
        consumed, offloaded, stops_for_good = 0, 0, self.plan.release.stops_for_good
        for graph in self.plan.graphs:
            start, stop = graph.start, graph.stop
            miss = start
            if not (cuts and stops_for_good):
                miss = bisect_left(spent, limit - consumed + spent[start], start + 1, stop + 1) - 1
            if miss < stop and candidates[stop] > candidates[miss]:
                cuts.append(range(self.supported.index(1, miss), stop))
                offloaded += candidates[stop] - candidates[miss]
            consumed += spent[miss] - spent[start]
        return Placement(self, limit, cuts, consumed, offloaded)
