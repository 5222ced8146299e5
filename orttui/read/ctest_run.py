"""One run of CTest: what it says of each test, beside what that test printed."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.tests import FAILING, Outcome, Result, TestId
from orttui.model.text import count, one_line
from orttui.read.gtest_log import GtestLog
from orttui.read.imported import Imported, Reading
from orttui.read.plain_reader import PlainReader
from orttui.read.records import How, ProcessEnd
from orttui.read.signs import Sign, SignKind, exit_status, signal_of
from orttui.read.steps import account_for_steps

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
_MOST_PROCESSES = 256


class CTestStatus(NamedTuple):
    """What CTest says of one test."""

    outcome: Outcome
    words: str
    signal: str = ""

    @property
    def note(self) -> str:
        return f"CTest reports: {self.words}"

    @property
    def end(self) -> ProcessEnd:
        if self.outcome is Outcome.TIMEOUT:
            return ProcessEnd(How.TIMED_OUT, self.note)
        if self.outcome is Outcome.CRASH:
            return ProcessEnd(How.CRASHED, self.note, signal=self.signal)
        if self.outcome not in FAILING:
            return ProcessEnd(note=self.note)
        # A pattern that looks for gtest's own FAILED says no more than the exit status does.
        by_pattern = "Error regular expression" in self.words and "FAILED" not in self.words
        return ProcessEnd(How.EXITED, self.note, by_pattern=by_pattern)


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
        self._failed = set() if failed is None else failed
        self._signs: list[Sign] = []
        self._log: GtestLog | None = None
        self._plain = PlainReader()
        self._early_output = b""

    def set_command(self, command: str) -> None:
        """A name with a dot is a registered case; its program is a better name for the binary."""
        if (program := _PROGRAM.match(command[:4000])) and "." in self.name:
            self.binary = PurePosixPath((program[1] or program[2]).replace("\\", "/")).name.removesuffix(".exe")

    def set_status(self, status: CTestStatus) -> None:
        self.status = status
        # With no summary, later lines count as its output.
        self._signs += self._reading.in_order([Sign(SignKind.CTEST_FAILED)])

    def feed(self, lines: bytes) -> None:
        if not lines:
            return
        if self._log is None:
            self._log = GtestLog(self.binary, self._reading, self._failed)
            self.first_line = lines.partition(b"\n")[0]
        self._log.feed(lines)
        if not self._log.has_markers:
            self._plain.feed(lines, self.name)
            self._early_output += lines[: _MOST_EARLY_BYTES - len(self._early_output)]

    @property
    def ends_with_gtest_summary(self) -> bool:
        return self._log is not None and self._log.has_markers and not self._log.is_running

    @property
    def is_silent(self) -> bool:
        return not (self._early_output.strip() or (self._log and self._log.has_markers))

    def _process_end(self) -> ProcessEnd | None:
        if self.is_cut:
            return ProcessEnd(How.OUTPUT_CUT, "CTest cut the output here")
        return self.status.end if self.status and self.status.outcome in FAILING else None

    def _as_one_row(self, status: CTestStatus) -> Imported:
        outcome, end, output = status.outcome, status.end, None
        if outcome is Outcome.PASS and self.ends_with_gtest_summary:
            outcome, end = Outcome.SKIP, ProcessEnd(note="the program ran no test")
        if self._early_output.strip():
            writer = self._reading.store.writer()
            early_output = self._early_output.decode(errors="replace")
            output = writer.keep(self._plain.capture.excerpt if outcome in FAILING else early_output)
            writer.close()
        # A log does not show whether a test has WILL_FAIL.
        account = self._plain.account(TestId(self.binary, self.name), outcome, end, self.ms, output, may_provoke=True)
        self._reading.keep_result(account.results[0])
        return Imported(list(account.results), list(account.errors))

    def finish(self) -> Imported:
        log, status = self._log, self.status
        found = log.finish(self._process_end()) if log else Imported()
        found.problems.clear()  # a program that ran no test is a skipped row
        signs = self._signs + (log.signs if log else [])
        if status is None:
            if self.is_started:
                found.errors.append(RunError(self.name, "the log ends early: CTest started it but gives no result"))
            found.extend(account_for_steps(signs, self.binary))
        elif not found.results:
            row = self._as_one_row(status)
            found.results = row.results
            if not (log and log.has_markers):
                found.errors = row.errors
        elif status.outcome is not Outcome.PASS:
            found.errors += account_for_steps(signs, self.binary).errors
        if self.is_cut:
            message = "CTest cut its output. Give the console log, or raise --test-output-size-failed"
            found.errors = [RunError(self.name, message)]
        return found


@dataclass
class _Tries:
    """All that one test gave, over the tries of --repeat."""

    name: str
    found: list[Imported] = field(default_factory=list)
    statuses: list[CTestStatus | None] = field(default_factory=list)
    is_repeated: bool = True
    is_silent: bool = True
    """The log has no output of it."""

    @property
    def failed_tries(self) -> int:
        return sum(status.outcome in FAILING or status.outcome is Outcome.NOT_RUN for status in self.statuses if status)

    def settle(self, into: Imported) -> None:
        *earlier, last = self.found
        final = self.statuses[-1]
        if not (earlier and final and final.outcome is Outcome.PASS and self.name and self.is_repeated):
            for attempt in self.found:
                into.extend(attempt)
            return
        # A pass after a failure is a flaky test, as it is with `run --retries`.
        passed = {result.id.name for result in last.results if result.outcome is Outcome.PASS}
        attempts = tuple((status.outcome, None) for status in self.statuses if status)
        for attempt, status in zip(earlier, self.statuses, strict=False):
            failing = [result for result in attempt.results if result.outcome in FAILING]
            if not status or status.outcome not in FAILING:
                into.extend(attempt)
                continue
            if not failing:
                note = attempt.errors[0].message if attempt.errors else status.note
                failing = [Result(TestId(self.name, self.name), status.outcome, note=note)]
            for result in failing:
                flaky = result._replace(outcome=Outcome.PASS, flaked=result.outcome, attempts=attempts)
                is_whole_program = self.name == result.id.name or self.name in passed
                into.results.append(flaky if result.id.name in passed or is_whole_program else result)
        into.extend(last)


class EndedTest(NamedTuple):
    """What one run of CTest showed of one test."""

    name: str
    status: CTestStatus
    is_silent: bool
    results: list[Result]


class CTestRun:
    """The tests of one run of CTest, by their numbers, or those of several processes that write at once."""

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
        self.processes = 0
        """How many have printed their header."""
        self.ended: list[EndedTest] = []
        """Ask after `finish`."""
        self._finished_processes = self._empty_processes = self._summed_total = 0
        self._counters: Counter[int] = Counter()
        self._first_counters: Counter[int] = Counter()
        self._keys: dict[tuple[int, str], int] = {}
        self._waiting: dict[int, list[int]] = {}

    @property
    def is_shared(self) -> bool:
        return self.processes > 1

    def end_process(self, total: int, failures: int) -> None:
        self._finished_processes += 1
        self._empty_processes += not total
        self._summed_total += total
        self.total = max(self.total, self._summed_total)
        self.failures += failures
        self.is_over = self._finished_processes >= self.processes

    def count_result(self, position: int, total: int) -> None:
        """Takes the `3/40` of a result line."""
        self.total = max(self.total, total)
        self._counters[total] += 1
        self._first_counters[total] += position == 1

    def key_for_start(self, number: int, name: str, *, is_retry: bool) -> int:
        """It stands for the number from here on, since two processes may use the same number."""
        key = self._keys.get((number, name), number)
        if self.is_shared and key in self._tests and self.name_of(key):
            attempt = self.open.get(key)
            if self.name_of(key) != name or not is_retry or (attempt and not attempt.status):
                key = -len(self._tests)
        self._keys[number, name] = key
        waiting = self._waiting.setdefault(number, [])
        waiting[:] = [*waiting[-_MOST_PROCESSES:], key] if self.is_shared else [key]
        return key

    def key_of(self, number: int, name: str = "") -> int:
        """That of the earliest such test which has no result yet, or else of the latest."""
        for key in self._waiting.get(number, ()) if self.is_shared else ():
            if (attempt := self.open.get(key)) and not attempt.status and name in ("", attempt.name):
                return key
        return self._keys.get((number, name), number)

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
        if attempt := self.open.pop(number, None):
            self._tests[number].found.append(attempt.finish())
            self._tests[number].statuses.append(attempt.status)
            self._tests[number].is_silent &= attempt.is_silent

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

    def _count_processes(self) -> int:
        """How many show a result or an end. Each of them adds the total that its result lines give."""
        # Under --repeat, a position may be printed twice.
        repeats = any(tries.statuses[1:] for tries in self._tests.values())
        by_total = {
            total: max(math.ceil(lines / total), 0 if repeats else self._first_counters[total])
            for total, lines in self._counters.items()
            if total
        }
        self.total = max(self.total, sum(total * processes for total, processes in by_total.items()))
        return max(self._finished_processes, self._empty_processes + sum(by_total.values()))

    def finish(self) -> Imported:
        found = Imported()
        for number in list(self.open):
            self.close(number)
        for tries in self._tests.values():
            start = len(found.results)
            tries.settle(found)
            if status := tries.statuses[-1]:
                self.ended.append(EndedTest(tries.name, status, tries.is_silent, found.results[start:]))
        seen_processes = self._count_processes() if self.is_shared else self.processes
        finals = [tries.statuses[-1] for tries in self._tests.values()]
        shown = sum(map(bool, finals)) - len(self._listed)
        if self.is_shared:  # what looked like a retry may have been another process's run of the same test
            shown = max(shown, self._counters.total())
        failing = sum(status.outcome in FAILING or status.outcome is Outcome.NOT_RUN for status in finals if status)
        if self.is_shared:
            failing = max(failing, sum(tries.failed_tries for tries in self._tests.values()))
        if shown < self.total:
            gap = "CTest stopped early, or the log is cut" if self.is_over else "the log ends early"
            found.errors.append(RunError(self._binary, f"{gap}: it has {shown:,} of CTest's {self.total:,} results"))
        elif seen_processes < self.processes:
            message = f"the log ends early: it has results of {seen_processes:,} of {self.processes:,} runs of CTest"
            found.errors.append(RunError(self._binary, message))
        elif self._listed:
            found.errors.append(RunError(self._binary, "the log has only the closing list of CTest's failures"))
        elif failing < self.failures:
            message = f"CTest counts {count(self.failures, 'failure')}, but the log shows {failing:,}"
            found.errors.append(RunError(self._binary, message))
        return found
