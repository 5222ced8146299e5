"""Whether something is green. The screen, the exit status, every report and the history ask here."""

from enum import StrEnum
from typing import NamedTuple

from orttui.model.text import count

GREEN, RED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


class RunState(StrEnum):
    FINISHED = "finished"
    CANCELLED = "cancelled"
    RUNNING = "running"
    KILLED = "killed"
    BUILD_FAILED = "build-failed"
    REFUSED = "refused"
    """It could not start: nothing was selected, or the input was bad."""


class Evidence(NamedTuple):
    """What is known of one run, and for an open build what has happened around it."""

    state: RunState | None = None
    """None when there has been no run."""
    unexpected: int = 0
    faults: int = 0
    not_run: int = 0
    errors: int = 0
    ran_nothing: bool = False
    part: str = ""
    order_dependent: int = 0
    build_failed: bool = False
    owed_builds: int = 0
    earlier_reds: int = 0
    earlier_errors: int = 0
    stale_results: int = 0


class Doubt(NamedTuple):
    text: str
    red: bool
    """Otherwise it only leaves the answer open."""


class Standing(NamedTuple):
    exit_status: int
    """Of the run alone."""
    verdict: str
    findings: list[Doubt]
    """What else keeps the build from being green, the worst first."""

    @property
    def green(self) -> bool:
        return self.exit_status == GREEN and not self.findings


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
    others = {
        f"{evidence.faults:,} from the environment": evidence.faults,
        f"{evidence.not_run:,} not run": evidence.not_run,
        f"{count(evidence.errors, 'error')} outside tests": evidence.errors,
    }
    text = ", ".join([f"{lead}: {evidence.unexpected:,} unexpected", *filter(others.get, others)])
    return f"{text} (a part: {evidence.part})" if evidence.part and exit_status == GREEN else text


def standing_of(evidence: Evidence) -> Standing:
    reds, errors, alone = evidence.earlier_reds, evidence.earlier_errors, evidence.order_dependent
    possible = [
        (evidence.build_failed, Doubt("The build failed", True)),
        (reds, Doubt(f"{reds:,} red from earlier runs", True)),
        (errors, Doubt(f"{count(errors, 'error')} from earlier runs", True)),
        (evidence.owed_builds, Doubt(f"Not yet rebuilt: {count(evidence.owed_builds, 'program')}", False)),
        (evidence.stale_results, Doubt(f"Older than its binary: {count(evidence.stale_results, 'result')}", False)),
        (alone, Doubt(f"Passed only alone: {count(alone, 'test')}", False)),
    ]
    exit_status = _exit_status(evidence)
    return Standing(exit_status, _verdict(evidence, exit_status), [one for applies, one in possible if applies])
