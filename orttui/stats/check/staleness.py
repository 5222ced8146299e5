"""Finds out why a file is stale, by trying it on the other optimisation levels."""

from collections.abc import Iterator
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.text import count
from orttui.stats.check.check import Check
from orttui.stats.graph.graph import read_graph
from orttui.stats.graph.model import Model, read_proto
from orttui.stats.partition.releases import Release
from orttui.stats.runtime.worker import Runtime, scratch_folder, tolerating_errors

_OPTIMISED = ("basic", "extended", "all")


class LevelFit(NamedTuple):
    level: str = ""
    """The optimisation level that the file was made for; empty when no other fits better."""
    note: str = ""


def _keys_by_level(raw: Model, skip: str, runtime: Runtime) -> Iterator[tuple[str, set[str], str]]:
    """Beyond raw, the keys that stats collection on the CPU would write."""
    if skip != "raw":
        yield "raw", {node.key for node in raw.graph.all_nodes()}, "the file"
    with scratch_folder() as folder:
        reply = runtime.run(folder, "save_levels", raw.path, levels=_OPTIMISED)
        for level in _OPTIMISED:
            if not (saved := folder / f"{level}.onnx").exists():
                raise OrttuiError(f"{reply.description}: {reply.failure}")
            yield level, {node.key for node in read_graph(read_proto(saved).graph).all_nodes()}, reply.description


def find_level(raw: Model, check: Check, runtime: Runtime, *, may_load: bool) -> LevelFit:
    rows = check.file.rows.keys() - check.plan.constant_keys
    if not check.stale or not rows:
        return LevelFit()
    own = check.plan.keys
    fewest, common = len(rows ^ own), max(1, len(rows & own))
    best = LevelFit("", "" if may_load else "Optimised graphs were not tried, as that loads the whole model.")
    if not may_load and check.plan.level == "raw":
        return best
    with tolerating_errors() as errors:
        for level, keys, source in _keys_by_level(raw, check.plan.level, runtime):
            if (differences := len(rows ^ keys)) < fewest and len(rows & keys) >= common:
                fewest, best = differences, LevelFit(level, _describe(level, keys, rows, source, check))
            if not fewest or not may_load:
                break
    if errors and not best.level:
        return LevelFit("", f"Other optimisation levels could not be tried: {errors[0]}")
    return best


def _describe(level: str, keys: set[str], rows: set[str], source: str, check: Check) -> str:
    graph = f"the {level} graph" if level in ("raw", "basic") else f"the fully optimised graph (level {level})"
    if level == check.plan.level:
        graph += " with the casts that the CPU adds after partitioning"
    return (
        f"The file {'fits' if keys == rows else 'is closer to'} another optimisation level: {graph}, "
        f"where it has {len(keys & rows):,} of {len(keys):,} keys" + ("." if level == "raw" else f", by {source}.")
    )


def why_stale(check: Check, fit: LevelFit) -> str:
    """In plain words; empty for a fresh file."""
    plan, origin = check.plan, check.origin
    if not check.stale:
        return ""
    if origin and origin.setup.level == plan.level != "raw":
        if (origin.setup.config, origin.setup.free_dims) != (plan.setup.config, plan.setup.free_dims):
            return "made with other session options, which change what the optimiser does"
        if Release(origin.version).number != Release(plan.optimiser_version).number:
            return (
                f"made from the graph of onnxruntime {origin.version}, but {plan.optimiser_version} optimises otherwise"
            )
    level = fit.level or (origin.setup.level if origin and origin.setup.level != plan.level else "")
    differ = f"so {count(len(check.missing), 'node name')} {'differs' if len(check.missing) == 1 else 'differ'}"
    used = "the unoptimised one" if plan.level == "raw" else "a less optimised one"
    if level == "raw":
        return f"the file was made from the unoptimised graph, but this session uses the optimised one, {differ}"
    if level == plan.level:
        return (
            f"the file was made after the CPU provider had added its casts, but placement comes before that, {differ}"
        )
    if level:
        return f"the file was made from the optimised graph, but placement uses {used}, {differ}"
    if not check.file.rows:
        return "the file has no rows"
    if check.renames:
        return "the model has changed: nodes kept their names, but now read or write other values"
    if not check.matched:
        return "no key matches, so it was made for another model, or for another export of this one"
    if not check.orphans:
        return "some nodes are new, or did not run when the file was recorded"
    return "the model has changed: " + ("nodes were replaced or renamed" if check.missing else "nodes were removed")
