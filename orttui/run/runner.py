"""Runs a selection across workers, so that every test in it ends with exactly one outcome."""

import itertools
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orttui.catalog.catalog import Catalog
from orttui.catalog.environment import Invocation
from orttui.catalog.gtest_flags import read_flags
from orttui.detect.gpus import pinning
from orttui.model.binary import Binary, Launch
from orttui.model.events import ProcessEnded, RawEvent, RunError, TestRequeued, TestStarted, TestWithdrawn
from orttui.model.late_regex import late_regex
from orttui.model.machine import Gpu
from orttui.model.names import is_disabled
from orttui.model.options import RunOptions
from orttui.model.tests import FAILING, Ending, Outcome, Result, TestId, Turn
from orttui.run.batch import CANCELLED, NOT_BUILT, BatchEvent, BatchRun, CasesNow
from orttui.run.capture import Notices
from orttui.run.command import invocation
from orttui.run.custom_commands import run_custom_commands
from orttui.run.head_start import HeadStart
from orttui.run.output_store import OutputStore, OutputWriter
from orttui.run.plan import Unit, make_units
from orttui.run.scheduler import Scheduler
from orttui.system.process import kill_marked

# Their findings are read from the output.
_READ_LAUNCHERS = late_regex(r"valgrind|compute-sanitizer|drmemory")
_COMPLAINT = late_regex(r"error|fatal|leak|fail(?!ed tests?$)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class RunContext:
    """All that a run needs besides its selection."""

    catalog: Catalog
    options: RunOptions
    workers: int
    store: OutputStore
    cancel: threading.Event
    is_surprise: Callable[[Result], bool]
    """Whether a failure is worth a retry; an expected one is not."""
    is_out_of_gpu_memory: Callable[[Result], bool]
    seed_variables: Sequence[str] = ()
    thread_limits: Mapping[str, str] = field(default_factory=dict)
    gpus: Sequence[Gpu] = ()
    notices: Notices = field(default_factory=dict)
    remembered_ms: Mapping[TestId, int] = field(default_factory=dict)
    process_numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    splittable: Sequence[str] = ()
    """The profile's patterns of suites that may be split, besides those in `options`."""
    cases_now: CasesNow = lambda binary, unseen: None
    head_start: HeadStart = field(default_factory=HeadStart)


def _names_in(batch: list[Unit]) -> list[str]:
    return [name for unit in batch for name in unit.names]


def _may_start_early(batch: list[Unit]) -> bool:
    """Whether its program can be held, and nothing has to come before it or keep away from it."""
    binary, launch = batch[0].binary, batch[0].launch
    must_wait = binary.needs_quiet or launch.requires or launch.required_files or launch.refusal
    return binary.is_gtest and not (must_wait or batch[0].only_disabled)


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
    def __init__(self, context: RunContext, seeds: Mapping[TestId, int], emit: Callable[[RawEvent], object]) -> None:
        """`seeds` holds the selected tests, each with its seed."""
        self._context = context
        self._open = dict(seeds)
        self._emit = emit
        self._mark = context.head_start.mark
        self._tries: dict[TestId, list[Result]] = {}
        self._short_of_memory: dict[TestId, Result] = {}
        self._run_disabled = context.options.run_disabled or read_flags(context.options.arguments).run_disabled
        self._broken_fixtures: set[str] = set()
        self._faults: list[BaseException] = []

    def run(self) -> None:
        context, units = self._context, self._plan()
        scheduler = Scheduler(units, context.workers)
        first = scheduler.first_batches()
        context.head_start.confirm(lambda: self._early_calls(first))
        try:
            if units and self._run_custom(context.catalog.before, "CTEST_CUSTOM_PRE_TEST"):
                self._run_workers(scheduler, dict(enumerate(first)), min(context.workers, len(units)))
                self._run_custom(context.catalog.after, "CTEST_CUSTOM_POST_TEST")
            elif units:
                for test in list(self._open):
                    self._conclude(Result(test, Outcome.ERROR, note="CTEST_CUSTOM_PRE_TEST failed"))
        finally:
            context.head_start.give_up()
            if units:
                kill_marked(self._mark)
            for test in list(self._open):
                self._conclude(Result(test, Outcome.NOT_RUN, note=CANCELLED, ending=Ending.CANCELLED))

    def rehearse(self) -> list[Invocation]:
        """In place of `run`: the processes that could have a head start."""
        return self._early_calls(Scheduler(self._plan(), self._context.workers).first_batches())

    def _early_calls(self, first: list[list[Unit]]) -> list[Invocation]:
        if self._context.options.launcher or self._context.catalog.before or not all(map(_may_start_early, first)):
            return []
        return [self._call(batch[0], _names_in(batch), number) for number, batch in enumerate(first)]

    def _call(self, unit: Unit, names: list[str], worker: int) -> Invocation:
        context = self._context
        gpu = pinning(context.gpus[worker % len(context.gpus)]) if len(context.gpus) > 1 else {}
        share = {**context.thread_limits, **gpu}
        variables, options = context.seed_variables, context.options
        return invocation(unit.binary, names, unit.seed, variables, options, share, run_disabled=not unit.only_disabled)

    def _run_custom(self, launches: Sequence[Launch], variable: str) -> bool:
        context = self._context
        if error := run_custom_commands(launches, variable, context.options.environment, self._mark, context.cancel):
            self._emit(error)
        return error is None

    def _run_workers(self, scheduler: Scheduler, first: Mapping[int, list[Unit]], workers: int) -> None:
        threads = [
            threading.Thread(target=self._work, args=(scheduler, number, first.get(number)), name=f"worker-{number}")
            for number in range(workers)
        ]
        for thread in threads:
            thread.start()
        try:
            for thread in threads:
                thread.join()
        except BaseException:
            self._context.cancel.set()
            for thread in threads:
                thread.join()
            raise
        if self._faults:
            raise self._faults[0]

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
        context, options = self._context, self._context.options
        splittable = (*context.splittable, *options.splittable)
        units = make_units(
            binary, seeds, context.remembered_ms, split_suites=options.split_suites, splittable=splittable
        )
        together = binary.launch.judges_process and len(units) > 1 and len(set(seeds.values())) == 1
        if together and binary.is_whole_registration(list(seeds)):
            # CTest judges the output of one process that runs them all.
            known, unknown = sum(one.known_seconds for one in units), sum(one.unknown_tests for one in units)
            return [replace(units[0], names=list(seeds), known_seconds=known, unknown_tests=unknown, own_process=True)]
        return units

    def _with_earlier_tries(self, result: Result) -> Result:
        tries, crowded = self._tries.get(result.id, []), self._short_of_memory.get(result.id)
        history = [crowded, *tries] if crowded and not any(one is crowded for one in tries) else list(tries)
        if not history:
            return result
        if result.outcome is not Outcome.NOT_RUN:
            history.append(result)
        attempts = tuple((one.outcome, self._open[one.id]) for one in history)
        # Trouble that only the crowding caused gives way to any other failure.
        failure = tries[0] if tries else history[0] if result.outcome is Outcome.PASS else history[-1]
        if result.outcome is Outcome.PASS:
            result = replace(failure, outcome=Outcome.PASS, flaked=failure.outcome)
        else:
            result = failure
        if crowded and len(history) > 1 and not result.note:
            result.note = "ran out of GPU memory beside other tests, so it was run again alone"
        result.attempts = attempts
        return result

    def _conclude(self, result: Result) -> None:
        binary = self._context.catalog.by_name[result.id.binary]
        result = self._with_earlier_tries(result)
        if result.outcome not in (Outcome.PASS, Outcome.SKIP, Outcome.DISABLED):
            self._broken_fixtures |= binary.launch_of(result.id.name).sets_up
        result.seed, result.binary_time = self._open.pop(result.id), binary.modified
        self._emit(result)

    def _work(self, scheduler: Scheduler, number: int, batch: list[Unit] | None) -> None:
        writer = self._context.store.writer()
        try:
            while not self._context.cancel.is_set() and (batch := batch or scheduler.take(number)):
                scheduler.give_back(number, *self._run_batch(batch, number, writer))
                batch = None
        except BaseException as fault:
            self._faults.append(fault)
            self._context.cancel.set()
        finally:
            scheduler.stop()
            writer.close()

    def _second_try(self, result: Result, batch: list[Unit]) -> Unit | None:
        context, test = self._context, result.id
        if result.outcome not in FAILING or context.cancel.is_set():
            return None
        was_alone = context.workers == 1 and len(batch) == 1 and len(batch[0].names) == 1
        crowded = test not in self._short_of_memory and not was_alone and context.is_out_of_gpu_memory(result)
        if crowded:
            self._short_of_memory[test] = result
            # A failure that says something else is not put down to the crowding.
            parts = (Result(test, result.outcome, failures=(one,), excerpt=one.text) for one in result.failures)
            if not all(map(context.is_out_of_gpu_memory, parts)):
                self._tries.setdefault(test, []).append(result)
        elif len(self._tries.get(test, ())) < context.options.retries and context.is_surprise(result):
            self._tries.setdefault(test, []).append(result)
        else:
            return None
        (unit,) = self._units(batch[0].binary, {test.name: batch[0].seed})
        return replace(unit, own_process=True, exclusive=test in self._short_of_memory)

    def _batch_run(
        self,
        binary: Binary,
        names: list[str],
        call: Invocation,
        emit: Callable[[BatchEvent], object],
        writer: OutputWriter,
    ) -> BatchRun:
        context = self._context
        timeout, notices, cancel = context.options.timeout, context.notices, context.cancel
        return BatchRun(
            binary, names, call, timeout, emit, writer, notices, cancel, context.head_start, context.cases_now
        )

    def _run_only_disabled(self, unit: Unit, number: int, writer: OutputWriter) -> None:
        def take(event: BatchEvent) -> None:
            if isinstance(event, Result) and event.outcome in FAILING:
                self._emit(RunError(unit.binary.name, f"with only disabled tests, {event.note}", event.excerpt))

        call = self._call(unit, unit.names, number)
        self._batch_run(replace(unit.binary, is_gtest=False), unit.names, call, take, writer).run()

    def _run_batch(self, batch: list[Unit], number: int, writer: OutputWriter) -> tuple[list[Unit], int, float]:
        context, binary, seed = self._context, batch[0].binary, batch[0].seed
        names = _names_in(batch)
        if batch[0].only_disabled:
            self._run_only_disabled(batch[0], number, writer)
            return [], 0, 0.0
        if broken := batch[0].launch.requires & self._broken_fixtures:
            for name in names:
                note = f"the set-up of its CTest fixture {min(broken)} failed"
                self._conclude(Result(TestId(binary.name, name), Outcome.ERROR, note=note))
            return [], 0, 0.0
        more: list[Unit] = []
        times: list[int] = []
        process = next(context.process_numbers)
        started: dict[str, int] = {}
        results: list[Result] = []
        errors: list[RunError] = []

        def take(event: BatchEvent) -> None:
            if isinstance(event, TestStarted):
                started.setdefault(event.id.name, len(started))
            elif isinstance(event, Result) and event.id.name in started:
                event.turn = Turn(process, started[event.id.name])
                results.append(event)
            elif isinstance(event, TestWithdrawn):
                del self._open[event.id]
            elif isinstance(event, RunError):
                errors.append(event)
                self._broken_fixtures |= batch[0].launch.sets_up
            if not isinstance(event, Result):
                self._emit(event)
            elif again := self._second_try(event, batch):
                more.append(again)
                self._emit(TestRequeued(event.id))
            else:
                times.append(event.ms)
                self._conclude(event)

        def start(chosen: list[str], emit: Callable[[BatchEvent], object]) -> BatchRun:
            return self._batch_run(binary, chosen, self._call(batch[0], chosen, number), emit, writer)

        run = start(names, take)
        left = run.run()
        self._emit(ProcessEnded(process, binary.name, seed, list(started)))
        if run.last_words is not None and not errors and self._exit_is_in_doubt(run.last_words, results):
            # Without the known failures the status has nothing to hide behind.
            passed = [one.id.name for one in results if one.outcome is Outcome.PASS]
            start(passed, lambda event: self._emit(event) if isinstance(event, RunError) else None).run()
        return more + self._units(binary, dict.fromkeys(left, seed)), len(times), sum(times) / 1000

    def _exit_is_in_doubt(self, last_words: str, results: list[Result]) -> bool:
        """Whether known failures alone explain a status 1 for which something unknown may have had its own reason."""
        launcher = " ".join(self._context.options.launcher)
        return (
            bool((launcher and not _READ_LAUNCHERS.search(launcher)) or _COMPLAINT.search(last_words))
            and any(one.outcome is Outcome.PASS for one in results)
            and not any(self._context.is_surprise(one) for one in results if one.outcome in FAILING)
        )
