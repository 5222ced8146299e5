"""The live part of the tests screen: one job at a time, its progress, and watching."""

import gc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from textual.timer import Timer

from orttui.model.machine import Gpu, Problem
from orttui.model.tests import TestCase, TestId
from orttui.model.text import duration
from orttui.ui.background import in_background, tell
from orttui.ui.board_screen import WIDE_COLUMNS, BoardScreen
from orttui.ui.commands.run_options import describe
from orttui.ui.details import place
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import fit
from orttui.workspace.board import State, state_of
from orttui.workspace.desk import Desk
from orttui.workspace.request import Request
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.workspace.watching import Changes

_REDRAW_SECONDS = 0.2
_LOOK_AROUND_SECONDS = 3.0
_BAR_WIDTH = 16


class RunningScreen(BoardScreen):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.desk = Desk(workspace)
        self.gpus: list[Gpu] | None = None
        self.defaults = Request(workspace.settings.run)
        """The options that every run here starts from."""
        self.last_request: Request | None = None
        self.busy = False
        self.watching = ""
        self._waiting: dict[str, Callable[[], None]] = {}
        self._verdict: list[Piece] = []
        self._ticker: Timer | None = None
        self._reds = 0

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_REDRAW_SECONDS, self.redraw, pause=True)
        self.draw_header()
        self.job(self.desk.list_tests, lambda: self.call_after_refresh(self._restore))

    def on_unmount(self) -> None:
        self.desk.close()

    def _restore(self) -> None:
        def load() -> None:
            self.gpus = self.workspace.gpus()
            self.filter_input.earlier = self.workspace.history.filters()
            self.workspace.remember_use()
            self.desk.restore(self.defaults)

        def reopen() -> None:
            self.reopen_on_last_run()
            self.set_interval(_LOOK_AROUND_SECONDS, self._look_around)
            gc.freeze()  # or each full collection would walk every test and drop frames

        self.job(load, reopen)

    def reopen_on_last_run(self) -> None:
        for run in self.workspace.history.runs()[:1]:
            if not self.filter_input.value and self.focused is self.tests:
                self.filter_input.value = run.filter
                self.refilter()
            tests = self.report.tests if self.report else []
            first = next((one for one in tests if one.judgement.red), tests[0] if len(tests) == 1 else None)
            if first and self.tests.cursor == 0:
                self.tests.reveal(first.result.id)

    def _look_around(self) -> None:
        def look() -> bool:
            if self.gpus:
                self.gpus = self.workspace.gpus()
            return not self.busy and self.desk.notice_rebuilds()

        in_background(self, look, lambda changed: self._settle() if changed else self.draw_header())

    def job(self, work: Callable[[], object], then: Callable[[], object] = lambda: None) -> None:
        """One job runs at a time. The latest request made meanwhile follows it."""
        if self.busy:
            self._waiting["job"] = lambda: self.job(work, then)
            return

        def finish(failure: str | None) -> None:
            self.busy = False
            if self._ticker:
                self._ticker.pause()
            self._settle()
            if failure:
                tell(self, failure, bad=True)
            then()
            while self._waiting and not self.busy:
                self._waiting.pop(next(iter(self._waiting)))()

        self.busy = True
        self.desk.cancel.clear()
        if self._ticker:
            self._ticker.resume()
        self.desk.activity = "Selecting tests" if self.desk.catalog.binaries else "Listing tests"
        self.draw_status()
        in_background(self, work, lambda _: finish(None), finish)

    def cancel(self) -> None:
        self._waiting.clear()
        self.desk.cancel.set()

    def start(self, request: Request, *, build: bool = False, remember: bool = True) -> None:
        if self.desk.session:
            tell(self, "It will run after this run. Cancel this one with x.")
        if remember:
            # "What failed" changes with each run, so a rerun takes the same tests instead.
            self.last_request = replace(request, failed=False, last=True) if request.failed else request
        if self.by_cause:
            self.action_by_cause()

        def work() -> None:
            if not build or self.desk.build(request):
                self.desk.run(request)
                self.filter_input.earlier = self.workspace.history.filters()

        self.job(work, self._show_first_failure)

    def _show_first_failure(self) -> None:
        at_rest = self.focused is self.tests and self.tests.cursor == 0 and not isinstance(self.tests.current, TestId)
        if (
            at_rest
            and self.report
            and not self.report.interrupted
            and any(top.counts[State.RED] for top in self.tests.groups)
        ):
            self.go_to_failure(backwards=False)

    def current_request(self) -> Request:
        """What building and watching rerun: the last run here, else the last on record, else the filter."""
        text = self.filter_input.value.strip()
        if self.last_request:
            seed = self.report.seed if self.report else None
            return replace(self.last_request, failures_first=True, seed=seed)
        return replace(self.defaults, filter=text, last=bool(self.report and not text), failures_first=True)

    def watch_for_changes(self, mode: str) -> None:
        self.watching = "" if mode == self.watching else mode
        self.desk.watcher = None

        def begin() -> str:
            sources = self.watching == "sources" or self.workspace.settings.build_on_save
            return self.desk.start_watching(lambda changes: self.call_later(self._changed, changes), sources=sources)

        if self.watching:
            in_background(self, begin, lambda warning: tell(self, warning) if warning else None)
        self.draw_status()

    def _changed(self, changes: "Changes") -> None:
        if not self.watching:
            return
        if changes.sources:
            self._build_saved(changes.sources)
        elif self.busy:
            self._waiting["relinked"] = self._rerun_if_relinked
        else:
            self._rerun_if_relinked()

    def _build_saved(self, saved: frozenset[Path]) -> None:
        request = self.current_request()
        self.job(lambda: self.desk.build(request, saved), self._rerun_if_relinked)

    def _rerun_if_relinked(self) -> None:
        if not self.desk.build_log and self.desk.has_new_programs():
            self.start(self.current_request())

    def case_of(self, test: TestId) -> TestCase | None:
        return self.desk.catalog.case(test)

    def _settle(self) -> None:
        """Takes in everything that a job may have changed."""
        desk, workspace = self.desk, self.workspace
        self.report = desk.report
        self.problems = workspace.problems(desk.catalog, self.gpus) if self.gpus is not None else []
        self.problems += [one for one in (self.report.problems if self.report else ()) if one.kind == "storage"]
        trouble = "" if self.gpus is None else workspace.history.database.trouble
        if trouble and all(one.message != trouble for one in self.problems):
            self.problems.append(Problem("storage", trouble))
        self._verdict = self.verdict_pieces()
        red_now = (
            sum(state_of(one) is State.RED for one in self.report.tests if one.judgement.red) if self.report else 0
        )
        red_before = desk.board.reds - red_now
        if red_before > 0:  # a green rerun of a few tests must not pass for a green build
            self._verdict.insert(1, (f"  ✗ {red_before:,} red from earlier runs", "bad"))
        if desk.report_is_stale:
            self._verdict = [
                ("↺ Older than its binary: ", "warn"),
                *((text, "dim") for text, _ in self._verdict),
            ]
        self.draw_problems()
        self.draw_header()
        self.redraw()
        if self.by_cause or self.tests.narrow:
            self.regroup()

    def trouble(self) -> list[Piece]:
        reported = self.report.errors if self.report else []
        listing = [error for error in self.desk.catalog.errors if error.binary and error not in reported]
        return [(f"{error}\n{error.output}".strip(), "bad") for error in listing] + super().trouble()

    def redraw(self) -> None:
        desk, tests = self.desk, self.tests
        tests.stale = desk.stale
        reds = desk.board.reds
        if tests.board is not desk.board:
            tests.board = desk.board
            tests.notes = {
                one.name: "listing failed" if one.built else "not built"
                for one in desk.catalog.binaries
                if one.error or not one.built
            }
            tests.set_marks({test for test in tests.marks if desk.catalog.case(test)})
            self.regroup()
        elif tests.narrow and reds != self._reds:
            self.refilter()
        self._reds = reds
        tests.redraw()
        self.draw_details()
        self.draw_status()

    def draw_details(self) -> None:
        log, output = self.desk.build_log, self.desk.build_output
        if not (log and output):
            super().draw_details()
        elif self.busy:
            self.show_details([("Building", "strong")], output, live=True)
        else:
            errors = [(f"\n{place(one.file, one.line)}: {one.text}", "") for one in log.errors[:8]]
            self.show_details(
                [("The build failed", "bad"), ("  e opens an error, esc closes this", "dim"), *errors], output
            )

    def draw_header(self) -> None:
        workspace, gpus = self.workspace, self.gpus
        gpu = "" if gpus is None else "no GPU" if not gpus else gpus[0].summary + f" +{len(gpus) - 1}" * (len(gpus) > 1)
        gpu = gpu.removeprefix("NVIDIA ") + (
            f", {gpus[0].versions}" if gpus and self.size.width >= WIDE_COLUMNS else ""
        )
        lead = f"{workspace.title}  {workspace.variant}  {workspace.config}  "
        flags = " ".join(workspace.key_flags)
        room = max(0, self.size.width - 4 - len(lead) - len(gpu))
        flags = fit(flags, room)
        self.header.show(
            (workspace.title, "strong"),
            "  ",
            (workspace.variant, "note"),
            f"  {workspace.config}  ",
            (flags, "dim"),
            f"  {gpu}",
        )

    def on_resize(self) -> None:
        self.draw_header()

    def _progress(self) -> list[Piece]:
        session, log = self.desk.session, self.desk.build_log
        if self.desk.cancel.is_set():
            return [("Cancelling…", "warn")]
        if session is None:
            return [(f"{self.desk.activity}… {log.step if log else ''}", "note")]
        done, left = len(session.report.tests), session.seconds_left
        filled = _BAR_WIDTH * done // max(1, session.total)
        pieces = [
            ("━" * filled, "note"),
            ("╌" * (_BAR_WIDTH - filled), "dim"),
            (f" {done:,}/{session.total:,}", ""),
        ]
        if session.round > 1:
            pieces = [(f"Round {session.round}", "note")]
        pieces += [
            (f"  {session.unexpected:,} unexpected", "bad" if session.unexpected else "dim"),
            (f"  {duration(session.elapsed)}", ""),
        ]
        return pieces + [(f", about {duration(left or 0)} left", "dim")] * bool(left and left >= 1)

    def draw_status(self) -> None:
        if self.busy:
            pieces = self._progress()
        elif self.desk.build_log:
            pieces = [("✗ The build failed, so no test was run", "bad")]
        else:
            ready = "Ready. r runs this row, a runs all, ? shows the keys."
            pieces = self._verdict or [("" if self.gpus is None else ready, "dim")]
        modes = ["watching" + " sources" * (self.watching == "sources")] * bool(self.watching)
        modes += [f"{len(self.tests.marks):,} marked"] * bool(self.tests.marks) + [describe(self.defaults)]
        self.status.show(*((f"[{mode}] ", "note") for mode in modes if mode), *pieces)
