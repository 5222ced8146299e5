"""Holds a stats file against a model's nodes."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.text import count
from orttui.stats.check.peak import Lifetimes, Peak
from orttui.stats.file.rows import SIZE_LIMIT, label_of, render, total_of, unreadable_among, why_unreadable
from orttui.stats.file.stats_file import StatsFile
from orttui.stats.generate.recipe import Origin, parse_origin
from orttui.stats.partition.placement import Ledger, Placement
from orttui.stats.partition.plan import Plan, PlannedNode
from orttui.stats.session import KIB


class Rename(NamedTuple):
    old_key: str
    new_key: str
    cost: int


class LightRow(NamedTuple):
    """It costs less than the weights that its node alone brings to the GPU."""

    node: PlannedNode
    cost: int
    weight_bytes: int


def key_warnings(plan: Plan) -> Iterator[str]:
    if len(plan.keys) < len(plan.nodes):
        keys = Counter(node.key for node in plan.nodes)
        shared = [key for key, nodes in keys.items() if nodes > 1]
        yield (
            f"{keys[shared[0]]} nodes have the same key, {shared[0]}, and so share one row"
            + (f"; so do the nodes of {count(len(shared) - 1, 'more key')}." if shared[1:] else ".")
        )
    if unreadable := unreadable_among(plan.keys):
        yield (
            f"{count(len(unreadable), 'node name')} that onnxruntime cannot read from a stats file, such as "
            f"{label_of(unreadable[0])!r} with {why_unreadable(unreadable[0])}: "
            "each costs 0 until it is renamed."
        )


class Check:
    def __init__(
        self, plan: Plan, file: StatsFile, find_lifetimes: "Callable[[Check], Lifetimes] | None" = None
    ) -> None:
        self.plan, self.file, self._find_lifetimes = plan, file, find_lifetimes
        effective = file.rows if file.ort_rows is None else file.ort_rows
        self.ledger = Ledger(plan, effective)
        """Costs as onnxruntime reads them; for a file that it rejects, those of the clean rewrite."""
        self.file_bytes = total_of(file.rows)
        self.has_row = bytes([node.key in file.rows or node.key in effective for node in plan.nodes])
        self.missing = [node for node, found in zip(plan.nodes, self.has_row, strict=True) if not found]
        self.matched = len(plan.nodes) - len(self.missing)
        # Rows for Constant nodes are unused, but no sign that the graph changed.
        self.orphans = sorted(file.rows.keys() - plan.keys - plan.constant_keys)
        self.origin: Origin | None = None
        self._origin_error = ""
        try:
            self.origin = parse_origin(file.data, plan.model)
        except OrttuiError as error:
            self._origin_error = f"The comment that says how the file was made is ignored: {error}."

    @property
    def stale(self) -> bool:
        return bool(self.missing or self.orphans)

    @property
    def sound(self) -> bool:
        return not self.stale and not self.file.problems

    @cached_property
    def invented(self) -> bool:
        """Uniform costs say nothing about memory. Without the comment, they are known by their looks."""
        if self.origin:
            return self.origin.recipe.mode == "uniform"
        kinds = set(self.file.rows.values())
        return len(self.file.rows) > 1 and len(kinds) == 1 and not any(kinds.pop()[1:]) and not self.file.is_absent

    @cached_property
    def lifetimes(self) -> Lifetimes:
        """The first use may start onnxruntime, to infer shapes."""
        return self._find_lifetimes(self) if self._find_lifetimes else Lifetimes(unknown="no sizes are given")

    def peak(self, placement: Placement) -> Peak:
        return self.lifetimes.peak(placement)

    def limit_kb_within(self, memory: int) -> int:
        """The limit that keeps the most on the GPU with a peak within that memory. The peak must be known."""

        def is_over(limit_kb: int) -> bool:
            return (self.peak(self.ledger.place(limit_kb * KIB)).bytes or 0) > memory

        return max(0, bisect_left(range(self.ledger.smallest_limit_kb + 1), True, key=is_over) - 1)

    @cached_property
    def light_rows(self) -> list[LightRow]:
        """The largest shortfall first."""
        nodes, costs, alone = self.plan.nodes, self.ledger.costs, self.plan.weights.alone
        light = [index for index, size in alone.items() if costs[index] < size and self.has_row[index]]
        rows = [] if self.invented else [LightRow(nodes[index], costs[index], alone[index]) for index in light]
        return sorted(rows, key=lambda row: (row.cost - row.weight_bytes, row.node.key))

    @cached_property
    def renames(self) -> list[Rename]:
        """Only where one node and one row have the name: among several, a pairing would be a guess."""
        rows, nodes = defaultdict(list), defaultdict(set)
        for key in self.orphans:
            rows[label_of(key)].append(key)
        for node in self.missing:
            nodes[node.label].add(node.key)
        return [
            Rename(old[0], min(nodes[label]), sum(self.file.rows[old[0]]))
            for label, old in rows.items()
            if len(old) == len(nodes[label]) == 1
        ]

    def guesses(self, placement: Placement) -> list[str]:
        """Empty only when the placement is exact."""
        guesses = list(self.plan.guesses)
        if node := placement.first_cut_among(self.plan.inlined_if_cut):
            guesses.append(f"the CPU has no kernel for {node.label}, so CUDA is offered its function's body")
        if placement.fatal:
            guesses.append(f"{placement.fatal}, so no session opens")
        if any(
            not self.has_row[index] and not workspace.is_output_known
            for index, workspace in self.plan.workspaces.items()
        ):
            guesses.append("a MatMulNBits with no row is charged its output, whose shape the model does not declare")
        if self.file.ort_rows is None:
            guesses.append("onnxruntime rejects this file and opens no session: these figures are the rewrite's")
        if self.file.is_absent and placement.misses[1:] and self.plan.weights.shared:
            guesses.append("with no file, weights that several graphs share are charged anew after a miss")
        if self.ledger.needed >= SIZE_LIMIT:
            guesses.append("the costs overflow 64 bits, on which onnxruntime may stop with an error")
        return guesses

    @cached_property
    def warnings(self) -> list[str]:
        warnings = [*self.plan.warnings, *(() if self.file.is_absent else key_warnings(self.plan))]
        if self.origin and (unsized := self.origin.unsized):
            warnings.append(
                f"The estimate knew no size for the outputs of {count(unsized, 'node')}: real use is higher."
            )
        if self._origin_error:
            warnings.append(self._origin_error)
        if repeated := self.file.repeated:
            warnings.append(f"{count(len(repeated), 'duplicate row')}, such as {repeated[0]}: the last one wins.")
        if unreadable := self.file.unreadable:
            line, cause = unreadable[0]
            warnings.append(
                f"{count(len(unreadable), 'line')} of unclear meaning left out, such as line {line}: {cause}."
            )
        return warnings

    def rewritten(self, *, carry_over: bool) -> bytes:
        """The file, clean and sorted. Lines that could not be read stay, as comments."""
        moved = {rename.old_key: rename.new_key for rename in self.renames} if carry_over else {}
        return render({moved.get(key, key): sizes for key, sizes in self.file.rows.items()}, self.file.comments)
