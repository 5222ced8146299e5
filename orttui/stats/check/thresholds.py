"""The limits that matter, and how safely each does what is expected of it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from orttui.model.machine import Gpu
from orttui.model.text import count
from orttui.stats.check.check import Check
from orttui.stats.check.peak import Peak
from orttui.stats.checkout import FIXED_LARGE_KB, FIXED_OFFLOAD_KB, TEST_MODEL, Expect, PartitionTest
from orttui.stats.generate.generated import uniform_rows
from orttui.stats.partition.placement import Ledger, Placement
from orttui.stats.partition.plan import Plan
from orttui.stats.session import KIB, MAX_LIMIT_KB

FRAGILE_PERCENT = 10
MAX_FACTOR = 1000
LARGE_FACTOR, OFFLOAD_FACTOR = 2.0, 0.5
OWN_LIMIT, OWN_MEMORY, GPU_FREE = "your limit", "your memory", "GPU free"
_STEPS = 100


class Safety(StrEnum):
    HOLDS = "holds"
    FRAGILE = "fragile"
    UNPROVEN = "unproven"
    """The nodes go where they should, but the costs do not show that the memory suffices."""
    FAILS = "fails"

    @property
    def symbol(self) -> str:
        return {"holds": "✓", "fragile": "!", "unproven": "?", "fails": "✗"}[self]


class Factors(NamedTuple):
    """Limits as multiples of a file's total. One that is set applies to any model."""

    large: float | None = None
    offload: float | None = None

    @property
    def in_force(self) -> tuple[float, float]:
        return self.large or LARGE_FACTOR, self.offload or OFFLOAD_FACTOR

    def limits_kb(self, total: int) -> tuple[int, int]:
        large, offload = self.in_force
        return int(total * large) // KIB, int(total * offload) // KIB


class Fit(NamedTuple):
    """How much of a model goes into some GPU memory."""

    memory: int
    whole: int
    """The peak of the whole model."""
    limit_kb: int | None
    """The limit that keeps the most on the GPU. None where only a session without the setting does."""
    placement: Placement


@dataclass(frozen=True)
class Margin:
    """How one threshold stands."""

    name: str
    expect: Expect
    limit: int
    placement: Placement
    is_test: bool = True
    """A test looks at the placement alone. Any other limit is about real memory."""
    applies: bool = True
    test: PartitionTest | None = None
    invented: bool = False
    peak: Peak | None = None
    """Of a limit that is about real memory."""

    @property
    def title(self) -> str:
        if self.test is None or not self.test.stats:
            return self.name
        return f"{self.test.name} {self.limit // KIB:,} KiB"

    @property
    def bytes(self) -> int:
        """Memory is held against the peak, and a limit against onnxruntime's count."""
        return self.limit - (self._held if self.name == OWN_MEMORY else self.placement.ledger.needed)

    @property
    def _held(self) -> int:
        return (self.peak and self.peak.bytes) or self.placement.allocated_bytes

    @property
    def percent(self) -> float | None:
        """Of the limit."""
        return 100 * self.bytes / self.limit if self.limit else None

    @property
    def room(self) -> int:
        """The margin, but for a model that should fit, no more than its weights and its peak leave."""
        if self.is_test or self.expect is Expect.OFFLOADS:
            return self.bytes
        return min(self.bytes, self.limit - self._held)

    @property
    def room_percent(self) -> float | None:
        return 100 * self.room / self.limit if self.limit else None

    @property
    def standing(self) -> Safety:
        return self._judgement[0]

    @property
    def sentence(self) -> str:
        offloaded = self.placement.offloaded
        outcome = f"{count(offloaded, 'node')} offloaded" if offloaded else "nothing is offloaded"
        own = " by the test's own stats" if self.test and not self.test.stats else ""
        counted = f"onnxruntime counts {self.placement.ledger.needed:,} bytes{own} against {self.limit:,}"
        if self.name == OWN_MEMORY:
            counted = f"{self._held:,} of {self.limit:,} bytes"
        return f"{outcome} ({counted}){self._judgement[1]}"

    @cached_property
    def _judgement(self) -> tuple[Safety, str]:
        """The standing, and the end of the sentence that gives its reason."""
        placement, fits = self.placement, self.expect is Expect.FITS
        if placement.fatal:
            return Safety.FAILS, f", but {placement.fatal}: no session will open"
        if bool(placement.offloaded) == fits:
            unmet = ", so not all of the model runs on CUDA" if fits else ", though some offloading is expected"
            return Safety.FAILS, ": the test will fail" if self.is_test else unmet
        if self.is_test and not fits and not placement.cuts_top_level:
            return Safety.FAILS, ", but none in the top-level graph, where the test looks: the test will fail"
        if not self.is_test and (doubt := self._doubt_about_memory()):
            return doubt
        subject, percent = "the test passes" if self.is_test else "that holds", self.room_percent
        if percent is not None and abs(percent) < FRAGILE_PERCENT:
            return Safety.FRAGILE, f"; {subject} by only {abs(percent):.1f}%: fragile"
        by = "" if percent is None or abs(percent) >= 1000 else f" by {abs(percent):.1f}%"
        return Safety.HOLDS, f"; {subject}{by}"

    def _doubt_about_memory(self) -> tuple[Safety, str] | None:
        placement, plan = self.placement, self.placement.ledger.plan
        standing = Safety.FAILS if self.expect is Expect.FITS else Safety.UNPROVEN
        if placement.allocated_bytes > self.limit:
            return (
                standing,
                f", but the weights on CUDA alone take up to {placement.allocated_bytes:,} bytes, over the limit",
            )
        if self.peak and (self.peak.bytes or 0) > self.limit:
            return standing, f", but a run holds up to {self.peak.bytes:,} bytes at once, over the limit"
        if self.invented:
            return Safety.UNPROVEN, ", but the costs are invented, so real use is unknown"
        if self.peak and self.peak.unknown:
            return Safety.UNPROVEN, f", but the peak is unknown, as {self.peak.unknown}"
        if plan.guesses and plan.weights.total > self.limit:
            return (
                Safety.UNPROVEN,
                f", but that is a guess, and the model has {plan.weights.total:,} bytes of weights",
            )
        return None


@lru_cache(maxsize=2)
def _own_stats(plan: Plan, node_bytes: int) -> Ledger:
    return Ledger(plan, uniform_rows(plan, node_bytes))


def limit_kb_of(test: PartitionTest, plan: Plan) -> int:
    return max(0, test.limit_kb(len(plan.nodes) * test.node_bytes))


def _of_test(test: PartitionTest, check: Check) -> Margin:
    ledger, name, limit = check.ledger, f"fixed {test.limit_kb():,} KiB", limit_kb_of(test, check.plan) * KIB
    if not test.stats:
        ledger = _own_stats(check.plan, test.node_bytes)
        name = f"{test.name} {round(test.limit_kb(2**40) * KIB / 2**40, 3):g}x"
    return Margin(name, test.expect, limit, ledger.place(limit), test=test)


def _of_memory(name: str, expect: Expect, limit: int, check: Check, placement: Placement | None = None) -> Margin:
    placement = placement or check.ledger.place(limit)
    return Margin(name, expect, limit, placement, is_test=False, invented=check.invented, peak=check.peak(placement))


@dataclass(frozen=True)
class Limits:
    """All thresholds that the user, the GPU and the checkout set."""

    own_kb: int | None = None
    own_expect: Expect | None = None
    factors: Factors = field(default_factory=Factors)
    gpu: Gpu | None = None
    tests: tuple[PartitionTest, ...] = ()
    """Those that load the model. They apply to its raw graph."""
    memory_kb: int | None = None
    """The GPU memory that the user has. Where they set no limit, it chooses one."""

    def tests_for(self, plan: Plan) -> tuple[PartitionTest, ...]:
        return self.tests if plan.level == "raw" else ()

    def _as_in_a_test(self, plan: Plan) -> Expect | None:
        """What a test expects, where the user's limit is that test's."""
        fixed = {limit_kb_of(test, plan): test.expect for test in self.tests_for(plan)}
        if not self.tests and plan.model.name == TEST_MODEL:
            fixed = {FIXED_OFFLOAD_KB: Expect.OFFLOADS, FIXED_LARGE_KB: Expect.FITS}
        return None if self.own_kb is None else fixed.get(self.own_kb)

    def expect(self, plan: Plan) -> Expect:
        return self.own_expect or self._as_in_a_test(plan) or Expect.FITS

    def fit(self, check: Check) -> Fit | None:
        """For the user's memory, else their limit taken as memory, else the GPU's. None where the cut is given."""
        plan, ledger = check.plan, check.ledger
        given = [size * KIB for size in (self.memory_kb, self.own_kb) if size is not None]
        memory = next(iter(given), self.gpu.free_bytes if self.gpu else None)
        if memory is None or given[1:] or self.tests_for(plan) or not plan.setup.budgeted:
            return None
        whole = (check.lifetimes.without_the_setting or check.peak(ledger.place(None))).bytes
        if whole is None or (self.expect(plan) is Expect.OFFLOADS and self.memory_kb is None):
            return None
        if whole <= memory and check.lifetimes.without_the_setting:
            return Fit(memory, whole, None, ledger.place(None))
        best = ledger.place((limit_kb := check.limit_kb_within(memory)) * KIB)
        is_as_good = ledger.place(memory // KIB * KIB).offloaded == best.offloaded
        return Fit(memory, whole, memory // KIB if is_as_good else limit_kb, best)

    def in_force(self, check: Check) -> int | None:
        """In bytes. With no limit in the setting, onnxruntime takes the GPU's free memory."""
        if self.own_kb is not None:
            return self.own_kb * KIB
        if self.memory_kb is not None and (fit := self.fit(check)):
            return None if fit.limit_kb is None else fit.limit_kb * KIB
        return self.gpu.free_bytes if self.gpu and check.plan.setup.budgeted else None

    def place(self, check: Check) -> Placement:
        return check.ledger.place(self.in_force(check))

    def accept(self, check: Check, *, expected: bool, strict: bool) -> bool:
        """Whether a check passes. With `expected` the limit in force must hold, and with `strict` all that apply."""
        margins = [margin for margin in self.margins(check) if margin.applies]
        if expected and margins[-1].standing is Safety.FAILS:
            return False
        if expected and margins[-1].standing is Safety.UNPROVEN and self.own_expect is Expect.FITS:
            return False
        return check.sound and not (strict and any(margin.standing is not Safety.HOLDS for margin in margins))

    def margins(self, check: Check) -> list[Margin]:
        """The limits of every release's tests come first, whether they apply or not. The limit in force is last."""
        plan, (large, offload) = check.plan, self.factors.in_force
        large_kb, offload_kb = self.factors.limits_kb(check.file_bytes)
        usual = (
            (f"LargeLimit {large:g}x", Expect.FITS, large_kb, bool(self.factors.large)),
            (f"CPUOffloaded {offload:g}x", Expect.OFFLOADS, offload_kb, bool(self.factors.offload)),
            (f"fixed {FIXED_LARGE_KB:,} KiB", Expect.FITS, FIXED_LARGE_KB, False),
            (f"fixed {FIXED_OFFLOAD_KB:,} KiB", Expect.OFFLOADS, FIXED_OFFLOAD_KB, False),
        )
        margins = [
            Margin(name, expect, limit_kb * KIB, check.ledger.place(limit_kb * KIB), applies=applies)
            for name, expect, limit_kb, applies in usual
        ]
        for margin in (_of_test(test, check) for test in self.tests_for(plan)):
            same = (i for i, known in enumerate(margins) if (known.name, known.expect) == (margin.name, margin.expect))
            index = next((index for index in same if not margins[index].applies), len(margins))
            margins[index : index + 1] = [margin]
        expect = self.expect(plan)
        if self.memory_kb is not None:
            placement = self.place(check)
            expect = self.own_expect or (Expect.OFFLOADS if placement.offloaded else Expect.FITS)
            memory = _of_memory(OWN_MEMORY, expect, self.memory_kb * KIB, check, placement)
            if not placement.offloaded and self.own_kb is None and check.lifetimes.without_the_setting:
                memory = replace(memory, peak=check.lifetimes.without_the_setting)
            return [*margins, memory]
        if self.gpu and (free := self.gpu.free_bytes) is not None:
            margins.append(self._of_gpu(check, free))
        if self.own_kb is not None:
            own = _of_memory(OWN_LIMIT, expect, self.own_kb * KIB, check)
            margins.append(replace(own, is_test=expect is self._as_in_a_test(plan)))
        return margins

    def _of_gpu(self, check: Check, free: int) -> Margin:
        expect = self.expect(check.plan)
        wanted = expect if self.own_kb is None else Expect.FITS
        margin = _of_memory(GPU_FREE, wanted, free, check)
        if self.own_kb is None and self.own_expect:
            return margin
        # A model that the user's limit is meant to cut need not fit the GPU whole, nor is a test's model about memory.
        is_cut = self.own_kb is not None and expect is Expect.OFFLOADS and self.own_kb * KIB <= free
        is_excused = is_cut and margin.standing is not Safety.HOLDS
        return replace(margin, applies=not (is_excused or self.tests_for(check.plan)))

    def shown(self, check: Check) -> list[Margin]:
        """Those that apply, without the user's limit where it repeats a test's."""
        margins = [margin for margin in self.margins(check) if margin.applies]
        of_tests = {(margin.limit, margin.expect) for margin in margins if margin.test}
        return [
            margin for margin in margins if margin.name != OWN_LIMIT or (margin.limit, margin.expect) not in of_tests
        ]

    def stepped(self, check: Check, steps: int) -> "Limits":
        """A step is a hundredth of the nodes' total cost. From far above, the first comes back into view."""
        smallest, limit = check.ledger.smallest_limit_kb, self.in_force(check)
        current = smallest if limit is None else limit // KIB
        if steps < 0:
            current = min(current, 3 * smallest)
        expect = self.expect(check.plan) if self.memory_kb is None else None
        moved = current + steps * max(1, smallest // _STEPS)
        return replace(self, own_kb=max(0, min(moved, MAX_LIMIT_KB)), own_expect=expect)
