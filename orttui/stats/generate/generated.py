"""New rows for a plan, whatever their source, and the invented ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from orttui.stats.checkout import Expect, PartitionTest
from orttui.stats.file.rows import Rows, render, total_of, unreadable_among
from orttui.stats.generate.recipe import Origin, Recipe
from orttui.stats.partition.plan import Plan, Support
from orttui.stats.session import KIB

_ROOM = 1.15
"""Enough for a threshold not to be fragile."""


@dataclass(frozen=True, eq=False)
class Generated:
    plan: Plan
    recipe: Recipe
    rows: Rows
    runtime: str = ""
    """The onnxruntime that measured, or that inferred the shapes."""
    notes: tuple[str, ...] = ()
    made_up: tuple[str, ...] = ()
    version: str = ""
    """Of the onnxruntime that measured."""
    unsized: int = 0

    @cached_property
    def writable_rows(self) -> Rows:
        """One row that onnxruntime can't read would make it reject the whole file."""
        unreadable = set(unreadable_among(self.rows))
        return {key: sizes for key, sizes in self.rows.items() if key not in unreadable} if unreadable else self.rows

    @property
    def origin(self) -> Origin:
        """It names the release that decided the costs or the keys, else the one that they are meant for."""
        version = self.version or self.plan.optimiser_version or self.plan.release.version
        return Origin(self.recipe, self.plan.setup, version, self.made_up, self.unsized)

    @cached_property
    def content(self) -> bytes:
        return render(self.writable_rows, [self.origin.comment(self.plan.model)])

    @cached_property
    def total(self) -> int:
        return total_of(self.writable_rows)


def uniform_rows(plan: Plan, node_bytes: int) -> Rows:
    return dict.fromkeys(plan.keys, (node_bytes, 0, 0, 0))


def _bytes_for_tests(plan: Plan, tests: Sequence[PartitionTest], preferred: int) -> int:
    """The total must pass each limit that should offload, and stay under each that should fit."""
    fixed = [(test.expect, test.limit_kb() * KIB) for test in tests if test.stats]
    if not fixed or not (charged := sum(node.support is Support.CUDA for node in plan.nodes)):
        return preferred
    least = max((limit for expect, limit in fixed if expect is Expect.OFFLOADS), default=0)
    most = min((limit for expect, limit in fixed if expect is Expect.FITS), default=math.inf)
    if least * _ROOM <= preferred * charged <= most / _ROOM:
        return preferred
    # Halfway by ratio, the graph can grow and shrink by the same factor.
    total = most / 2 if not least else least * 2 if most == math.inf else math.sqrt(least * most)
    return max(1, round(total / charged))


def uniform(plan: Plan, recipe: Recipe, tests: Sequence[PartitionTest]) -> Generated:
    node_bytes = recipe.node_bytes if recipe.exact_bytes else _bytes_for_tests(plan, tests, recipe.node_bytes)
    notes: tuple[str, ...] = ()
    if node_bytes != recipe.node_bytes:
        notes = (f"{node_bytes:,} bytes a node, as {recipe.node_bytes:,} would not suit the tests' fixed limits.",)
    return Generated(plan, replace(recipe, node_bytes=node_bytes), uniform_rows(plan, node_bytes), notes=notes)
