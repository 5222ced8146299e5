"""One model at one optimisation level, and all that can be done with it."""

import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.model.text import count
from orttui.stats.bulk import collector_paused
from orttui.stats.check import Check
from orttui.stats.context import StatsContext
from orttui.stats.file.stats_file import StatsFile, read_stats
from orttui.stats.generate.generated import Generated, uniform
from orttui.stats.generate.inputs import Inputs
from orttui.stats.level_fit import LevelFit
from orttui.stats.runtime.interpreter import interpreters
from orttui.stats.runtime.worker import Runtime
from orttui.stats.verify import Verification, verify

MODES = ("uniform", "estimate", "measured")
LEVELS = ("raw", "basic")
NODE_BYTES = 1024
MAX_NODE_BYTES = 2**40
Cancel = threading.Event | None


@dataclass(frozen=True)
class Recipe:
    mode: str = "uniform"
    node_bytes: int = NODE_BYTES
    inputs: Inputs = field(default_factory=Inputs)
    fill: bool = False
    """Gives the nodes that a measured run did not reach their estimate."""


class OpenModel:
    """Any call may take long and may start onnxruntime. Setting `cancel` ends that with CancelledError."""

    def __init__(self, context: StatsContext, path: Path, level: str, cancel: Cancel = None) -> None:
        from orttui.stats.graph.model import load_model
        from orttui.stats.levels import plan_at

        self._context = context
        self._interpreters = interpreters(context.python, context.build_folder)
        with collector_paused():
            self._raw = load_model(path)
            self._model, self.plan = plan_at(self._raw, level, self._runtime(cancel))

    def _runtime(self, cancel: Cancel) -> Runtime:
        return Runtime(self._interpreters, cancel or threading.Event())

    @collector_paused()
    def check(self, stats: Path) -> Check:
        return Check(self.plan, read_stats(stats, {node.key for node in self.plan.nodes}))

    @collector_paused()
    def check_generated(self, generated: Generated) -> Check:
        rows = generated.writable_rows
        return Check(self.plan, StatsFile(Path(f"new {generated.mode} stats"), generated.content, rows, rows))

    def find_level(self, check: Check, cancel: Cancel = None, *, at_any_cost: bool = False) -> LevelFit:
        from orttui.stats.level_search import find_level

        return find_level(self._raw, check, self._runtime(cancel), at_any_cost=at_any_cost)

    def generate(self, recipe: Recipe, cancel: Cancel = None) -> Generated:
        if recipe.mode == "uniform":
            return uniform(self.plan, recipe.node_bytes)
        from orttui.stats.generate.estimate import estimate
        from orttui.stats.generate.measured import measure

        runtime = self._runtime(cancel)
        if recipe.mode == "estimate":
            return estimate(self._model, self.plan, runtime)
        has_gpu = self._context.cuda_gpu() is not None
        measured = measure(self._raw, self._model, self.plan, recipe.inputs, runtime, cuda=has_gpu)
        if not (idle := {node.key for node in self.plan.nodes} - measured.rows.keys()):
            return measured
        if not recipe.fill:
            note = "Without a row they cost 0: give inputs that reach them, or fill in estimates (--fill)."
            return replace(measured, notes=(*measured.notes, note))
        note = f"{count(len(idle), 'row')} filled in: estimated, not measured."
        rows = {**estimate(self._model, self.plan, runtime).rows, **measured.rows}
        return replace(measured, rows=rows, notes=(*measured.notes, note))

    def verify(self, check: Check, limit_kb: int, cancel: Cancel = None) -> Verification:
        self._raw.require_weights()
        return verify(check, limit_kb, self._runtime(cancel))
