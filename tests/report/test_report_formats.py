"""JUnit and Markdown. Set JUNIT_XSD to the xUnit plugin's junit-10.xsd to validate against it with xmllint."""

import os
import re
import subprocess
from xml.etree import ElementTree

import pytest

from orttui.cli.summary import print_summary
from orttui.model.events import RunError
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import Failure, Judged, Judgement, Outcome, Result, TestId, Verdict
from orttui.report.junit import junit_xml
from orttui.report.markdown import markdown_summary
from orttui.triage.triage import TriageRequest, triage

WRONG_VALUE = "Expected equality of these values:\n  total\n    Which is: 41\n  42"
# For each element: the attributes that it must have, those that it may have, and its children.
ALLOWED = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped", "properties testcase"),
    "testcase": ("name", "classname time", "skipped error failure system-out"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "system-out": ("", "", ""),
    **dict.fromkeys(("skipped", "error", "failure"), ("", "type message", "")),
}


def row(name, outcome, verdict, reason="", text="", binary="a"):
    result = Result(TestId(binary, name), outcome, 1250, (Failure(text, "a.cc", 7),) if text else (), excerpt=text)
    return Judged(result, Judgement(verdict, verdict in (Verdict.UNEXPECTED, Verdict.ENVIRONMENT), reason))


def mixed():
    tests = [row(f"Known.N{n}", Outcome.FAIL, Verdict.XFAIL, "no kernel", "long story " * 99) for n in range(200)]
    tests += [row(f"Gpu.N{n}", Outcome.FAIL, Verdict.ENVIRONMENT, "no GPU", "CUDA failure 100") for n in range(30)]
    tests += [row("Cart.Totals", Outcome.FAIL, Verdict.UNEXPECTED, "nothing explains it", WRONG_VALUE, "b")]
    tests += [row("Cart.Adds", Outcome.PASS, Verdict.OK, binary="b")]
    return Report("shop", "tiny", tests, [RunError("b", "it leaked", "output")], seed=5, commit="0123abc")


def without_case_properties(report):
    """The schema has no place for them, but they are documented."""
    root = ElementTree.fromstring(junit_xml(report))
    for case in root.iter("testcase"):
        for properties in case.findall("properties"):
            case.remove(properties)
    return root


REPORTS = [mixed(), Report("shop", "tiny"), Report("shop", "tiny", state=RunState.CANCELLED)]


@pytest.mark.parametrize("report", REPORTS)
def test_junit_has_only_what_jenkins_allows(report):
    for element in without_case_properties(report).iter():
        required, optional, children = (set(words.split()) for words in ALLOWED[element.tag])
        assert required <= element.attrib.keys() <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{1,3}", element.get("time", "0.0"))


@pytest.mark.skipif("JUNIT_XSD" not in os.environ, reason="JUNIT_XSD does not name the schema")
@pytest.mark.parametrize("report", REPORTS)
def test_junit_against_the_schema(report):
    document = ElementTree.tostring(without_case_properties(report))
    subprocess.run(["xmllint", "--noout", "--schema", os.environ["JUNIT_XSD"], "-"], input=document, check=True)


def test_junit_has_times_causes_and_no_green_for_a_stopped_run():
    root = ElementTree.fromstring(junit_xml(mixed()))
    assert [suite.get("time") for suite in root] == ["287.500", "2.500", "0.000"]
    assert root.find(".//testcase[@name='Totals']/failure").get("message").startswith("total is 41, not 42")
    assert [ElementTree.fromstring(junit_xml(report)).get("errors") for report in REPORTS[1:]] == ["1", "1"]


def test_the_console_names_the_cause(capsys):
    print_summary(mixed())
    assert "Cart.Totals  total is 41, not 42" in capsys.readouterr().out


def test_markdown_leads_with_the_unexpected_and_folds_the_rest():
    shown, folded = markdown_summary(mixed()).split("<details>")
    places = [shown.index(words) for words in ("Cart.Totals", "total is 41, not 42", "it leaked", "no GPU")]
    assert places == sorted(places)
    assert "Known." not in shown
    assert "200 xfail: no kernel" in folded
    assert len(shown + folded) < 2000


def test_markdown_always_fits_a_comment_and_stays_text():
    nasty = "</details> `x` \\| @team <img src=x> " + "€" * 400
    tests = [
        row(f"{nasty}.N{n}", Outcome.FAIL, Verdict.UNEXPECTED, f"{n % 40} {nasty}", f"{n} {nasty}") for n in range(1200)
    ]
    markdown = markdown_summary(Report("shop", "tiny", tests, [RunError("", nasty)] * 99))
    assert len(markdown.encode()) <= 60_000
    assert "does not fit" in markdown
    assert not re.search(r"<(?!br>)|(?<!\\)@", re.sub(r"(?<!\\)`[^`\n]*`", "", markdown))
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.split("\n") if line.startswith("|")} == {5}


def test_markdown_of_the_real_run_is_short(shared):
    logs = sorted((shared / "builds/cuda-minimal").glob("onnxruntime_*.log.xz"))
    report = triage(TriageRequest(logs, variant="cuda-minimal")).report
    markdown = markdown_summary(report)
    shown = markdown.partition("<details>")[0]
    assert all(result.id.name in shown for result, judgement in report.tests if judgement.red)
    assert len(markdown) < 10_000
