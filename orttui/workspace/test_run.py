"""One run from start to report: it selects, runs, judges and records."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from orttui.catalog.catalog import Catalog
from orttui.expect.judge import Judge
from orttui.model.errors import OrttuiError
from orttui.model.events import Event, ProcessEnded, RawEvent, RunError, TestWithdrawn
from orttui.model.machine import Problem
from orttui.model.report import Report
from orttui.model.tests import Judged, Result, TestId
from orttui.report.history import History
from orttui.run.output_store import MEBIBYTE, OutputStore
from orttui.run.repeat import run_rounds
from orttui.run.runner import RunContext
from orttui.system.process import usable_cores
from orttui.workspace.request import Request, select
from orttui.workspace.workspace import Workspace

_SAVE_EVERY_SECONDS = 0.5
# One ORT process can keep this many cores busy by itself.
_MOST_DEFAULT_JOBS = 8


class NothingSelectedError(OrttuiError):
    pass


class TestRun:
    def __init__(self, workspace: Workspace, catalog: Catalog, request: Request, cancel: threading.Event) -> None:
        """Selects at once, so that the caller knows what is coming before `run`."""
        self.workspace, self.request, self.cancel = workspace, request, cancel
        self.catalog = catalog
        self.judge: Judge = workspace.judge(options=request.options)
        self.selection = select(workspace, self.catalog, request)
        self.total = len(self.selection.seeds)
        if not self.total and not cancel.is_set():
            self._check_empty()
        self._gpus = workspace.usable_gpus()
        default_jobs = max(1, len(self._gpus)) if workspace.gpu_vendor else min(usable_cores(), _MOST_DEFAULT_JOBS)
        self.workers = request.options.jobs or default_jobs
        self.report = Report(workspace.profile.name, workspace.variant, seed=self.selection.seed, shard=request.shard)
        self.report.fail_flaky, self.report.allow_xpass = request.options.fail_flaky, request.options.allow_xpass
        self.report.problems = workspace.problems(self.catalog, self._gpus)
        self.round = 1
        self.unexpected = 0
        self._remembered = workspace.history.remembered_ms(self.selection.seeds)
        known = [self._remembered[test] for test in self.selection.seeds if test in self._remembered]
        self._usual_ms = sum(known) / len(known) if known else 0.0
        self._all_work = sum(known) + self._usual_ms * (self.total - len(known)) + self.total
        self._work_done = 0.0
        self._started = time.monotonic()
        self._unsaved: list[Result] = []
        self._lock = threading.Lock()

    def _check_empty(self) -> None:
        request = self.request
        if request.shard and select(self.workspace, self.catalog, replace(request, shard=None)).seeds:
            return
        if request.failed:
            why = "no test has failed or is left over from the last run"
        elif request.last:
            why = "there is no earlier run of these tests"
        elif request.files or request.changed_since:
            why = "no test is declared in " + (", ".join(map(str, request.files)) or "the changed files")
        elif request.filter:
            why = f"the filter {request.filter!r} matches no test that can be selected"
            if "*" not in request.filter:
                why += f" (a filter must match the whole name; try '*{request.filter}*')"
        else:
            why = "there is nothing to run"
        problems = " ".join(map(str, self.workspace.problems(self.catalog, self.workspace.usable_gpus())))
        raise NothingSelectedError(f"No test selected: {why}. {problems}".strip())

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float | None:
        """From remembered times at first, then from this run's own pace."""
        left = self._all_work - self._work_done
        if self._work_done > self._all_work / 20:
            return self.elapsed * left / self._work_done
        return left / 1000 / self.workers if self._usual_ms else None

    def _save(self, run: int) -> None:
        with self._lock:
            results, self._unsaved = self._unsaved, []
        if results:
            self.workspace.history.add_results(run, results)

    def _waves(self) -> list[dict[TestId, int]]:
        seeds = self.selection.seeds
        has_fixtures = any(binary.launch.requires for binary in self.catalog.binaries)
        if not self.request.failures_first or has_fixtures:
            return [seeds]
        latest = self.workspace.history.latest(only_trouble=True)
        first = {test: seeds[test] for test in seeds if test in latest and self.judge.judge(latest[test]).red}
        return [wave for wave in (first, {test: seeds[test] for test in seeds if test not in first}) if wave]

    def run(self, on_event: Callable[[Event], object]) -> Report:
        """Blocks. `on_event` is called from worker threads, one call at a time."""
        workspace, options, report, judge = self.workspace, self.request.options, self.report, self.judge
        history: History = workspace.history
        workspace.remember_use()
        if self.request.filter:
            history.remember_filter(self.request.filter)
        run, folder = history.begin_run(
            self.selection.filter, self.selection.seed, list(self.selection.seeds), self.selection.scope
        )
        store = OutputStore(folder, options.test_output_mb * MEBIBYTE, options.run_output_mb * MEBIBYTE)
        report.run, self._started = run, time.monotonic()

        def take(raw: RawEvent) -> None:
            if isinstance(raw, ProcessEnded | TestWithdrawn):
                return
            event = Judged(raw, judge.judge(raw)) if isinstance(raw, Result) else raw
            with self._lock:
                if isinstance(event, Judged):
                    report.tests.append(event)
                    self.unexpected += event.judgement.red
                    self._unsaved.append(event.result)
                    self._work_done += self._remembered.get(event.result.id, self._usual_ms) + 1
                elif isinstance(event, RunError):
                    if event in report.errors:
                        return
                    report.errors.append(event)
                on_event(event)

        def save_until_done() -> None:
            while not done.wait(_SAVE_EVERY_SECONDS):
                self._save(run)

        setting = RunContext(
            self.catalog,
            options,
            self.workers,
            store,
            self.cancel,
            is_surprise=lambda result: judge.judge(result).red,
            is_out_of_gpu_memory=lambda result: any(
                one.retry_alone and one.shows_in(result) for one in judge.rules.faults
            ),
            seed_variables=workspace.profile.seed_variables,
            gpus=self._gpus,
            notices=judge.notices,
            remembered_ms=self._remembered,
        )
        done = threading.Event()
        saver = threading.Thread(target=save_until_done, name="saver")
        saver.start()
        try:
            involved = {"", *(test.binary for test in self.selection.seeds)}
            for error in self.catalog.errors:
                if error.binary in involved:
                    take(error)
            for wave in self._waves():
                run_rounds(setting, wave, take, lambda number: setattr(self, "round", number))
        finally:
            done.set()
            saver.join()
            self._save(run)
        report.seconds, report.interrupted = self.elapsed, self.cancel.is_set()
        order = {test: index for index, test in enumerate(self.selection.seeds)}
        report.tests.sort(key=lambda judged: order[judged.result.id])
        history.end_run(run, report, options.run_output_mb * MEBIBYTE - store.room)
        history.prune(workspace.settings.keep_runs, workspace.settings.keep_output_mb * MEBIBYTE)
        report.problems += [Problem("storage", text) for text in (store.failure, history.database.trouble) if text]
        return report
