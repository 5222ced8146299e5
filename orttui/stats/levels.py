"""The graph that the partitioner sees at an optimisation level."""

from orttui.model.errors import CancelledError, OrttuiError
from orttui.stats.graph.model import Model
from orttui.stats.partition.plan import Plan
from orttui.stats.partition.planner import make_plan
from orttui.stats.runtime.optimised import optimise
from orttui.stats.runtime.worker import Runtime

_QUICK_NODES, _QUICK_BYTES = 3000, 100 * 2**20


def is_quick_to_load(raw: Model, plan: Plan) -> bool:
    return len(plan.nodes) <= _QUICK_NODES and not raw.external_files and raw.proto.ByteSize() <= _QUICK_BYTES


def plan_at(raw: Model, level: str, runtime: Runtime) -> tuple[Model, Plan]:
    if level != "raw":
        model = optimise(raw, level, runtime)
        return model, make_plan(model, level)
    plan = make_plan(raw, level)
    if plan.session_rewrites and is_quick_to_load(raw, plan):
        try:
            model = optimise(raw, level, runtime)
        except CancelledError:
            raise
        except OrttuiError:
            return raw, plan  # its guesses say what is unknown
        if {node.key for node in model.graph.all_nodes()} != {node.key for node in plan.nodes}:
            model.guesses.append("this is the graph as a session rewrites it; a C++ test may partition it unchanged")
        return model, make_plan(model, level)
    return raw, plan
