"""Runs a selection across workers, so that every test in it ends with exactly one outcome."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from orttui.catalog.catalog import Catalog
from orttui.detect.gpus import pinning
from orttui.model.binary import Binary
from orttui.model.events import RawEvent, RunError, TestRequeued, TestStarted
from orttui.model.machine import Gpu
from orttui.model.names import is_disabled
from orttui.model.options import RunOptions
from orttui.model.tests import FAILING, NOT_BUILT, Outcome, Result, TestId
from orttui.run.batch import CANCELLED, BatchRun
from orttui.run.capture import Notices
from orttui.run.command import invocation
from orttui.run.output_store import OutputStore, OutputWriter
from orttui.run.plan import Unit, make_units
from orttui.run.scheduler import Scheduler
from orttui.system.process import kill_marked, new_mark


@dataclass(frozen=True)
class RunSetting:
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
    gpus: Sequence[Gpu] = ()
    notices: Notices = field(default_factory=dict)
    remembered_ms: Mapping[TestId, int] = field(default_factory=dict)


class Runner:
    def __init__(self, setting: RunSetting, seeds: Mapping[TestId, int], emit: Callable[[RawEvent], object]) -> None:
        """`seeds` holds the selected tests, each with its seed."""
        self._setting = setting
        self._open = dict(seeds)
        self._emit = emit
        self._mark = new_mark()
        self._tries: dict[TestId, list[Result]] = {}
        self._short_of_memory: set[TestId] = set()
        self._broken_fixtures: set[str] = set()
        self._faults: list[BaseException] = []

    def run(self) -> None:
        units = self._plan()
        scheduler = Scheduler(units, min(self._setting.workers, len(units)))
        threads = [
            threading.Thread(target=self._work, args=(scheduler, number), name=f"worker-{number}")
            for number in range(min(self._setting.workers, len(units)))
        ]
        for thread in threads:
            thread.start()
        try:
            for thread in threads:
                thread.join()
        except BaseException:
            self._setting.cancel.set()
            for thread in threads:
                thread.join()
            raise
        finally:
            if threads:
                kill_marked(self._mark)
            for test in list(self._open):
                self._conclude(Result(test, Outcome.NOT_RUN, note=CANCELLED))
        if self._faults:
            raise self._faults[0]

    def _without_running(self, binary: Binary, test: TestId) -> Result | None:
        disabled = binary.launch_of(test.name).disabled or (binary.is_gtest and is_disabled(test.name))
        if disabled and not self._setting.options.run_disabled:
            return Result(test, Outcome.DISABLED)
        if not binary.built:
            return Result(test, Outcome.NOT_RUN, note=NOT_BUILT)
        if binary.error:
            return Result(test, Outcome.ERROR, note=f"{binary.error}\n{binary.error_output}".strip())
        return None

    def _plan(self) -> list[Unit]:
        setting = self._setting
        runnable: dict[Binary, dict[str, int]] = {}
        for test, seed in list(self._open.items()):
            binary = setting.catalog.by_name[test.binary]
            if result := self._without_running(binary, test):
                self._conclude(result)
            else:
                runnable.setdefault(binary, {})[test.name] = seed
        return [unit for binary, seeds in runnable.items() for unit in self._units(binary, seeds)]

    def _units(self, binary: Binary, seeds: Mapping[str, int]) -> list[Unit]:
        setting = self._setting
        return make_units(binary, seeds, setting.remembered_ms, split_suites=setting.options.split_suites)

    def _conclude(self, result: Result) -> None:
        binary = self._setting.catalog.by_name[result.id.binary]
        if tries := self._tries.get(result.id):
            history = tries if result.outcome is Outcome.NOT_RUN else [*tries, result]
            first = tries[0]
            if result.outcome is Outcome.PASS:
                result = replace(first, outcome=Outcome.PASS, flaked=first.outcome)
            else:
                result = first
            result.attempts = tuple((one.outcome, self._open[one.id]) for one in history)
        if result.outcome not in (Outcome.PASS, Outcome.SKIP, Outcome.DISABLED):
            self._broken_fixtures |= binary.launch_of(result.id.name).sets_up
        result.seed, result.binary_time = self._open.pop(result.id), binary.modified
        self._emit(result)

    def _work(self, scheduler: Scheduler, number: int) -> None:
        writer = self._setting.store.writer()
        try:
            while not self._setting.cancel.is_set() and (batch := scheduler.take(number)):
                scheduler.give_back(number, *self._run_batch(batch, number, writer))
        except BaseException as fault:
            self._faults.append(fault)
            self._setting.cancel.set()
        finally:
            scheduler.stop()
            writer.close()

    def _second_try(self, result: Result, batch: list[Unit]) -> Unit | None:
        setting, test = self._setting, result.id
        if result.outcome not in FAILING or setting.cancel.is_set():
            return None
        was_alone = setting.workers == 1 and len(batch) == 1 and len(batch[0].names) == 1
        crowded = test not in self._short_of_memory and not was_alone and setting.is_out_of_gpu_memory(result)
        if crowded:
            self._short_of_memory.add(test)
        elif len(self._tries.get(test, ())) < setting.options.retries and setting.is_surprise(result):
            self._tries.setdefault(test, []).append(result)
        else:
            return None
        (unit,) = self._units(batch[0].binary, {test.name: batch[0].seed})
        return replace(unit, own_process=True, exclusive=test in self._short_of_memory)

    def _run_batch(self, batch: list[Unit], number: int, writer: OutputWriter) -> tuple[list[Unit], int, float]:
        setting, binary, seed = self._setting, batch[0].binary, batch[0].seed
        names = [name for unit in batch for name in unit.names]
        if broken := batch[0].launch.requires & self._broken_fixtures:
            for name in names:
                note = f"the set-up of its CTest fixture {min(broken)} failed"
                self._conclude(Result(TestId(binary.name, name), Outcome.ERROR, note=note))
            return [], 0, 0.0
        more: list[Unit] = []
        times: list[int] = []

        def take(event: TestStarted | Result | RunError) -> None:
            if not isinstance(event, Result):
                self._emit(event)
            elif again := self._second_try(event, batch):
                more.append(again)
                self._emit(TestRequeued(event.id))
            else:
                times.append(event.ms)
                if event.id in self._short_of_memory and not event.note:
                    event.note = "ran out of GPU memory beside other tests, so it was run again alone"
                self._conclude(event)

        gpu = pinning(setting.gpus[number % len(setting.gpus)]) if len(setting.gpus) > 1 else {}
        call = invocation(binary, names, seed, setting.seed_variables, {**setting.options.environment, **gpu})
        call.command[:0] = setting.options.launcher
        left = BatchRun(
            binary,
            names,
            call,
            setting.options.timeout,
            take,
            writer,
            setting.notices,
            setting.cancel,
            self._mark,
        ).run()
        return more + self._units(binary, dict.fromkeys(left, seed)), len(times), sum(times) / 1000
