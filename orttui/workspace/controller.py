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
from typing import TYPE_CHECKING

from orttui.catalog.catalog import Catalog
from orttui.model.binary import newest
from orttui.model.errors import CancelledError
from orttui.model.events import RunError, TestRequeued, TestStarted
from orttui.model.machine import Gpu
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import Judged, OutputRef
from orttui.system.faults import message_for
from orttui.system.late import LateModule
from orttui.workspace import events
from orttui.workspace.building import BuildDebts, BuildLog, build, programs_for
from orttui.workspace.request import Request
from orttui.workspace.test_run import TestRun
from orttui.workspace.watching import Relinks, Stamps, watch_sources
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.system.file_events import FileWatcher
    from orttui.workspace import earlier
else:
    earlier = LateModule("orttui.workspace.earlier")  # only a screen needs it

_SETTLE_SECONDS = 0.3
_LOOK_SECONDS = 2.0
# Looking at thousands of programs may take up to this share of the time.
_LOOK_SHARE = 0.05
Errand = Callable[[Catalog, threading.Event, Callable[[str], object]], Callable[[], object]]
"""Gets the catalog, its cancel event and a function to tell its progress. Gives what the front end is to do then."""


@dataclass
class Pending:
    load: bool = False
    """Never dropped."""
    saved: set[Path] = field(default_factory=set)
    """Saves add up, and so do the requests whose programs are to be built."""
    to_build: list[Request] = field(default_factory=list)
    build_now: bool = False
    """False after a cancel, which leaves those builds owed."""
    run: Request | None = None
    """The newest request replaces it, and a failed build drops it."""
    after_relink: bool = False
    """Someone else is building, so the run takes the programs as they are."""
    errand: Errand | None = None

    def __bool__(self) -> bool:
        return bool(self.load or self.saved or self.to_build or self.run or self.errand)


class Controller:
    def __init__(self, workspace: Workspace, wake: Callable[[], object]) -> None:
        """`wake` is called, from any thread, for events that should not wait for a timer."""
        self._workspace, self._wake = workspace, wake
        self._events: deque[events.Event] = deque()
        self._changed = threading.Condition()
        # Guarded by `_changed`.
        self._pending = Pending()
        self._cancel, self._closed = threading.Event(), threading.Event()
        self._busy = self._keeps_results = False
        self._options = workspace.settings.run
        self._rerun: Request | None = None
        self._watching = ""
        self._sources: FileWatcher | None = None
        self._last_save = 0.0
        # The controller's thread alone uses these.
        self._catalog = Catalog()
        self._debts = BuildDebts(workspace, self._emit)
        self._relinks = Relinks()
        self._stamps: Stamps = {}
        self._earlier: earlier.EarlierResults | None = None
        self._gpus: list[Gpu] = []
        self._seed: int | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._thread = threading.Thread(target=self._serve, name="controller", daemon=True)
        self._thread.start()

    def drain(self) -> Iterator[events.Event]:
        for _ in range(len(self._events)):
            yield self._events.popleft()

    def load(self, options: RunOptions) -> None:
        """Lists the tests and judges their earlier results, now and whenever either changes."""
        with self._asking("Listing tests") as pending:
            pending.load, self._keeps_results, self._options = True, True, options

    def run(self, request: Request, *, build_first: bool = False) -> None:
        with self._asking("Building" if build_first else "Selecting tests") as pending:
            pending.run, pending.after_relink, self._options = request, False, request.options
            if build_first:
                pending.to_build.append(request)
            pending.build_now = True

    def errand(self, activity: str, work: Errand) -> None:
        """For other work that starts test programs, and so must not overlap a run or a build."""
        with self._asking(activity) as pending:
            pending.errand = work

    def saved(self, path: Path) -> None:
        with self._asking("Building") as pending:
            pending.saved.add(path)
            pending.build_now, self._last_save = True, time.monotonic()

    def rerun_on_change(self, request: Request) -> None:
        with self._changed:
            self._rerun = request

    def watch(self, mode: str) -> None:
        """`programs`, `sources` or empty. It blocks while a large tree's watches are set."""
        with self._changed:
            self._watching = mode
        root = self._workspace.project.root
        on_save = root and (mode == "sources" or (mode and self._workspace.settings.build_on_save))
        watcher = watch_sources(root, self.saved) if root and on_save else None
        with self._changed:
            if self._watching == mode and not self._closed.is_set():
                self._emit(events.WatchChanged(mode, watcher.warning if watcher else ""))
                watcher, self._sources = self._sources, watcher
            self._changed.notify()
        if watcher:
            watcher.stop()

    def cancel(self) -> None:
        with self._changed:
            self._pending = replace(self._pending, build_now=False, run=None, errand=None)
            self._cancel.set()

    def stop(self) -> None:
        """Safe in a signal handler. Work in progress ends as cancelled."""
        self._closed.set()
        self._cancel.set()

    def close(self, seconds: float | None = None) -> None:
        """Waits until the work in progress has ended its processes and saved its results."""
        self.stop()
        self.watch("")
        self._thread.join(seconds)
        if self._scratch:
            self._scratch.cleanup()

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
        if not isinstance(event, Judged | TestStarted | TestRequeued | events.BuildPrinted | events.RoundStarted):
            self._wake()

    def _serve(self) -> None:
        rest = 0.0
        while True:
            with self._changed:
                if not self._pending:
                    if self._busy:
                        self._busy = False
                        self._emit(events.Idle())
                    if not self._closed.is_set():
                        self._changed.wait(max(rest, _SETTLE_SECONDS if self._watching else _LOOK_SECONDS))
                unsettled = self._last_save + _SETTLE_SECONDS - time.monotonic()
                if self._pending.saved and unsettled > 0 and not self._closed.is_set():
                    self._changed.wait(unsettled)
                    continue
                work, self._pending, self._cancel = self._pending, Pending(), threading.Event()
                cancel = self._cancel
            if self._closed.is_set():
                if work.run:
                    self._end_without_tests(RunState.CANCELLED, "the run was cancelled before it began")
                self._emit(events.Idle())
                return
            started = time.monotonic()
            try:
                self._carry_out(work, cancel)
            except CancelledError:
                if work.run:
                    self._end_without_tests(RunState.CANCELLED, "the run was cancelled before it began")
            except Exception as error:
                if work.run:
                    self._end_without_tests(RunState.REFUSED, message_for(error), error)
                else:
                    self._emit(events.Refused(message_for(error)))
            rest = 0.0 if work else min((time.monotonic() - started) / _LOOK_SHARE, 2 * _LOOK_SECONDS)

    def _carry_out(self, work: Pending, cancel: threading.Event) -> None:
        if work.load:
            self._load()
        if work.saved or work.to_build or work.run:
            self._build_and_run(work, cancel)
        if work.errand and not cancel.is_set():
            self._list(cancel)
            self._emit(events.ErrandEnded(work.errand(self._catalog, cancel, self._say)))
        if not self._closed.is_set() and (self._keeps_results or self._watching):
            self._look_around()

    def _say(self, activity: str) -> None:
        with self._changed:
            if self._busy:
                self._emit(events.Busy(activity))

    def _list(self, cancel: threading.Event, *, reload: bool = False) -> None:
        workspace = self._workspace
        catalog = workspace.catalog(cancel, lambda name: self._say(f"Listing {name}"), self._options)
        if cancel.is_set():
            raise CancelledError
        first, changed, self._catalog = not self._catalog.binaries, catalog is not self._catalog, catalog
        if changed:
            self._stamps = {binary.name: binary.stamps for binary in catalog.binaries}
        if first:
            self._relinks.start_from(self._stamps)
            workspace.remember_use()
        if self._keeps_results and (changed or reload):
            if first:
                self._emit(listed := events.TestsListed(catalog, earlier.empty_tree(catalog), threading.Event()))
                listed.drawn.wait(_SETTLE_SECONDS)
                self._gpus = workspace.gpus()
                self._emit(events.GpusRead(self._gpus))
            self._say("Reading earlier results")
            self._earlier = earlier.EarlierResults(workspace)
            self._emit(self._earlier.load(catalog, self._options, self._gpus))
        self._debts.recall(catalog)

    def _load(self, since: int | None = None) -> None:
        """All results, or those from this run on if the tests are still the same."""
        known = self._earlier
        try:
            self._list(self._closed, reload=since is None)
            if since and known and known is self._earlier:
                self._emit(known.load_since(since, self._catalog, self._options))
        except CancelledError:
            raise
        except Exception as error:
            self._emit(events.LoadFailed(message_for(error)))

    def _build_and_run(self, work: Pending, cancel: threading.Event) -> None:
        workspace, debts = self._workspace, self._debts
        # A cancel must not keep a build from being counted as owed.
        self._list(self._closed if work.saved or work.to_build else cancel)
        targets, had_failed = debts.add_saves(self._catalog, work.saved), bool(debts.failed)
        debts.add(targets)
        with self._changed:
            rerun = self._rerun if self._watching and work.saved else None
        for asked in work.to_build:
            targets |= programs_for(workspace, self._catalog, asked, self._closed)
        debts.add(targets)
        if not work.build_now or cancel.is_set():
            raise CancelledError
        request = work.run or rerun
        if request and debts.programs and (work.saved or not work.after_relink):
            targets |= debts.programs & programs_for(workspace, self._catalog, request, cancel)
        just_built = bool(targets or work.to_build or work.saved)
        if just_built and not self._build(targets, work.to_build, cancel):
            with self._changed:
                work.run, self._pending.run = None, None
            self._end_without_tests(RunState.BUILD_FAILED, "the build failed, so no test was run")
            return
        if work.run is None and rerun and (had_failed or self._relinks.changed(self._catalog.stamps_now())):
            work.run = self._as_rerun(rerun, work.saved)
        with self._changed:
            if self._pending.saved or self._pending.to_build:  # its results would be outdated at once
                self._pending.run, work.run = self._pending.run or work.run, None
        if work.run:
            self._run(work.run, cancel, just_built)
            work.run = None

    def _build(self, targets: set[str], requests: list[Request], cancel: threading.Event) -> bool:
        self._say("Building")
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="orttui-", ignore_cleanup_errors=True)
        path = Path(self._scratch.name, "build.log")
        with path.open("wb", buffering=0) as file:
            log = BuildLog(file, self._emit)
            self._emit(events.BuildStarted(OutputRef(str(path), 0, -1)))
            try:
                built = build(self._workspace, self._catalog, targets, log, cancel)
                # Configuring again may have registered programs that the old listing could not name.
                known = set(self._catalog.by_name)
                if built and requests:
                    self._list(cancel)
                    new = {one.name for one in self._catalog.binaries if not one.built and one.name not in known}
                    built = not new or build(self._workspace, self._catalog, new, log, cancel)
            except BaseException:
                self._emit(events.BuildEnded(False, []))
                raise
        self._emit(events.BuildEnded(not built and not cancel.is_set(), log.errors))
        if not built:  # what it did link must start no run
            self._relinks.start_from(self._catalog.stamps_now())
        if cancel.is_set() and not built:
            raise CancelledError
        self._debts.settle(self._catalog, targets, built=built)
        return built

    def _as_rerun(self, request: Request, saved: set[Path]) -> Request:
        if request.affected_by and saved:
            request = request._replace(affected_by=(*request.affected_by, *filter(Path.exists, saved)))
            self.rerun_on_change(request)
        return request._replace(failures_first=True, seed=self._seed)

    def _run(self, request: Request, cancel: threading.Event, just_built: bool) -> None:
        if just_built:
            self._list(cancel)
        self._say("Selecting tests")
        workspace, catalog = self._workspace, self._catalog
        tested = {binary.name: binary.stamps for binary in catalog.binaries}
        try:
            run = TestRun(workspace, catalog, request, cancel, self._emit)
            report = run.run(self._debts, just_built)
        finally:
            self._relinks.after_run(tested, catalog.stamps_now())
        self._seed = report.seed
        if run.catalog is not catalog and self._keeps_results and not self._closed.is_set():
            self._load()  # the listing beside the run found other tests
        self._emit(events.RunEnded(report, earlier.earlier_errors(workspace, catalog) if self._keeps_results else None))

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
            self._emit(events.ProgramsChanged({name: newest(one) for name, one in stamps.items()}))
            self._debts.recall(self._catalog)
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
                if not pending.run:
                    pending.run, pending.build_now, pending.after_relink = self._as_rerun(rerun, set()), True, True
