"""One model as one kind of session sees it, and all that can be done with it."""

import contextlib
import copy
import gc
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError, near_matches
from orttui.model.text import count
from orttui.stats.check.check import Check
from orttui.stats.check.groups import CostGroup, assignment_for_layers
from orttui.stats.check.peak import Lifetimes, find_lifetimes
from orttui.stats.check.staleness import LevelFit, find_level
from orttui.stats.check.thresholds import Limits, Margin, Safety
from orttui.stats.check.verify import Verification, verify
from orttui.stats.checkout import PartitionTest
from orttui.stats.context import StatsContext
from orttui.stats.file.saving import Replacement, replacement
from orttui.stats.file.stats_file import StatsFile, parse_stats, read_stats
from orttui.stats.generate.estimate import estimate, estimate_without_a_file, with_all_weights
from orttui.stats.generate.generated import Generated, uniform
from orttui.stats.generate.measured import measure
from orttui.stats.generate.recipe import GivenInputs, Recipe
from orttui.stats.graph.model import Model, load_model
from orttui.stats.partition.placement import Ledger, Placement
from orttui.stats.partition.plan import Plan
from orttui.stats.partition.planner import make_plan
from orttui.stats.partition.releases import Release
from orttui.stats.runtime.optimised import optimise
from orttui.stats.runtime.worker import Runtime, interpreters, tolerating_errors
from orttui.stats.session import LAYER_SETTING_NAME, SessionSetup
from orttui.system.files import write_atomic

Cancel = threading.Event | None
_QUICK_NODES, _QUICK_BYTES = 3000, 100 * 2**20


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A large model makes millions of long-lived objects, which the cycle collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # Files them under the oldest generation, without the scan that would now be due.
            gc.freeze()
            gc.unfreeze()
            gc.enable()


class LayerAssignment(NamedTuple):
    """The first layers on the GPU by name, in a session with no limit."""

    layers: int
    value: str
    placement: Placement


@dataclass(frozen=True, eq=False)
class PlannedWrite:
    change: Replacement
    margins: Sequence[tuple[Margin | None, Margin]]
    """Each threshold that applies, before and after."""
    build_copy: Path | None
    warnings: Sequence[str]

    @property
    def failing(self) -> list[Margin]:
        return [after for _, after in self.margins if after.standing is Safety.FAILS]

    def apply(self) -> Path | None:
        """Returns the backup, where one was made."""
        backup = self.change.apply()
        if self.build_copy:
            write_atomic(self.build_copy, self.change.after)
        return backup


class OpenModel:
    """Any call may take long and may start onnxruntime. Setting `cancel` ends that with CancelledError."""

    def __init__(self, context: StatsContext, path: Path, setup: SessionSetup, cancel: Cancel = None) -> None:
        self.context, self._setup = context, setup
        self._interpreters = interpreters(context.python, context.build_folder)
        with collector_paused():
            self._raw = load_model(path)
            self.symbols = self._raw.input_symbols
            self._open(context.release(self._runtime(cancel)), cancel)

    def _runtime(self, cancel: Cancel) -> Runtime:
        return Runtime(self._interpreters, cancel or threading.Event(), self._setup)

    def _open(self, release: Release, cancel: Cancel) -> None:
        raw, setup = self._raw, self._setup
        self._lifetimes: dict[str, Lifetimes] = {}
        for name in setup.free_dims.keys() - raw.input_symbols:
            raise OrttuiError(f"{raw.path}: it has no dimension {name!r}.{near_matches(name, raw.input_symbols)}")
        self._model = raw if setup.level == "raw" else optimise(raw, setup.level, self._runtime(cancel), release)
        self.plan = make_plan(self._model, setup, release)
        may_differ = setup.level == "raw" and self.plan.session_rewrites and self.is_quick_to_load()
        if may_differ:
            with tolerating_errors():  # the plan's guesses then say what is unknown
                model = optimise(raw, "raw", self._runtime(cancel), release)
                if _keys(model) != _keys(raw):
                    model.guesses.append("this is the graph as a session rewrites it; a C++ test may not")
                self._model, self.plan = model, make_plan(model, setup, release)

    @collector_paused()
    def reopened(self, setup: SessionSetup, cancel: Cancel = None, release: Release | None = None) -> "OpenModel":
        """For another session, without reading the file again."""
        other = copy.copy(self)
        other._setup = setup
        other._open(release or self.plan.release, cancel)
        return other

    def is_quick_to_load(self) -> bool:
        """Into onnxruntime, with its weights."""
        is_small = len(self.plan.nodes) <= _QUICK_NODES and self.plan.weights.total <= _QUICK_BYTES
        return is_small and not self._raw.missing_files()

    def _checked(self, plan: Plan, file: StatsFile, cancel: Cancel, sizes: GivenInputs | None = None) -> Check:
        @collector_paused()
        def lifetimes(check: Check) -> Lifetimes:
            if check.invented and not sizes:
                return Lifetimes(unknown="it is not worked out for invented costs")
            recorded = check.origin.recipe.inputs if check.origin else GivenInputs()
            inputs = sizes.over(recorded) if sizes else recorded
            if (key := repr(inputs)) not in self._lifetimes:
                with tolerating_errors() as errors:
                    self._lifetimes[key] = find_lifetimes(self._raw, self._model, plan, inputs, self._runtime(cancel))
                if errors and inputs != recorded:
                    raise OrttuiError(errors[0])
                if errors:
                    return Lifetimes(unknown=f"the recorded sizes cannot be used: {errors[0].rstrip('.')}")
            return self._lifetimes[key]

        return Check(plan, file, lifetimes)

    @collector_paused()
    def check(self, stats: Path | None, cancel: Cancel = None, sizes: GivenInputs | None = None) -> Check:
        """With no file, of the costs that onnxruntime then estimates. `sizes` change the recorded ones for the peak."""
        if stats is not None:
            return self._checked(self.plan, read_stats(stats, self.plan.keys), cancel, sizes)
        release = self.plan.release
        if self._setup.budgeted and not release.estimates_without_a_file:
            raise OrttuiError(
                f"onnxruntime {release.version} refuses a setting with no stats file: that came with 1.25."
            )
        own = estimate_without_a_file(self._model, self.plan, self._runtime(cancel))
        plan = own.plan if self._setup.budgeted else self.plan
        file = StatsFile(Path("onnxruntime's own estimate"), b"", own.rows, own.rows, is_absent=True)
        return self._checked(plan, file, cancel, sizes)

    @collector_paused()
    def check_generated(self, generated: Generated) -> Check:
        rows = generated.writable_rows
        file = StatsFile(Path(f"new {generated.recipe.mode} stats"), generated.content, rows, rows)
        return self._checked(self.plan, file, None)

    def find_level(self, check: Check, cancel: Cancel = None, *, at_any_cost: bool = False) -> LevelFit:
        return find_level(self._raw, check, self._runtime(cancel), may_load=at_any_cost or self.is_quick_to_load())

    @collector_paused()
    def generate(self, recipe: Recipe, tests: Sequence[PartitionTest] = (), cancel: Cancel = None) -> Generated:
        """Uniform costs are chosen to suit the fixed limits of `tests`."""
        if recipe.mode == "uniform":
            return uniform(self.plan, recipe, tests)
        runtime = self._runtime(cancel)
        if recipe.mode == "estimate":
            return estimate(self._raw, self._model, self.plan, recipe, runtime)
        has_gpu = self.context.cuda_gpu() is not None
        measured = measure(self._raw, self._model, self.plan, recipe, runtime, cuda=has_gpu)
        if not (idle := self.plan.keys - measured.rows.keys()):
            return measured
        if not recipe.fill:
            note = "Without a row they cost 0: give inputs that reach them, or fill in estimates (--fill)."
            return replace(measured, notes=(*measured.notes, note))
        note = f"{count(len(idle), 'row')} filled in: estimated, not measured."
        rows = {**estimate(self._raw, self._model, self.plan, recipe, runtime).rows, **measured.rows}
        return replace(measured, rows=with_all_weights(rows, self.plan), notes=(*measured.notes, note))

    def verify(self, check: Check, limit_kb: int | None, cancel: Cancel = None) -> Verification:
        def for_version(version: str) -> Check:
            if Release(version).number == self.plan.release.number:
                return check
            other = self.reopened(self._setup, cancel, Release(version, f"which ran, not {self.plan.release.version}"))
            return other.check(None, cancel) if check.file.is_absent else Check(other.plan, check.file)

        self._raw.require_weights()
        return verify(check, limit_kb, self._runtime(cancel), for_version)

    @collector_paused()
    def assign_layers(self, groups: Sequence[CostGroup], layers: int) -> LayerAssignment | str:
        """Or why there is none."""
        release = self.plan.release
        if not release.knows(LAYER_SETTING_NAME):
            return f"it came with onnxruntime 1.28, and this is {release.version}"
        also: dict[str, None] = {}
        while value := assignment_for_layers(self.plan, groups, layers, also):
            setup = replace(self._setup, config={LAYER_SETTING_NAME: value}, budgeted=False)
            placement = Ledger(plan := make_plan(self._model, setup, release), {}).place(None)
            if not placement.fatal:
                return LayerAssignment(layers, value, placement)
            if also.keys() >= set(plan.crash_causes):
                return placement.fatal
            also |= dict.fromkeys(plan.crash_causes)
        return "it would be longer than onnxruntime allows"

    @collector_paused()
    def plan_write(self, path: Path, content: bytes, limits: Limits, cancel: Cancel = None) -> PlannedWrite:
        """What writing these stats there would do. The tests read their file for the raw graph, whichever is open."""
        change, warnings = replacement(path, content), []
        tests = tuple(test for test in limits.tests if test.stats == path.name)
        margins = (
            self._before_and_after(change, replace(limits, tests=tests), cancel)
            if tests or change.changes_a_file
            else []
        )
        if tests and self.plan.level != "raw":
            raw = self.reopened(SessionSetup(), cancel)
            margins = [*raw._before_and_after(change, Limits(tests=tests), cancel), *margins]
            warnings.append("The tests look these keys up in the raw graph, but they are the basic graph's.")
        if tracked := self.context.tracked_file(path):
            warnings.append(f"This is the build's copy, which a build overwrites. The tracked file is {tracked}.")
        return PlannedWrite(change, margins, self.context.build_copy(path), warnings)

    def _before_and_after(
        self, change: Replacement, limits: Limits, cancel: Cancel
    ) -> list[tuple[Margin | None, Margin]]:
        def margins(data: bytes) -> list[Margin]:
            return limits.shown(self._checked(self.plan, parse_stats(change.path, data, self.plan.keys), cancel))

        if not (limits.tests or limits.gpu or limits.own_kb is not None or any(limits.factors)):
            return []
        before: dict[str, Margin] = {}
        with contextlib.suppress(OrttuiError):  # what is replaced need not be readable
            before = {margin.title: margin for margin in margins(change.before)} if change.before else {}
        return [(before.get(after.title), after) for after in margins(change.after)]


def _keys(model: Model) -> set[str]:
    return {node.key for node in model.graph.all_nodes()}
