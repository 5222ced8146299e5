"""`orttui list`."""

import threading
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from orttui.catalog.catalog import Catalog
from orttui.cli.options import defines_option, location_options, variant_option
from orttui.cli.output import json_option, print_json, remark, say, slow_progress
from orttui.cli.selection_options import request_from, selection_options
from orttui.model.standing import BAD_INPUT, GREEN, RED
from orttui.model.tests import Expected, TestCase
from orttui.model.text import count, one_line
from orttui.project.variant_view import VariantView, view_of
from orttui.project.workspace import Workspace
from orttui.select.criteria import by_filter
from orttui.select.no_match import why_empty
from orttui.select.request import Request
from orttui.select.selection import Selection, check_binaries, select, select_afresh


def _row(view: VariantView, case: TestCase, with_source: bool) -> dict[str, Any]:
    expectation = view.expectation(case.id)
    row = case._asdict() | {"expected": expectation.expected, "reason": expectation.reason}
    row |= {"reason_file": expectation.file, "reason_line": expectation.line, "likely": expectation.likely}
    binary = view.catalog.by_name.get(case.binary) if view.catalog else None
    row |= {"registered": not binary or binary.is_registered(case.name), "note": binary.note if binary else ""}
    if with_source and (declared := view.declaration(case.id)):
        row |= {"macro": declared.macro, "sources": declared.sources, "timeout": declared.timeout}
    return row


def _rows(
    view: VariantView, request: Request, selection: Selection, *, with_source: bool, with_facts: bool
) -> list[dict[str, Any]]:
    """The list of a whole build also shows the tests that CTest does not run, and so no whole run does."""
    catalog, affected = selection.catalog, selection.affected
    shown = set(selection.seeds)
    if not (request.names_tests or request.shard) and request.expected_failures == "run":
        shown.update(by_filter(catalog, request.filter))
    rows = []
    numbers = {test: number for number, test in enumerate(selection.ranks, 1)}
    for case in sorted(catalog.cases(), key=lambda case: numbers.get(case.id, 0)):
        if case.id not in shown:
            continue
        row = _row(view, case, with_source) | {"selected": case.id in selection.seeds}
        if request.only_affected:
            row["chosen"] = affected.reasons.get(case.id) or affected.everything
        if case.id in numbers:
            row |= {"rank": numbers[case.id], "rank_reason": selection.ranks[case.id]}
        if with_facts:
            row["operators"] = selection.facts.read_operators().get(case.id, [])
            row["labels"] = selection.facts.labels_of(case.id)
        rows.append(row)
    return rows


def _totals(rows: list[dict[str, Any]], variant: str) -> str:
    statuses = Counter(row["expected"] for row in rows if row["selected"])
    text = f"{count(statuses.total(), 'test')} in {variant}"
    text += "".join(f", {number:,} {status}" for status, number in statuses.most_common())
    if others := len(rows) - statuses.total():
        text += f"\n{others:,} more that CTest does not run, which makes {len(rows):,} in all"
    return text


def _print_rows(rows: list[dict[str, Any]]) -> None:
    lines, binary = [], None
    for row in rows:
        if row["binary"] != binary:
            binary = row["binary"]
            lines.append(binary or "(binary not known)")
        why = "" if row["expected"] is Expected.PASS else f"  {one_line(row['reason'], 200)}"
        limit = f"  (timeout {row['timeout']:g} s)" if row.get("timeout") else ""
        chosen = f"  ({one_line(row['chosen'], 200)})" if "chosen" in row else ""
        chosen += f"  (number {row['rank']:,}: {one_line(row['rank_reason'], 200)})" if "rank" in row else ""
        note = f"  (one row: {one_line(row['note'], 200)})" if row["note"] else ""
        apart = "" if row["registered"] else "  (not registered)"
        lines.append(f"  {row['expected']:<9}{one_line(row['name'])}{limit}{why}{chosen}{note}{apart}")
    say("\n".join(lines))


@click.command("list")
@location_options
@variant_option
@defines_option
@selection_options
@click.option("--absent", is_flag=True, help="Also show what the source has but this build leaves out.")
@json_option
def list_tests(
    path: Path | None,
    config: str | None,
    profile: str,
    variant: str,
    defines: dict[str, str],
    absent: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """List the tests that `run` would take, with their expected status, in this build or in any variant."""
    workspace = Workspace.open(path, config, profile, variant, given["preset"] or "")
    request, cancel, progress = request_from(given, workspace.settings.run), threading.Event(), slow_progress()
    if workspace.can_run and not (absent or variant or defines):
        selection = select_afresh(workspace, request, cancel, progress, list_everything=True)
        view, with_source = VariantView(workspace, workspace.variant, workspace.flags, selection.catalog), False
    else:
        view, with_source = view_of(workspace, variant, defines, progress=progress), True
        catalog = (view.catalog or Catalog()).with_cases(view.cases(), view.labels_of)
        selection = select(view.workspace, catalog, request, cancel, view.expectation)
        check_binaries(workspace, selection)
    rows = _rows(view, request, selection, with_source=with_source, with_facts=as_json)
    errors = view.catalog.errors if view.catalog else []
    dead = view.source.dead if with_source else []
    warnings = view.warnings + (view.source.warnings if with_source else [])
    warnings += [
        f"{call.file}:{call.line}: dead registration: {call.name} can never register: {call.reason}" for call in dead
    ]
    warnings += map(str, selection.catalog.warnings() + selection.problems)
    if as_json:
        print_json(
            {
                "project": workspace.profile.name,
                "variant": view.variant,
                "tests": rows,
                "warnings": warnings,
                "dead": list(map(asdict, dead)),
                "errors": [error._asdict() for error in errors],
            }
        )
    else:
        _print_rows(rows)
        say(_totals(rows, view.variant))
        for warning in warnings:
            remark(f"warning: {warning}")
    for error in errors:
        remark(f"orttui: {error}\n{error.output}".strip(), "red")
    if not (rows or errors or selection.is_empty_shard):
        remark(f"orttui: {why_empty(request, selection)}.", "red")
        return BAD_INPUT
    return RED if errors else GREEN
