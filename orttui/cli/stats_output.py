"""Printing, and the replacing of files, for the stats commands."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from orttui.cli.output import remark, say
from orttui.model.errors import OrttuiError
from orttui.stats import wording
from orttui.stats.values import Check, LevelFit, Limits, replacement
from orttui.stats.wording import TONES, Line

_STYLES = {"plain": "", "good": "green", "warning": "yellow", "bad": "red", "muted": "dim"}
_DIFFERENCE_LINES = 200


def show(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, _STYLES[line.tone])


def show_check(check: Check, fit: LevelFit, limits: Limits, most: int | None) -> None:
    say(f"{check.plan.model.name} ({wording.source_of(check.plan)}) against {check.file.path.name}", "bold")
    show([wording.headline(check), *wording.findings(check, fit, most), Line("")])
    show([*wording.prediction(check, limits), Line("")])
    say(f"{'threshold':<18} {'should':<8} {'limit':>14} {'margin':>15} {'':>7}", "dim")
    for margin in limits.margins(check.ledger, check.file_bytes):
        should = "fit" if margin.expect == "fits" else "offload"
        figures = f"{margin.limit:>14,} {margin.bytes:>+15,} {wording.signed_percent(margin):>7}"
        standing = margin.standing
        say(f"{margin.name:<18} {should:<8} {figures}  {standing.symbol} {standing}", _STYLES[TONES[standing]])


def write_file(path: Path, content: bytes, *, yes: bool) -> Path | None:
    """Shows the difference first, and asks when there is someone to ask. Returns the backup."""
    change = replacement(path, content)
    if change.changes_a_file:
        difference = change.difference()
        remark(f"Changes to {path}:" if difference else f"Only the order of the lines changes in {path}.", "bold")
        for line in difference[:_DIFFERENCE_LINES]:
            remark(line, "green" if line[0] == "+" else "red")
        if len(difference) > _DIFFERENCE_LINES:
            remark(f"and {len(difference) - _DIFFERENCE_LINES:,} more lines", "dim")
        if not yes and sys.stdin.isatty() and not _agrees():
            raise OrttuiError(f"{path}: left as it was.")
    backup = change.apply()
    if backup:
        remark(f"The old file is kept as {backup}", "dim")
    return backup


def _agrees() -> bool:
    try:
        return click.confirm("Replace it, keeping a backup?", err=True)
    except click.Abort:
        raise KeyboardInterrupt from None
