"""Shows a run as it goes: a live line on a terminal, a line now and then in a log."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from orttui.cli.output import console, remark
from orttui.cli.summary import failure_text
from orttui.model.events import Event
from orttui.model.tests import Judged, Outcome, Verdict
from orttui.model.text import duration
from orttui.workspace.test_run import TestRun

_LOG_EVERY_SECONDS = 15
_FAILURES_SHOWN = 50


class _Progress:
    def __init__(self, session: TestRun, quiet: bool) -> None:
        self._session = session
        self._quiet = quiet
        self._done = 0
        self._logged = time.monotonic()
        self._on_terminal = sys.stderr.isatty()

    def line(self) -> str:
        session, left = self._session, self._session.seconds_left
        parts = [f"round {session.round}" if session.round > 1 else f"{self._done:,}/{session.total:,} tests"]
        parts += [f"{self._session.unexpected:,} unexpected", duration(session.elapsed)]
        return ", ".join(parts + ([f"about {duration(left)} left"] if left and left > 1 else []))

    def take(self, event: Event) -> None:
        if isinstance(event, Judged):
            self._done += 1
            # Faults of the machine are told once, in the summary.
            surprising = event.judgement.verdict is Verdict.UNEXPECTED and event.result.outcome is not Outcome.NOT_RUN
            if surprising and not self._quiet and self._session.unexpected <= _FAILURES_SHOWN:
                title, _, detail = failure_text(event).partition("\n")
                remark(title, "bold red")
                remark(detail, "default")
        if not self._on_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            remark(self.line())


@contextlib.contextmanager
def showing_progress(session: TestRun, *, quiet: bool) -> Iterator[Callable[[Event], None]]:
    progress = _Progress(session, quiet)
    with contextlib.ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.live import Live

            live = Live(
                console=console(stderr=True),
                get_renderable=progress.line,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            live.start()
            stack.enter_context(contextlib.suppress(OSError))  # the terminal may have closed
            stack.callback(live.stop)
        yield progress.take
