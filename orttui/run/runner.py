"""Runs a selection across workers, so that every test in it ends with a result."""

import itertools
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from orttui.catalog.catalog import Catalog
from orttui.catalog.gtest_flags import read_flags
from orttui.detect.gpus import pinning
from orttui.model.binary import Binary, Launch
from orttui.model.events import ProcessTests, RawEvent, RunError, TestRequeued, TestStarted
from orttui.model.names import is_disabled
from orttui.model.options import RunOptions
from orttui.model.tests import FAILING, Ending, Outcome, Result, TestId, Turn
from orttui.read.capture import Notices
from orttui.read.gtest_report import lacks_message
from orttui.read.output_store import OutputStore, OutputWriter
from orttui.read.session_patterns import SessionPatterns
from orttui.run.batch import CANCELLED, NOT_BUILT, Batch
from orttui.run.command import invocation, observation, thread_limit
from orttui.run.custom_commands import run_custom_commands
from orttui.run.last_prints import with_last_prints
from orttui.run.plan import Unit, make_units, shared_registrations, start_seconds, whole_units
from orttui.run.policy import EarlierAttempt, NextAttempt, Policy, Why
from orttui.run.scheduler import Scheduler
from orttui.run.workers import Workers
from orttui.system.process import kill_marked, new_mark
from orttui.system.threads import map_in_threads


@dataclass(frozen=True)
class RunContext:
    """All that a run needs besides its selection."""

    catalog: Catalog
    options: RunOptions
    workers: Workers
    store: OutputStore
    cancel: threading.Event
    policy: Policy
    seed_variables: Sequence[str] = ()
    thread_variables: Sequence[str] = ()
    failed_with_threads: Mapping[TestId, int] = field(default_factory=dict)
    known_failures: Container[TestId] = ()
    session_patterns: SessionPatterns | None = None
    notices: Notices = field(default_factory=dict)
    split_programs: bool = False
    """The user or the profile lets a program that is registered whole run in several processes."""
    splittable: Sequence[str] = ()
    """The profile's patterns of suites that may be split, besides those in `options`."""
    remembered_ms: Mapping[TestId, int] = field(default_factory=dict)
    recovers_prints: bool = False
    """A test that crashes unexpectedly is run once more, for the prints that it did not flush."""
    run: int = 0
    """The run's number in the history."""
    process_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def keeps_whole(self, binary: Binary) -> bool:
        return binary.is_gtest and not (binary.by_case or self.split_programs)


def _only_disabled(binary: Binary, seeds: Mapping[str, int]) -> list[Unit]:
    """CTest starts a registration that has no test to run, and fails it if that process ends badly."""
    has_a_test = {id(binary.launch_of(name)) for name in binary.names if not is_disabled(name)}
    units = {}
    for name, seed in seeds.items():
        launch = binary.launch_of(name)
        if binary.is_registered(name) and not launch.disabled and id(launch) not in has_a_test:
            units[id(launch)] = Unit(
                binary, launch, [name], seed, None, unknown_tests=1, own_process=True, only_disabled=True
            )
    return list(units.values())


class Runner:
    """Runs each test once, and again where the policy says so."""

    def __init__(self, context: RunContext, seeds: Mapping[TestId, int], emit: Callable[[RawEvent], object]) -> None:
        """`seeds` holds the selected tests, each with its seed."""
        self._context, self._seeds, self._emit = context, seeds, emit
        self._open = dict(seeds)
        self._mark = new_mark()
        self._earlier: dict[TestId, list[EarlierAttempt]] = {}
        self._run_disabled = context.options.run_disabled or read_flags(context.options.arguments).run_disabled
        self._broken_fixtures: set[str] = set()
        self._has_company: Callable[[], bool] = lambda: False
        self._shared: dict[Binary, dict[str, str]] = {}

    def run(self) -> None:
        context, units = self._context, self._plan()
        try:
            if units and self._run_custom(context.catalog.before, "CTEST_CUSTOM_PRE_TEST"):
                self._run_workers(units)
                self._run_custom(context.catalog.after, "CTEST_CUSTOM_POST_TEST")
            elif units:
                for test in list(self._open):
                    self._conclude(Result(test, Outcome.ERROR, note="CTEST_CUSTOM_PRE_TEST failed"))
        finally:
            if units:
                kill_marked(self._mark)
            for test in list(self._open):
                self._conclude(Result(test, Outcome.NOT_RUN, note=CANCELLED, ending=Ending.CANCELLED))

    def _run_custom(self, launches: Sequence[Launch], variable: str) -> bool:
        context = self._context
        if error := run_custom_commands(launches, variable, context.options.environment, self._mark, context.cancel):
            self._emit(error)
        return error is None

    def _without_running(self, binary: Binary, test: TestId) -> Result | None:
        launch = binary.launch_of(test.name)
        by_name = binary.is_gtest and is_disabled(test.name) and not (self._run_disabled or launch.run_disabled)
        if by_name or (launch.disabled and not self._context.options.run_disabled):
            return Result(test, Outcome.DISABLED)
        if not binary.built and not launch.requires:  # a fixture may build it
            return Result(test, Outcome.NOT_RUN, note=NOT_BUILT, ending=Ending.NOT_BUILT)
        if binary.error:
            return Result(test, Outcome.ERROR, note=f"{binary.error}\n{binary.error_output}".strip())
        return None

    def _plan(self) -> list[Unit]:
        context = self._context
        runnable: dict[Binary, dict[str, int]] = {}
        disabled: dict[Binary, dict[str, int]] = {}
        for test, seed in list(self._open.items()):
            binary = context.catalog.by_name[test.binary]
            if result := self._without_running(binary, test):
                self._conclude(result)
                if result.outcome is Outcome.DISABLED:
                    disabled.setdefault(binary, {})[test.name] = seed
            else:
                runnable.setdefault(binary, {})[test.name] = seed
        units = [unit for binary, seeds in runnable.items() for unit in self._units(binary, seeds)]
        return units + [unit for binary, seeds in disabled.items() for unit in _only_disabled(binary, seeds)]

    def _units(self, binary: Binary, seeds: Mapping[str, int]) -> list[Unit]:
        units, failed = self._grouped(binary, seeds), self._context.failed_with_threads
        for unit in units if failed or self._context.known_failures else ():
            tests = [TestId(binary.name, name) for name in unit.names]
            unit.threads = next((failed[test] for test in tests if test in failed), None)
            unit.has_known_failure = any(test in self._context.known_failures for test in tests)
        return units

    def _grouped(self, binary: Binary, seeds: Mapping[str, int]) -> list[Unit]:
        context, options = self._context, self._context.options
        # CTest judges the output of one process that runs them all.
        judged_whole = binary.launch.judges_process and binary.is_whole_registration(list(seeds))
        if context.keeps_whole(binary) or (binary.is_gtest and judged_whole):
            return whole_units(binary, seeds, context.remembered_ms)
        return make_units(
            binary,
            seeds,
            context.remembered_ms,
            split_suites=options.split_suites,
            splittable=(*context.splittable, *options.splittable),
            one_by_one=binary.by_case and not options.batch,
            apart=context.known_failures,
        )

    def _run_workers(self, units: list[Unit]) -> None:
        most = self._context.workers.number
        scheduler, workers = Scheduler(units, most), min(most, len(units))
        self._has_company = lambda: workers > 1 and scheduler.has_company()
        map_in_threads(partial(self._work, scheduler), range(workers), workers, "worker", self._context.cancel)

    def _work(self, scheduler: Scheduler, worker: int) -> None:
        writer = self._context.store.writer()
        try:
            while not self._context.cancel.is_set() and (units := scheduler.take(worker)):
                more, times = self._run_units(units, worker, writer)
                if any(unit.exclusive for unit in more):
                    scheduler.back_off(worker)
                scheduler.give_back(worker, more, len(times), sum(times) / 1000)
        except BaseException:
            self._context.cancel.set()
            raise
        finally:
            scheduler.stop()
            writer.close()

    def _conclude(self, last: Result) -> None:
        test, binary = last.id, self._context.catalog.by_name[last.id.binary]
        if last.seed is None:
            last = last._replace(seed=self._seeds[test], program_id=binary.program_id)
        result = self._context.policy.final_result(self._earlier.get(test, ()), last)
        if result.outcome not in (Outcome.PASS, Outcome.SKIP, Outcome.DISABLED):
            self._broken_fixtures |= binary.launch_of(test.name).sets_up
        self._open.pop(test, None)
        self._emit(result)

    def _batch(self, unit: Unit, names: list[str], worker: int, writer: OutputWriter) -> Batch:
        context, binary = self._context, unit.binary
        threads = unit.threads
        if threads is None:
            threads = context.workers.threads if context.workers.threads and self._has_company() else 0
        observing, share = observation(context.session_patterns, binary, unit.launch, context.options)
        if unit.only_disabled:
            share = {}
        share |= thread_limit(context.thread_variables, threads, context.options)
        if gpu := context.workers.gpus[worker]:
            share |= pinning(gpu)
        call = invocation(
            binary,
            names,
            unit.seed,
            context.seed_variables,
            context.options,
            share,
            run_disabled=not unit.only_disabled,
        )
        if unit.only_disabled:
            binary = replace(binary, is_gtest=False)
        timeout, notices = context.options.timeout, context.notices
        return Batch(binary, names, call, timeout, self._mark, writer, notices, context.cancel, threads, observing)

    def _run_units(self, units: list[Unit], worker: int, writer: OutputWriter) -> tuple[list[Unit], list[int]]:
        """Returns the work that follows from them, and the milliseconds that each finished test took."""
        unit, names = units[0], [name for unit in units for name in unit.names]
        if not unit.one_by_one:
            return self._run_process(unit, names, worker, writer)
        if unit.binary not in self._shared:
            self._shared[unit.binary] = shared_registrations(unit.binary)
        registrations: dict[str, list[str]] = {}
        for name in names:
            registrations.setdefault(self._shared[unit.binary].get(name, name), []).append(name)
        more: list[Unit] = []
        times: list[int] = []
        for cases in registrations.values():
            if self._context.cancel.is_set():
                break
            following, taken = self._run_process(unit, cases, worker, writer)
            more += following
            times += (ms + round(start_seconds(unit.binary) * 1000) for ms in taken)
        return more, times

    def _run_process(
        self, unit: Unit, names: list[str], worker: int, writer: OutputWriter
    ) -> tuple[list[Unit], list[int]]:
        batch = self._batch(unit, names, worker, writer)
        if unit.only_disabled or unit.checks_exit:
            self._check_exit(batch, unit)
            return [], []
        if broken := unit.launch.requires & self._broken_fixtures:
            note = f"the set-up of its CTest fixture {min(broken)} failed"
            for name in names:
                self._conclude(Result(TestId(unit.binary.name, name), Outcome.ERROR, note=note))
            return [], []
        return self._run_batch(batch, unit, worker)

    def _check_exit(self, batch: Batch, unit: Unit) -> None:
        _, account = batch.run(lambda event: None)
        for error in account.errors:
            self._emit(error)
        for result in account.results if unit.only_disabled else ():
            if result.outcome in FAILING:
                self._emit(RunError(unit.binary.name, f"with only disabled tests, {result.note}", result.excerpt))

    def _run_batch(self, batch: Batch, unit: Unit, worker: int) -> tuple[list[Unit], list[int]]:
        context, binary, launch = self._context, unit.binary, unit.launch
        number, asked = next(context.process_numbers), set(batch.names)
        was_alone = context.workers.number == 1 and len(asked) == 1
        repeats = read_flags(batch.invocation.command).repeat > 1
        order: dict[str, int] = {}
        concluded: dict[str, Result] = {}

        def placed(attempt: Result) -> Result:
            position = order.get(attempt.id.name)
            turn = None if position is None else Turn(number, position, context.run)
            threads = batch.threads if attempt.outcome in FAILING else 0
            return attempt._replace(seed=unit.seed, program_id=binary.program_id, turn=turn, threads=threads)

        def on_event(event: TestStarted | Result) -> None:
            name = event.id.name
            if name not in asked or name in concluded:
                return
            if isinstance(event, TestStarted):
                order.setdefault(name, len(order))
                self._emit(event)
                return
            # A result is shown at once, unless the end of its process or another attempt may change it.
            may_change = lacks_message(event) or (
                repeats or launch.case or name not in order or (launch.judges_process and event.outcome in FAILING)
            )
            attempt = placed(event)
            if not (
                may_change or context.policy.why_again(attempt, self._earlier.get(event.id, ()), was_alone=was_alone)
            ):
                concluded[name] = event
                self._conclude(attempt)

        process, account = batch.run(on_event)
        self._emit(ProcessTests(number, binary.name, unit.seed, list(order)))
        for error in account.errors:
            self._broken_fixtures |= launch.sets_up
            self._emit(error)
        waiting = [placed(result) for result in account.results if concluded.get(result.id.name) != result]
        account = account._replace(results=(*(concluded.values()), *waiting))
        following = context.policy.next_attempts(process, account, self._earlier, was_alone=was_alone)
        again = {names[0]: why for why, names in following if why not in (Why.UNREACHED, Why.CHECK_EXIT)}
        as_run = replace(unit, threads=batch.threads)
        for attempt in waiting:
            if why := again.get(attempt.id.name):
                self._open[attempt.id] = unit.seed
                self._earlier.setdefault(attempt.id, []).append(EarlierAttempt(attempt, why))
                self._emit(TestRequeued(attempt.id))
            elif context.recovers_prints and attempt.outcome is Outcome.CRASH and context.policy.is_unexpected(attempt):
                alone = self._batch(as_run, [attempt.id.name], worker, batch.writer)
                self._conclude(with_last_prints(attempt, alone))
            else:
                self._conclude(attempt)
        more = [new for attempt in following for new in self._units_for(attempt, as_run)]
        return more, [result.ms for result in account.results]

    def _units_for(self, attempt: NextAttempt, after: Unit) -> list[Unit]:
        units = self._units(after.binary, dict.fromkeys(attempt.names, after.seed))
        if attempt.why is Why.UNREACHED:
            return units
        if attempt.why is Why.CHECK_EXIT:
            return [replace(unit, checks_exit=True, threads=after.threads) for unit in units]
        exclusive = after.exclusive or attempt.why is Why.OUT_OF_MEMORY
        return [replace(unit, own_process=True, exclusive=exclusive, threads=after.threads) for unit in units]
