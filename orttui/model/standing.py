"""Whether something is green. The screen, the exit status, every report and the history ask here."""

from enum import StrEnum
from typing import NamedTuple

from orttui.model.text import count, some_names

GREEN, RED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class RunState(StrEnum):
    """How far a run got."""

    FINISHED = "finished"
    CANCELLED = "cancelled"
    RUNNING = "running"
    KILLED = "killed"
    BUILD_FAILED = "build-failed"
    REFUSED = "refused"
    """It could not start: nothing was selected, or the input was bad."""


class Evidence(NamedTuple):
    """What is known of one run and, on the screen, of what has happened around it."""

    state: RunState | None = None
    """None when there has been no run."""
    unexpected: int = 0
    faults: int = 0
    not_run: int = 0
    errors: int = 0
    ran_nothing: bool = False
    part: str = ""
    skipped_build: bool = False
    untested: tuple[str, ...] = ()
    """The names of changed files that the run could not test."""
    order_dependent: int = 0
    build_failed: bool = False
    pending_builds: int = 0
    earlier_reds: int = 0
    earlier_errors: int = 0
    out_of_date: int = 0


class Caveat(NamedTuple):
    """A reason, besides the last run's own results, why the build is not green."""

    text: str
    red: bool
    """False if it only leaves the answer open."""


class Standing(NamedTuple):
    """The answer that a headline gives."""

    exit_status: int
    """That of the run alone."""
    verdict: str
    caveats: list[Caveat]
    """The worst comes first."""

    @property
    def green(self) -> bool:
        return self.exit_status == GREEN and not self.caveats


def _exit_status(evidence: Evidence) -> int:
    if evidence.state is RunState.CANCELLED:
        return INTERRUPTED
    if evidence.state in (None, RunState.REFUSED):
        return BAD_INPUT
    if evidence.state is not RunState.FINISHED:
        return RED
    if evidence.unexpected or evidence.faults or evidence.not_run or evidence.errors:
        return RED
    return BAD_INPUT if evidence.ran_nothing else GREEN


def _verdict(evidence: Evidence, exit_status: int) -> str:
    if evidence.state is None:
        return ""
    if evidence.state is RunState.BUILD_FAILED:
        return "FAILED: the build failed, so no test was run"
    if evidence.state is RunState.REFUSED:
        return "No test ran"
    lead = {GREEN: "All as expected", RED: "FAILED", BAD_INPUT: "No test ran", INTERRUPTED: "Cancelled"}[exit_status]
    if evidence.state in (RunState.RUNNING, RunState.KILLED):
        lead = "Not finished"
    text = f"{lead}: {evidence.unexpected:,} unexpected"
    if evidence.faults:
        text += f", {evidence.faults:,} from the environment"
    if evidence.not_run:
        text += f", {evidence.not_run:,} not run"
    if evidence.errors:
        text += f", {count(evidence.errors, 'error')} outside tests"
    limits = []
    if evidence.skipped_build:
        limits.append("did not build")
    if evidence.untested:
        limits.append(f"did not test {some_names(evidence.untested, 2)}")
    if evidence.part and exit_status == GREEN:
        limits.append(f"only {evidence.part}")
    return f"{text} ({'; '.join(limits)})" if limits else text


def _caveats(evidence: Evidence) -> list[Caveat]:
    caveats = []
    if evidence.build_failed:
        caveats.append(Caveat("The build failed", red=True))
    if evidence.earlier_reds:
        caveats.append(Caveat(f"{evidence.earlier_reds:,} red from earlier runs", red=True))
    if evidence.earlier_errors:
        caveats.append(Caveat(f"{count(evidence.earlier_errors, 'error')} from earlier runs", red=True))
    if evidence.pending_builds:
        caveats.append(Caveat(f"{count(evidence.pending_builds, 'program')} not built since a save", red=False))
    if evidence.out_of_date:
        verb = "is" if evidence.out_of_date == 1 else "are"
        caveats.append(Caveat(f"{count(evidence.out_of_date, 'result')} {verb} out of date", red=False))
    if evidence.order_dependent:
        caveats.append(Caveat(f"{count(evidence.order_dependent, 'test')} passed only alone", red=False))
    return caveats


def standing_of(evidence: Evidence) -> Standing:
    exit_status = _exit_status(evidence)
    return Standing(exit_status, _verdict(evidence, exit_status), _caveats(evidence))
