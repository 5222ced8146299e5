"""What the panel shows: a stats file beside regenerated stats, under one set of limits."""

import gc
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.stats.check import Check
from orttui.stats.context import StatsContext
from orttui.stats.generate.generated import Generated
from orttui.stats.level_fit import LevelFit
from orttui.stats.open_model import OpenModel, Recipe
from orttui.stats.partition.placement import KIB
from orttui.stats.setting import MAX_LIMIT_KB
from orttui.stats.thresholds import FIXED_OFFLOAD_KB, Limits

_STEPS = 100


@dataclass
class Comparison:
    opened: OpenModel
    generated: Generated
    regenerated: Check
    file: Check | None = None
    file_error: str = ""
    fit: LevelFit = field(default_factory=LevelFit)
    saved_as: Path | None = None
    """Where the regenerated stats were written."""

    def read_file(self, path: Path | None) -> "Comparison":
        try:
            return replace(self, file=self.opened.check(path) if path else None, file_error="", fit=LevelFit())
        except OrttuiError as error:
            return replace(self, file=None, file_error=str(error), fit=LevelFit())

    def opening_limit_kb(self) -> int:
        """The tests' old limit where it is near the costs; else the smallest that fits."""
        smallest = (self.file or self.regenerated).ledger.smallest_limit_kb
        return FIXED_OFFLOAD_KB if FIXED_OFFLOAD_KB / 2 <= smallest <= FIXED_OFFLOAD_KB * 2 else smallest


def compare(
    context: StatsContext,
    model: Path,
    stats: Path | None,
    level: str,
    node_bytes: int,
    cancel: threading.Event,
) -> Comparison:
    """Begins with uniform stats, which take no time to make."""
    opened = OpenModel(context, model, level, cancel)
    generated = opened.generate(Recipe(node_bytes=node_bytes))
    comparison = Comparison(opened, generated, opened.check_generated(generated)).read_file(stats)
    gc.collect()  # a full collection is due after a large model: better now than on a key press
    return comparison


def stepped(limits: Limits, check: Check, steps: int) -> Limits:
    """A step is a hundredth of what the model needs. From far above, the first comes back into view."""
    smallest = check.ledger.smallest_limit_kb
    current = smallest if limits.in_force is None else limits.in_force // KIB
    if steps < 0:
        current = min(current, 3 * smallest)
    moved = current + steps * max(1, smallest // _STEPS)
    return replace(limits, own_kb=max(0, min(moved, MAX_LIMIT_KB)), own_expect=limits.expect)
