"""Reads orttui's own JSON and JUnit reports back, with their verdicts."""

import json
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.report import Report
from orttui.model.standing import GREEN, RunState
from orttui.model.tests import Judged, Judgement, Outcome, Result, TestId, Verdict
from orttui.report.json_report import FORMAT_VERSION
from orttui.report.junit import ERRORS_SUITE, STATE_ERROR, case_name
from orttui.report.result_json import migrated_details, with_details

_ALWAYS_RED = (Verdict.UNEXPECTED, Verdict.ENVIRONMENT)


def _optional_int(value: Any) -> int | None:
    return None if value is None else int(value)


def _judged(row: Mapping[str, Any]) -> Judged:
    test = TestId(str(row["binary"]), str(row["name"]))
    result = Result(test, Outcome(row["outcome"]), int(row["ms"]), seed=_optional_int(row["seed"]))
    result = with_details(result, migrated_details(row))
    verdict = Verdict(row["verdict"])
    judgement = Judgement(
        verdict,
        red=bool(row.get("red")) or verdict in _ALWAYS_RED,
        reason=str(row["reason"]),
        hint=str(row.get("hint", "")),
        file=str(row.get("reason_file", "")),
        line=int(row.get("reason_line", 0)),
    )
    return Judged(result, judgement)


def _migrate_first_release(report: Report, unexpected: int) -> None:
    """It wrote no options, and in JSON only how many rows were red. Its wording can no longer change."""
    xpasses = [
        index
        for index, (_, judgement) in enumerate(report.tests)
        if judgement.verdict is Verdict.XPASS and "in the reference baseline" not in judgement.reason
    ]
    flaky = [index for index, (result, _) in enumerate(report.tests) if result.flaked]
    left = max(0, unexpected - report.unexpected)
    for index in (xpasses + flaky if left >= len(xpasses) else flaky)[:left]:
        report.tests[index] = Judged(report.tests[index].result, report.tests[index].judgement._replace(red=True))
    report.allow_xpass = any(not report.tests[index].judgement.red for index in xpasses)
    report.fail_flaky = any(report.tests[index].judgement.red for index in flaky)


def _report(document: Mapping[str, Any]) -> Report:
    state = RunState.CANCELLED if document.get("interrupted") else RunState(document.get("state", RunState.FINISHED))
    report = Report(
        str(document["project"]),
        str(document["variant"]),
        list(map(_judged, document["tests"])),
        [RunError(str(error["binary"]), str(error["message"]), str(error["output"])) for error in document["errors"]],
        [
            Problem(str(problem["kind"]), str(problem["message"]), str(problem["hint"]), str(problem.get("file", "")))
            for problem in document.get("problems", ())
        ],
        run=_optional_int(document.get("run")),
        seed=_optional_int(document.get("seed")),
        shard=Shard.parse(str(document["shard"])) if document.get("shard") else None,
        seconds=float(document.get("seconds", 0)),
        state=state,
        part=str(document.get("part", "")),
        commit=str(document.get("commit", "")),
        fail_flaky=bool(document.get("fail_flaky")),
        allow_xpass=bool(document.get("allow_xpass")),
        skipped_build=bool(document.get("skipped_build")),
    )
    if "state" not in document:
        _migrate_first_release(report, int(document.get("unexpected", 0)))
    counted = sum(document.get("counts", {}).values())
    if counted > len(report.tests):
        report.errors.append(RunError("", f"the report counts {counted} tests but holds {len(report.tests)}"))
    elif report.exit_status == GREEN and document.get("exit_status"):
        report.errors.append(RunError("", "the report says that its run failed, but does not show why"))
    return report


def read_own_json(document: Mapping[str, Any]) -> Report:
    if document["orttui_report"] != FORMAT_VERSION:
        raise ValueError(f"it has format version {document['orttui_report']}; upgrade orttui")
    return _report(document)


def _properties(element: Element) -> dict[str, str]:
    return {entry.get("name", ""): entry.get("value", "") for entry in element.findall("properties/property")}


def is_own_junit(suite: Element) -> bool:
    return not {"orttui.variant", "orttui.state"}.isdisjoint(_properties(suite))


def _row(case: Element, binary: str, seed: str | None) -> dict[str, Any]:
    facts = _properties(case)
    return {
        "binary": binary,
        "name": case_name(case.get("classname", ""), case.get("name", "")),
        "outcome": facts["outcome"],
        "verdict": facts["verdict"],
        "reason": facts.get("reason", ""),
        "red": case.find("failure") is not None or case.find("error") is not None,
        "ms": round(float(case.get("time", 0)) * 1000),
        "seed": seed,
        "excerpt": case.findtext("system-out") or "",
        **json.loads(facts.get("orttui.details", "{}")),
    }


def read_own_junit(suites: list[Element]) -> list[Report]:
    """Several, if another tool has joined them into one file."""
    documents: dict[tuple[tuple[str, str], ...], dict[str, Any]] = {}
    for suite in suites:
        facts = {name.removeprefix("orttui."): value for name, value in _properties(suite).items()}
        problems = json.loads(facts.pop("problems", "[]"))
        empty = {"project": "", "variant": "", **facts, "tests": [], "errors": [], "problems": problems, "counts": {}}
        document = documents.setdefault(tuple(facts.items()), empty)
        cases = suite.findall("testcase")
        if suite.get("name") == ERRORS_SUITE:
            document["errors"] += [
                {"binary": case.get("classname", ""), "message": error.get("message", ""), "output": error.text or ""}
                for case in cases
                for error in case.findall("error")
                if error.get("type") != STATE_ERROR
            ]
        else:
            document["tests"] += [_row(case, suite.get("name", ""), facts.get("seed")) for case in cases]
            document["counts"][len(document["counts"])] = int(suite.get("tests", 0))
    return list(map(_report, documents.values()))
