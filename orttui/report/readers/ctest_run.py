"""One run of CTest: what it says of each test, beside what that test printed."""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.tests import FAILING, Ending, Outcome, Result, TestId
from orttui.model.text import count, one_line
from orttui.report.readers.gtest_log import GtestLog, ProcessEnd
from orttui.report.readers.imported import Imported, Reading
from orttui.report.readers.signs import Sign, SignKind, exit_status, signal_of
from orttui.report.readers.steps import account_for
from orttui.run.capture import Capture
from orttui.run.findings import Findings

_SIGNAL_WORDS = {
    "segfault": "SIGSEGV",
    "aborted": "SIGABRT",
    "killed": "SIGKILL",
    "terminated": "SIGTERM",
    "illegal": "SIGILL",
    "numerical": "SIGFPE",
    "interrupt": "SIGINT",
    "bus error": "SIGBUS",
}
_CRASH = re.compile(
    rf"(?i)(?:Exception: *|Subprocess |Child )?(?:({'|'.join(_SIGNAL_WORDS)})|((?-i:SIG[A-Z]+)))\b"
    r"|Exit code 0x|OTHER_FAULT|(?:.* )?Exception\b"
)
_OUTCOMES = {
    "Passed": Outcome.PASS,
    "Failed to start": Outcome.ERROR,
    "Failed": Outcome.FAIL,
    "Timeout": Outcome.TIMEOUT,
    "Skipped": Outcome.SKIP,
    "Not Run (Disabled)": Outcome.DISABLED,
    "Not Run": Outcome.NOT_RUN,
    "BAD_COMMAND": Outcome.NOT_RUN,
}
_WINDOWS_CODES = {
    0xC0000135: "a DLL was not found",
    0xC0000139: "a DLL lacks an entry point",
    0xC000007B: "a DLL is for another architecture",
    0xC0000005: "an access violation",
    0xC00000FD: "a stack overflow",
    0xC0000409: "an abort or a failed security check",
}
_PROGRAM = re.compile(r'\s*(?:"([^"]+)"|(\S+)).*--gtest_filter=')
_MOST_EARLY_BYTES = 1 << 16


class CTestStatus(NamedTuple):
    outcome: Outcome
    words: str
    signal: str = ""

    @property
    def note(self) -> str:
        return f"CTest reports: {self.words}"

    @property
    def ending(self) -> Ending | None:
        return Ending.EXITED if self.words == "Failed" else None


def read_status(text: str) -> CTestStatus | None:
    """From a result line, the closing list or JUnit. None for words that CTest is not known to use."""
    words = one_line(text.replace("***", " "), 300).rstrip(": ")
    for start, outcome in _OUTCOMES.items():
        if words.startswith(start):
            return CTestStatus(outcome, words)
    if not (crash := _CRASH.match(words)):
        return None
    words = words.removesuffix(" Exception")
    if (status := exit_status(words)) in _WINDOWS_CODES:
        words += f" ({_WINDOWS_CODES[status]})"
    return CTestStatus(Outcome.CRASH, words, crash[2] or _SIGNAL_WORDS.get((crash[1] or "").lower(), signal_of(status)))


class CTestTry:
    """One start of one CTest test. If it is a gtest program, its cases stand for it."""

    def __init__(self, name: str, reading: Reading, failed: set[str] | None = None) -> None:
        self.name = self.binary = name
        self.status: CTestStatus | None = None
        self.ms = 0
        self.is_started = False
        self.is_cut = False
        """CTest kept only a part of its output."""
        self.first_line: bytes | None = None
        self._reading = reading
        self._failed = failed
        self._signs: list[Sign] = []
        self._log: GtestLog | None = None
        self._capture = Capture()
        self._findings = Findings()
        self._early_output = b""

    def set_command(self, command: str) -> None:
        """A name with a dot is a registered case; its program is a better name for the binary."""
        if (program := _PROGRAM.match(command[:4000])) and "." in self.name:
            self.binary = PurePosixPath((program[1] or program[2]).replace("\\", "/")).name.removesuffix(".exe")

    def set_status(self, status: CTestStatus) -> None:
        self.status = status
        self._signs.append(Sign(SignKind.CTEST_FAILED))  # with no summary, later lines count as its output

    def feed(self, lines: bytes) -> None:
        if not lines:
            return
        if self._log is None:
            self._log = GtestLog(self.binary, self._reading, self._signs, self._failed)
            self.first_line = lines.partition(b"\n")[0]
        self._log.feed(lines)
        if not self._log.has_markers:
            self._capture.add(lines)
            self._findings.add(lines, self.name)
            self._early_output += lines[: _MOST_EARLY_BYTES - len(self._early_output)]

    @property
    def ends_with_gtest_summary(self) -> bool:
        return self._log is not None and self._log.has_markers and not self._log.is_running

    def _process_end(self) -> ProcessEnd | None:
        if self.is_cut:
            return ProcessEnd(Outcome.NOT_RUN, "CTest cut the output here")
        if not self.status or self.status.outcome not in FAILING:
            return None
        outcome = Outcome.TIMEOUT if self.status.outcome is Outcome.TIMEOUT else Outcome.CRASH
        return ProcessEnd(outcome, self.status.note, self.status.signal, self.status.ending)

    def _as_one_row(self, status: CTestStatus) -> Result:
        result = Result(TestId(self.binary, self.name), status.outcome, self.ms, signal=status.signal)
        if status.outcome is not Outcome.PASS:
            result.note = status.note
        elif self.ends_with_gtest_summary:
            result.outcome, result.note = Outcome.SKIP, "the program ran no test"
        if status.outcome in FAILING:
            result.excerpt = self._capture.excerpt
            result.failures = self._capture.failures_or_last_lines()
            result.ending = status.ending
        if self._early_output.strip():
            writer = self._reading.store.writer()
            result.output = writer.keep(result.excerpt or self._early_output.decode(errors="replace"))
            writer.close()
        self._reading.keep_result(result)
        return result

    def finish(self) -> Imported:
        found = self._log.finish(self._process_end()) if self._log else Imported()
        found.problems.clear()  # a program that ran no test is a skipped row
        status = self.status
        if status is None:
            if self.is_started:
                found.errors.append(RunError(self.name, "the log ends early: CTest started it but gives no result"))
            found.extend(account_for(self._signs, self.binary))
        elif not found.results:
            if not (self._log and self._log.has_markers):
                # A fatal report is the cause of a crash, or what a test with WILL_FAIL is there to provoke.
                if status.outcome in (Outcome.CRASH, Outcome.PASS):
                    self._findings.crashed(self.name)
                found.errors = [] if status.outcome is Outcome.SKIP else self._findings.errors(self.binary)
            found.results.append(self._as_one_row(status))
        elif status.outcome is not Outcome.PASS:
            found.errors += account_for(self._signs, self.binary).errors
            if not self._is_explained(status, found):
                found.errors.append(RunError(self.name, f"CTest reports {status.words}, which no test explains"))
        if self.is_cut:
            message = "CTest cut its output. Give the console log, or raise --test-output-size-failed"
            found.errors = [RunError(self.name, message)]
        return found

    @staticmethod
    def _is_explained(status: CTestStatus, found: Imported) -> bool:
        if status.outcome not in FAILING:
            return True
        if "Error regular expression" in status.words and "FAILED" not in status.words:
            return False
        if status.signal in ("SIGKILL", "SIGTERM", "SIGINT"):
            return False
        # A crash or a timeout is explained only by the test that was running.
        explaining = found.results if status.outcome is Outcome.FAIL else found.results[-1:]
        outcomes = FAILING if status.outcome is Outcome.FAIL else {status.outcome}
        return bool(found.errors) or any(result.outcome in outcomes for result in explaining)


@dataclass
class _Tries:
    """All that one test gave, over the tries of --repeat."""

    name: str
    found: list[Imported] = field(default_factory=list)
    statuses: list[CTestStatus | None] = field(default_factory=list)
    is_repeated: bool = True

    def settle(self, into: Imported) -> None:
        *earlier, last = self.found
        final = self.statuses[-1]
        if not (earlier and final and final.outcome is Outcome.PASS and self.name and self.is_repeated):
            for one in self.found:
                into.extend(one)
            return
        # A pass after a failure is a flaky test, as it is with `run --retries`.
        passed = {result.id.name for result in last.results if result.outcome is Outcome.PASS}
        attempts = tuple((status.outcome, None) for status in self.statuses if status)
        for one, status in zip(earlier, self.statuses, strict=False):
            failing = [result for result in one.results if result.outcome in FAILING]
            if not status or status.outcome not in FAILING:
                into.extend(one)
                continue
            if not failing:
                note = one.errors[0].message if one.errors else status.note
                failing = [Result(TestId(self.name, self.name), status.outcome, note=note)]
            for result in failing:
                flaky = replace(result, outcome=Outcome.PASS, flaked=result.outcome, attempts=attempts)
                is_whole_program = self.name == result.id.name or self.name in passed
                into.results.append(flaky if result.id.name in passed or is_whole_program else result)
        into.extend(last)


class CTestRun:
    """By CTest's test number."""

    def __init__(self, binary: str, reading: Reading, failed: set[str]) -> None:
        self._binary = binary
        self._reading = reading
        self._failed = failed
        self._tests: dict[int, _Tries] = {}
        self._listed: set[int] = set()
        self.open: dict[int, CTestTry] = {}
        self.total = 0
        self.failures = 0
        self.is_over = False

    def __contains__(self, number: int) -> bool:
        return number in self._tests

    @property
    def is_empty(self) -> bool:
        return not self._tests

    def name_of(self, number: int) -> str:
        return self._tests[number].name if number in self._tests else ""

    def begin(self, number: int, name: str) -> CTestTry:
        """The name is empty if the log lacks the line that gave it."""
        self.close(number)
        self._reading.keep(500)
        self._tests.setdefault(number, _Tries(name)).name = name
        self.open[number] = CTestTry(name or self._binary, self._reading, self._failed)
        return self.open[number]

    def close(self, number: int) -> None:
        if one := self.open.pop(number, None):
            self._tests[number].found.append(one.finish())
            self._tests[number].statuses.append(one.status)

    def forget_tries(self, number: int) -> None:
        """What the test gave so far was in another run, so a pass now is no retry of it."""
        if tries := self._tests.get(number):
            tries.is_repeated = False

    def add_listed(self, number: int, name: str, status: CTestStatus) -> None:
        """From the closing list of failures, which may be all that was pasted."""
        self.close(number)
        last = self._tests[number].statuses[-1] if number in self._tests else None
        if last is None or last.outcome is Outcome.PASS:
            self.begin(number, name).set_status(status)
            self._listed.add(number)

    def finish(self) -> Imported:
        found = Imported()
        for number in list(self.open):
            self.close(number)
        for tries in self._tests.values():
            tries.settle(found)
        finals = [tries.statuses[-1] for tries in self._tests.values()]
        shown = sum(map(bool, finals)) - len(self._listed)
        failing = sum(one.outcome in FAILING or one.outcome is Outcome.NOT_RUN for one in finals if one)
        if shown < self.total:
            gap = "CTest stopped early, or the log is cut" if self.is_over else "the log ends early"
            found.errors.append(RunError(self._binary, f"{gap}: it has {shown:,} of CTest's {self.total:,} results"))
        elif self._listed:
            found.errors.append(RunError(self._binary, "the log has only the closing list of CTest's failures"))
        elif failing < self.failures:
            message = f"CTest counts {count(self.failures, 'failure')}, but the log shows {failing:,}"
            found.errors.append(RunError(self._binary, message))
        return found
