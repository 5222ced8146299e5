"""Decides which failures outside tests merely follow from a test's failure. The rest are errors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.text import one_line
from orttui.read.imported import Imported
from orttui.read.signs import Sign, SignKind, signal_of

_MOST_ERRORS = 20
_MOST_WARNINGS = 3
_CTEST_FAILED, _MAKE_FAILED = 8, 2
# SIGINT, SIGKILL, SIGTERM and timeout(1): something else ended the process.
_KILLS = frozenset({-2, -9, -15, 124})
_PYTHON_COMMAND = re.compile(r"CalledProcessError: Command (.*)")
_RUNS_TESTS = re.compile(r"(?i)ctest|'(?:test|check|RUN_TESTS)'")
_WRAPPER = re.compile(r"(?i)\b(?:docker|podman|adb|wsl|cmd|(?:ba)?sh|bat|ps1|build\.py)\b")
_TOOL = re.compile(
    r"(?i)^\W*[^,]*\b(?:python[\d.]*|pip\d?|cmake|ninja|make|git|npm|dotnet|gradlew?|msbuild)(?:\.\w+)?'"
)
_MAKE_TARGET = re.compile(r"\*\*\* \[(?:[^\]]*: )?([^\]]*)\]")
_TEST_TARGET = re.compile(r"(?i)(?:^|/)[\w-]*(?:test|check)[\w-]*$")


@dataclass
class _Step:
    """What has failed in one step so far."""

    causes: set[SignKind] = field(default_factory=set)
    crashes: set[int | None] = field(default_factory=set)
    """The exit statuses of processes that died in a test."""
    death_is_due: bool = False
    make_failed: bool = False
    has_error: bool = False

    def explains(self, sign: Sign) -> bool:
        if not self.causes or sign.status in _KILLS:
            return False
        if sign.kind is SignKind.DEATH:
            return self.death_is_due and sign.status in self.crashes
        if command := _PYTHON_COMMAND.search(sign.line):
            if not self._may_run_the_tests(command[1]):
                return False
        elif target := _MAKE_TARGET.search(sign.line):
            if not (self.make_failed or _TEST_TARGET.search(target[1])):
                return False
            self.make_failed = True
        return (
            sign.status in (None, 1, *self.crashes)
            or (sign.status == _CTEST_FAILED and SignKind.CTEST_FAILED in self.causes)
            or (sign.status == _MAKE_FAILED and self.make_failed)
        )

    def _may_run_the_tests(self, command: str) -> bool:
        if _RUNS_TESTS.search(command) or _WRAPPER.search(command):
            return True
        return self.causes != {SignKind.CTEST_FAILED} and not _TOOL.search(command)


class _Job:
    """Follows the signs of one CI job, step by step."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.found = Imported()
        self._step = _Step()
        self._suspects: list[Sign] = []
        self._job_failures: list[Sign] = []
        self._open_suite: Sign | None = None
        self._job_has_cause = self._job_is_open = self._cleaning_up = False

    def take(self, sign: Sign) -> None:
        match sign.kind:
            case SignKind.JOB_BEGINS:
                self.end_job()
                self._job_is_open = True
            case SignKind.JOB_ENDS:
                self._pass_over_suspects()
                self._job_is_open = False
            case SignKind.CLEAN_UP_BEGINS:
                self._cleaning_up = True
            case SignKind.STEP_BEGINS if not self._cleaning_up:
                self._pass_over_suspects()
                self._step = _Step()
            case SignKind.SUITE_BEGINS:
                self._open_suite = sign
            case SignKind.SUITE_PASSED:
                self._open_suite, self._suspects = (
                    None,
                    [suspect for suspect in self._suspects if suspect.kind is SignKind.SUSPECT],
                )
            case SignKind.TEST_FAILED | SignKind.TEST_CRASHED | SignKind.CTEST_FAILED:
                self._pass_over_suspects()
                self._step.causes.add(sign.kind)
                self._job_has_cause = True
                if sign.kind is SignKind.TEST_CRASHED:
                    self._step.crashes.add(sign.status)
                    self._step.death_is_due = True
            case SignKind.TRACEBACK | SignKind.SUSPECT:
                if not (sign.status and self._step.explains(sign)) and len(self._suspects) < _MOST_ERRORS:
                    self._suspects.append(sign)
            case SignKind.JOB_FAILED:
                self._job_failures.append(sign)
                self._job_is_open = self._job_is_open and "Finished: " not in sign.line
            case SignKind.DEATH | SignKind.COMMAND_FAILED | SignKind.STEP_FAILED:
                self._take_failure(sign)
            case SignKind.LAST_WORDS | SignKind.NOT_LOADED | SignKind.FAULT:
                self._error(sign)

    def _take_failure(self, sign: Sign) -> None:
        if self._suspects and self._suspects[-1].kind is SignKind.TRACEBACK and _PYTHON_COMMAND.search(sign.line):
            self._suspects.pop()  # this line is the end of that traceback
        if self._suspects and not self._step.has_error:
            self._error(self._suspects[-1])
        follows_an_error = self._step.has_error and sign.kind is not SignKind.DEATH
        if not (self._step.explains(sign) or follows_an_error):
            self._error(sign, ", and no test's failure explains it")
        self._step.death_is_due = False
        if sign.kind is SignKind.STEP_FAILED:
            self._step = _Step()
            self._job_is_open = self._job_is_open and "Job failed" not in sign.line

    def _error(self, sign: Sign, why: str = "") -> None:
        self._step.has_error = self._job_has_cause = True
        self._suspects, self._open_suite = [], None
        meaning = sign.meaning
        if sign.status in _KILLS:
            meaning, why = f"a process was killed ({signal_of(sign.status) or 'timed out'})", ""
        self.found.errors.append(RunError(self.binary, f"{meaning}{why}: {one_line(sign.line, 400)}", sign.context))

    def _pass_over_suspects(self) -> None:
        for sign in self._suspects:
            message = f"{self.binary}: {sign.meaning}, but the job went on: {one_line(sign.line, 200)}"
            self.found.problems.append(Problem("passed-over", message))
        self._suspects = []

    def end_job(self) -> None:
        if self._open_suite:
            self.found.errors.append(RunError(self.binary, self._open_suite.meaning))
        if self._suspects and not self._step.has_error:
            self._error(self._suspects[-1])
        if self._job_failures and not self._job_has_cause:
            self._error(self._job_failures[0], ", and no test's failure explains it")
        self._step, self._suspects, self._job_failures, self._open_suite = _Step(), [], [], None
        self._job_has_cause = self._cleaning_up = False

    @property
    def job_is_open(self) -> bool:
        return self._job_is_open


def account_for_steps(signs: Iterable[Sign], binary: str, *, has_tests: bool = False) -> Imported:
    """The errors and warnings of one job, from the signs that its readers found."""
    job, commands = _Job(binary), []
    for sign in sorted(signs, key=lambda sign: sign.order):
        job.take(sign)
        if sign.kind in (SignKind.BUILD_COMMAND, SignKind.STEP_BEGINS):
            commands.append(sign.line)
    job.end_job()
    errors = list({error.message: error for error in job.found.errors}.values())
    if len(errors) > _MOST_ERRORS:
        errors[_MOST_ERRORS:] = [RunError(binary, f"and {len(errors) - _MOST_ERRORS:,} more failures outside tests")]
    problems = list(dict.fromkeys(job.found.problems))[:_MOST_WARNINGS]
    if job.job_is_open and has_tests and not errors:
        message = f"{binary}: the log has the start of its CI job but not the end, so later steps may be missing."
        problems.append(Problem("unfinished-job", message))
    return Imported(errors=errors, problems=problems, build_commands=["\n".join(commands)] if commands else [])
