"""Writes users' files from the screen: each change to a baseline, and each overwritten report, takes a yes."""

from collections.abc import Callable
from pathlib import Path

from textual.widget import Widget

from orttui.expect.baseline_edit import BaselineChange
from orttui.model.report import Report
from orttui.report.files import report_path, write_by_suffix
from orttui.ui.dialogs.form import Text, ask_one
from orttui.ui.dialogs.text import confirm, diff_lines
from orttui.ui.jobs import start_job, tell


def offer_change(owner: Widget, work_out: Callable[[], BaselineChange], written: Callable[[], object]) -> None:
    def show(prepared: tuple[BaselineChange, str]) -> None:
        change, diff = prepared

        def finish(_: None) -> None:
            tell(owner, f"{change.baseline.path}: {change.summary}")
            written()

        if change:
            title = f"Baseline of {change.baseline.variant}: {change.summary}"
            lines = [*((note, "warn") for note in change.notes), *diff_lines(diff)]
            confirm(
                owner, title, lines, "write it", lambda: start_job(owner, "write", lambda _: change.apply(), finish)
            )
        else:
            tell(owner, " ".join(["The baseline needs no change.", *change.notes]))

    start_job(owner, "baseline", lambda _: (change := work_out(), change.diff), show)


def save_report(owner: Widget, report: Report | None) -> None:
    def write(report: Report, path: Path) -> None:
        start_job(
            owner, f"save {path}", lambda _: write_by_suffix(report, path), lambda _: tell(owner, f"Saved {path}")
        )

    def named(path: Path) -> None:
        if report and path.exists():
            confirm(
                owner, "Replace this file?", [(f"{path} exists.", "warn")], "replace it", lambda: write(report, path)
            )
        elif report:
            write(report, path)

    if report:
        ask_one(owner, "Save the report: .xml, .md or .json", Text("File", "orttui-report.xml", "", report_path), named)
    else:
        tell(owner, "There is no run to save yet.")
