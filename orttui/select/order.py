"""Puts the tests first that are likeliest to show a fault in a change."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.impact.affected import Affected
from orttui.model.names import fixture_of
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.model.tests import TestId
from orttui.project.git import edited_tests
from orttui.project.workspace import Workspace
from orttui.select import criteria
from orttui.select.request import Request

# A test that takes this long needs twice the nearness of a quick one for the same place.
_SLOW_MS = 1000
_MOST_DIFFED_FILES = 200
_SUFFIX = re.compile(r"(?:L\d|_\w+ExecutionProvider)$")


def _declaration(test: TestId) -> tuple[str, str]:
    return fixture_of(test.name), test.name.partition(".")[2].partition("/")[0]


def _seen_to_run(workspace: Workspace, changed: Collection[str]) -> dict[TestId, str]:
    """An optimiser's name in the log may have its level or its provider at the end."""
    seen = workspace.history.seen_to_run() if changed else {}
    names = {name for found in seen.values() for name in found}
    hits = {name for name in names if name in changed or _SUFFIX.sub("", name) in changed}
    return {test: name for test, found in seen.items() for name in found if name in hits}


def red_tests(workspace: Workspace) -> set[TestId]:
    if not (troubled := workspace.history.latest(only_trouble=True)):
        return set()
    judge = workspace.judge()
    return {test for test, result in troubled.items() if judge.judge(result).red}


def ranked(
    workspace: Workspace,
    catalog: Catalog,
    request: Request,
    tests: Sequence[TestId],
    files: Sequence[Path],
    affected: Affected,
) -> dict[TestId, str]:
    """The tests in their order, each with the reason for its place."""
    code = [file for file in files if file.name.endswith(SOURCES + HEADERS)]
    declared = criteria.by_files(catalog, code) if code else set()
    diffed = code[:_MOST_DIFFED_FILES] if declared else []
    edited = edited_tests(workspace.project.home, diffed, request.affected_since, request.commit)
    red, earlier = red_tests(workspace), workspace.history.earlier(tests)

    seen = _seen_to_run(workspace, affected.names)

    def place(test: TestId) -> tuple[tuple[int, float, int], str]:
        ms = (earlier[test].took_ms if test in earlier else None) or 0
        score, why = affected.near.get(test, (0.0, "it has nothing in common with the change"))
        if test in seen:
            # Together they weigh as much as a changed file can. Hundreds of them must not bury the nearest tests.
            score, why = score + 1 / len(seen), f"it was seen to run {seen[test]}"
        if test in declared and _declaration(test) in edited:
            group, why = 0, "the change adds or edits it"
        elif test in red:
            group, why = 1, "it is red"
        elif test in declared:
            group, why = 2, "its file has changed"
        else:
            group = 3
        return (group, -score / (1 + ms / _SLOW_MS), ms), why

    places = {test: place(test) for test in tests}
    return {test: places[test][1] for test in sorted(tests, key=lambda test: places[test][0])}
