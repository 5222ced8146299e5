"""Writes a report to the files that the user names."""

import json
import os
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.report.json_report import report_json
from orttui.report.junit import junit_xml
from orttui.report.markdown import markdown_summary
from orttui.system.files import write_atomic


def write_files(report: Report, junit: Path | None, markdown: Path | None) -> None:
    if junit:
        write_atomic(junit, junit_xml(report))
    if markdown:
        write_atomic(markdown, markdown_summary(report))


def write_unfinished(junit: Path | None, markdown: Path | None) -> None:
    write_files(
        Report("", "", errors=[RunError("", "the run has not finished")], state=RunState.KILLED), junit, markdown
    )


def report_path(text: str) -> Path:
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - Path's raises on ~nobody
    if path.suffix not in (".xml", ".md", ".json"):
        raise OrttuiError("name it .xml for JUnit, .md for Markdown or .json.")
    return path


def write_by_suffix(report: Report, path: Path) -> None:
    if path.suffix == ".json":
        write_atomic(path, json.dumps(report_json(report)))
    else:
        write_atomic(path, junit_xml(report) if path.suffix == ".xml" else markdown_summary(report))
