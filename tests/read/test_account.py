"""The one function that accounts for a process, in a run and in a log."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.tests import FAILING, Ending, Failure, Outcome, Result, TestId
from orttui.read.account import account_for, report_errors
from orttui.read.findings import Finding, ToolReport
from orttui.read.records import How, ProcessEnd, ProcessRecord

ENDS = {
    "clean": ProcessEnd(How.EXITED, "exit 0", 0),
    "failed": ProcessEnd(How.EXITED, "exit 1", 1),
    "odd": ProcessEnd(How.EXITED, "exit 3", 3),
    "abort": ProcessEnd(How.CRASHED, "abort", -6, "SIGABRT"),
    "kill": ProcessEnd(How.CRASHED, "kill", -9, "SIGKILL"),
    "timeout": ProcessEnd(How.TIMED_OUT, "timeout"),
}
CANCELLED = ProcessEnd(How.CANCELLED, "cancelled")
NAMES = ("A.One", "A.Two", "B.One")


def result(name, outcome=Outcome.PASS, *texts):
    return Result(TestId("t", name), outcome, failures=tuple(map(Failure, texts)))


def process(*attempts, end="clean", running=None, **fields):
    """A whole process of these tests, or one that ended while the test `running` was."""
    size = len(attempts) + bool(running)
    counts = {"announced": size, "counted": None if running else size}
    end = ENDS.get(end, end)
    return ProcessRecord("t", attempts, running and result(running), end, **counts | fields)


def messages(*processes):
    return [error.message for error in account_for(processes).errors]


def outcomes(record):
    return {result.id.name: result.outcome for result in account_for([record]).results}


@st.composite
def processes(draw):
    done = draw(st.integers(0, len(NAMES)))
    attempts = [
        result(name, draw(st.sampled_from([Outcome.PASS, Outcome.FAIL, Outcome.SKIP]))) for name in NAMES[:done]
    ]
    running = NAMES[done] if done < len(NAMES) and draw(st.booleans()) else None
    counted = len(NAMES) if done == len(NAMES) and draw(st.booleans()) else None
    strays = draw(st.sampled_from([(), (), (Failure("tear-down"),)]))
    end = draw(st.sampled_from(list(ENDS)))
    return process(*attempts, end=end, running=running, announced=len(NAMES), counted=counted, stray_failures=strays)


@given(processes())
def test_a_run_and_its_log_get_the_same_results_and_the_same_colour(record):
    logged, run = account_for([record]), account_for([record._replace(asked=NAMES)])
    assert set(logged.results) <= set(run.results)
    assert sorted([*(result.id.name for result in run.results), *run.unreached]) == list(NAMES)
    # A run goes on in another process, where a log can only say that tests never ran.
    assert bool(logged.errors) == bool(run.errors or run.unreached)
    is_clean = record.counted and record.end == ENDS["clean"] and not record.stray_failures
    assert is_clean or run.errors or any(result.outcome in FAILING for result in run.results)


@pytest.mark.parametrize("asked", [None, NAMES[:1]])
@pytest.mark.parametrize(
    ("end", "outcome", "errors"),
    [("clean", "pass", 0), ("failed", "pass", 1), ("failed", "fail", 0), ("odd", "fail", 1), ("abort", "fail", 1),
     ("timeout", "pass", 1), (ProcessEnd(How.EXITED), "fail", 0), (ProcessEnd(How.EXITED), "pass", 1),
     (ProcessEnd(How.EXITED, by_pattern=True), "fail", 1), (ProcessEnd(), "pass", 0), (CANCELLED, "pass", 0)],
)  # fmt: skip
def test_only_status_1_is_explained_by_a_failure(asked, end, outcome, errors):
    assert len(messages(process(result("A.One", Outcome(outcome)), end=end, asked=asked))) == errors


def test_a_failure_of_an_earlier_process_or_outside_tests_explains_the_commands_status():
    assert (
        messages(process(result("A.One", Outcome.FAIL), end=ProcessEnd()), process(result("B.One"), end="failed")) == []
    )
    assert len(messages(process(result("A.One"), end="failed", stray_failures=(Failure("x"),)))) == 1


@pytest.mark.parametrize("asked", [None, NAMES[:1]])
@pytest.mark.parametrize(
    ("end", "expected", "errors"),
    [
        ("abort", (Outcome.CRASH, "SIGABRT", None, None), 0),
        ("kill", (Outcome.CRASH, "SIGKILL", None, None), 1),
        ("clean", (Outcome.CRASH, "", Ending.EXITED, 0), 0),
        ("timeout", (Outcome.TIMEOUT, "", None, None), 0),
        (CANCELLED, (Outcome.NOT_RUN, "", Ending.CANCELLED, None), 0),
    ],
)
def test_the_open_test_is_blamed_but_a_kill_is_never_just_its_crash(asked, end, expected, errors):
    account = account_for([process(end=end, running="A.One", asked=asked)])
    (blamed,) = account.results
    assert ((blamed.outcome, blamed.signal, blamed.ending, blamed.exit_status), len(account.errors)) == (
        expected,
        errors,
    )


@pytest.mark.parametrize(
    ("tool", "during", "end", "errors"),
    [("AddressSanitizer", "A.One", "abort", 0), ("AddressSanitizer", "A.Other", "abort", 1),
     ("AddressSanitizer", "A.One", "timeout", 1), ("ThreadSanitizer", "A.One", "abort", 1)],
)  # fmt: skip
def test_only_the_report_that_ended_a_test_is_its_own(tool, during, end, errors):
    reports = (ToolReport(Finding(tool, "bad access", 0, False), during, b""),)
    assert len(messages(process(end=end, running="A.One", reports=reports))) == errors


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"failures_counted": 1, "failures_listed": ("A.One",)}, ""),
        ({"failures_counted": 1}, ""),
        ({"failures_counted": 2, "failures_listed": ("A.One", "A.Earlier")}, ""),
        ({"failures_counted": 2, "failures_listed": ("A.One",)}, "counted 2 failures, but the log names fewer"),
        ({"failures_counted": 0}, ""),
        ({"counted": 2, "announced": 2}, "counted 2 tests, but the log shows the results of 1"),
        ({"counted": 2, "announced": None}, "counted 2 tests"),
        ({"counted": 1, "announced": None}, ""),
        ({"counted": 1, "announced": 0}, "counted 1 test,"),
        ({"counted": None}, "a process has no summary"),
        ({"counted": None, "announced": 2}, "no summary, and 1 test never ran"),
        ({"skipped_by_fail_fast": frozenset({"A.Two"})}, "stopped at its first failure"),
    ],
)
def test_gtests_own_counts_must_agree_with_the_log(fields, message):
    found = messages(process(result("A.One", Outcome.FAIL), end=ProcessEnd(), **fields))
    assert [message in text for text in found] == [True] * bool(message)


def test_a_list_of_no_failures_means_one_outside_tests():
    assert "outside any test" in messages(process(result("A.One"), failures_counted=0))[0]


def test_a_closing_list_alone_gives_its_failures_and_an_error():
    record = ProcessRecord("t", only_listed=("A.One",))
    assert (outcomes(record), len(messages(record)), messages(ProcessRecord("t"))) == ({"A.One": "fail"}, 1, [])


@pytest.mark.parametrize(
    ("rest", "announced", "end", "message"),
    [
        (["B.One"], 2, ProcessEnd(), ""),
        (["A.One"], 2, "abort", "died in A.One"),
        (NAMES[1:], 2, ProcessEnd(), "ends early"),
        (["B.One"], 1, ProcessEnd(), ""),
        (None, 1, ProcessEnd(), "ends early"),
        (None, None, "abort", "ends early"),
    ],
)
def test_a_dead_process_is_complete_if_the_next_takes_up_its_tests(rest, announced, end, message):
    following = [process(*map(result, rest))] if rest else []
    found = messages(process(running="A.One", end=end, announced=announced), *following)
    assert [message in text for text in found] == [True] * bool(message)


@pytest.mark.parametrize(
    ("attempts", "fields", "expected", "unreached", "error"),
    [
        ([], {"counted": None}, dict.fromkeys(NAMES, "error"), (), "before any selected test started (3 tests)"),
        ([], {"counted": None, "running": "Z.Other"}, dict.fromkeys(NAMES, "error"), (), "before any selected"),
        ([], {"counted": None, "suite_setting_up": "A"}, dict.fromkeys(NAMES[:2], "error"), ("B.One",), ""),
        (NAMES[:1], {"counted": None}, {"A.One": "pass"}, NAMES[1:], "between tests"),
        (NAMES[:1], {"counted": None, "end": ProcessEnd(How.REPLACED)}, {"A.One": "pass"}, NAMES[1:], ""),
        (NAMES[:2], {}, {"A.One": "pass", "A.Two": "pass", "B.One": "not-run"}, (), "without running it (1 test)"),
        ([], {"stray_failures": (Failure("x"),)}, dict.fromkeys(NAMES, "error"), (), "without running it"),
    ],
)
def test_each_test_that_was_asked_for_gets_a_result_or_another_process(attempts, fields, expected, unreached, error):
    record = process(*map(result, attempts), asked=NAMES, **fields)
    assert (outcomes(record), account_for([record]).unreached) == (expected, unreached)
    assert error in " ".join(messages(record)) and bool(messages(record)) == bool(error)


def test_a_test_that_ran_twice_keeps_its_worst_outcome_and_every_failure():
    def merged(*attempts):
        (only,) = account_for([process(*attempts, asked=NAMES[:1])]).results
        return only.outcome, [failure.text for failure in only.failures]

    passed, first, second = result("A.One"), result("A.One", Outcome.FAIL, "a"), result("A.One", Outcome.FAIL, "a", "b")
    assert merged(passed, first, passed) == ("fail", ["a"])
    assert merged(first, second) == ("fail", ["a", "b"])
    assert (
        merged(first, result("A.One", Outcome.CRASH))
        == merged(result("A.One", Outcome.CRASH, "a"), first)
        == ("crash", ["a"])
    )


def test_a_test_that_was_not_asked_for_counts_only_if_it_fails():
    def errors(outcome):
        return len(messages(process(result("A.One"), result("Z.Other", outcome), asked=NAMES[:1])))

    assert (errors(Outcome.PASS), errors(Outcome.FAIL)) == (0, 1)


def test_each_process_keeps_its_results_and_is_taken_up_only_by_the_one_after_it():
    dead = process(result("A.One"), running="A.Two", end="abort", announced=3)
    rest, other = process(result("B.One")), process(result("C.One"), result("C.Two"))
    account = account_for([other, dead, rest])
    assert ([found.id.name for found in account.results], account.errors) == (["C.One", "C.Two", *NAMES], ())
    assert len(messages(rest, dead, other)) == 1


def test_tests_after_fail_fast_are_not_run():
    attempts = result("A.One", Outcome.FAIL), result("A.Two", Outcome.SKIP)
    record = process(*attempts, end="failed", skipped_by_fail_fast=("A.Two",))
    assert outcomes(record) == {"A.One": "fail", "A.Two": "not-run"}


@given(processes(), st.sampled_from([None, NAMES, NAMES[:1]]))
def test_results_and_errors_name_their_program_and_say_what_happened(record, asked):
    account = account_for([record._replace(asked=asked)])
    assert all(error.binary == "t" and error.message for error in account.errors)
    assert all(found.id.binary == "t" and (found.note or found in record.attempts) for found in account.results)


def test_only_the_report_that_ended_a_test_is_left_to_that_test():
    overflow = Finding("UndefinedBehaviorSanitizer", "signed integer overflow", 0, False)
    freed = Finding("AddressSanitizer", "heap-use-after-free", 0, False)
    earlier, last = ToolReport(overflow, "A.One", b""), ToolReport(freed, "A.Two", b"")
    errors = report_errors("t", [earlier, last], crashed="A.Two")
    assert [error.message for error in errors] == [
        "UndefinedBehaviorSanitizer reported during A.One: signed integer overflow"
    ]
    assert len(report_errors("t", [last, earlier], crashed="A.Two")) == 2
    assert len(report_errors("t", [last, earlier._replace(test="A.Two")], crashed="A.Two")) == 2


def test_a_crash_in_a_suites_set_up_leaves_the_other_suites_to_start_again():
    asked = ("A.One", "B.One", "B.Two", "C.One")
    account = account_for([process(end="abort", asked=asked, announced=4, counted=None, suite_setting_up="B")])
    assert {one.id.name: one.outcome for one in account.results} == dict.fromkeys(asked[1:3], Outcome.ERROR)
    assert account.unreached == ("A.One", "C.One")
