"""Reads gtest's JSON reports and orttui's own."""

import json
from typing import Any

from orttui.catalog.gtest_json import load_gtest_json
from orttui.model.tests import Ending, Failure, Outcome, Result, TestId
from orttui.report.readers.imported import SKIPPED_BY_SET_UP, Imported, never_started
from orttui.report.readers.own_report import read_own_json
from orttui.run.capture import failures_in, tallied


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
    if case.get("result") == "SKIPPED" and never_started(case.get("timestamp")):
        return Result(test, Outcome.ERROR, note=SKIPPED_BY_SET_UP, ending=Ending.NEVER_STARTED)
    if case.get("result") == "SKIPPED":
        return Result(test, Outcome.SKIP, ms, note="\n".join(one["message"] for one in case.get("skipped", ())).strip())
    if case.get("status") == "RUN":
        return Result(test, Outcome.PASS, ms)
    if "status" in case:
        raise ValueError(f"{test.name} has the unknown status {case['status']!r}")
    return Result(test, Outcome.NOT_RUN, note="the file only lists it")


def _gtest(document: dict[str, Any], binary: str) -> Imported:
    imported = Imported()
    for suite in document["testsuites"]:
        named = [case for case in suite["testsuite"] if case["name"]]
        outside = tuple(one for case in suite["testsuite"] if not case["name"] for one in _failures(case))
        results = [_gtest_case(case, TestId(binary, f"{suite['name']}.{case['name']}")) for case in named]
        imported.add_suite(binary, suite["name"], results, outside)
    imported.check_totals(
        binary, int(document.get("tests", 0)), int(document.get("failures", 0)), len(imported.results)
    )
    return imported


def read_json(text: str, binary: str) -> Imported:
    if '"orttui_report":' in text:
        return Imported(reports=[read_own_json(json.loads(text))])
    return _gtest(load_gtest_json(text), binary)
