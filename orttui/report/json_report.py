"""A report as the JSON object that `run --json` and `triage --json` print."""

from typing import Any

from orttui.expect.summary import summarise
from orttui.model.report import Report, by_cause
from orttui.model.tests import FAILING, Ending, Judged, Judgement, Verdict
from orttui.report.result_json import details_of

FORMAT_VERSION = 1


def judgement_details(judgement: Judgement) -> dict[str, Any]:
    details: dict[str, Any] = {"hint": judgement.hint} if judgement.hint else {}
    if judgement.file:
        details |= {"reason_file": judgement.file, "reason_line": judgement.line}
    return details


def run_facts(report: Report) -> dict[str, Any]:
    """What a report says of its run as a whole, beside what follows from its tests."""
    return {
        "project": report.project,
        "variant": report.variant,
        "run": report.run,
        "seed": report.seed,
        "shard": report.shard and str(report.shard),
        "seconds": round(report.seconds, 3),
        "state": report.state,
        "part": report.part,
        "commit": report.commit,
        "fail_flaky": report.fail_flaky,
        "allow_xpass": report.allow_xpass,
        "skipped_build": report.skipped_build,
    }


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
        **judgement_details(judgement),
    }
    if judgement.red:
        row["red"] = True
    if result.outcome in FAILING or result.flaked:
        summary = summarise(result)._asdict()
        row["summary"] = {key: summary[key] for key in ("cause", "provider", "expected", "actual", "seed")}
    if result.output:
        row["output"] = result.output._asdict()
    return row | details_of(result)


def _needs_attention(judged: Judged) -> bool:
    if judged.result.ending is Ending.CANCELLED:
        return False  # the run's state and its counts say that it stopped
    return judged.judgement.red or judged.judgement.verdict in (Verdict.FLAKY, Verdict.XPASS)


def report_json(report: Report, *, brief: bool = False) -> dict[str, Any]:
    return {
        "orttui_report": FORMAT_VERSION,
        **run_facts(report),
        "interrupted": report.interrupted,
        "exit_status": report.exit_status,
        "unexpected": report.unexpected,
        "counts": report.counts,
        "providers": report.providers,
        "causes": [
            {"kind": cause.label, "reason": cause.reason, "hint": cause.hint, "tests": len(cause.tests)}
            for cause in by_cause(report.tests)
        ],
        "tests": [_test(judged) for judged in report.tests if not brief or _needs_attention(judged)],
        "errors": [error._asdict() for error in report.errors],
        "untested": [{"file": problem.file, "reason": str(problem)} for problem in report.untested],
        "problems": [problem._asdict() for problem in report.problems],
    }
