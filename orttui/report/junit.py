"""A report as JUnit XML. Whatever is red in orttui is a failure or an error here."""

import json
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orttui.expect.summary import summarise
from orttui.model.report import Report
from orttui.model.standing import BAD_INPUT, RunState
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import one_line, printable
from orttui.report.json_report import judgement_details, run_facts
from orttui.report.result_json import details_of

ERRORS_SUITE = "orttui.errors"
STATE_ERROR = "orttui.state"
"""The type of the error that keeps CI from showing a stopped or empty run as green."""


def case_name(classname: str, name: str) -> str:
    """A test's full name. Some tools repeat the class in the name."""
    return name if not classname or name == classname or name.startswith(f"{classname}.") else f"{classname}.{name}"


def _child(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    element = SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})
    element.text = printable(text) or None
    return element


def _properties(parent: Element, values: Mapping[str, object]) -> None:
    holder = _child(parent, "properties")
    for name, value in values.items():
        if value:
            _child(holder, "property", name=name, value=value)


def _case(suite: Element, judged: Judged, run_seed: int | None) -> None:
    result, judgement = judged
    classname, dot, name = result.id.name.partition(".")
    name = name if dot else classname
    case = _child(suite, "testcase", classname=classname, name=name, time=f"{result.ms / 1000:.3f}")
    details = details_of(result) | judgement_details(judgement)
    excerpt = details.pop("excerpt", "")
    if result.seed != run_seed:
        details["seed"] = result.seed
    if case_name(classname, name) != result.id.name:
        details["name"] = result.id.name
    _properties(
        case,
        {
            "outcome": result.outcome,
            "verdict": judgement.verdict,
            "reason": judgement.reason,
            "orttui.details": details and json.dumps(details),
        },
    )
    verdict = one_line(f"{judgement.verdict}: {judgement.reason}", 500)
    if judgement.red:
        summary = summarise(result)
        tag = "failure" if result.outcome in (Outcome.FAIL, Outcome.PASS) else "error"
        message = f"{summary.cause} ({verdict})" if summary.cause and summary.cause not in verdict else verdict
        parts = ("\n".join(summary.lines()), judgement.hint, result.message)
        _child(case, tag, "\n\n".join(dict.fromkeys(filter(None, parts))), message=message, type=result.outcome)
    elif result.outcome is not Outcome.PASS:
        message = result.note or result.outcome if judgement.verdict is Verdict.OK else verdict
        _child(case, "skipped", result.message, message=message)
    if excerpt:
        _child(case, "system-out", excerpt)


def _add_counts(element: Element, **tags: str) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error", **tags}.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def junit_xml(report: Report) -> str:
    """It follows junit-10.xsd of Jenkins's xUnit plugin, but for the properties of each case."""
    seconds = report.seconds or sum(result.ms for result in report.results) / 1000
    root = Element("testsuites", name="orttui", time=f"{seconds:.3f}")
    suites: dict[str, Element] = {}
    facts = run_facts(report) | {
        "problems": report.problems and json.dumps([problem._asdict() for problem in report.problems])
    }

    def suite(name: str) -> Element:
        if name not in suites:
            suites[name] = _child(root, "testsuite", name=name)
            _properties(suites[name], {f"orttui.{key}": value for key, value in facts.items()})
            facts.pop("problems", None)  # once is enough
        return suites[name]

    for judged in report.tests:
        _case(suite(judged.result.id.binary), judged, report.seed)
    for number, error in enumerate(report.errors, 1):
        case = _child(suite(ERRORS_SUITE), "testcase", classname=error.binary, name=f"error {number}", time="0.000")
        _child(case, "error", error.output, message=error.message)
    if not report.errors and (report.state is not RunState.FINISHED or report.exit_status == BAD_INPUT):
        case = _child(suite(ERRORS_SUITE), "testcase", classname="orttui", name="the run", time="0.000")
        _child(case, "error", message=report.verdict_line, type=STATE_ERROR)
    if not suites:
        suite("orttui")  # an empty shard still has to say which one it is
    for element in suites.values():
        _add_counts(element, skipped="skipped")
        element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
    _add_counts(root)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
