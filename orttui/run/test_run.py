"""One run from its selection to its report: it runs, judges and records."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from orttui.build.targets import BuildTargets
from orttui.catalog.stamps import libraries_beside, note_libraries_written, stamps_of
from orttui.impact.changed_kernels import unseen_kernels
from orttui.model.binary import Binary
from orttui.model.coverage import missing_gpu, missing_providers
from orttui.model.errors import BuildFailedError, CancelledError
from orttui.model.events import ProcessTests, RawEvent, RoundStarted, RunError, RunEvent, RunStarted
from orttui.model.machine import Problem
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import EXPECTED_TO_FAIL, Ending, Judged, Outcome, Result, TestId
from orttui.model.text import some_names
from orttui.project.git import commit_of
from orttui.project.workspace import Workspace
from orttui.read.output_store import MEBIBYTE, OutputStore
from orttui.run.batch import CANCELLED
from orttui.run.command import thread_limit
from orttui.run.marking import NothingMarker
from orttui.run.order_dependence import EarlierFailures
from orttui.run.repeat import run_rounds
from orttui.run.runner import RunContext
from orttui.run.setting_up import policy_for, run_context
from orttui.run.warnings import faster_options, newly_skipped, over_timeout, vanished
from orttui.select.selection import Selection

_SAVE_EVERY_SECONDS = 0.5


# So many of the likeliest tests run before the others. Each step costs a start of their programs.
_LIKELIEST = (20, 150, 750)


class AfterBuild(NamedTuple):
    """What a request selects once all of its programs are built."""

    selection: Selection
    built: bool
    """False if the user has skipped the rest of the build."""
    did_work: bool


class TestRun:
    """Runs a selection, and saves its results to the history as they come."""

    def __init__(
        self, workspace: Workspace, selection: Selection, cancel: threading.Event, emit: Callable[[RunEvent], object]
    ) -> None:
        """`emit` is called from worker threads, one call at a time."""
        self._workspace, self._selection, self._cancel, self._emit = workspace, selection, cancel, emit
        self._options = options = workspace.run_options(selection.request.options)
        self._history, self._judge = workspace.history, workspace.judge(options=options)
        self._troubled = self._history.latest(only_trouble=True)
        self._earlier = self._history.earlier(selection.seeds)
        self._gpus = workspace.usable_gpus(options)
        self._context = run_context(workspace, selection.catalog, self._judge, selection.request.options, cancel)
        self._report = Report(
            workspace.profile.name,
            workspace.variant,
            seed=selection.seed,
            shard=selection.request.shard,
            part=selection.part,
            fail_flaky=options.fail_flaky,
            allow_xpass=options.allow_xpass,
        )
        self._results: dict[TestId, Judged] = {}
        self._unsaved: list[Result | ProcessTests | RunError] = []
        self._vanished: list[Problem] = []
        self._is_listed = threading.Event()
        self._failed_fast = False
        self._lock, self._saving = threading.Lock(), threading.Lock()

    @property
    def _binaries(self) -> list[Binary]:
        return [self._selection.catalog.by_name[name] for name in sorted(self._selection.binaries)]

    def run(
        self, *, built: bool, problems: list[Problem], when_built: Callable[[], AfterBuild] | None = None
    ) -> Report:
        """`built` and `problems` say how the build before it went.

        With `when_built`, only the program of the likeliest test is built yet. That call waits for the others.
        """
        workspace, options, history, report = self._workspace, self._options, self._history, self._report
        request, tests = self._selection.request, list(self._selection.seeds)
        report.skipped_build, report.problems = not built, list(problems)
        if request.filter or request.find:
            history.remember_filter(request.filter or request.find)
        stored_options = options._asdict() | {"find": request.find}
        run, folder = history.begin_run(report, request.filter, tests, self._selection.scope, stored_options)
        store = OutputStore(folder, options.test_output_mb * MEBIBYTE, options.run_output_mb * MEBIBYTE)
        self._context = replace(self._context, store=store, run=run, recovers_prints=True)
        report.run, report.state, started = run, RunState.KILLED, time.monotonic()
        done = threading.Event()
        saver = threading.Thread(target=self._save_until, args=(run, done), name="saver")
        saver.start()
        try:
            with contextlib.suppress(CancelledError):
                if when_built is None or self._run_early(run, when_built):
                    self._run_tests()
            self._leave_the_rest_unrun()
            was_cancelled = self._cancel.is_set() and not self._failed_fast
            report.state = RunState.CANCELLED if was_cancelled else RunState.FINISHED
        finally:
            done.set()
            saver.join()
            self._save(run)
            report.seconds = time.monotonic() - started
            tests = list(dict.fromkeys([*self._selection.seeds, *self._results]))
            report.tests = [self._results[test] for test in tests if test in self._results]
            report.problems += self._vanished + newly_skipped(report.results, self._earlier)
            report.problems += over_timeout(report.results, self._selection.catalog, options) + self._judge.problems()
            report.problems += faster_options(report, self._context, history)
            history.end_run(run, report, options.run_output_mb * MEBIBYTE - store.room)
        history.prune(workspace.settings.keep_runs, workspace.settings.keep_output_mb * MEBIBYTE)
        report.problems += [Problem("storage", text) for text in (store.failure, history.database.trouble) if text]
        return report

    def _start(self, tests: list[TestId], *, is_early: bool = False) -> RunContext:
        selection, options, context = self._selection, self._options, self._context
        remembered_ms = {test: known.took_ms for test, known in self._earlier.items() if known.took_ms is not None}
        failures = EarlierFailures(self._history, self._troubled, self._judge, options, selection.catalog)
        policy = policy_for(selection.catalog, self._judge, options)
        self._context = context = replace(
            context,
            catalog=selection.catalog,
            remembered_ms=remembered_ms,
            policy=replace(policy, hidden_failure=failures.after_more_tests, same_failure=failures.with_same_seed),
            failed_with_threads=self._failed_with_threads() if context.thread_variables else {},
            known_failures=self._known_failures() if context.split_programs or options.batch else (),
        )
        limits = thread_limit(context.thread_variables, context.workers.threads, options)
        problems, finished = [*self._report.problems], list(self._results.values())
        workers, reasons = context.workers.number, selection.reasons
        self._emit(
            RunStarted(tests, selection.seed, workers, remembered_ms, problems, reasons, limits, is_early, finished)
        )
        return context

    def _run_early(self, run: int, when_built: Callable[[], AfterBuild]) -> bool:
        """Runs the likeliest tests of the program that is built. Returns whether the others were built too."""
        selection = self._selection
        binary = selection.catalog.by_name[selection.likeliest_binary]
        ranked = selection.ranks if self._context.keeps_whole(binary) else islice(selection.ranks, _LIKELIEST[1])
        early = {test: selection.seeds[test] for test in ranked if test.binary == binary.name}
        self._run_waves(self._start(list(early), is_early=True), early)
        if self._cancel.is_set():
            return False
        self._save(run)
        try:
            self._selection, built, did_work = when_built()
        except BuildFailedError:
            self._take(RunError("", "the build failed, so only the likeliest tests of one program were run"))
            return False
        self._report.skipped_build, self._report.part = not built, self._selection.part
        self._history.update_selection(run, self._report, list(self._selection.seeds), self._selection.scope)
        self._troubled = self._history.latest(only_trouble=True)
        now = self._selection.catalog.by_name.get(binary.name)
        for test, (result, judgement) in list(self._results.items()):
            # The build may have been writing a file that it read. If it passes now, it is marked as flaky.
            is_in_doubt = did_work and judgement.red and result.outcome in (Outcome.FAIL, Outcome.CRASH)
            if now is None or (test in self._selection.seeds and (is_in_doubt or result.program_id != now.program_id)):
                del self._results[test]
        return True

    def _leave_the_rest_unrun(self) -> None:
        note = CANCELLED if self._cancel.is_set() else "the build failed"
        for test in [test for test in self._selection.seeds if test not in self._results]:
            self._take(Result(test, Outcome.NOT_RUN, note=note, ending=Ending.CANCELLED))

    def _failed_with_threads(self) -> dict[TestId, int]:
        failed = (result for test, result in self._troubled.items() if test in self._selection.seeds)
        return {
            result.id: result.threads
            for result in failed
            if result.turn and (result.flaked or self._judge.judge(result).red)
        }

    def _known_failures(self) -> set[TestId]:
        unusual = (self._judge.unusual(binary.name, binary.names) for binary in self._binaries)
        return {test for found in unusual for test in found if found[test].expected in EXPECTED_TO_FAIL}

    def _run_tests(self) -> None:
        selection = self._selection
        self._report.problems += self._workspace.problems(selection.catalog, self._gpus, selection.binaries)
        self._report.problems += selection.problems
        context = self._start(list(selection.seeds))
        self._is_listed.set()
        for error in self._errors_before_running():
            self._take(error)
        libraries = libraries_beside(self._binaries)
        self._run_waves(context, {test: seed for test, seed in selection.seeds.items() if test not in self._results})
        note_libraries_written(self._binaries, libraries, self._is_made_by_the_build)
        stamps = stamps_of(self._binaries)
        for binary in self._binaries:
            if binary.built and not binary.may_come_from_fixture and stamps[binary.name] != binary.stamps:
                message = "its program or a library was replaced during the run, so its results are out of date"
                self._take(RunError(binary.name, message))
        if not self._cancel.is_set():
            self._check_coverage([judged.result for judged in self._results.values()])

    def _check_coverage(self, results: list[Result]) -> None:
        workspace, affected = self._workspace, self._selection.affected
        errors = list(missing_providers(results, self._options.require_provider))
        if workspace.gpu_vendor:
            errors += missing_gpu(results, none_is_visible=not self._gpus)
        # Another shard may have run the kernel.
        kernels = [] if self._selection.request.shard else affected.kernels
        providers = {kernel.provider for kernel in kernels} - {workspace.variant}
        unseen = list(unseen_kernels(kernels, results, set(filter(workspace.profile.has_variant, providers))))
        self._report.problems += unseen
        if unseen and affected.only_kernels and len(unseen) == len(kernels):
            errors.append(RunError("", "no test was seen to run any of the changed code, so the change was not tested"))
        for error in errors:
            self._take(error)

    def _is_made_by_the_build(self, path: str) -> bool:
        workspace = self._workspace
        return bool(workspace.build and BuildTargets(workspace.build, workspace.project.root, ()).makes(path))

    def _errors_before_running(self) -> list[RunError]:
        selection = self._selection
        errors = [error for error in selection.catalog.errors if not error.binary or error.binary in selection.binaries]
        if selection.affected.compiles_nothing:
            errors.append(RunError("", "this build compiles none of the changed code, so the change was not tested"))
        sources: dict[str, list[str]] = {}
        for old in selection.uncompiled():
            sources.setdefault(str(self._workspace.project.relative(old.changed)), []).append(old.source)
        for changed, names in sources.items():
            message = f"{changed} has changed, but {some_names(dict.fromkeys(names))} has not been compiled since"
            errors.append(RunError("", message))
        return errors

    def _waves(self, context: RunContext, seeds: Mapping[TestId, int]) -> list[Mapping[TestId, int]]:
        """The red or the likeliest tests and then the others, where the request has such an order."""
        selection, troubled, left = self._selection, self._troubled, dict(seeds)
        if not selection.may_run_in_parts:
            return [left]
        leading = [set(islice(selection.ranks, size)) for size in _LIKELIEST if 2 * size <= len(selection.ranks)]
        if selection.request.failures_first:
            leading.insert(0, {test for test in left if test in troubled and self._judge.judge(troubled[test]).red})
        waves: list[Mapping[TestId, int]] = []
        for tests in leading:
            whole = {test.binary for test in tests if context.keeps_whole(context.catalog.by_name[test.binary])}
            waves.append({test: left.pop(test) for test in list(left) if test in tests or test.binary in whole})
        return [wave for wave in (*waves, left) if wave]

    def _run_waves(self, context: RunContext, seeds: Mapping[TestId, int]) -> None:
        needs_session = partial(self._selection.facts.needs_session, cancel=self._cancel)
        with contextlib.closing(NothingMarker(needs_session, self._take)) as marker:

            def begin_round(number: int) -> None:
                marker.wait()
                self._emit(RoundStarted(number))

            for wave in self._waves(context, seeds):
                run_rounds(context, wave, marker.take, begin_round)

    def _take(self, event: RawEvent) -> None:
        with self._lock:
            if isinstance(event, Result):
                judged = self._results[event.id] = Judged(event, self._judge.judge(event))
                self._unsaved.append(event)
                self._emit(judged)
                if judged.judgement.red and self._selection.request.fail_fast and not self._cancel.is_set():
                    self._failed_fast = True
                    self._cancel.set()
            elif isinstance(event, ProcessTests):
                self._unsaved.append(event)
            elif not isinstance(event, RunError):
                self._emit(event)
            elif event not in self._report.errors:
                self._report.errors.append(event)
                self._unsaved.append(event)
                self._emit(event)

    def _save_until(self, run: int, done: threading.Event) -> None:
        # The tests need not wait for the commit, nor for the search for tests that have gone.
        self._report.commit = commit_of(root) if (root := self._workspace.project.root) else ""
        self._history.update_run(run, self._report)
        while True:
            is_over = done.wait(_SAVE_EVERY_SECONDS)
            if self._is_listed.is_set():
                self._is_listed.clear()
                self._vanished += vanished(self._workspace, self._selection.catalog, self._options)
            if is_over:
                return
            self._save(run)

    def _save(self, run: int) -> None:
        with self._saving:
            self._save_new_events(run)

    def _save_new_events(self, run: int) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
        if any(isinstance(event, RunError) for event in unsaved):
            self._history.update_run(run, self._report)
        if unsaved:
            results = {event.id: event for event in unsaved if isinstance(event, Result)}
            self._history.add_results(run, list(results.values()))
            self._history.add_processes(run, [event for event in unsaved if isinstance(event, ProcessTests)])
