"""A report as JUnit XML. Whatever is red in orttui is a failure or an error here."""

import json
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from orttui.model.report import Report
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import one_line, printable
from orttui.report.result_json import details_of

ERRORS_SUITE = "orttui.errors"


def _child(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    element = SubElement(parent, tag, {key: printable(str(value)) for key, value in attributes.items()})
    element.text = printable(text) or None
    return element


def _properties(parent: Element, values: Mapping[str, object]) -> None:
    holder = _child(parent, "properties")
    for name, value in values.items():
        if value:
            _child(holder, "property", name=name, value=value)


def _case(suite: Element, judged: Judged) -> None:
    result, judgement = judged
    classname, dot, name = result.id.name.partition(".")
    case = _child(suite, "testcase", classname=classname, name=name if dot else classname, time=result.ms / 1000)
    details = details_of(result)
    excerpt = details.pop("excerpt", "")
    _properties(
        case,
        {
            "outcome": result.outcome,
            "verdict": judgement.verdict,
            "reason": judgement.reason,
            "orttui.details": details and json.dumps(details),
        },
    )
    summary = one_line(f"{judgement.verdict}: {judgement.reason}", 500)
    if judgement.red:
        tag = "failure" if result.outcome in (Outcome.FAIL, Outcome.PASS) else "error"
        _child(case, tag, result.message, message=summary, type=result.outcome)
    elif result.outcome is not Outcome.PASS:
        message = result.note or result.outcome if judgement.verdict is Verdict.OK else summary
        _child(case, "skipped", result.message, message=message)
    if excerpt:
        _child(case, "system-out", excerpt)


def _add_counts(element: Element) -> None:
    for attribute, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped", "skipped"),
    ):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))


def junit_xml(report: Report) -> str:
    root = Element("testsuites", name="orttui", time=f"{report.seconds:.3f}")
    suites: dict[str, Element] = {}

    def suite(name: str) -> Element:
        if name not in suites:
            suites[name] = _child(root, "testsuite", name=name)
            facts = {
                "project": report.project,
                "variant": report.variant,
                "seed": report.seed,
                "shard": report.shard,
            }
            _properties(suites[name], {f"orttui.{key}": value for key, value in facts.items()})
        return suites[name]

    for judged in report.tests:
        _case(suite(judged.result.id.binary), judged)
    for number, error in enumerate(report.errors, 1):
        case = _child(suite(ERRORS_SUITE), "testcase", classname=error.binary, name=f"error {number}")
        _child(case, "error", error.output, message=error.message)
    if not suites:
        suite("orttui")  # an empty shard still has to say which one it is
    for element in (root, *suites.values()):
        _add_counts(element)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
