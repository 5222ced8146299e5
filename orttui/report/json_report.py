"""A report as the JSON object that `run --json` and `triage --json` print."""

from dataclasses import asdict
from typing import Any

from orttui.model.report import Report, by_cause
from orttui.model.tests import Judged
from orttui.report.result_json import details_of

FORMAT_VERSION = 1


def _test(judged: Judged) -> dict[str, Any]:
    result, judgement = judged
    row = {
        "binary": result.id.binary,
        "name": result.id.name,
        "outcome": result.outcome,
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "ms": result.ms,
        "message": result.message,
        "seed": result.seed,
    }
    if judgement.hint:
        row["hint"] = judgement.hint
    if judgement.file:
        row |= {"reason_file": judgement.file, "reason_line": judgement.line}
    if result.output:
        row["output"] = result.output._asdict()
    return row | details_of(result)


def report_json(report: Report) -> dict[str, Any]:
    return {
        "orttui_report": FORMAT_VERSION,
        "project": report.project,
        "variant": report.variant,
        "run": report.run,
        "seed": report.seed,
        "shard": report.shard and str(report.shard),
        "seconds": round(report.seconds, 3),
        "interrupted": report.interrupted,
        "exit_status": report.exit_status,
        "unexpected": report.unexpected,
        "counts": report.counts,
        "causes": [
            {"kind": cause.label, "reason": cause.reason, "hint": cause.hint, "tests": len(cause.tests)}
            for cause in by_cause(report.tests)
        ],
        "tests": list(map(_test, report.tests)),
        "errors": [error._asdict() for error in report.errors],
        "problems": list(map(asdict, report.problems)),
    }
