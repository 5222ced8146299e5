"""Writes a report to the files that the user names."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.report.json_report import report_json
from orttui.report.junit import junit_xml
from orttui.report.markdown import markdown_summary
from orttui.system.files import encoding_of, write_atomic

_HEAD_BYTES = 1 << 22
_NAME_ANOTHER = "Name another file to write."
_OWN_REPORT = re.compile(
    r"""(?:<\?xml[^>]*>)?\s*<testsuites name="orttui"|\{\s*"orttui_report"|## .{0,200}unexpected"""
)
_RESULTS = re.compile(
    r"""<testsuites?\b|<Site\b|"testsuites"|\[==========\]|\[ RUN      \]|Test project |Start testing:"""
)


def write_files(report: Report, junit: Path | None, markdown: Path | None) -> None:
    if junit:
        write_atomic(junit, junit_xml(report))
    if markdown:
        write_atomic(markdown, markdown_summary(report))


def check_replaceable(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuses an output file that is an input, or that holds test results which orttui did not write."""
    if not path.is_file():
        return
    if any(file.exists() and path.samefile(file) for file in inputs):
        raise OrttuiError(f"{path}: this is also an input, so it is not replaced. {_NAME_ANOTHER}")
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise OrttuiError(f"{path}: cannot read it: {error.strerror}") from error
    text = head.decode(encoding_of(head), "replace")
    if _OWN_REPORT.match(text):
        # The shell turns `--junit results/*.xml` into one output file, and inputs that sort after it.
        alike = [file for file in inputs if (file.parent, file.suffix) == (path.parent, path.suffix)]
        if alike and path < min(alike) and 'name="orttui.run"' in text:
            raise OrttuiError(
                f"{path}: this is a run's report, like the inputs, so it is not replaced. {_NAME_ANOTHER}"
            )
    elif "\0" in text or _RESULTS.search(text):
        raise OrttuiError(
            f"{path}: this is another program's report, log or data, so it is not replaced. {_NAME_ANOTHER}"
        )


def write_unfinished(junit: Path | None, markdown: Path | None, inputs: Sequence[Path] = ()) -> None:
    """Call it first: however the command ends, even killed, an earlier green report must not pass for its own."""
    if junit and markdown and os.path.realpath(junit) == os.path.realpath(markdown) and not junit.is_char_device():
        raise OrttuiError(f"{junit}: one file cannot hold both reports. {_NAME_ANOTHER}")
    unfinished = Report("", "", errors=[RunError("", "the run has not finished")], state=RunState.KILLED)
    refusals = []
    for path, render in ((junit, junit_xml), (markdown, markdown_summary)):
        if path and path.is_file():
            try:
                check_replaceable(path, inputs)
                write_atomic(path, render(unfinished))
            except OrttuiError as error:
                refusals.append(error)
    if refusals:
        raise refusals[0]


def report_path(text: str) -> Path:
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - Path's raises on ~nobody
    if path.suffix not in (".xml", ".md", ".json"):
        raise OrttuiError("name it .xml for JUnit, .md for Markdown or .json.")
    return path


def write_by_suffix(report: Report, path: Path) -> None:
    check_replaceable(path)
    if path.suffix == ".json":
        write_atomic(path, json.dumps(report_json(report)))
    else:
        write_atomic(path, junit_xml(report) if path.suffix == ".xml" else markdown_summary(report))
