"""One run from its selection to its report: it runs, judges and records."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from orttui.build.targets import BuildTargets
from orttui.catalog.catalog import Catalog
from orttui.catalog.stamps import libraries_beside, note_libraries_written, stamps_of
from orttui.expect.judge import Judge
from orttui.impact.changed_kernels import unseen_kernels
from orttui.model.binary import Binary
from orttui.model.coverage import missing_gpu, missing_providers
from orttui.model.events import ProcessTests, RawEvent, RoundStarted, RunError, RunEvent, RunStarted
from orttui.model.machine import Gpu, Problem
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import EXPECTED_TO_FAIL, Judged, Result, TestId
from orttui.model.text import some_names
from orttui.project.git import commit_of
from orttui.project.workspace import Workspace
from orttui.read.output_store import MEBIBYTE, OutputStore
from orttui.read.session_patterns import load_session_patterns
from orttui.run.command import thread_limit
from orttui.run.marking import NothingMarker
from orttui.run.order_dependence import EarlierFailures
from orttui.run.policy import Policy
from orttui.run.repeat import run_rounds
from orttui.run.runner import RunContext
from orttui.run.warnings import faster_options, newly_skipped, over_timeout, vanished
from orttui.run.workers import choose_workers
from orttui.select.selection import Selection
from orttui.system.process import usable_cores

_SAVE_EVERY_SECONDS = 0.5


def _is_registered_twice(binary: Binary, test: TestId) -> bool:
    return not binary.by_case and test.name in binary.case_launches


# So many of the likeliest tests run before the others. Each step costs a start of their programs.
_LIKELIEST = (20, 150, 750)


def run_context(
    workspace: Workspace, catalog: Catalog, judge: Judge, options: RunOptions, cancel: threading.Event
) -> RunContext:
    """It keeps no output and remembers no times."""
    # A test preset's jobs do not count: they are CTest's, which splits no program.
    split_programs = workspace.profile.split_programs or options.split_suites or (options.jobs or 1) > 1
    options = workspace.run_options(options)
    gpus = workspace.usable_gpus(options) if workspace.gpu_vendor else None
    memory_faults = [rule for rule in judge.rules.faults if rule.retry_alone]
    policy = Policy(
        options.retries,
        is_unexpected=lambda result: judge.judge(result).red,
        is_out_of_gpu_memory=lambda result: any(rule.shows_in(result) for rule in memory_faults),
        is_also_run_alone=lambda test: not options.batch and _is_registered_twice(catalog.by_name[test.binary], test),
    )
    return RunContext(
        catalog,
        options,
        choose_workers(workspace.profile, workspace.project.version, options, usable_cores(), gpus),
        OutputStore(None),
        cancel,
        policy,
        seed_variables=workspace.profile.seed_variables,
        thread_variables=workspace.profile.thread_variables,
        session_patterns=load_session_patterns(workspace.profile),
        notices=judge.notices,
        split_programs=split_programs,
        splittable=workspace.profile.splittable,
    )


class TestRun:
    """Runs a selection, and saves its results to the history as they come."""

    def __init__(
        self, workspace: Workspace, selection: Selection, cancel: threading.Event, emit: Callable[[RunEvent], object]
    ) -> None:
        """`emit` is called from worker threads, one call at a time."""
        self._workspace, self._selection, self._cancel, self._emit = workspace, selection, cancel, emit
        self._options = options = workspace.run_options(selection.request.options)
        self._history, self._judge = workspace.history, workspace.judge(options=options)
        self._binaries = [selection.catalog.by_name[name] for name in sorted(selection.binaries)]
        self._troubled = self._history.latest(only_trouble=True)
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
        self._gpus: list[Gpu] = []
        self._failed_fast = False
        self._lock = threading.Lock()

    def run(self, *, built: bool, problems: list[Problem]) -> Report:
        """`built` and `problems` say how the build before it went."""
        workspace, selection, options = self._workspace, self._selection, self._options
        history, report, request, catalog = self._history, self._report, selection.request, selection.catalog
        context = run_context(workspace, catalog, self._judge, request.options, self._cancel)
        report.skipped_build = not built
        self._gpus = workspace.usable_gpus(options)
        report.problems = problems + workspace.problems(catalog, self._gpus, selection.binaries)
        report.problems += selection.problems
        tests, earlier = list(selection.seeds), history.earlier(selection.seeds)
        remembered_ms = {test: known.took_ms for test, known in earlier.items() if known.took_ms is not None}
        if request.filter or request.find:
            history.remember_filter(request.filter or request.find)
        stored_options = options._asdict() | {"find": request.find}
        run, folder = history.begin_run(report, request.filter, tests, selection.scope, stored_options)
        store = OutputStore(folder, options.test_output_mb * MEBIBYTE, options.run_output_mb * MEBIBYTE)
        failures = EarlierFailures(history, self._troubled, self._judge, options, catalog)
        context = replace(
            context,
            store=store,
            remembered_ms=remembered_ms,
            run=run,
            policy=replace(
                context.policy, hidden_failure=failures.after_more_tests, same_failure=failures.with_same_seed
            ),
            failed_with_threads=self._failed_with_threads() if context.thread_variables else {},
            known_failures=self._known_failures() if context.split_programs or options.batch else (),
            recovers_prints=True,
        )
        report.run, report.state, started = run, RunState.KILLED, time.monotonic()
        reasons, workers = selection.reasons, context.workers
        limits = thread_limit(context.thread_variables, workers.threads, options)
        self._emit(
            RunStarted(tests, selection.seed, workers.number, remembered_ms, [*report.problems], reasons, limits)
        )
        done = threading.Event()
        saver = threading.Thread(target=self._save_until, args=(run, done), name="saver")
        saver.start()
        try:
            self._run_tests(context)
            was_cancelled = self._cancel.is_set() and not self._failed_fast
            report.state = RunState.CANCELLED if was_cancelled else RunState.FINISHED
        finally:
            done.set()
            saver.join()
            self._save(run)
            report.seconds = time.monotonic() - started
            report.tests = [self._results[test] for test in tests if test in self._results]
            report.problems += self._vanished + newly_skipped(report.results, earlier)
            report.problems += over_timeout(report.results, catalog, options) + self._judge.problems()
            report.problems += faster_options(report, context, history)
            history.end_run(run, report, options.run_output_mb * MEBIBYTE - store.room)
        history.prune(workspace.settings.keep_runs, workspace.settings.keep_output_mb * MEBIBYTE)
        report.problems += [Problem("storage", text) for text in (store.failure, history.database.trouble) if text]
        return report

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

    def _run_tests(self, context: RunContext) -> None:
        for error in self._errors_before_running():
            self._take(error)
        libraries = libraries_beside(self._binaries)
        self._run_waves(context)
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

    def _waves(self, context: RunContext) -> list[Mapping[TestId, int]]:
        """The red or the likeliest tests and then the others, where the request has such an order."""
        selection, options, troubled = self._selection, self._options, self._troubled
        left = dict(selection.seeds)
        has_fixtures = any(binary.launch.requires for binary in selection.catalog.binaries)
        if has_fixtures or options.repeat > 1 or options.until_failure:
            return [left]
        leading = [set(islice(selection.ranks, size)) for size in _LIKELIEST if 2 * size <= len(selection.ranks)]
        if selection.request.failures_first:
            leading.insert(0, {test for test in left if test in troubled and self._judge.judge(troubled[test]).red})
        waves: list[Mapping[TestId, int]] = []
        for tests in leading:
            whole = {test.binary for test in tests if context.keeps_whole(context.catalog.by_name[test.binary])}
            waves.append({test: left.pop(test) for test in list(left) if test in tests or test.binary in whole})
        return [wave for wave in (*waves, left) if wave]

    def _run_waves(self, context: RunContext) -> None:
        needs_session = partial(self._selection.facts.needs_session, cancel=self._cancel)
        with contextlib.closing(NothingMarker(needs_session, self._take)) as marker:

            def begin_round(number: int) -> None:
                marker.wait()
                self._emit(RoundStarted(number))

            for wave in self._waves(context):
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
        # These two take time that the tests need not wait for.
        self._report.commit = commit_of(root) if (root := self._workspace.project.root) else ""
        self._vanished += vanished(self._workspace, self._selection.catalog, self._options)
        self._history.update_run(run, self._report)
        while not done.wait(_SAVE_EVERY_SECONDS):
            self._save(run)

    def _save(self, run: int) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
        if any(isinstance(event, RunError) for event in unsaved):
            self._history.update_run(run, self._report)
        if unsaved:
            results = {event.id: event for event in unsaved if isinstance(event, Result)}
            self._history.add_results(run, list(results.values()))
            self._history.add_processes(run, [event for event in unsaved if isinstance(event, ProcessTests)])
