"""Does a build's work, one piece at a time, for the screen and for `orttui run`.

Any thread may ask. Asking only changes the pending work, which the controller's own thread carries out.
It answers with events, which one front end drains.
"""

import contextlib
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.build.log import BuildOutput
from orttui.build.tool import why_not_buildable
from orttui.catalog.catalog import Catalog
from orttui.catalog.stamps import Stamps
from orttui.controller import events
from orttui.controller.building import RunBuild
from orttui.controller.earlier import EarlierResults, earlier_errors, empty_tree
from orttui.controller.later_build import LaterBuild
from orttui.controller.pending_builds import PendingBuilds
from orttui.controller.watching import Relinks, save_time, source_times, watch_sources
from orttui.model.binary import program_id
from orttui.model.errors import BuildFailedError, CancelledError
from orttui.model.events import RoundStarted, RunError, TestRequeued, TestStarted
from orttui.model.machine import Gpu
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import Judged
from orttui.project.workspace import Workspace
from orttui.report.history import LastBuild
from orttui.run.test_run import AfterBuild, TestRun
from orttui.select.no_match import NothingSelectedError, why_empty
from orttui.select.request import Request
from orttui.select.selection import Selection, select_afresh
from orttui.system.faults import message_for
from orttui.system.file_events import FileWatcher

_SETTLE_SECONDS = 0.3
_DRAW_SECONDS = 0.5
_LOOK_SECONDS = 2.0
# Looking at thousands of programs may take up to this share of the time.
_LOOK_SHARE = 0.05
# The front end takes these on its next tick.
_FREQUENT_EVENTS = Judged | TestStarted | TestRequeued | BuildOutput | RoundStarted

Task = Callable[[Catalog, threading.Event, Callable[[str], object]], Callable[[], object]]
"""Gets the catalog, its cancel event and a function to tell its progress. Gives what the front end is to do then."""


@dataclass
class Pending:
    """The work that has been asked for and has not begun."""

    load: bool = False
    """It is never dropped."""
    run: Request | None = None
    """The newest request replaces it."""
    saved: set[Path] = field(default_factory=set)
    """The saves after which the watched request is to be built and run. They add up."""
    task: Task | None = None

    def __bool__(self) -> bool:
        return bool(self.load or self.saved or self.run or self.task)


class Controller:
    """Owns the thread that lists, builds and runs."""

    def __init__(self, workspace: Workspace, wake: Callable[[], object]) -> None:
        """`wake` is called, from any thread, for events that should not wait for a timer."""
        self._workspace, self._wake = workspace, wake
        self._events: deque[events.Event] = deque()
        self._changed = threading.Condition()
        # Guarded by `_changed`.
        self._pending = Pending()
        self._cancel, self._stop_build, self._closed = threading.Event(), threading.Event(), threading.Event()
        self._busy = self._keeps_results = False
        self._options = workspace.settings.run
        self._rerun: Request | None = None
        self._watching = ""
        self._sources: FileWatcher | None = None
        self._new_saves: dict[Path, int] = {}
        self._last_save = 0.0
        # The controller's thread alone uses these.
        self._catalog = Catalog()
        self._stamps: Stamps = {}
        self._builds, self._builds_told = PendingBuilds(), events.BuildsPending()
        self._relinks = Relinks()
        self._earlier: EarlierResults | None = None
        self._gpus: list[Gpu] = []
        self._seed: int | None = None
        self._scratch = tempfile.TemporaryDirectory(prefix="orttui-", ignore_cleanup_errors=True)
        self._thread = threading.Thread(target=self._serve, name="controller", daemon=True)
        self._thread.start()

    def drain(self) -> Iterator[events.Event]:
        for _ in range(len(self._events)):
            yield self._events.popleft()

    def load(self, options: RunOptions) -> None:
        """Lists the tests and judges their earlier results, now and whenever either changes."""
        with self._asking("Listing tests") as pending:
            pending.load, self._keeps_results, self._options = True, True, options

    def run(self, request: Request) -> None:
        with self._asking("Selecting tests") as pending:
            pending.run, self._options = request, request.options

    def start_task(self, activity: str, task: Task) -> None:
        """For other work that starts test programs, and so must not overlap a run or a build."""
        with self._asking(activity) as pending:
            pending.task = task

    def saved(self, path: Path) -> None:
        saved_ns = save_time(path)
        with self._changed:
            self._new_saves[path] = saved_ns
            if self._builds_on_save(self._watching):
                with self._asking("Building") as pending:
                    pending.saved.add(path)
                    self._last_save = time.monotonic()
            self._changed.notify()

    def rerun_on_change(self, request: Request) -> None:
        with self._changed:
            self._rerun = request

    def watch(self, mode: str) -> None:
        """`programs`, `sources` or empty. It blocks while a large tree's watches are set."""
        with self._changed:
            self._watching = mode
        self._watch_sources(mode)

    def skip_build(self) -> None:
        """Ends the build in progress, and runs the programs as they are."""
        self._stop_build.set()

    def cancel(self) -> None:
        with self._changed:
            self._pending = replace(self._pending, run=None, saved=set(), task=None)
            self._cancel.set()
            self._stop_build.set()

    def stop(self) -> None:
        """Safe in a signal handler. Work in progress ends as cancelled."""
        self._closed.set()
        self._cancel.set()
        self._stop_build.set()

    def close(self, seconds: float | None = None) -> None:
        """Waits until the work in progress has ended its processes and saved its results."""
        self.stop()
        with self._changed:
            watcher, self._sources = self._sources, None
            self._changed.notify()
        if watcher:
            watcher.stop()
        self._thread.join(seconds)
        self._scratch.cleanup()

    def _builds_on_save(self, mode: str) -> bool:
        return mode == "sources" or (bool(mode) and self._workspace.settings.build_on_save)

    def _watch_sources(self, mode: str) -> None:
        """A screen listens for saves in every mode, so that it is not green over an edit that was never built."""
        root, builds = self._workspace.project.root, self._builds_on_save(mode)
        watcher = watch_sources(root, self.saved, may_poll=builds) if root and (builds or self._keeps_results) else None
        with self._changed:
            if self._watching == mode and not self._closed.is_set():
                self._emit(events.WatchChanged(mode, watcher.warning if watcher else ""))
                watcher, self._sources = self._sources, watcher
            self._changed.notify()
        if watcher:
            watcher.stop()

    @contextlib.contextmanager
    def _asking(self, activity: str) -> Iterator[Pending]:
        with self._changed:
            yield self._pending
            if not self._busy:
                self._busy = True
                self._emit(events.Busy(activity))
            self._changed.notify()

    def _emit(self, event: events.Event) -> None:
        self._events.append(event)
        if not isinstance(event, _FREQUENT_EVENTS):
            self._wake()

    def _say(self, activity: str) -> None:
        with self._changed:
            if self._busy:
                self._emit(events.Busy(activity))

    def _serve(self) -> None:
        rest = 0.0
        while True:
            with self._changed:
                if not self._pending and not self._new_saves:
                    if self._busy:
                        self._busy = False
                        self._emit(events.Idle())
                    if not self._closed.is_set():
                        self._changed.wait(max(rest, _SETTLE_SECONDS if self._watching else _LOOK_SECONDS))
                unsettled = self._last_save + _SETTLE_SECONDS - time.monotonic()
                if self._pending.saved and unsettled > 0 and not self._closed.is_set():
                    self._changed.wait(unsettled)
                    continue
                work, self._pending = self._pending, Pending()
                saves, self._new_saves = self._new_saves, {}
                self._cancel, self._stop_build = threading.Event(), threading.Event()
            if self._closed.is_set():
                if work.run:
                    self._end_without_tests(RunState.CANCELLED, "the run was cancelled before it began")
                self._emit(events.Idle())
                return
            started = time.monotonic()
            try:
                self._builds.add_saves(self._catalog, saves)
                self._carry_out(work)
            except CancelledError:
                pass
            except Exception as error:
                self._emit(events.Refused(message_for(error)))
            rest = 0.0 if work else min((time.monotonic() - started) / _LOOK_SHARE, 2 * _LOOK_SECONDS)

    def _carry_out(self, work: Pending) -> None:
        cancel = self._cancel
        if work.load:
            self._load()
        if work.run:
            self._run(work.run)
        if work.saved and self._rerun and not cancel.is_set():
            self._run(self._as_rerun(self._rerun, work.saved, build=True), only_if_changed=True)
        if work.task and not cancel.is_set():
            self._take_catalog(self._list(cancel))
            self._emit(events.TaskEnded(work.task(self._catalog, cancel, self._say)))
        if not self._closed.is_set() and (self._keeps_results or self._watching):
            self._look_around()

    def _say_listing(self, name: str) -> None:
        self._say(f"Listing {name}")

    def _list(self, cancel: threading.Event) -> Catalog:
        return self._workspace.catalog(cancel, self._say_listing, self._options)

    def _take_catalog(self, catalog: Catalog, *, reload: bool = False) -> None:
        workspace, before, self._catalog = self._workspace, self._catalog, catalog
        if catalog is not before:
            self._stamps = {binary.name: binary.stamps for binary in catalog.binaries}
        if not before.binaries:
            self._relinks.start_from(self._stamps)
            workspace.remember_use()
        if not self._keeps_results or (catalog is before and not reload):
            return
        if self._earlier is None:
            self._emit(listed := events.TestsListed(catalog, empty_tree(catalog), threading.Event()))
            listed.drawn.wait(_DRAW_SECONDS)  # reading the history would hold up the first frame
            self._gpus = workspace.gpus()
            self._emit(events.GpusRead(self._gpus))
        elif not reload and self._earlier.still_hold_for(catalog):
            self._emit(events.Relisted(catalog))
            return
        self._say("Reading earlier results")
        is_first, self._earlier = self._earlier is None, EarlierResults(workspace, catalog)
        self._emit(self._earlier.load(self._options, self._gpus))
        if is_first and (root := workspace.project.root):
            with contextlib.suppress(OSError):  # the source tree may have gone
                self._watch_sources(self._watching)
                self._builds.add_saves(catalog, source_times(root))

    def _load(self, since: int | None = None) -> None:
        """All results, or those from this run on if the tests are still the same."""
        known = self._earlier
        try:
            self._take_catalog(self._list(self._closed), reload=since is None)
            if since and known and known is self._earlier:
                self._emit(known.load_since(since, self._options))
        except CancelledError:
            raise
        except Exception as error:
            self._emit(events.LoadFailed(message_for(error)))

    def _as_rerun(self, request: Request, saved: set[Path], *, build: bool) -> Request:
        if request.affected_by and saved:
            request = request._replace(affected_by=(*request.affected_by, *filter(Path.exists, saved)))
            self.rerun_on_change(request)
        return request._replace(failures_first=True, seed=self._seed, options=request.options._replace(build=build))

    def _run(self, request: Request, *, only_if_changed: bool = False) -> None:
        """Whatever goes wrong, the front end hears that the run has ended."""
        try:
            self._build_and_run(request, only_if_changed)
        except CancelledError:
            self._end_without_tests(RunState.CANCELLED, "the run was cancelled before it began")
        except BuildFailedError:
            self._end_without_tests(RunState.BUILD_FAILED, "the build failed, so no test was run")
        except Exception as error:
            self._end_without_tests(RunState.REFUSED, message_for(error), error)

    def _build_and_select(self, request: Request, build: RunBuild) -> Selection:
        workspace, cancel = self._workspace, self._cancel

        def bring_up_to_date(selection: Selection) -> bool:
            self._take_catalog(selection.catalog)
            did_work = build.bring_up_to_date(selection)
            if cancel.is_set():
                raise CancelledError
            self._say("Selecting tests")
            return did_work

        with self._noting_failure_of(build):
            selection = select_afresh(
                workspace, request, cancel, self._say_listing, bring_up_to_date, list_everything=self._keeps_results
            )
        self._take_catalog(selection.catalog)
        self._note_success_of(build)
        return selection

    @contextlib.contextmanager
    def _noting_failure_of(self, build: RunBuild) -> Iterator[None]:
        try:
            yield
        except (BuildFailedError, CancelledError) as error:
            stamps = self._catalog.stamps_now()
            self._relinks.start_from(stamps)  # what it did link must start no run
            if isinstance(error, BuildFailedError):
                self._builds.build_failed(build.programs, stamps)
            raise

    def _note_success_of(self, build: RunBuild) -> None:
        if not build.skipped:
            built = [binary for binary in self._catalog.binaries if binary.name in build.programs]
            self._workspace.history.add_builds(
                {binary.name: LastBuild(build.started_ns, binary.program_id) for binary in built}
            )
            self._builds.build_succeeded(build.programs)

    def _run_beside_the_build(self, run: TestRun, selection: Selection, build: RunBuild) -> Report:
        def when_built() -> AfterBuild:
            self._emit(events.RunWaiting())
            with self._noting_failure_of(build):
                did_work = later.wait()
            if not did_work:
                self._note_success_of(build)
                return AfterBuild(selection, built=True, did_work=False)
            final = self._build_and_select(selection.request._replace(seed=selection.seed), build)
            return AfterBuild(final, built=not build.skipped, did_work=True)

        with contextlib.closing(LaterBuild(build, selection)) as later:
            return run.run(built=True, problems=build.problems, when_built=when_built)

    def _build_and_run(self, request: Request, only_if_changed: bool) -> None:
        workspace, log_file = self._workspace, Path(self._scratch.name, "build.log")
        build = RunBuild(workspace, log_file, self._emit, self._stop_build, wanted=request.options.build)
        selection = self._build_and_select(request, build)
        catalog = selection.catalog
        if not (selection.seeds or selection.is_empty_shard):
            problems = [*build.problems, *workspace.problems(catalog, workspace.usable_gpus(request.options))]
            details = " ".join([*map(str, problems), workspace.history.database.trouble])
            raise NothingSelectedError(f"No test selected: {why_empty(request, selection)}. {details}".strip())
        has_news = self._builds_told.failed or build.renewed_copies or build.has_postponed
        if only_if_changed and not (has_news or self._relinks.changed(self._stamps)):
            return
        with self._changed:
            if self._pending.saved:  # its results would be out of date at once
                if not only_if_changed:
                    self._pending.run = self._pending.run or request
                return
        was_postponed = build.has_postponed
        try:
            run = TestRun(workspace, selection, self._cancel, self._emit)
            if was_postponed:
                report = self._run_beside_the_build(run, selection, build)
            else:
                report = run.run(built=not build.skipped, problems=build.problems)
        finally:
            catalog = self._catalog
            stamps = catalog.stamps_now()
            self._relinks.after_run(stamps if was_postponed else self._stamps, stamps)  # its own links start no run
        self._seed = report.seed
        self._emit(events.RunEnded(report, earlier_errors(workspace, catalog) if self._keeps_results else None))

    def _end_without_tests(self, state: RunState, message: str, cause: Exception | None = None) -> None:
        report = Report(self._workspace.profile.name, self._workspace.variant, [], [RunError("", message)], state=state)
        self._emit(events.RunEnded(report, cause=cause))

    def _look_around(self) -> None:
        """For what changes with no word to orttui: programs, expectations, other orttuis' runs, the GPU's memory."""
        if (known := self._earlier) and known.expectations_changed:
            self._load()
        elif known and (run := known.ran_elsewhere()):
            self._load(since=run)
        stamps = self._catalog.stamps_now()
        if stamps != self._stamps:
            self._stamps = stamps
            self._emit(events.ProgramsChanged({name: program_id(own) for name, own in stamps.items()}))
        self._tell_pending_builds()
        if self._gpus and (gpus := self._workspace.gpus()) != self._gpus:
            self._gpus = gpus
            self._emit(events.GpusRead(gpus))
        with self._changed:
            rerun = self._rerun if self._watching and not self._pending else None
        if not self._watching:
            self._relinks.start_from(stamps)
        elif rerun and self._relinks.have_settled(self._catalog, stamps):
            self._relinks.start_from(stamps)
            with self._asking("Selecting tests") as pending:
                pending.run = pending.run or self._as_rerun(rerun, set(), build=False)

    def _tell_pending_builds(self) -> None:
        pending = self._builds.now(self._stamps, self._workspace.history.builds())
        # Where orttui does not build, every headline says so already, and nothing could clear this.
        if pending.unbuilt and (not self._workspace.settings.run.build or why_not_buildable(self._workspace.build)):
            pending = pending._replace(unbuilt=frozenset())
        if pending != self._builds_told:
            self._builds_told = pending
            self._emit(pending)
