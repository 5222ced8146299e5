"""Follows the controller for `orttui run`: a live line on a terminal, a line now and then in a log."""

import contextlib
import sys
import threading
import time
from collections import Counter
from itertools import islice
from pathlib import Path

from rich.live import Live

from orttui.build.log import BuildOutput
from orttui.cli.output import console, remark
from orttui.cli.summary import deliver, failure_text
from orttui.controller import events
from orttui.controller.controller import Controller
from orttui.controller.progress import RunProgress
from orttui.model.events import RunStarted
from orttui.model.machine import Problem
from orttui.model.standing import BAD_INPUT, INTERRUPTED, RunState
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import count, duration, one_line
from orttui.project.workspace import Workspace
from orttui.report.files import write_files
from orttui.run.last_prints import HEADING
from orttui.select.no_match import NothingSelectedError
from orttui.select.request import Request
from orttui.system.signals import on_stop_signal

_DRAIN_SECONDS = 0.1
_LOG_EVERY_SECONDS = 15
_QUIET_BUILD_SECONDS = 3
_FAILURES_SHOWN = 50
_REASONS_SHOWN = 10
_PRINTS_SHOWN = 15


def _progress_line(progress: RunProgress) -> str:
    parts = [f"round {progress.round}" if progress.round > 1 else f"{progress.done:,}/{progress.total:,} tests"]
    parts += [f"{len(progress.red):,} unexpected", duration(progress.elapsed)]
    parts += filter(None, [progress.slow_test])
    left = progress.seconds_left
    return ", ".join([*parts, f"about {duration(left)} left"] if left > 1 else parts)


class Follower:
    """Prints what the controller does for one command."""

    def __init__(
        self, workspace: Workspace, as_json: bool, junit: Path | None, markdown: Path | None, *, brief: bool = False
    ) -> None:
        self._brief = brief
        self._workspace, self._as_json, self._files = workspace, as_json, (junit, markdown)
        self._woken = threading.Event()
        self._controller = Controller(workspace, self._woken.set)
        self._progress: RunProgress | None = None
        self._told: list[Problem] = []
        self._logged = 0.0
        self._on_terminal = sys.stderr.isatty()
        self._live: Live | None = None
        self._building_since = 0.0
        self._build_step = ""
        self._build_is_announced = False
        self._stopped = False
        self._status = INTERRUPTED

    def follow(self, request: Request, watch: str) -> int:
        """`watch` is the mode of watching, or empty for one run. Returns the exit status."""
        controller = self._controller
        with on_stop_signal(self._stop), contextlib.closing(controller):
            if watch:
                controller.rerun_on_change(request)
                controller.watch(watch)
            controller.run(request)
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
            case RunStarted():
                self._begin(event)
            case events.RunWaiting():
                self._progress = None
            case events.RunEnded():
                self._end(event)
            case events.BuildStarted():
                self._building_since = self._logged = time.monotonic()
            case events.BuildWaiting(other_build):
                self._building_since = 0.0
                remark(f"Waiting for another build in {self._workspace.place} to end ({other_build})")
            case BuildOutput(step, messages):
                self._announce_build()
                self._build_step = step
                if messages:
                    remark("\n".join(messages), "default")
            case events.BuildEnded():
                self._building_since, self._build_step = 0.0, ""
                self._stop_live_line()
            case events.Refused(message):
                remark(f"orttui: {message}", "red")
            case events.WatchChanged(_, warning) if warning:
                remark(f"warning: {warning}")

    def _tell_failure(self, judged: Judged) -> None:
        # Faults of the machine are told once, in the summary.
        surprising = judged.judgement.verdict is Verdict.UNEXPECTED and judged.result.outcome is not Outcome.NOT_RUN
        if surprising and not self._as_json:
            title, _, detail = failure_text(judged).partition("\n")
            remark(title, "bold red")
            remark(detail, "default")
            if prints := judged.result.last_prints.splitlines()[-_PRINTS_SHOWN:]:
                remark("\n".join([HEADING, *(one_line(line, 300) for line in prints)]), "default")

    def _warn(self, problems: list[Problem]) -> None:
        for problem in problems:
            if problem not in self._told:
                remark(f"warning: {problem}")
        self._told = problems

    def _begin(self, run: RunStarted) -> None:
        self._progress, self._logged = RunProgress(run), time.monotonic()
        if run.is_early:
            remark(f"Running {count(len(run.tests), 'likely test')} while the other programs are built", "dim")
            return
        self._told = []
        self._warn(run.problems)
        sizes = Counter(run.reasons.values())
        for reason, size in islice(sizes.items(), _REASONS_SHOWN):
            remark(f"{size:>6,} chosen: {one_line(reason, 200)}", "dim")
        if len(sizes) > _REASONS_SHOWN:
            remark("       `orttui list` with the same flags gives each test's reason", "dim")
        tests, workers = count(len(run.tests), "test"), count(run.workers, "worker")
        limits = "".join(f", {name}={value}" for name, value in run.thread_limits.items())
        limits = f"{limits} while several processes run" if limits and len(run.tests) > 1 else ""
        remark(f"Running {tests} in {self._workspace.place} on {workers}, seed {run.seed}{limits}", "dim")

    def _announce_build(self) -> None:
        if not self._build_is_announced:
            self._build_is_announced = True
            remark(f"Building in {self._workspace.place} (--no-build runs the programs as they are)", "dim")

    def _progress_text(self) -> str:
        if self._progress:
            return _progress_line(self._progress)
        return one_line(self._build_step, max(console(stderr=True).width - 1, 40))

    def _show_progress(self) -> None:
        if self._building_since and time.monotonic() - self._building_since > _QUIET_BUILD_SECONDS:
            self._announce_build()
        if not (self._build_step or (self._progress and self._progress.elapsed > 3 * _DRAIN_SECONDS)):
            return
        if not self._on_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            remark(self._progress_text())
        elif self._on_terminal and not self._live:
            self._live = Live(
                console=console(stderr=True),
                get_renderable=self._progress_text,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            with contextlib.suppress(OSError):  # the terminal may have closed
                self._live.start()

    def _stop_live_line(self) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()
        self._live = None

    def _end(self, ended: events.RunEnded) -> None:
        self._stop_live_line()
        report, self._progress, self._build_is_announced = ended.report, None, False
        self._warn(report.problems)
        if report.state is RunState.REFUSED:
            remark(f"orttui: {report.errors[0]}", "red")
            self._status = BAD_INPUT
            if not (self._as_json and isinstance(ended.cause, NothingSelectedError)):
                write_files(report, *self._files)
                return
        try:
            self._status = deliver(report, self._as_json, *self._files, brief=self._brief)
        except OSError:
            if not self._stopped:  # else the terminal was closed
                raise
