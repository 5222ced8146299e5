"""Printing, and the replacing of files, for the stats commands."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from orttui.cli.output import remark, say
from orttui.model.errors import OrttuiError
from orttui.stats.check.check import Check
from orttui.stats.check.staleness import LevelFit
from orttui.stats.check.thresholds import Limits
from orttui.stats.open_model import PlannedWrite
from orttui.stats.report import wording
from orttui.stats.report.answer import answer
from orttui.stats.report.wording import Line

_STYLES = {"": "", "good": "green", "warn": "yellow", "bad": "red", "dim": "dim"}
_DIFFERENCE_LINES = 200


def show(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, _STYLES[line.tone])


def show_warnings(warnings: Iterable[str]) -> None:
    show(Line(f"! {warning}", "warn") for warning in warnings)


def show_check(check: Check, fit: LevelFit, limits: Limits, warnings: Sequence[str], most: int | None) -> None:
    say(f"{check.plan.model.name} ({wording.source_of(check.plan)}) against {check.file.path.name}", "bold")
    show([*dict.fromkeys([answer(check, limits).line, wording.headline(check)]), *wording.findings(check, fit, most)])
    show_warnings(warnings)
    show([Line(""), *wording.prediction(check, limits)])
    if margins := limits.shown(check):
        show([Line(""), *map(wording.verdict, margins)])
    else:
        say("No threshold applies: no test of a checkout loads this graph, and no limit or GPU is known.", "dim")


def write_file(write: PlannedWrite, *, yes: bool) -> Path | None:
    """Shows the difference and the margins first, and asks when there is someone to ask. Returns the backup."""
    change = write.change
    if change.changes_a_file:
        difference, path = change.difference(), change.path
        remark(f"Changes to {path}:" if difference else f"Only the order of the lines changes in {path}.", "bold")
        for line in difference[:_DIFFERENCE_LINES]:
            remark(line, "green" if line[0] == "+" else "red")
        if len(difference) > _DIFFERENCE_LINES:
            remark(f"and {len(difference) - _DIFFERENCE_LINES:,} more lines", "dim")
    for text, tone in wording.write_review(write):
        remark(text, _STYLES[tone])
    if change.changes_a_file and not yes and sys.stdin.isatty() and not _agrees():
        raise OrttuiError(f"{change.path}: left as it was.")
    backup = write.apply()
    if backup:
        remark(f"The old file is kept as {backup}", "dim")
    return backup


def _agrees() -> bool:
    try:
        return click.confirm("Replace it? The old contents stay in git or in a backup.", err=True)
    except click.Abort:
        raise KeyboardInterrupt from None
