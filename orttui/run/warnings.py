"""What fails no test, and so has to be pointed out after a run."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from orttui.catalog.catalog import Catalog
from orttui.model.machine import Problem
from orttui.model.options import RunOptions
from orttui.model.tests import FAILING, Outcome, Result, TestId
from orttui.model.text import count, duration, some_names
from orttui.project.workspace import Workspace
from orttui.report.history import Earlier

NEWLY_SKIPPED, VANISHED = "newly-skipped", "vanished"


def _lost(kind: str, tests: Collection[TestId], how: str) -> list[Problem]:
    message = f"{count(len(tests), 'test')} that ran before, {how}: {some_names([test.name for test in tests])}."
    return [Problem(kind, message)] if tests else []


def newly_skipped(results: Iterable[Result], earlier: Mapping[TestId, Earlier]) -> list[Problem]:
    skipped = (result.id for result in results if result.outcome is Outcome.SKIP)
    ran = [test for test in skipped if test in earlier and earlier[test].outcome in (Outcome.PASS, *FAILING)]
    return _lost(NEWLY_SKIPPED, ran, "skipped now")


def vanished(workspace: Workspace, catalog: Catalog, options: RunOptions) -> list[Problem]:
    """Each test is named once. A listing made with other options than usual says nothing about what has gone."""

    def is_gone(binary_name: str, name: str) -> bool:
        binary = catalog.by_name.get(binary_name)
        if binary is None:
            return not (catalog.ctest_failure or workspace.location.executable)
        listed_whole = binary.built and binary.registered and not (binary.error or binary.unlistable)
        return name not in binary.index_of and name != binary_name and listed_whole

    if options.conditions != workspace.project.settings.run.conditions or catalog.filtered_by:
        return []
    return _lost(VANISHED, workspace.history.note_vanished(catalog, is_gone), "no longer listed")


def over_timeout(results: Iterable[Result], catalog: Catalog, options: RunOptions) -> list[Problem]:
    """orttui gives each case the TIMEOUT that CTest gives the whole program."""
    spent = Counter[str]()
    for result in results if options.timeout is None and not options.launcher else ():
        spent[result.id.binary] += 0 if result.outcome is Outcome.TIMEOUT else result.ms
    binaries = (binary for binary in catalog.binaries if binary.is_gtest and not binary.by_case)
    return [
        Problem(
            "ctest-property",
            f"{binary.name} took {duration(seconds)} in all: under ctest it would overrun its TIMEOUT of {limit:g} s.",
        )
        for binary in binaries
        if (limit := binary.launch.timeout) and (seconds := spent[binary.name] / 1000) > limit
    ]
