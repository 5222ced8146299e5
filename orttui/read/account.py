"""Decides what became of each test of a process, and what went wrong outside them. It is the same for runs and logs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.names import suite_of
from orttui.model.tests import FAILING, Ending, Outcome, Result, TestId
from orttui.model.text import count, decode, one_line
from orttui.read.findings import ToolReport
from orttui.read.records import How, ProcessEnd, ProcessRecord

# No test's failure explains these, since something else ended the process.
KILL_SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT")
_OUTCOME_OF_OPEN_TEST = {
    How.TIMED_OUT: Outcome.TIMEOUT,
    How.CANCELLED: Outcome.NOT_RUN,
    How.OUTPUT_CUT: Outcome.NOT_RUN,
}
_ENDINGS = {How.EXITED: Ending.EXITED, How.CANCELLED: Ending.CANCELLED}


class Account(NamedTuple):
    """The raw results of some processes, and the errors that belong to no test."""

    results: tuple[Result, ...] = ()
    errors: tuple[RunError, ...] = ()
    unreached: tuple[str, ...] = ()
    """Tests that orttui asked for, and that another process may still run."""


def ended_by(test: Result, end: ProcessEnd) -> Result:
    """The result of a test that was running when its process ended."""
    return test._replace(
        outcome=_OUTCOME_OF_OPEN_TEST.get(end.how, Outcome.CRASH),
        note=end.note,
        signal=end.signal,
        ending=_ENDINGS.get(end.how),
        exit_status=end.status if end.how is How.EXITED else None,
    )


def report_errors(binary: str, reports: Sequence[ToolReport], crashed: str | None = None) -> list[RunError]:
    """The report that ended the process in the test `crashed` is that test's own failure, and is judged with it."""
    if reports and reports[-1].test == crashed and reports[-1].finding.is_fatal:
        reports = reports[:-1]
    errors: dict[str, RunError] = {}
    for report in reports:
        during = f" during {report.test}" if report.test else ""
        message = f"{report.finding.tool} reported{during}: {one_line(report.finding.what, 200)}"
        errors.setdefault(message, RunError(binary, message, decode(report.output)))
    return list(errors.values())


def kill_errors(test: Result) -> list[RunError]:
    """A kill is red even where a crash is expected."""
    if test.signal not in KILL_SIGNALS:
        return []
    return [RunError(test.id.binary, f"a process was killed ({test.signal}) during {test.id.name}")]


def _results(process: ProcessRecord) -> list[Result]:
    results = []
    for attempt in process.attempts:
        if attempt.id.name in process.skipped_by_fail_fast:
            attempt = attempt._replace(outcome=Outcome.NOT_RUN, note="--gtest_fail_fast stopped before it")
        results.append(attempt)
    if process.open_test:
        results.append(ended_by(process.open_test, process.end))
    return results


def _errors_outside_tests(process: ProcessRecord, results: list[Result]) -> Iterator[RunError]:
    binary = process.binary
    failing = sum(result.outcome in FAILING for result in results)
    if process.stray_failures:
        yield RunError(binary, f"a failure outside any test: {process.stray_failures[0]}", process.stray_output)
    elif process.failures_counted == 0 and not failing:
        yield RunError(binary, "a process failed outside any test, and the log does not show why")
    elif (process.failures_counted or 0) > max(failing, len(process.failures_listed)):
        yield RunError(binary, f"a process counted {process.failures_counted} failures, but the log names fewer")
    if stopped := len(process.skipped_by_fail_fast):
        yield RunError(binary, f"the run stopped at its first failure, and {count(stopped, 'test')} never ran")
    crashed = None
    if process.open_test and results[-1].outcome is Outcome.CRASH:
        crashed = results[-1].id.name
        yield from kill_errors(results[-1])
    yield from report_errors(binary, process.reports, crashed)


def _worse_of(earlier: Result, later: Result) -> Result:
    """One result for a test that ran twice in a process, as under --gtest_repeat."""
    if later.outcome not in FAILING:
        return earlier
    if earlier.outcome not in FAILING:
        return later
    worst = earlier if later.outcome is Outcome.FAIL else later
    new_failures = tuple(failure for failure in later.failures if failure not in earlier.failures)
    return worst._replace(failures=earlier.failures + new_failures)


def _without_running(process: ProcessRecord, names: list[str], outcome: Outcome, note: str) -> tuple[Result, ...]:
    output = process.stray_output or process.last_output
    return tuple(Result(TestId(process.binary, name), outcome, note=note, excerpt=output) for name in names)


def _missing_by_name(process: ProcessRecord, left: list[str], *, any_ran: bool) -> Account:
    """What becomes of the tests that orttui asked for, and that the process did not run."""
    end = process.end
    if end.how in (How.CANCELLED, How.REPLACED) or (process.open_test and any_ran):
        return Account(unreached=tuple(left))
    if in_suite := [name for name in left if suite_of(name) == process.suite_setting_up]:
        results = _without_running(process, in_suite, Outcome.ERROR, f"{end.note} in SetUpTestSuite")
        return Account(results, unreached=tuple(name for name in left if suite_of(name) != process.suite_setting_up))
    if process.counted is None and any_ran:
        error = RunError(process.binary, f"{end.note} between tests, before its summary", process.last_output)
        return Account(errors=(error,), unreached=tuple(left))
    if not left:
        return Account()
    if process.counted is None:
        outcome, note = Outcome.ERROR, f"{end.note} before any selected test started"
    else:
        outcome, note = Outcome.ERROR if process.stray_failures else Outcome.NOT_RUN, f"{end.note} without running it"
    results = _without_running(process, left, outcome, note)
    return Account(results, (RunError(process.binary, f"{note} ({count(len(left), 'test')})", results[0].excerpt),))


def _checked_by_name(process: ProcessRecord, asked: tuple[str, ...], results: list[Result]) -> Account:
    """Gives each test that was asked for at most one result."""
    wanted = set(asked)
    by_name: dict[str, Result] = {}
    errors = []
    for result in results:
        name = result.id.name
        if name in wanted:
            by_name[name] = _worse_of(by_name[name], result) if name in by_name else result
        elif result.outcome in FAILING:
            message = f"{name} ran without being selected, and ended as {result.outcome}"
            errors.append(RunError(process.binary, message, result.excerpt))
    missing = _missing_by_name(process, [name for name in asked if name not in by_name], any_ran=bool(by_name))
    return Account((*by_name.values(), *missing.results), (*errors, *missing.errors), missing.unreached)


def _is_taken_up(shown: list[Result], left: int, following: ProcessRecord) -> bool:
    """Whether the next process runs just the tests that a dead one did not reach."""
    done = {result.id.name for result in shown}
    return following.announced == left and done.isdisjoint(result.id.name for result in _results(following))


def _gap_in_log(process: ProcessRecord, shown: list[Result], following: ProcessRecord | None) -> str:
    """Why a log does not show all of a process. Empty if it does."""
    if process.counted is not None:
        counted = max(process.counted, process.announced or 0)
        if len(shown) < counted or process.announced not in (None, process.counted):
            return f"a process counted {count(counted, 'test')}, but the log shows the results of {len(shown):,}"
        return ""
    if process.announced is None and not shown:
        return "the log has only the closing list of a process's failures" if process.only_listed else ""
    end_is_known = process.end.how is not How.UNKNOWN
    left = (process.announced or 0) - len(shown)
    if left > 0 and not (following and _is_taken_up(shown, left, following)):
        if process.open_test and end_is_known:
            return f"a process died in {process.open_test.id.name}, and {count(left, 'test')} never ran"
        return f"the log ends early: a process has no summary, and {count(left, 'test')} never ran"
    if process.open_test and process.announced is not None and (end_is_known or following):
        return ""
    return "the log ends early: a process has no summary"


def _checked_by_count(process: ProcessRecord, results: list[Result], following: ProcessRecord | None) -> Account:
    gap = _gap_in_log(process, results, following)
    note = "the log has only its name, in the closing list of failures"
    listed = [Result(TestId(process.binary, name), Outcome.FAIL, note=note) for name in process.only_listed]
    return Account((*results, *listed), (RunError(process.binary, gap, process.stray_output),) if gap else ())


def _end_is_explained(process: ProcessRecord, anything_failed: bool) -> bool:
    end = process.end
    if end.by_pattern:
        return False
    if process.open_test or (process.asked is not None and process.counted is None):
        return True  # it was blamed on a test, or was reported with the tests that it kept from running
    if end.how is How.EXITED:
        # gtest exits with 1 after any failure.
        return end.status == 0 or (end.status in (1, None) and anything_failed)
    return end.how not in (How.CRASHED, How.TIMED_OUT)


def account_for(processes: Sequence[ProcessRecord]) -> Account:
    """The processes are those of one command, in their order. A run has just one."""
    results: list[Result] = []
    errors: list[RunError] = []
    unreached: list[str] = []
    anything_failed = False
    for index, process in enumerate(processes):
        shown = _results(process)
        if process.asked is None:
            checked = _checked_by_count(process, shown, processes[index + 1] if index + 1 < len(processes) else None)
        else:
            checked = _checked_by_name(process, process.asked, shown)
        own_errors = [*checked.errors, *_errors_outside_tests(process, shown)]
        anything_failed |= bool(own_errors) or any(result.outcome in FAILING for result in checked.results)
        if not _end_is_explained(process, anything_failed):
            message = f"{process.end.note} after its last test, and no test explains that"
            own_errors.append(RunError(process.binary, message, process.last_output))
        results += checked.results
        errors += own_errors
        unreached += checked.unreached
    return Account(tuple(results), tuple(errors), tuple(unreached))
