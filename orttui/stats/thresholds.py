"""The limits that matter, and how safely each does what is expected of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from orttui.model.machine import Gpu
from orttui.model.text import count
from orttui.stats.partition.placement import KIB, Ledger, Placement

FRAGILE_PERCENT = 10
MAX_FACTOR = 1000
FIXED_OFFLOAD_KB, FIXED_LARGE_KB = 5000, 10000
OWN_LIMIT, GPU_FREE = "your limit", "GPU free"


class Expect(StrEnum):
    FITS = "fits"
    OFFLOADS = "offloads"


class Standing(StrEnum):
    HOLDS = "holds"
    FRAGILE = "fragile"
    FAILS = "fails"

    @property
    def symbol(self) -> str:
        return {"holds": "✓", "fragile": "!", "fails": "✗"}[self]


class Factors(NamedTuple):
    large: float = 2.0
    offload: float = 0.5

    def limits_kb(self, total: int) -> tuple[int, int]:
        return int(total * self.large) // KIB, int(total * self.offload) // KIB


@dataclass(frozen=True)
class Margin:
    name: str
    expect: Expect
    is_test: bool
    limit: int
    placement: Placement

    @property
    def bytes(self) -> int:
        return self.limit - self.placement.ledger.needed

    @property
    def percent(self) -> float | None:
        """Of the limit."""
        return 100 * self.bytes / self.limit if self.limit else None

    @property
    def standing(self) -> Standing:
        placement = self.placement
        if self.expect is Expect.FITS:
            met = not placement.offloaded
        else:
            # ONNX Runtime's test looks for a CPU node in the top-level graph only.
            met = placement.cuts_top_level if self.is_test else bool(placement.offloaded)
        if not met or placement.fatal_node:
            return Standing.FAILS
        close = self.percent is not None and abs(self.percent) < FRAGILE_PERCENT
        return Standing.FRAGILE if close else Standing.HOLDS

    @property
    def sentence(self) -> str:
        offloaded = self.placement.offloaded
        outcome = f"{count(offloaded, 'node')} offloaded" if offloaded else "nothing is offloaded"
        facts = f"{outcome} ({self.placement.ledger.needed:,} bytes needed against {self.limit:,})"
        share = "" if self.percent is None else f"{abs(self.percent):.1f}%"
        subject = "the test passes" if self.is_test else "that holds"
        if self.standing is Standing.HOLDS:
            return f"{facts}; {subject}{share and f' by {share}'}"
        if self.standing is Standing.FRAGILE:
            return f"{facts}; {subject} by only {share}: fragile"
        if node := self.placement.fatal_node:
            return f"{facts}, but only CUDA can run {node.label}: no session will open"
        if self.expect is Expect.OFFLOADS and offloaded:
            return f"{facts}, but none in the top-level graph, where the test looks: the test will fail"
        if self.is_test:
            return f"{facts}: the test will fail"
        return f"{facts}, so the model does not fit" if offloaded else f"{facts}, though some offloading is expected"


@dataclass(frozen=True)
class Limits:
    own_kb: int | None = None
    own_expect: Expect | None = None
    factors: Factors = field(default_factory=Factors)
    gpu: Gpu | None = None

    @property
    def expect(self) -> Expect:
        return self.own_expect or (Expect.OFFLOADS if self.own_kb == FIXED_OFFLOAD_KB else Expect.FITS)

    @property
    def in_force(self) -> int | None:
        """In bytes. With no limit in the setting, onnxruntime takes the GPU's free memory."""
        if self.own_kb is not None:
            return self.own_kb * KIB
        return self.gpu.free_bytes if self.gpu else None

    def margins(self, ledger: Ledger, total: int) -> list[Margin]:
        """`total` is the stats file's, from which ONNX Runtime's tests derive their two limits."""
        large, offload = self.factors.limits_kb(total)
        rows = [
            (f"LargeLimit {self.factors.large:g}x", Expect.FITS, True, large * KIB),
            (f"CPUOffloaded {self.factors.offload:g}x", Expect.OFFLOADS, True, offload * KIB),
            (f"fixed {FIXED_LARGE_KB:,} KiB", Expect.FITS, True, FIXED_LARGE_KB * KIB),
            (f"fixed {FIXED_OFFLOAD_KB:,} KiB", Expect.OFFLOADS, True, FIXED_OFFLOAD_KB * KIB),
        ]
        if self.gpu and self.gpu.free_bytes is not None:
            rows.append((GPU_FREE, Expect.FITS, False, self.gpu.free_bytes))
        if self.own_kb is not None:
            is_test = (self.own_kb, self.expect) in (
                (FIXED_OFFLOAD_KB, Expect.OFFLOADS),
                (FIXED_LARGE_KB, Expect.FITS),
            )
            rows.append((OWN_LIMIT, self.expect, is_test, self.own_kb * KIB))
        return [Margin(*row, ledger.place(row[-1])) for row in rows]
