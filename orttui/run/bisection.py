"""Finds the earlier tests that make a test fail when they run before it in one process."""

import threading
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.model.errors import CancelledError, OrttuiError, near_matches
from orttui.model.events import RawEvent
from orttui.model.names import is_disabled
from orttui.model.options import RunOptions, fresh_seed, restored_options
from orttui.model.tests import FAILING, UNRUN, Result, TestId
from orttui.model.text import count, one_line
from orttui.project.earlier_runs import find_run
from orttui.project.workspace import Workspace
from orttui.run.external import reproduce_line
from orttui.run.runner import Runner
from orttui.run.setting_up import run_context
from orttui.run.workers import Workers
from orttui.select.criteria import with_fixtures

# A test that fails half the time by chance gets through so many tries of each kind once in a thousand times.
_TRIES = 5
Fails = Callable[[list[str]], bool]
"""Whether the test fails after these others."""


class Diagnosis(StrEnum):
    """Why a test fails, as far as bisecting can tell."""

    ORDER_DEPENDENT = "order-dependent"
    FAILS_ALONE = "fails-alone"
    FLAKY = "flaky"
    NOT_REPRODUCED = "not-reproduced"


class Bisection(NamedTuple):
    """What bisecting found for one test."""

    test: TestId
    diagnosis: Diagnosis
    culprits: list[str]
    command: str
    """Empty if no command fails every time."""
    earlier: int
    tries: int
    seed: int

    @property
    def sentence(self) -> str:
        name, earlier = one_line(self.test.name), count(self.earlier, "earlier test")
        return {
            Diagnosis.ORDER_DEPENDENT: f"{name} passes alone, and fails after {len(self.culprits)} of {earlier}:",
            Diagnosis.FAILS_ALONE: f"{name} fails alone too, so no other test in its process is to blame.",
            Diagnosis.FLAKY: f"{name} is flaky: with the same tests and seed it both passed and failed.",
            Diagnosis.NOT_REPRODUCED: f"{name} passed {_TRIES} times alone, and {_TRIES} times after its {earlier}.",
        }[self.diagnosis]


def _needed(candidates: list[str], beside: list[str], fails: Fails) -> list[str]:
    """Those of the candidates that it takes, given that it fails after all of them and `beside`."""
    if len(candidates) < 2:
        return candidates
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    for half in (second, first):
        if fails(beside + half):
            return _needed(half, beside, fails)
    from_first = _needed(first, beside + second, fails)
    return from_first + _needed(second, beside + from_first, fails)


def find_culprits(earlier: list[str], fails: Fails) -> tuple[Diagnosis, list[str]]:
    """No culprit can be left out. The answer must hold on every one of several tries, or the test is flaky."""
    alone = {fails([]) for _ in range(_TRIES)}
    if True in alone:
        return Diagnosis.FLAKY if False in alone else Diagnosis.FAILS_ALONE, []
    if not fails(earlier):
        return Diagnosis.FLAKY if any(fails(earlier) for _ in range(_TRIES - 1)) else Diagnosis.NOT_REPRODUCED, []
    culprits = _needed(list(earlier), [], fails)
    # Leaving one out can make another needless, as when one test undoes the work of a second.
    while spare := next(
        (culprit for culprit in culprits[1:] + culprits[:1] if fails([o for o in culprits if o != culprit])), None
    ):
        culprits.remove(spare)
    if culprits and all(fails(culprits) for _ in range(_TRIES)):
        return Diagnosis.ORDER_DEPENDENT, culprits
    return Diagnosis.FLAKY, []


def _latest_failure(workspace: Workspace, tests: list[TestId], run: int | None) -> Result | None:
    history = workspace.history
    results = history.results_of(find_run(workspace, run).id) if run else history.latest(only_trouble=True)
    failures = (results[test] for test in tests if test in results)
    failure = next((result for result in failures if (result.flaked or result.outcome) in FAILING), None)
    if run and not failure:
        raise OrttuiError(f"{one_line(tests[0].name)} did not fail in run {run}. See `orttui history --run {run}`.")
    return failure or next(filter(None, (history.last_failure(test) for test in tests)), None)


def tests_named(catalog: Catalog, name: str) -> list[TestId]:
    if tests := [TestId(binary.name, name) for binary in catalog.binaries if name in binary.index_of]:
        return tests
    known = (test_name for binary in catalog.binaries for test_name in binary.names)
    raise OrttuiError(f"This build has no test {name!r}.{near_matches(name, known)}")


def as_it_failed(
    workspace: Workspace, catalog: Catalog, test: TestId, failure: Result | None, options: RunOptions
) -> tuple[list[str], RunOptions]:
    """The tests before it in its process, and that run's options. With no record, all that are listed before it."""
    binary, history = catalog.by_name[test.binary], workspace.history
    turn = failure.turn if failure else None
    process = history.process_of(turn.run, turn.process) if turn else None
    if turn and process and test.name in process.names:
        names = process.names
        options = next((restored_options(run.options) for run in history.runs() if run.id == turn.run), options)
    else:
        together = (name for name in binary.names if binary.launch_of(name) is binary.launch_of(test.name))
        names = [name for name in together if name == test.name or not is_disabled(name)]
    return [name for name in names[: names.index(test.name)] if name in binary.index_of], options


def bisect(
    workspace: Workspace,
    catalog: Catalog,
    namesakes: list[TestId],
    run: int | None,
    options: RunOptions,
    cancel: threading.Event,
    tell: Callable[[str], object],
) -> Bisection:
    """Of tests of one name in several programs, it takes the one that failed. Its tries are not kept in the history."""
    failure = _latest_failure(workspace, namesakes, run)
    test = failure.id if failure else namesakes[0]
    binary = catalog.by_name[test.binary]
    if not binary.is_gtest or binary.error or not binary.built:
        raise OrttuiError(f"{binary.name}: {binary.error or 'it lists no cases to choose from'}.")
    earlier, options = as_it_failed(workspace, catalog, test, failure, options)
    # That run's preset gives the tests their environment.
    if (as_then := workspace.catalog(cancel, options=options)).case(test):
        catalog, binary = as_then, as_then.by_name[test.binary]
        earlier = [name for name in earlier if name in binary.index_of]
    options = options._replace(retries=0, repeat=1, until_failure=False, batch=True)
    seed = next(given for given in (failure and failure.seed, options.seed, fresh_seed()) if isinstance(given, int))
    context = run_context(workspace, catalog, workspace.judge(options=options), options, cancel)
    one_worker, threads = Workers(context.workers.gpus[:1]), {test: failure.threads} if failure else {}
    context = replace(context, workers=one_worker, failed_with_threads=threads)
    tries, suspects = 0, len(earlier)

    def fails(others: list[str]) -> bool:
        nonlocal tries, suspects
        tries += 1
        after = f"after {len(others):,} of {count(suspects, 'suspect')}" if others else "alone"
        tell(f"Bisecting, try {tries}: {after}")
        events: list[RawEvent] = []
        tests = with_fixtures(catalog, [*(TestId(binary.name, name) for name in others), test])
        Runner(context, dict.fromkeys(tests, seed), events.append).run()
        if cancel.is_set():
            raise CancelledError
        result = next((event for event in events if isinstance(event, Result) and event.id == test), None)
        if result is None or result.outcome in UNRUN:
            raise OrttuiError(
                f"{one_line(test.name)} did not run: {(result and result.note) or 'it is disabled or gone'}."
            )
        if result.outcome in FAILING and others:
            suspects = min(suspects, len(others))
        return result.outcome in FAILING

    diagnosis, culprits = find_culprits(earlier, fails)
    culprits.sort(key=earlier.index)
    reliable = diagnosis in (Diagnosis.ORDER_DEPENDENT, Diagnosis.FAILS_ALONE)
    command = reproduce_line(workspace, binary, [*culprits, test.name], seed, options) if reliable else ""
    return Bisection(test, diagnosis, culprits, command, len(earlier), tries, seed)
