"""Compares two logs or reports, or one of them with a run in the history."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from orttui.expect.signature import first_difference, signatures_of
from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.names import suite_of
from orttui.model.report import Change, Comparison, Report
from orttui.model.standing import RunState
from orttui.model.tests import FAILING, Outcome, Result, TestId
from orttui.project.earlier_runs import report_of_run
from orttui.project.workspace import Workspace
from orttui.report.compare import compare
from orttui.triage.triage import TriageRequest, triage

Side = Path | int | None
"""A file, a run's number, or the last run."""


class FileComparison(NamedTuple):
    """What changed between two logs or reports."""

    comparison: Comparison
    errors_before: list[RunError]
    errors_after: list[RunError]
    changed: list[Change]
    """The tests that fail in both, but not in the same way."""

    @property
    def new_errors(self) -> list[RunError]:
        """By their messages, since a log's binary is named after its file."""
        known = {error.message for error in self.errors_before}
        return [error for error in self.errors_after if error.message not in known]


def _report(
    side: Side, open_workspace: Callable[[], Workspace], profile: str, cancel: threading.Event | None
) -> Report:
    if isinstance(side, Path):
        report = triage(TriageRequest([side], profile=profile), None, cancel).report
    else:
        workspace = open_workspace()
        last = next((run.id for run in workspace.history.runs()), None)
        if side is None and last is None:
            raise OrttuiError(f"{workspace.place} has no run to compare with. Give both --before and --after.")
        report = report_of_run(workspace, (last or 0) if side is None else side)
    if report.state is not RunState.FINISHED and not report.errors:
        report.errors.append(RunError("", f"the run did not finish: {report.verdict_line}"))
    return report


def _matched(before: Mapping[TestId, Result], after: Mapping[TestId, Result]) -> dict[TestId, Result]:
    """The earlier results under the later ones' binaries, where only those names differ."""
    unmatched: dict[str, list[Result]] = {}
    for test, result in before.items():
        if test not in after:
            unmatched.setdefault(test.name, []).append(result)
    matched = dict(before)
    for test in after:
        if test not in before and (namesakes := unmatched.get(test.name)):
            matched[test] = max(namesakes, key=lambda result: result.outcome in FAILING)._replace(id=test)
            for result in namesakes:
                matched.pop(result.id, None)
    return matched


def _fails_in_another_way(old: Result | None, new: Result) -> bool:
    if not (old and old.outcome in FAILING and new.outcome in FAILING):
        return False
    if old.outcome is not new.outcome or (old.signal and new.signal and old.signal != new.signal):
        return True
    return bool(old.failures and new.failures) and any(
        first_difference(signatures_of(first), other) for first, other in ((old, new), (new, old))
    )


def compare_files(
    before: Side,
    after: Side,
    open_workspace: Callable[[], Workspace],
    profile: str = "",
    cancel: threading.Event | None = None,
) -> FileComparison:
    """The workspace is opened only for a run, so two files need no build."""
    earlier, later = (_report(side, open_workspace, profile, cancel) for side in (before, after))
    new = {result.id: result for result in later.results}
    old = _matched({result.id: result for result in earlier.results}, new)
    # CTest shows the cases of a program only while it fails, unless it is verbose.
    passed_whole = {test.name for test, result in new.items() if result.outcome is Outcome.PASS}
    for test, result in old.items():
        if test not in new and test.binary in passed_whole and result.outcome in FAILING:
            new[test] = Result(test, Outcome.PASS)
    suites = set() if later.errors or later.part else {suite_of(test.name) for test in new} - {""}
    comparison = compare(old, new, lambda test: suite_of(test.name) in suites)
    changed = [
        Change(test, old[test], new[test]) for test in sorted(new) if _fails_in_another_way(old.get(test), new[test])
    ]
    return FileComparison(comparison, earlier.errors, later.errors, changed)
