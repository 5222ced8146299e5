"""Recovers what a crashed test printed and did not flush, which a pipe loses."""

import contextlib
from dataclasses import replace
from pathlib import Path

from orttui.model.tests import Outcome, Result
from orttui.read.account import KILL_SIGNALS
from orttui.run.batch import Batch

HEADING = "[It crashed again when orttui ran it alone on a terminal, where it printed this]"


def _text_of(result: Result) -> str:
    if result.output:
        with contextlib.suppress(OSError), Path(result.output.path).open("rb") as file:
            file.seek(result.output.offset)
            return file.read(result.output.length).decode(errors="replace")
    return result.excerpt


def with_last_prints(crash: Result, alone: Batch) -> Result:
    """Runs the test once more, on a terminal. Its outcome stays that of the first run."""
    launch = alone.binary.launch_of(crash.id.name)
    # What a fixture does a second time could change the outcome of other tests.
    if crash.signal in KILL_SIGNALS or launch.sets_up or launch.cleans_up or alone.cancel.is_set():
        return crash
    _, account = replace(alone, terminal=True).run(lambda event: None)
    for again in account.results:
        is_alike = (again.outcome, again.signal, again.exit_status) == (Outcome.CRASH, crash.signal, crash.exit_status)
        if is_alike and again.excerpt.count("\n") > crash.excerpt.count("\n"):
            first = _text_of(crash)
            output = alone.writer.keep(f"{first}\n{HEADING}\n{again.excerpt}".lstrip())
            return crash._replace(last_prints=again.excerpt, output=output)
    return crash
