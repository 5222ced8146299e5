"""A build kept open all day: its board, the job in progress, and the watcher."""

import contextlib
import tempfile
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orttui.catalog.catalog import Catalog
from orttui.model.binary import newest
from orttui.model.report import Report
from orttui.model.tests import OutputRef
from orttui.workspace.board import Board, Group
from orttui.workspace.request import Request
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.workspace.building import BuildLog
    from orttui.workspace.test_run import TestRun
    from orttui.workspace.watching import Changes, Watcher


class Desk:
    """Its slow methods block, so a screen calls them from one worker at a time and only reads meanwhile."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.catalog = Catalog()
        self.board = Board({})
        self.stale: set[Group | None] = set()
        self.cancel = threading.Event()
        self.activity = ""
        self.session: TestRun | None = None
        self.report: Report | None = None
        self.build_log: BuildLog | None = None
        self.build_output: OutputRef | None = None
        self.watcher: Watcher | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def _listing(self, binary: str) -> None:
        self.activity = f"Listing {binary}"

    def list_tests(self) -> bool:
        """Returns whether there is a new list, and so a new board."""
        catalog = self.workspace.catalog(self.cancel, self._listing)
        if catalog is self.catalog:
            return False
        self.catalog, self.board = catalog, Board({binary.name: binary.names for binary in catalog.binaries})
        self.board.binary_times = {binary.name: binary.modified for binary in catalog.binaries}
        return True

    def restore(self, request: Request) -> None:
        """Brings back earlier results, judged by the expectations as they are now."""
        from orttui.workspace.boards import restore

        self.activity = "Reading earlier results"
        self.report = restore(self.board, self.workspace, self.catalog, self.workspace.judge(options=request.options))
        self.stale = self.board.stale_groups()

    def notice_rebuilds(self) -> bool:
        """Marks results of programs that have changed on disk; returns whether any has."""
        times = {name: newest(stamps) for name, stamps in self.catalog.stamps_now().items()}
        if times == self.board.binary_times:
            return False
        self.board.binary_times = times
        self.stale = self.board.stale_groups()
        return True

    def has_new_programs(self) -> bool:
        """Whether a program or library has changed since the last run began."""
        return bool(self.watcher and self.watcher.changed_since_run())

    @property
    def report_is_stale(self) -> bool:
        times = self.board.binary_times
        tests = self.report.tests if self.report and self.stale else []
        return any(times.get(result.id.binary) != result.binary_time for result, _ in tests)

    def run(self, request: Request) -> None:
        from orttui.workspace.test_run import TestRun

        watcher = self.watcher
        with watcher.testing() if watcher else contextlib.nullcontext():
            if self.list_tests():
                self.restore(request)
                if watcher:
                    watcher.follow(binary.path for binary in self.catalog.binaries)
            session = TestRun(self.workspace, self.catalog, request, self.cancel)
            self.board.queue(session.selection.seeds)
            self.session, self.report, self.build_log = session, None, None
            try:
                self.report = session.run(self.board.apply)
            finally:
                self.session = None
        if self.stale:
            self.stale = self.board.stale_groups()

    def build(self, request: Request, saved: frozenset[Path] = frozenset()) -> bool:
        """The log stays for reading if the build fails."""
        from orttui.workspace.building import BuildLog, build

        self.activity = "Building"
        self._scratch = tempfile.TemporaryDirectory(prefix="orttui-")
        path = Path(self._scratch.name, "build.log")
        with path.open("wb", buffering=0) as file:
            self.build_output, self.build_log = OutputRef(str(path), 0, -1), BuildLog(file.write)
            succeeded = build(self.workspace, replace(request, shard=None), self.build_log, self.cancel, saved)
        if succeeded or self.cancel.is_set():
            self.build_log = None
        return succeeded

    def start_watching(self, on_change: "Callable[[Changes], object]", *, sources: bool) -> str:
        """Calls `on_change` from a thread of its own. Returns a warning, if there is one."""
        from orttui.workspace.watching import Watcher

        def watch() -> None:
            with contextlib.closing(watcher):
                while changes := watcher.wait(lambda: self.watcher is not watcher):
                    on_change(changes)

        programs = [binary.path for binary in self.catalog.binaries]
        watcher = self.watcher = Watcher(programs, self.workspace.project.root if sources else None)
        threading.Thread(target=watch, name="watcher", daemon=True).start()
        return watcher.warning

    def close(self) -> None:
        self.watcher = None
        self.cancel.set()
