"""One run from start to report: it selects, runs, judges and records."""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from orttui.catalog.catalog import Catalog, positive_patterns
from orttui.expect.judge import Judge
from orttui.model.errors import OrttuiError
from orttui.model.events import ProcessEnded, RawEvent, RunError, TestWithdrawn
from orttui.model.machine import Problem
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import FAILING, Judged, Outcome, Result, TestId
from orttui.model.text import count
from orttui.run.output_store import MEBIBYTE, OutputStore
from orttui.run.repeat import run_rounds
from orttui.run.runner import RunContext, Runner
from orttui.workspace.building import BuildDebts
from orttui.workspace.changes import untested_changes
from orttui.workspace.events import Event, RoundStarted, RunStarted
from orttui.workspace.git import commit_of
from orttui.workspace.next_run import plan_next_run
from orttui.workspace.order_dependence import FailuresAfterOthers
from orttui.workspace.relisting import could_gain_tests, tests_gained
from orttui.workspace.request import Request, select, stored_options, why_empty
from orttui.workspace.run_warnings import newly_skipped, over_timeout, vanished
from orttui.workspace.workspace import Workspace

_SAVE_EVERY_SECONDS = 0.5
_MOST_TRIED_ALONE = 20


class NothingSelectedError(OrttuiError):
    pass


def run_context(
    workspace: Workspace, catalog: Catalog, judge: Judge, options: RunOptions, cancel: threading.Event
) -> RunContext:
    """It keeps no output and remembers no times."""
    options = workspace.run_options(options)
    return RunContext(
        catalog,
        options,
        workspace.workers(options),
        OutputStore(None),
        cancel,
        is_surprise=lambda result: judge.judge(result).red,
        is_out_of_gpu_memory=lambda result: any(one.retry_alone and one.shows_in(result) for one in judge.rules.faults),
        seed_variables=workspace.profile.seed_variables,
        thread_limits=workspace.thread_limits(options),
        gpus=workspace.usable_gpus(options),
        notices=judge.notices,
        splittable=workspace.profile.splittable,
    )


def _names_no_test(request: Request) -> bool:
    """Whether it leaves to CTest's registrations which tests there are, as a whole run does."""
    by_source = request.files or request.changed_since or request.only_affected
    by_name = positive_patterns(request.filter) or request.find or request.binaries or request.options.labels
    return request.tests is None and not (by_source or by_name)


def _part(catalog: Catalog, tests: Collection[TestId]) -> str:
    total = sum(len(binary.names) - len(binary.left_out) for binary in catalog.binaries if binary.registered)
    chosen = sum(map(catalog.is_registered, tests))
    part = f"{len(tests):,} of {total + len(tests) - chosen:,} tests" if chosen < total else ""
    return f"{part or count(len(tests), 'test')} of the preset {catalog.filtered_by}" if catalog.filtered_by else part


def _usual_ms(workspace: Workspace, untimed: Collection[TestId]) -> dict[TestId, int]:
    usual = workspace.profile.usual_ms() if len(untimed) > 1 else {}
    return {test: usual[test.name] for test in untimed if test.name in usual}


class TestRun:
    def __init__(
        self,
        workspace: Workspace,
        catalog: Catalog,
        request: Request,
        cancel: threading.Event,
        emit: Callable[[Event], object],
    ) -> None:
        """`emit` is called from worker threads, one call at a time."""
        request = self._asked = request._replace(options=workspace.run_options(request.options))
        self._workspace, self._cancel, self._emit = workspace, cancel, emit
        self._history, self._judge = workspace.history, workspace.judge(options=request.options)
        self._selection, self._recheck = select(workspace, catalog, request, cancel), workspace.recheck(catalog, cancel)
        if not self._selection.seeds:  # there is nothing to run beside the listing
            self._recheck.start(could_gain_tests(catalog, self._selection))
            if (fresh := self._recheck.finish()) is not catalog:
                catalog, self._recheck = fresh, workspace.recheck(fresh, cancel)
                self._selection = select(workspace, catalog, request, cancel)
        self.catalog = catalog
        """After the run, as the listings beside it showed."""
        self._request, seeds = self._selection.request, self._selection.seeds
        self._context = run_context(workspace, catalog, self._judge, self._request.options, cancel)
        involved = {test.binary for test in seeds}
        problems = workspace.problems(catalog, list(self._context.gpus), involved or None)
        if _names_no_test(self._request) or self._selection.not_narrowed:
            problems += catalog.left_out(involved)
        if not seeds and not (request.shard and select(workspace, catalog, request._replace(shard=None), cancel).seeds):
            trouble = " ".join([*map(str, problems), self._history.database.trouble])
            raise NothingSelectedError(f"No test selected: {why_empty(workspace, catalog, request)}. {trouble}".strip())
        self._report = Report(
            workspace.profile.name,
            workspace.variant,
            problems=problems,
            seed=self._selection.seed,
            shard=request.shard,
            part=_part(catalog, seeds),
            fail_flaky=request.options.fail_flaky,
            allow_xpass=request.options.allow_xpass,
        )
        self._earlier = self._history.earlier(seeds)
        self._remembered_ms = {test: one.took_ms for test, one in self._earlier.items() if one.took_ms is not None}
        self._usual_ms = _usual_ms(workspace, [test for test in seeds if test not in self._remembered_ms])
        self._troubled = self._history.latest(only_trouble=True)
        self._after_others = FailuresAfterOthers(self._history, self._troubled, self._judge, request.options)
        self._results: dict[TestId, Judged] = {}
        self._unsaved: list[Result | ProcessEnded | RunError] = []
        self._vanished: list[Problem] = []
        self._withdrawn: dict[TestId, bool] = {}
        """Each with whether it ran unseen in a process that failed."""
        self._lock = threading.Lock()

    def run(self, debts: BuildDebts, just_built: bool) -> Report:
        workspace, selection, request = self._workspace, self._selection, self._request
        history, report, options = self._history, self._report, request.options
        involved = {test.binary: self.catalog.by_name[test.binary] for test in selection.seeds}
        errors = [error for error in self.catalog.errors if not error.binary or error.binary in involved]
        if selection.changed and not just_built:
            files, uncompiled, programs = selection.changed, selection.uncompiled, list(involved.values())
            outdated, doubts = untested_changes(
                workspace, self.catalog, files, uncompiled, programs, any_source=request.only_affected
            )
            errors, report.problems = errors + outdated, report.problems + doubts
        if selection.not_narrowed:
            report.problems.append(Problem("not-narrowed", f"All tests are selected: {selection.not_narrowed}"))
        report.problems += debts.problems()
        if unbuilt := sorted(involved.keys() & debts.left_by_failed_build):
            errors.append(RunError("", f"Not linked since the failed build: {', '.join(unbuilt)}."))
        if request.filter or request.find:
            history.remember_filter(request.filter or request.find)
        tests = list(selection.seeds)
        run, folder = history.begin_run(report, request.filter, tests, selection.scope, stored_options(request))
        store = OutputStore(folder, options.test_output_mb * MEBIBYTE, options.run_output_mb * MEBIBYTE)
        expected_ms = self._usual_ms | self._remembered_ms
        context = replace(
            self._context,
            store=store,
            remembered_ms=expected_ms,
            cases_now=self._recheck.cases_now,
            head_start=request.head_start or self._context.head_start,
        )
        report.run, started = run, time.monotonic()
        self._emit(
            RunStarted(
                tests,
                selection.seed,
                context.workers,
                self._remembered_ms,
                [*report.problems],
                selection.reasons,
                context.thread_limits,
            )
        )
        done = threading.Event()
        saver = threading.Thread(target=self._save_until, args=(run, done), name="saver")
        saver.start()
        report.state = RunState.KILLED
        try:
            self._recheck.start(could_gain_tests(self.catalog, selection))
            for error in errors:
                self._take(error)
            for wave in self._waves():
                run_rounds(context, wave, self._take, lambda number: self._emit(RoundStarted(number)))
            self._try_alone(context)
            self._catch_up(run, context)
            report.state = RunState.CANCELLED if self._cancel.is_set() else RunState.FINISHED
        finally:
            done.set()
            saver.join()
            self._save(run)
            report.seconds = time.monotonic() - started
            report.tests = [self._results[test] for test in selection.seeds if test in self._results]
            report.problems += self._vanished + newly_skipped(report.results, self._earlier)
            report.problems += over_timeout(report.results, self.catalog, options) + self._judge.problems()
            history.end_run(run, report, options.run_output_mb * MEBIBYTE - store.room)
        if report.state is RunState.FINISHED and not report.errors and self.catalog is context.catalog:
            plan_next_run(context, selection, report.results)
        history.prune(workspace.settings.keep_runs, workspace.settings.keep_output_mb * MEBIBYTE)
        report.problems += [Problem("storage", text) for text in (store.failure, history.database.trouble) if text]
        return report

    def _waves(self) -> list[Mapping[TestId, int]]:
        seeds, options = self._selection.seeds, self._request.options
        has_fixtures = any(binary.launch.requires for binary in self.catalog.binaries)
        if not self._request.failures_first or has_fixtures or options.repeat > 1 or options.until_failure:
            return [seeds]
        troubled = self._troubled
        first = {test: seeds[test] for test in seeds if test in troubled and self._judge.judge(troubled[test]).red}
        return [wave for wave in (first, {test: seeds[test] for test in seeds if test not in first}) if wave]

    def _catch_up(self, run: int, context: RunContext) -> None:
        """Runs the tests that the listing lacked, and drops those that it had too many."""
        before, now, seeds = self.catalog, self._recheck.finish(), self._selection.seeds
        if now is before:
            for test in self._withdrawn:
                self._take(Result(test, Outcome.NOT_RUN, note="the program no longer has it", seed=seeds[test]))
            return
        gained = tests_gained(self._workspace, before, now, self._asked, self._selection, self._withdrawn, self._cancel)
        for test in [test for test in seeds if now.case(test) is None or test in self._withdrawn]:
            if test not in self._results or self._results[test].result.outcome is Outcome.DISABLED:
                del seeds[test]
        wave = {test: seeds.setdefault(test, self._selection.seed) for test in gained}
        self.catalog, involved = now, {test.binary for test in seeds}
        self._report.part = _part(now, [test for test in seeds if now.case(test)])
        self._history.change_selection(run, list(seeds), self._report.part)
        self._report.problems += [one for one in now.warnings(involved) if one not in self._report.problems]
        self._vanished += vanished(self._workspace, self.catalog, self._request.options)
        for error in now.errors:
            if error.binary in involved:
                self._take(error)
        red = {test for test, judged in self._results.items() if judged.judgement.red}

        def take(event: RawEvent) -> None:
            if not (isinstance(event, Result) and event.id in red):  # a fixture's second run clears nothing
                self._take(event)

        context = replace(context, catalog=now, cases_now=lambda binary, unseen: None)
        run_rounds(context, wave, take, lambda number: None)
        # What a first try leaves behind can make the second pass.
        failed = {before.by_name[test.binary].path: test.binary for test, unseen in self._withdrawn.items() if unseen}
        for test in wave:
            if test in self._results and self._results[test].result.outcome in (*FAILING, Outcome.NOT_RUN):
                failed.pop(now.by_name[test.binary].path, None)
        for name in failed.values():
            self._take(RunError(name, "it failed without naming a test, and passed when it was run again as one row"))

    def _try_alone(self, context: RunContext) -> None:
        """A failure that has passed among fewer tests may be one that an earlier test causes."""
        results = (self._results[test].result for test in self._after_others.failures if test in self._results)
        doubtful = [result for result in results if self._after_others.hidden_by(result)]
        for result in doubtful[:_MOST_TRIED_ALONE]:
            if not (self._cancel.is_set() or self.catalog.by_name[result.id.binary].launch.requires):
                alone = replace(context, options=context.options._replace(retries=0))
                Runner(alone, {result.id: self._selection.seeds[result.id]}, self._take).run()

    def _take(self, event: RawEvent) -> None:
        with self._lock:
            if isinstance(event, Result):
                self._take_result(event)
            elif isinstance(event, ProcessEnded):
                self._unsaved.append(event)
            elif not isinstance(event, RunError):
                if isinstance(event, TestWithdrawn):
                    self._withdrawn[event.id] = event.process_failed or self._withdrawn.get(event.id, False)
                self._emit(event)
            elif event not in self._report.errors:
                self._report.errors.append(event)
                self._unsaved.append(event)
                self._emit(event)

    def _take_result(self, result: Result) -> None:
        if result.turn and (result.flaked or result.outcome is not Outcome.PASS):
            result.turn = result.turn._replace(run=self._report.run or 0)
        elif result.id in self._after_others.failures:
            result = self._after_others.marked(result)
        judged = self._results[result.id] = Judged(result, self._judge.judge(result))
        self._unsaved.append(result)
        self._emit(judged)

    def _save_until(self, run: int, done: threading.Event) -> None:
        # These two take time that the tests need not wait for.
        self._report.commit = commit_of(root) if (root := self._workspace.project.root) else ""
        self._vanished += vanished(self._workspace, self.catalog, self._request.options)
        self._history.update_run(run, self._report)
        while not done.wait(_SAVE_EVERY_SECONDS):
            self._save(run)

    def _save(self, run: int) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
        if any(isinstance(one, RunError) for one in unsaved):
            self._history.update_run(run, self._report)
        if unsaved:
            self._history.add_results(run, list({one.id: one for one in unsaved if isinstance(one, Result)}.values()))
            self._history.add_processes(run, [one for one in unsaved if isinstance(one, ProcessEnded)])
