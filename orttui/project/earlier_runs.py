"""Reads earlier runs back from the history, as reports and comparisons."""

from collections.abc import Mapping

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.options import Shard, restored_options
from orttui.model.report import Comparison, Report, RunSummary
from orttui.model.standing import RunState
from orttui.model.tests import UNRUN, Ending, Judged, Outcome, Result, TestId
from orttui.project.workspace import Workspace
from orttui.report.compare import compare


def find_run(workspace: Workspace, number: int) -> RunSummary:
    if run := next((summary for summary in workspace.history.runs() if summary.id == number), None):
        return run
    raise OrttuiError(f"{workspace.place} has no run {number}. See `orttui history`.")


def results_of_run(workspace: Workspace, run: int, known: Mapping[TestId, Result] = {}) -> dict[TestId, Result]:
    """Tests that a killed run has no result for read as not run. `known` spares reading the same results again."""
    history, summary = workspace.history, find_run(workspace, run)
    selection, finished = history.selection_of(run), summary.state is RunState.FINISHED
    if finished and all(map(known.__contains__, selection)) and history.are_latest(run, len(selection)):
        return {test: known[test] for test in selection}
    results = history.results_of(run)
    return {
        test: results.get(test)
        or Result(test, Outcome.NOT_RUN, note="the run did not reach it", ending=Ending.CANCELLED)
        for test in selection
        if test in results or not finished
    }


def run_report(workspace: Workspace, run: RunSummary, known: Mapping[TestId, Result] = {}) -> Report:
    """An earlier run with its own options, under today's expectations."""
    history = workspace.history
    # Format 1 stored no options.
    options = restored_options(run.options) if run.options else workspace.settings.run
    judge = workspace.judge(options=options)
    errors = history.errors_of(run.id)
    if run.state in (RunState.RUNNING, RunState.KILLED):
        errors.append(RunError("", "the run has not finished"))
    return Report(
        workspace.profile.name,
        workspace.variant,
        [Judged(result, judge.judge(result)) for result in results_of_run(workspace, run.id, known).values()],
        errors,
        history.problems_of(run.id),
        run.id,
        run.seed,
        Shard.parse(run.shard) if run.shard else None,
        run.seconds,
        run.state,
        run.part,
        run.commit,
        options.fail_flaky,
        options.allow_xpass,
        run.skipped_build,
    )


def report_of_run(workspace: Workspace, run: int) -> Report:
    return run_report(workspace, find_run(workspace, run))


def compare_runs(workspace: Workspace, before: int | None, after: int | None) -> Comparison:
    """By default the last two runs."""
    runs = [run.id for run in workspace.history.runs()]
    after = after or (runs[0] if runs else None)
    before = before or next((run for run in runs if after and run < after), None)
    if not (before and after):
        raise OrttuiError(f"{workspace.place}: it takes two runs to compare. See `orttui history`.")
    gone = workspace.history.gone()
    return compare(results_of_run(workspace, before), results_of_run(workspace, after), gone.__contains__)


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
