"""The JSON that the stats commands print."""

from collections.abc import Sequence
from pathlib import Path

from orttui.stats.check.check import Check
from orttui.stats.check.groups import CostGroup, count_layers, layers_within
from orttui.stats.check.staleness import LevelFit, why_stale
from orttui.stats.check.thresholds import Limits, Margin
from orttui.stats.check.verify import Status, Verification
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.recipe import Origin
from orttui.stats.open_model import LayerAssignment
from orttui.stats.partition.placement import Placement
from orttui.stats.report import wording
from orttui.stats.report.answer import answer
from orttui.stats.session import LAYER_SETTING_NAME, SETTING_NAME

Document = dict[str, object]


def _threshold(margin: Margin) -> Document:
    test = margin.test
    return {
        "name": margin.name,
        "applies": margin.applies,
        "test": test and test.name,
        "file": str(test.file) if test and test.file else None,
        "line": test and test.line,
        "expect": margin.expect,
        "limit_bytes": margin.limit,
        "margin_bytes": margin.bytes,
        "margin_percent": None if margin.percent is None else round(margin.percent, 2),
        "cuda_nodes": margin.placement.cuda_nodes,
        "weight_bytes": margin.placement.weight_bytes,
        "peak_bytes": margin.peak and margin.peak.bytes,
        "standing": margin.standing,
        "message": margin.sentence,
    }


def _origin(origin: Origin) -> Document:
    inputs = origin.recipe.inputs
    return {
        "mode": origin.recipe.mode,
        "graph": origin.setup.level,
        "onnxruntime": origin.version,
        "shapes": dict(inputs.shapes),
        "dims": dict(inputs.dims),
        "made_up": origin.made_up,
    }


def _fit(check: Check, limits: Limits) -> Document | None:
    if (fit := limits.fit(check)) is None:
        return None
    return {
        "memory_bytes": fit.memory,
        "whole_peak_bytes": fit.whole,
        "limit_kb": fit.limit_kb,
        "cuda_nodes": fit.placement.cuda_nodes,
    }


def check_document(check: Check, fit: LevelFit, limits: Limits, notes: Sequence[str] = ()) -> Document:
    plan, ledger = check.plan, check.ledger
    placement = limits.place(check)
    guesses, peak = check.guesses(placement), check.peak(placement)
    is_free = limits.own_kb is None and limits.memory_kb is None
    if is_free and placement.limit is not None and ledger.needed * 2 > placement.limit:
        guesses = [*guesses, "the limit is the GPU's free memory, which will differ when the session opens"]
    return {
        "model": str(plan.model),
        "stats": None if check.file.is_absent else str(check.file.path),
        "graph": plan.level,
        "runtime": plan.runtime or None,
        "onnxruntime": plan.release.version,
        "nodes": len(plan.nodes),
        "matched": check.matched,
        "file_bytes": check.file_bytes,
        "needed_bytes": ledger.needed,
        "limit_bytes": placement.limit,
        "margin_bytes": placement.margin,
        "cuda_nodes": placement.cuda_nodes,
        "cpu_nodes": placement.cpu_nodes,
        "offloaded_nodes": placement.offloaded,
        "cut_node": plan.nodes[placement.cuts[0].start].label if placement.cuts else None,
        "copies": placement.copies,
        "weight_bytes": placement.weight_bytes,
        "activation_bytes": peak.activation_bytes,
        "peak_bytes": peak.bytes,
        "peak_unknown": peak.unknown or None,
        "fit": _fit(check, limits),
        "answer": answer(check, limits).line.text,
        "model_weight_bytes": plan.weights.total,
        "smallest_limit_kb": ledger.smallest_limit_kb,
        "exact": not guesses,
        "guesses": guesses,
        "kernels_version": plan.release.listed_version,
        "invented": check.invented,
        "origin": check.origin and _origin(check.origin),
        "stale": check.stale,
        "stale_reason": why_stale(check, fit) or None,
        "missing": [node.key for node in check.missing],
        "orphans": check.orphans,
        "renames": [rename._asdict() for rename in check.renames],
        "light_rows": [{"key": node.key, "cost": cost, "weight_bytes": size} for node, cost, size in check.light_rows],
        "fits_level": fit.level or None,
        "ort_accepts": check.file.ort_rows is not None,
        "problems": [problem._asdict() for problem in check.file.problems],
        "warnings": [*check.warnings, *filter(None, [fit.note, wording.light_rows(check)]), *notes],
        "thresholds": list(map(_threshold, limits.margins(check))),
        "groups": [],
    }


def groups_document(groups: Sequence[CostGroup], placement: Placement) -> Document:
    layers = count_layers(groups)
    return {
        "groups": [
            {
                "name": group.name,
                "layer": group.layer,
                "nodes": len(group.members),
                "cuda_nodes": group.cuda_nodes(placement),
                "bytes": group.cost,
                "weight_bytes": group.weights,
                "running_bytes": group.running,
                "limit_kb": group.limit_kb,
            }
            for group in groups
        ],
        **({"layers": layers, "cuda_layers": layers_within(groups, placement.limit_kb)} if layers else {}),
    }


def assignment_document(assignment: LayerAssignment | str) -> Document | None:
    if isinstance(assignment, str):
        return None
    placement = assignment.placement
    return {
        "setting_name": LAYER_SETTING_NAME,
        "value": assignment.value,
        "layers": assignment.layers,
        "cuda_nodes": placement.cuda_nodes,
        "weight_bytes": placement.weight_bytes,
        "copies": placement.copies,
    }


def placement_document(check: Check, limits: Limits) -> list[Document]:
    plan, on_cuda = check.plan, limits.place(check).on_cuda
    columns = zip(plan.nodes, check.ledger.costs, plan.weights.brought, check.has_row, on_cuda, strict=True)
    return [
        node._asdict()
        | {"cost": cost, "weight_bytes": weights, "matched": bool(has_row), "provider": "cuda" if is_on_cuda else "cpu"}
        for node, cost, weights, has_row, is_on_cuda in columns
    ]


def generate_document(
    generated: Generated, path: Path | None, backup: Path | None, limits: Limits, notes: Sequence[str]
) -> Document:
    large, offload = limits.factors.limits_kb(generated.total)
    return {
        "model": str(generated.plan.model),
        "graph": generated.plan.level,
        "mode": generated.recipe.mode,
        "invented": generated.recipe.mode == "uniform",
        "origin": _origin(generated.origin),
        "runtime": generated.runtime or generated.plan.runtime or None,
        "path": path and str(path.absolute()),
        "backup": backup and str(backup.absolute()),
        "nodes": len(generated.plan.nodes),
        "rows": len(generated.writable_rows),
        "total_bytes": generated.total,
        "weight_bytes": sum(generated.plan.weights.brought),
        "large_limit_kb": large,
        "offload_limit_kb": offload,
        "setting_name": SETTING_NAME,
        "settings": wording.settings(generated, path, limits) if path else {},
        "warnings": [*wording.generation_warnings(generated, path), *notes],
    }


def verify_document(result: Verification) -> Document:
    check, placement = result.check, result.placement
    opened = result.status in (Status.VERIFIED, Status.DIFFERS)
    return {
        "status": result.status,
        "verified": result.status is Status.VERIFIED,
        "reason": result.reason,
        "runtime": result.runtime,
        "graph": check.plan.level,
        "stale": check.stale,
        "limit_bytes": placement.limit,
        "predicted": {
            "cuda_nodes": placement.cuda_nodes,
            "cpu_nodes": placement.cpu_nodes,
            "exact": not check.guesses(placement),
            "copies": placement.copies,
            "weight_bytes": placement.weight_bytes,
            "peak_bytes": check.peak(placement).bytes,
        },
        "measured_peak": result.measured._asdict(),
        "cuda_nodes": result.cuda_nodes,
        "copies": result.log.copies if opened else None,
        "allocated_bytes": result.log.allocated if opened else None,
        "assigned": result.assigned,
        "log": result.log.lines,
    }
