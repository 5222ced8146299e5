"""Reads JUnit XML: gtest's, CTest's, orttui's own and the common form."""

import re
from xml.etree.ElementTree import Element

from orttui.model.tests import Ending, Failure, Outcome, Result, TestId
from orttui.model.text import one_line, printable
from orttui.read.capture import failures_in, tallied
from orttui.read.ctest_run import CTestStatus, CTestTry, read_status
from orttui.read.imported import SKIPPED_BY_SET_UP, Imported, Reading, never_started
from orttui.report.junit import case_name
from orttui.triage.own_report import is_own_junit, read_own_junit

_CRASH_WORDS = re.compile(r"SEGFAULT|ILLEGAL|NUMERICAL|Subprocess (aborted|killed|terminated)|Bus error|SIG[A-Z]+")
_CUT_BY_CTEST = re.compile(r"\.{0,3}\n.{0,20}the test output was removed since it exceeds the threshold.*\n(?:\.\.\.)?")
# Other tools escape the colours of captured output, as CTest does.
_ESCAPED_COLOUR = re.compile(r"\[NON-XML-CHAR-0x1B\]\[[0-9;]*m")


def _failures(case: Element) -> tuple[Failure, ...]:
    elements = (*case.findall("failure"), *case.findall("error"))
    messages = ((element.text or "").strip() or element.get("message", "") for element in elements)
    return tallied(failure for message in messages for failure in failures_in(message))


def _name(case: Element) -> str:
    return case_name(case.get("classname", ""), case.get("name", ""))


def _ms(case: Element) -> int:
    return round(float(case.get("time", "").replace(",", "") or 0) * 1000)


def _skip_outcome(case: Element, skipped: Element | None) -> tuple[Outcome, str]:
    message = "" if skipped is None else (skipped.get("message") or skipped.text or "").strip()
    if case.get("status") == "disabled" or case.get("result") == "suppressed":
        return Outcome.DISABLED, ""
    if case.get("status") == "notrun" and not message.startswith("SKIP_"):
        is_disabled = "DISABLED_" in _name(case) or message == "Disabled"
        return (Outcome.DISABLED, "") if is_disabled else (Outcome.NOT_RUN, message)
    if never_started(case.get("timestamp")):
        return Outcome.ERROR, SKIPPED_BY_SET_UP
    return Outcome.SKIP, message


def _result(case: Element, binary: str) -> Result:
    test, ms = TestId(binary, _name(case)), _ms(case)
    failure, error, skipped = (case.find(tag) for tag in ("failure", "error", "skipped"))
    if failure is not None or error is not None or case.get("status") in ("fail", "failed"):
        message = "" if failure is None else failure.get("message", "")
        if message == "Timeout":
            outcome = Outcome.TIMEOUT
        elif _CRASH_WORDS.fullmatch(message):
            outcome = Outcome.CRASH
        else:
            outcome = Outcome.FAIL if error is None else Outcome.ERROR
        excerpt = printable((case.findtext("system-out") or "")[-16_384:])
        return Result(test, outcome, ms, _failures(case), excerpt=excerpt)
    if skipped is not None or case.get("status") in ("notrun", "disabled") or case.get("result") == "skipped":
        outcome, note = _skip_outcome(case, skipped)
        return Result(test, outcome, ms, note=note, ending=Ending.NEVER_STARTED if outcome is Outcome.ERROR else None)
    if case.get("file") and not (case.get("status") or case.get("time") or case.get("classname")):
        return Result(test, Outcome.NOT_RUN, note="the file only lists it", ending=Ending.ONLY_LISTED)
    return Result(test, Outcome.PASS, ms)


def _was_run_by_ctest(case: Element) -> bool:
    """Such a case is a whole program. Its failure has no text: the output says what failed."""
    has_text = any((element.text or "").strip() for element in case.findall("failure"))
    is_ctests = case.get("status") in ("run", "fail") and case.get("classname") == case.get("name")
    return is_ctests and not has_text and case.find("error") is None and case.find("skipped") is None


def _ctest_case(case: Element, binary: str, reading: Reading) -> Imported:
    name, failure = case.get("name", ""), case.find("failure")
    status = CTestStatus(Outcome.PASS, "Passed")
    if failure is not None or case.get("status") == "fail":
        # Before 3.26 or so the message is empty, even for a crash.
        message = "" if failure is None else failure.get("message", "")
        status = read_status(message) or CTestStatus(Outcome.FAIL, one_line(f"Test Failed {message}", 300))
    output, cuts = _CUT_BY_CTEST.subn("\n", _ESCAPED_COLOUR.sub("", case.findtext("system-out") or ""))
    attempt = CTestTry(name, reading)
    has_cases = "[ RUN      ] " in output
    if "." in name or not has_cases or (cuts and status.outcome is Outcome.PASS):
        attempt.binary = binary
    if not (cuts and status.outcome is Outcome.PASS):
        attempt.is_cut = bool(cuts and has_cases)
        attempt.feed(output.encode(errors="replace"))
    attempt.ms = _ms(case)
    attempt.set_status(status)
    return attempt.finish()


def read_xml(root: Element, binary: str, reading: Reading) -> Imported:
    imported, own = Imported(), []
    for suite in [*root.iter("testsuite"), *([root] if root.tag != "testsuite" else [])]:
        if is_own_junit(suite):
            own.append(suite)
            continue
        results, outside = [], list(_failures(suite))
        for case in suite.findall("testcase"):
            if not case.get("name"):
                outside += _failures(case)
            elif _was_run_by_ctest(case):
                imported.extend(_ctest_case(case, binary, reading))
            else:
                results.append(_result(case, binary))
                reading.keep_result(results[-1])
        imported.add_suite(binary, suite.get("name", ""), results, tuple(outside))
    imported.reports = read_own_junit(own)
    tests, failures, errors = (int(root.get(key) or 0) for key in ("tests", "failures", "errors"))
    imported.check_totals(binary, tests, 0 if own else failures + errors, sum(1 for _ in root.iter("testcase")))
    return imported
