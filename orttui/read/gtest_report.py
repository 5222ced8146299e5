"""Reads gtest's JSON reports."""

from typing import Any

from orttui.catalog.gtest_json import load_gtest_json
from orttui.model.tests import FAILING, UNRUN, Ending, Failure, Outcome, Result, TestId
from orttui.read.capture import failures_in, tallied
from orttui.read.imported import SKIPPED_BY_SET_UP, Imported, never_started
from orttui.read.records import ProcessRecord


def _failures(holder: dict[str, Any]) -> tuple[Failure, ...]:
    listed = holder.get("failures")
    entries = listed if isinstance(listed, list) else []
    return tallied(failure for entry in entries for failure in failures_in(entry["failure"]))


def _gtest_case(case: dict[str, Any], test: TestId) -> Result:
    ms = round(float(str(case.get("time", 0)).removesuffix("s")) * 1000)
    if case.get("failures"):
        return Result(test, Outcome.FAIL, ms, _failures(case))
    if case.get("status") == "NOTRUN":
        return Result(test, Outcome.DISABLED)
    if case.get("status") == "RUN" and never_started(case.get("timestamp")):
        return Result(test, Outcome.ERROR, note=SKIPPED_BY_SET_UP, ending=Ending.NEVER_STARTED)
    if case.get("result") == "SKIPPED":
        return Result(
            test, Outcome.SKIP, ms, note="\n".join(skip["message"] for skip in case.get("skipped", ())).strip()
        )
    if case.get("status") == "RUN":
        return Result(test, Outcome.PASS, ms)
    if "status" in case:
        raise ValueError(f"{test.name} has the unknown status {case['status']!r}")
    return Result(test, Outcome.NOT_RUN, note="the file only lists it", ending=Ending.ONLY_LISTED)


def read_gtest_json(text: str, binary: str) -> Imported:
    document, imported = load_gtest_json(text), Imported()
    for suite in document["testsuites"]:
        named = [case for case in suite["testsuite"] if case["name"]]
        outside = tuple(failure for case in suite["testsuite"] if not case["name"] for failure in _failures(case))
        results = [_gtest_case(case, TestId(binary, f"{suite['name']}.{case['name']}")) for case in named]
        imported.add_suite(binary, suite["name"], results, outside)
    imported.check_totals(
        binary, int(document.get("tests", 0)), int(document.get("failures", 0)), len(imported.results)
    )
    return imported


def lacks_message(result: Result) -> bool:
    """As when gtest printed the failure while the test was capturing its output."""
    return result.outcome is Outcome.FAIL and not result.failures


def completed_from_report(process: ProcessRecord, text: str) -> ProcessRecord:
    """Adds the results that a process's output lacks, as when it has its own printer or a test captures its output."""
    try:
        report = read_gtest_json(text, process.binary)
    except (ValueError, KeyError, TypeError, AttributeError):
        return process
    failures = {result.id: result.failures for result in report.results if result.failures}
    attempts = (
        attempt._replace(failures=failures.get(attempt.id, ())) if lacks_message(attempt) else attempt
        for attempt in process.attempts
    )
    process = process._replace(attempts=tuple(attempts))
    shown = {result.id.name for result in process.attempts}
    ran = [result for result in report.results if result.outcome not in UNRUN and not result.ending]
    unseen = [result for result in ran if result.id.name not in shown]
    if not unseen:
        return process
    open_test = process.open_test
    output = open_test.excerpt if open_test else process.last_output
    completed = [result._replace(excerpt=output) if result.outcome in FAILING else result for result in unseen]
    # With no markers around them, the failures of tests looked like stray ones. The report tells them apart.
    strays = tuple(Failure(error.message) for error in report.errors)
    return process._replace(
        attempts=(*process.attempts, *completed),
        open_test=None if open_test and any(result.id == open_test.id for result in unseen) else open_test,
        counted=len(ran),
        suite_setting_up=None,
        stray_failures=strays,
    )
