"""The JSON that the stats commands print."""

from pathlib import Path

from orttui.stats import wording
from orttui.stats.check import Check
from orttui.stats.generate.generated import Generated
from orttui.stats.level_fit import LevelFit
from orttui.stats.setting import SETTING_NAME
from orttui.stats.thresholds import Limits
from orttui.stats.verify import Status, Verification

Document = dict[str, object]


def check_document(check: Check, fit: LevelFit, limits: Limits) -> Document:
    plan, ledger = check.plan, check.ledger
    placement = ledger.place(limits.in_force)
    guesses = check.guesses(placement)
    if limits.own_kb is None and limits.in_force is not None and ledger.needed * 2 > limits.in_force:
        guesses = [*guesses, "the limit is the GPU's free memory, which will differ when the session opens"]
    return {
        "model": str(plan.model),
        "stats": str(check.file.path),
        "graph": plan.level,
        "runtime": plan.runtime or None,
        "nodes": len(plan.nodes),
        "matched": check.matched,
        "file_bytes": check.file_bytes,
        "needed_bytes": ledger.needed,
        "limit_bytes": placement.limit,
        "margin_bytes": placement.margin,
        "cuda_nodes": placement.cuda_nodes,
        "cpu_nodes": placement.cpu_nodes,
        "offloaded_nodes": placement.offloaded,
        "smallest_limit_kb": ledger.smallest_limit_kb,
        "exact": not guesses,
        "guesses": guesses,
        "kernels_version": plan.kernels_version,
        "stale": check.stale,
        "missing": [node.key for node in check.missing],
        "orphans": check.orphans,
        "renames": [rename._asdict() for rename in check.renames],
        "fits_level": fit.level or None,
        "ort_accepts": check.file.ort_rows is not None,
        "problems": [problem._asdict() for problem in check.file.problems],
        "warnings": [*check.warnings, *filter(None, [fit.note])],
        "thresholds": [
            {
                "name": margin.name,
                "expect": margin.expect,
                "limit_bytes": margin.limit,
                "margin_bytes": margin.bytes,
                "margin_percent": None if margin.percent is None else round(margin.percent, 2),
                "cuda_nodes": margin.placement.cuda_nodes,
                "standing": margin.standing,
                "message": margin.sentence,
            }
            for margin in limits.margins(ledger, check.file_bytes)
        ],
    }


def placement_document(check: Check, limits: Limits) -> list[Document]:
    ledger = check.ledger
    columns = zip(ledger.plan.nodes, ledger.costs, check.has_row, ledger.place(limits.in_force).on_cuda, strict=True)
    return [
        node._asdict() | {"cost": cost, "matched": bool(has_row), "provider": "cuda" if on_cuda else "cpu"}
        for node, cost, has_row, on_cuda in columns
    ]


def generate_document(generated: Generated, path: Path | None, backup: Path | None, limits: Limits) -> Document:
    large, offload = limits.factors.limits_kb(generated.total)
    return {
        "model": str(generated.plan.model),
        "graph": generated.plan.level,
        "mode": generated.mode,
        "runtime": generated.runtime or generated.plan.runtime or None,
        "path": path and str(path.absolute()),
        "backup": backup and str(backup.absolute()),
        "nodes": len(generated.plan.nodes),
        "rows": len(generated.writable_rows),
        "total_bytes": generated.total,
        "large_limit_kb": large,
        "offload_limit_kb": offload,
        "setting_name": SETTING_NAME,
        "settings": wording.settings(generated, path, limits) if path else {},
        "warnings": wording.generation_warnings(generated, path),
    }


def verify_document(result: Verification, check: Check) -> Document:
    placement = result.placement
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
        },
        "cuda_nodes": result.cuda_nodes,
        "assigned": result.assigned,
        "log": result.log.lines,
    }
