"""What fails no test, and so has to be pointed out after a run."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from orttui.catalog.catalog import Catalog
from orttui.model.machine import Problem
from orttui.model.names import fixture_of
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.tests import FAILING, UNRUN, Outcome, Result, TestId
from orttui.model.text import count, duration, some_names
from orttui.project.workspace import Workspace
from orttui.report.history import Earlier, History
from orttui.run.runner import RunContext

NEWLY_SKIPPED, VANISHED = "newly-skipped", "vanished"
_SPEED = "speed"
_LONG_RUN_SECONDS = 10
_SHARE_WORTH_SAVING = 0.25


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


def _savings(report: Report, context: RunContext) -> dict[str, float]:
    """The seconds that each option would save, by estimate."""
    starts, suites = 0.0, dict[str, Counter[str]]()
    for result in report.results:
        binary = context.catalog.by_name[result.id.binary]
        if binary.by_case and not context.options.batch and result.outcome not in UNRUN:
            starts += binary.start_seconds
        elif context.keeps_whole(binary):
            suites.setdefault(binary.name, Counter())[fixture_of(result.id.name)] += result.ms
    workers = context.workers.number
    longest_program = max((times.total() for times in suites.values()), default=0)
    longest_suite = max((max(times.values()) for times in suites.values()), default=0)
    when_split = max(longest_suite, sum(result.ms for result in report.results) / workers)
    return {
        "--batch lets cases share a process": min(starts / workers, report.seconds),
        f"-j {workers} splits a program by its suites": (longest_program - when_split) / 1000,
    }


def faster_options(report: Report, context: RunContext, history: History) -> list[Problem]:
    """After a long run, what --batch or -j would save, unless a run in the history has said so."""
    if report.seconds < _LONG_RUN_SECONDS:
        return []
    offers = [
        f"{option}, and would save about {duration(seconds)}."
        for option, seconds in _savings(report, context).items()
        if seconds >= report.seconds * _SHARE_WORTH_SAVING
    ]
    if not offers or any(problem.kind == _SPEED for run in history.runs() for problem in history.problems_of(run.id)):
        return []
    return [Problem(_SPEED, " ".join(["Tests ran in the processes that CTest gives them.", *offers]))]
