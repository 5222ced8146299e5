"""Tries a stale file on the other optimisation levels."""

from collections.abc import Iterator

from orttui.model.errors import CancelledError, OrttuiError
from orttui.stats.check import Check
from orttui.stats.graph.graph import read_graph
from orttui.stats.graph.model import Model
from orttui.stats.graph.model_file import open_model
from orttui.stats.level_fit import LevelFit
from orttui.stats.levels import is_quick_to_load
from orttui.stats.runtime.worker import Runtime, scratch_folder

_OPTIMISED = ("basic", "extended", "all")


def _keys_by_level(raw: Model, skip: str, runtime: Runtime) -> Iterator[tuple[str, set[str], str]]:
    """Beyond raw, the keys that stats collection on the CPU would write."""
    if skip != "raw":
        yield "raw", {node.key for node in raw.graph.all_nodes()}, "the file"
    with scratch_folder() as folder:
        reply = runtime.run(folder, "save_levels", raw.path, levels=_OPTIMISED)
        for level in _OPTIMISED:
            if not (saved := folder / f"{level}.onnx").exists():
                raise OrttuiError(f"{reply.description}: {reply.failure}")
            yield (
                level,
                {node.key for node in read_graph(open_model(saved).graph).all_nodes()},
                reply.description,
            )


def find_level(raw: Model, check: Check, runtime: Runtime, *, at_any_cost: bool = False) -> LevelFit:
    rows = check.file.rows.keys() - check.plan.constant_keys
    if not check.stale or not rows:
        return LevelFit()
    may_load = at_any_cost or is_quick_to_load(raw, check.plan)
    fewest = len(rows ^ {node.key for node in check.plan.nodes})
    best = LevelFit("", "" if may_load else "Optimised graphs were not tried, as that loads the whole model.")
    if not may_load and check.plan.level == "raw":
        return best
    try:
        for level, keys, source in _keys_by_level(raw, check.plan.level, runtime):
            if (differences := len(rows ^ keys)) < fewest:
                fewest, best = (
                    differences,
                    LevelFit(level, _describe(level, keys & rows, keys, rows, source, check)),
                )
            if not fewest or not may_load:
                break
    except CancelledError:
        raise
    except OrttuiError as error:
        return best if best.level else LevelFit("", f"Other optimisation levels could not be tried: {error}")
    return best


def _describe(level: str, common: set[str], keys: set[str], rows: set[str], source: str, check: Check) -> str:
    graph = {"raw": "the raw graph", "basic": "the basic graph"}.get(
        level, f"the fully optimised graph (level {level})"
    )
    if level == check.plan.level:
        graph += " with the casts that the CPU adds after partitioning"
    fits = "fits" if keys == rows else "is closer to"
    return (
        f"The file {fits} another optimisation level: {graph}, "
        f"where it has {len(common):,} of {len(keys):,} keys" + ("." if level == "raw" else f", by {source}.")
    )
