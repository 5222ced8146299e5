"""New rows for a plan, whatever their source."""

from dataclasses import dataclass
from functools import cached_property

from orttui.stats.file.rows import Rows, render, total_of
from orttui.stats.graph.keys import why_unreadable
from orttui.stats.partition.plan import Plan


@dataclass(frozen=True, eq=False)
class Generated:
    plan: Plan
    mode: str
    rows: Rows
    runtime: str = ""
    """The onnxruntime that measured, or that inferred the shapes."""
    notes: tuple[str, ...] = ()

    @cached_property
    def writable_rows(self) -> Rows:
        """One row that onnxruntime can't read would make it reject the whole file."""
        return {key: sizes for key, sizes in self.rows.items() if not why_unreadable(key)}

    @cached_property
    def content(self) -> bytes:
        return render(self.writable_rows)

    @property
    def total(self) -> int:
        return total_of(self.writable_rows)


def uniform(plan: Plan, node_bytes: int) -> Generated:
    return Generated(plan, "uniform", dict.fromkeys((node.key for node in plan.nodes), (node_bytes, 0, 0, 0)))
