"""Follows the controller for `orttui run`: a live line on a terminal, a line now and then in a log."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from orttui.cli.output import console, remark
from orttui.model.events import TestStarted
from orttui.model.machine import Problem
from orttui.model.standing import BAD_INPUT, INTERRUPTED, RunState
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import count, decode, duration, one_line
from orttui.system.late import LateModule
from orttui.system.signals import on_stop_signal
from orttui.workspace import events
from orttui.workspace.controller import Controller
from orttui.workspace.progress import RunProgress
from orttui.workspace.request import Request
from orttui.workspace.test_run import NothingSelectedError
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.cli import summary
    from orttui.workspace import reports
else:
    summary, reports = LateModule("orttui.cli.summary"), LateModule("orttui.workspace.reports")

_DRAIN_SECONDS = 0.1
_LOG_EVERY_SECONDS = 15
_FAILURES_SHOWN = 50
_REASONS_SHOWN = 10


def _progress_line(progress: RunProgress) -> str:
    parts = [f"round {progress.round}" if progress.round > 1 else f"{progress.done:,}/{progress.total:,} tests"]
    parts += [f"{len(progress.red):,} unexpected", duration(progress.elapsed)]
    left = progress.seconds_left
    return ", ".join([*parts, f"about {duration(left)} left"] if left > 1 else parts)


class Follower:
    def __init__(self, workspace: Workspace, as_json: bool, junit: Path | None, markdown: Path | None) -> None:
        self._workspace, self._as_json, self._files = workspace, as_json, (junit, markdown)
        self._woken = threading.Event()
        self._controller = Controller(workspace, self._woken.set)
        self._progress: RunProgress | None = None
        self._told: list[Problem] = []
        self._logged = 0.0
        self._on_terminal = sys.stderr.isatty()
        self._end_live_line: Callable[[], object] | None = None
        self._stopped = False
        self._status = INTERRUPTED

    def follow(self, request: Request, *, build_first: bool, watch: bool) -> int:
        controller = self._controller
        with on_stop_signal(self._stop), contextlib.closing(controller):
            if watch:
                controller.rerun_on_change(request)
                controller.watch("sources" if build_first else "programs")
            controller.run(request, build_first=build_first)
            idle = False
            while not (idle and (self._stopped or not watch)):
                self._woken.wait(_DRAIN_SECONDS)
                self._woken.clear()
                for event in controller.drain():
                    idle = isinstance(event, events.Idle) or (idle and not isinstance(event, events.Busy))
                    self._take(event)
                    if isinstance(event, events.Idle) and watch and not self._stopped:
                        remark("Watching for changes; Ctrl-C stops.", "dim")
                self._show_progress()
        return INTERRUPTED if watch else self._status

    def _stop(self) -> None:
        self._stopped = True
        self._controller.stop()

    def _take(self, event: events.Event) -> None:
        if progress := self._progress:
            reds = len(progress.red)
            progress.take(event)
            if isinstance(event, Judged) and reds < len(progress.red) <= _FAILURES_SHOWN:
                self._tell_failure(event)
        match event:
            case events.RunStarted():
                self._begin(event)
            case TestStarted():
                summary.deliver  # noqa: B018 - it loads while the tests run
            case events.RunEnded():
                self._end(event)
            case events.BuildPrinted(data):
                remark(decode(data).rstrip("\n"), "")
            case events.Refused(message):
                remark(f"orttui: {message}", "red")
            case events.WatchChanged(_, warning) if warning:
                remark(f"warning: {warning}")

    def _tell_failure(self, judged: Judged) -> None:
        # Faults of the machine are told once, in the summary.
        surprising = judged.judgement.verdict is Verdict.UNEXPECTED and judged.result.outcome is not Outcome.NOT_RUN
        if surprising and not self._as_json:
            title, _, detail = summary.failure_text(judged).partition("\n")
            remark(title, "bold red")
            remark(detail, "default")

    def _warn(self, problems: list[Problem]) -> None:
        for problem in problems:
            if problem not in self._told:
                remark(f"warning: {problem}")
        self._told = problems

    def _begin(self, run: events.RunStarted) -> None:
        self._progress, self._told, self._logged = RunProgress(run), [], time.monotonic()
        self._warn(run.problems)
        sizes: dict[str, int] = {}
        for reason in filter(None, map(run.reasons.get, run.tests)):
            sizes[reason] = sizes.get(reason, 0) + 1
        for reason in sorted(sizes, key=sizes.__getitem__, reverse=True)[:_REASONS_SHOWN]:
            remark(f"{sizes[reason]:>6,} chosen: {one_line(reason, 200)}", "dim")
        if len(sizes) > _REASONS_SHOWN:
            remark("       `orttui list` with the same flags gives each test's reason", "dim")
        tests, workers = count(len(run.tests), "test"), count(run.workers, "worker")
        limits = "".join(f", {name}={value}" for name, value in run.thread_limits.items())
        remark(f"Running {tests} in {self._workspace.place} on {workers}, seed {run.seed}{limits}", "dim")

    def _show_progress(self) -> None:
        progress = self._progress
        if progress and not self._on_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            remark(_progress_line(progress))
        elif progress and self._on_terminal and not self._end_live_line and progress.elapsed > 3 * _DRAIN_SECONDS:
            from rich.live import Live  # a short run is over before this would have loaded

            live = Live(
                console=console(stderr=True),
                get_renderable=lambda: _progress_line(progress),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._end_live_line = live.stop
            with contextlib.suppress(OSError):  # the terminal may have closed
                live.start()

    def _end(self, ended: events.RunEnded) -> None:
        if self._end_live_line:
            with contextlib.suppress(OSError):
                self._end_live_line()
        report, self._progress, self._end_live_line = ended.report, None, None
        self._warn(report.problems)
        if report.state is RunState.REFUSED:
            remark(f"orttui: {report.errors[0]}", "red")
            self._status = BAD_INPUT
            if not (self._as_json and isinstance(ended.cause, NothingSelectedError)):
                reports.write_files(report, *self._files)
                return
        try:
            self._status = summary.deliver(report, self._as_json, *self._files)
        except OSError:
            if not self._stopped:  # else the terminal was closed
                raise
