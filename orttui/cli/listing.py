"""`orttui list`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from orttui.cli.options import (
    defines_option,
    filter_option,
    label_option,
    location_options,
    preset_option,
    search_options,
    variant_option,
)
from orttui.cli.output import json_option, print_json, remark, say, slow_progress
from orttui.model.filter import Filter
from orttui.model.search import Search
from orttui.model.standing import BAD_INPUT, GREEN, RED
from orttui.model.tests import Expected, TestCase
from orttui.model.text import count, one_line
from orttui.run.selection import label_matcher
from orttui.workspace.facts import TestFacts, files_of_change
from orttui.workspace.request import no_label, no_match
from orttui.workspace.variant_view import VariantView, view_of
from orttui.workspace.workspace import Workspace


def _row(view: VariantView, case: TestCase, with_source: bool) -> dict[str, Any]:
    one = view.expectation(case.id)
    row = case._asdict() | {"expected": one.expected, "reason": one.reason}
    row |= {"reason_file": one.file, "reason_line": one.line, "likely": one.likely}
    binary = view.catalog.by_name.get(case.binary) if view.catalog else None
    row |= {"registered": not binary or binary.is_registered(case.name), "note": binary.note if binary else ""}
    if with_source and (declared := view.declaration(case.id)):
        row |= {"macro": declared.macro, "sources": declared.sources, "timeout": declared.timeout}
    return row


def _print_rows(rows: list[dict[str, Any]]) -> None:
    lines, binary = [], None
    for row in rows:
        if row["binary"] != binary:
            binary = row["binary"]
            lines.append(binary or "(binary not known)")
        why = "" if row["expected"] is Expected.PASS else f"  {one_line(row['reason'], 200)}"
        limit = f"  (timeout {row['timeout']:g} s)" if row.get("timeout") else ""
        chosen = f"  ({one_line(row['chosen'], 200)})" if "chosen" in row else ""
        note = f"  (one row: {one_line(row['note'], 200)})" if row["note"] else ""
        apart = "" if row["registered"] else "  (not registered)"
        lines.append(f"  {row['expected']:<9}{one_line(row['name'])}{limit}{why}{chosen}{note}{apart}")
    say("\n".join(lines))


@click.command("list")
@location_options
@variant_option
@defines_option
@filter_option
@search_options
@label_option
@preset_option
@click.option("--absent", is_flag=True, help="Also show what the source has but this build leaves out.")
@json_option
def list_tests(
    path: Path | None,
    config: str | None,
    profile: str,
    variant: str,
    defines: dict[str, str],
    text: str,
    find: str,
    affected: bool,
    since: str | None,
    affected_by: tuple[Path, ...],
    labels: tuple[str, ...],
    preset: str | None,
    absent: bool,
    as_json: bool,
) -> int:
    """List tests with their expected status, in this build or in any variant."""
    workspace = Workspace.open(path, config, profile, variant, preset or "")
    view = view_of(workspace, variant, defines, progress=slow_progress())
    with_source = bool(absent or variant or view.catalog is None)
    cases, matches = view.cases(with_source=with_source), Filter(text).matches
    facts = TestFacts.of_cases(workspace, {case.id: case for case in cases}, view.catalog)
    facts.declared_labels = lambda test: declared.labels if (declared := view.declaration(test)) else ()
    found = set(Search.parse(find).select((case.id for case in cases if matches(case.name)), facts.tests_by))
    if labels := labels or workspace.settings.run.labels:
        has_labels = label_matcher(labels)
        found = {test for test in found if has_labels(frozenset(facts.labels_of(test)))}
    reached = None
    if affected or since or affected_by:
        reached = facts.affected(
            files_of_change(workspace, since or "HEAD" if affected or since else None, affected_by)
        )
        found = found if reached.everything else found & reached.reasons.keys()
    rows = []
    for case in (case for case in cases if case.id in found):
        rows.append(row := _row(view, case, with_source))
        if reached:
            row["chosen"] = reached.reasons.get(case.id) or reached.everything
        if as_json:
            row |= {"operators": facts.read_operators().get(case.id, []), "labels": facts.labels_of(case.id)}
    errors = view.catalog.errors if view.catalog else []
    dead = view.source.dead if with_source else []
    warnings = view.warnings + (view.source.warnings if with_source else [])
    warnings += [
        f"{one.file}:{one.line}: dead registration: {one.name} can never register: {one.reason}" for one in dead
    ]
    if view.catalog:
        warnings += map(str, view.catalog.warnings() + view.catalog.left_out())
    if reached and reached.everything:
        warnings.append(f"All tests are selected: {reached.everything}")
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
        totals = Counter(row["expected"] for row in rows).most_common()
        say(
            f"{count(len(rows), 'test')} in {view.variant}"
            + "".join(f", {number:,} {status}" for status, number in totals)
        )
        for warning in warnings:
            remark(f"warning: {warning}")
    for error in errors:
        remark(f"orttui: {error}\n{error.output}".strip(), "red")
    if not rows and not errors:
        if not cases:
            why = f"{workspace.place} has no tests"
        elif reached and not reached.reasons and not reached.everything:
            why = "the change reaches no test"
        elif labels:
            why = no_label(labels, facts.tests_by("label"))
        else:
            names = [case.name for case in cases]
            why = no_match(find, names, facts) if find else f"the filter {text!r} matches no test"
        remark(f"orttui: {why}.", "red")
        return BAD_INPUT
    return RED if errors else GREEN
