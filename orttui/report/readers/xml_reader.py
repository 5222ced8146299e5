"""Reads JUnit XML: gtest's, CTest's, orttui's own and the common form."""

import json
import re
from xml.etree.ElementTree import Element

from orttui.model.events import RunError
from orttui.model.options import Shard
from orttui.model.tests import Ending, Failure, Outcome, Result, TestId
from orttui.model.text import printable
from orttui.report.junit import ERRORS_SUITE
from orttui.report.readers.imported import SKIPPED_BY_SET_UP, Imported, never_started
from orttui.report.result_json import add_details
from orttui.run.capture import failures_in

_CRASH_WORDS = re.compile(r"SEGFAULT|ILLEGAL|NUMERICAL|Subprocess (aborted|killed|terminated)|Bus error|SIG[A-Z]+")


def _properties(element: Element) -> dict[str, str]:
    return {one.get("name", ""): one.get("value", "") for one in element.findall("properties/property")}


def _failures(case: Element) -> tuple[Failure, ...]:
    output = case.findtext("system-out") or ""
    messages = []
    for element in (*case.findall("failure"), *case.findall("error")):
        # CTest puts the failure in the output. It may be cut, so it counts only when one whole test is there.
        whole_test = re.search(r"(?s)\[ RUN      \] [^\n]*\n(.*?)\[  FAILED  \]", output)
        if not (element.text or "").strip() and whole_test and output.count("[ RUN      ]") == 1:
            messages.append(re.sub(r"(?s)^.*?(?=^[^\n]*: Failure$)", "", whole_test[1], count=1, flags=re.MULTILINE))
        else:
            messages.append((element.text or "").strip() or element.get("message", ""))
    return tuple(dict.fromkeys(failure for message in messages for failure in failures_in(message)))


def _skip_outcome(case: Element, skipped: Element | None) -> tuple[Outcome, str]:
    message = "" if skipped is None else (skipped.get("message") or skipped.text or "").strip()
    if case.get("status") == "disabled" or case.get("result") == "suppressed":
        return Outcome.DISABLED, ""
    if case.get("status") == "notrun" and not message.startswith("SKIP_"):
        return (Outcome.DISABLED, "") if "DISABLED_" in _name(case) else (Outcome.NOT_RUN, message)
    if never_started(case.get("timestamp")):
        return Outcome.ERROR, SKIPPED_BY_SET_UP
    return Outcome.SKIP, message


def _name(case: Element) -> str:
    classname, name = case.get("classname", ""), case.get("name", "")
    return name if not classname or name == classname or name.startswith(f"{classname}.") else f"{classname}.{name}"


def _result(case: Element, binary: str, *, own: bool) -> Result:
    ms = round(float(case.get("time", "").replace(",", "") or 0) * 1000)
    result = Result(TestId(binary, _name(case)), Outcome.PASS, ms)
    output = printable(case.findtext("system-out") or "")
    failure, error, skipped = (case.find(tag) for tag in ("failure", "error", "skipped"))
    if own:
        facts = _properties(case)
        result.outcome = Outcome(facts["outcome"])
        return add_details(result, json.loads(facts.get("orttui.details", "{}")) | {"excerpt": output})
    if failure is not None or error is not None or case.get("status") == "fail":
        message = "" if failure is None else failure.get("message", "")
        result.outcome = Outcome.FAIL if error is None else Outcome.ERROR
        if message == "Timeout" or _CRASH_WORDS.fullmatch(message):
            result.outcome = Outcome.TIMEOUT if message == "Timeout" else Outcome.CRASH
        result.failures, result.excerpt = _failures(case), output[-16_384:]
    elif skipped is not None or case.get("status") in ("notrun", "disabled") or case.get("result") == "skipped":
        result.outcome, result.note = _skip_outcome(case, skipped)
        result.ending = Ending.NEVER_STARTED if result.outcome is Outcome.ERROR else None
    elif case.get("file") and not (case.get("status") or case.get("time") or case.get("classname")):
        result.outcome, result.note = Outcome.NOT_RUN, "the file only lists it"
    return result


def read_xml(root: Element, binary: str) -> Imported:
    imported = Imported()
    for suite in root.iter("testsuite"):
        facts, cases = _properties(suite), suite.findall("testcase")
        own = "orttui.variant" in facts
        if own:
            imported.project, imported.variant = facts.get("orttui.project", ""), facts["orttui.variant"]
            imported.shards = [Shard.parse(facts["orttui.shard"])] if "orttui.shard" in facts else []
        if own and suite.get("name") == ERRORS_SUITE:
            imported.errors += [
                RunError(case.get("classname", ""), error.get("message", ""), error.text or "")
                for case in cases
                for error in case.findall("error")
            ]
            continue
        owner = suite.get("name", "") if own else binary
        results = [_result(case, owner, own=own) for case in cases if case.get("name")]
        outside = tuple(
            one for holder in (suite, *cases) if holder is suite or not holder.get("name") for one in _failures(holder)
        )
        imported.add_suite(owner, suite.get("name", ""), results, outside)
    imported.results += [
        _result(case, binary, own=False) for case in root.findall("testcase") if root.tag != "testsuite"
    ]
    totals = [int(root.get(key) or 0) for key in ("tests", "failures", "errors")]
    imported.check_totals(binary, totals[0], 0 if imported.variant else totals[1] + totals[2])
    return imported
