"""Writes reports, and reads them back from the history."""

import json
from pathlib import Path
from typing import Any

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.report import Comparison, Report, RunSummary
from orttui.model.tests import UNRUN, Judged, Outcome, Result, TestId
from orttui.report.compare import compare
from orttui.report.json_report import report_json
from orttui.system.files import write_atomic
from orttui.workspace.workspace import Workspace


def as_json(report: Report) -> dict[str, Any]:
    return report_json(report)


def write_junit(report: Report, path: Path) -> None:
    from orttui.report.junit import junit_xml

    write_atomic(path, junit_xml(report))


def write_markdown(report: Report, path: Path) -> None:
    from orttui.report.markdown import markdown_summary

    write_atomic(path, markdown_summary(report))


def write_by_suffix(report: Report, path: Path) -> None:
    if path.suffix == ".json":
        write_atomic(path, json.dumps(report_json(report)))
    elif path.suffix in (".xml", ".md"):
        (write_junit if path.suffix == ".xml" else write_markdown)(report, path)
    else:
        raise OrttuiError(f"{path}: name it .xml for JUnit, .md for Markdown or .json.")


def results_of_run(workspace: Workspace, run: int) -> dict[TestId, Result]:
    """A run that was killed has no result for some of its tests; they read as not run."""
    history = workspace.history
    if run not in (one.id for one in history.runs()):
        raise OrttuiError(f"{workspace.place} has no run {run}. See `orttui history`.")
    results = history.results_of(run)
    return {
        test: results.get(test) or Result(test, Outcome.NOT_RUN, note="the run did not reach it")
        for test in history.selection_of(run)
    }


def report_of_run(workspace: Workspace, run: int) -> Report:
    """An earlier run under today's expectations."""
    judge = workspace.judge()
    tests = [Judged(result, judge.judge(result)) for result in results_of_run(workspace, run).values()]
    return run_report(workspace, next(one for one in workspace.history.runs() if one.id == run), tests)


def run_report(workspace: Workspace, run: RunSummary, tests: list[Judged]) -> Report:
    errors = workspace.history.errors_of(run.id) if run.verdict else [RunError("", "the run has not finished")]
    return Report(workspace.profile.name, workspace.variant, tests, errors, run=run.id, seed=run.seed)


def compare_runs(workspace: Workspace, before: int | None, after: int | None) -> Comparison:
    """By default the last two runs."""
    runs = [run.id for run in workspace.history.runs()]
    after = after or (runs[0] if runs else None)
    before = before or next((run for run in runs if after and run < after), None)
    if not (before and after):
        raise OrttuiError(f"{workspace.place}: it takes two runs to compare. See `orttui history`.")
    return compare(results_of_run(workspace, before), results_of_run(workspace, after))


def compare_builds(before: Workspace, after: Workspace) -> Comparison:
    """Each test's latest result in one build against its latest in the other."""
    old, new = before.history.latest(), after.history.latest()
    for workspace, results in ((before, old), (after, new)):
        if not results:
            raise OrttuiError(f"{workspace.place}: no test has been run in this build yet.")
    return compare(old, new)


def slowest(workspace: Workspace, most: int) -> list[Result]:
    results = [result for result in workspace.history.latest().values() if result.outcome not in UNRUN]
    return sorted(results, key=lambda result: (-result.ms, result.id))[:most]
