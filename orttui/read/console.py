"""Reads a console log: gtest's and CTest's output, and all that a CI job prints around them."""

import re

from orttui.model.events import RunError
from orttui.model.lines import LineBuffer
from orttui.model.machine import Problem
from orttui.model.tests import FAILING, Outcome
from orttui.model.text import decode, one_line
from orttui.read.ctest_run import CTestRun, CTestStatus, CTestTry, read_status
from orttui.read.gtest_log import GtestLog
from orttui.read.imported import Imported, Reading
from orttui.read.last_test_log import LastTestLog
from orttui.read.prefixes import PrefixStripper
from orttui.read.reruns import Reruns
from orttui.read.signs import Sign, SignKind
from orttui.read.steps import account_for_steps

# A match starts at the line end before its line, and leaves its own.
_CTEST_LINE = re.compile(
    rb"""(?x)\n(?=[\ \t\dSTtUFN])(?:
      (?P<output>(?P<writer>\d{1,9}):(?:\ .*)?(?=\n)(?:\n(?P=writer):(?:\ .*)?(?=\n))*+)
    | (?P<last_test_log>(?=Start\ testing:\ \w+\ \d|\d+/\d+\ Testing:\ .*\n\d+/\d+\ Test:\ ))
    | [\ \t]*+(?:
        (?P<header>Test\ project\ (?:/|[A-Za-z]:).*)
      | (?P<start>Start\ +(?P<started>\d{1,9}):\ (?P<title>.+))
      | (?P<result>(?:(?P<position>\d{1,9})/(?P<total>\d{1,9})\ +)?
          (?:Test|MemCheck)\ +\#(?P<number>\d{1,9}):\ +(?P<name>.{1,1000}?)\ ++
          (?:\.{2,}+|(?=\*\*\*|Passed\ +\d))(?P<status>.+))
      | (?P<summary>\d+%\ +tests\ +passed(?:,\ +(?P<failures>\d{1,9})\ +tests?\ +failed)?\ +out\ of\ +(?P<of>\d{1,9}).*)
      | (?P<failed_list>The\ following\ tests\ FAILED:.*)
      | (?P<listed>(?P<entry>\d{1,9})\ +-\ +(?P<entry_name>.{1,1000}?)\ +\((?P<entry_status>[^()\n]+)(?:\)(?:\ .*)?)?)
      | (?P<obstacle>(?:Unable\ to\ find\ (?:executable|required\ file)|Failed\ test\ dependencies):\ .*)
      | (?P<nothing>No\ tests\ were\ found!!!|Total\ Tests:\ \d+)
      | (?P<noise>test\ \d+)
    )(?=\n))"""
)
_PREAMBLE = re.compile(
    rb"Test command: ?(.*)\n(?:Working Directory: .*\n)?"
    rb"|(?:Working Directory: .*\n)"
    rb"|Environment variable(?:s| modifications): *\n(?: .*\n)*"
    rb"|Test timeout computed to be: .*\n"
)
# `ctest -O` names each change in the kind of its messages, and ends the line after the message that follows.
_TAG = re.compile(rb"(?m)^\[(?:HANDLER_(?:VERBOSE_|TEST_PROGRESS_)?OUTPUT|ERROR_MESSAGE|OUTPUT|WARNING|DEBUG)\] ?\n")
_BROKEN_RESULT = re.compile(rb"(?m)^([ \d/]*(?:Test|MemCheck) +#\d+: .* \.{2,}) *\n")
_SECONDS = re.compile(rb"(?<![\d.])(\d{1,9}\.\d+) +sec[ \t]*(?:\n|$)")
_GTEST_START = re.compile(rb"\[(?: RUN      |==========)\] ")
_GTEST_END = re.compile(rb"\[(?:       OK |  FAILED  |----------)\] ")
_LONGEST_LINE = 1 << 22
_LONGEST_STATUS = 2000


class _JobLog:
    """One CI job. Lines that are not CTest's, nor printed by one of its tests, may be a gtest program's."""

    def __init__(self, binary: str, reading: Reading) -> None:
        self._binary = binary
        self._reading = reading
        self._found = Imported()
        self._signs: list[Sign] = []
        self._failed: set[str] = set()
        self._outside = GtestLog(binary, reading, self._failed)
        self._run: CTestRun | None = None
        self._last_test_log: LastTestLog | None = None
        self._counted: set[int] = set()
        self._uncounted: set[int] = set()
        """The tests that --repeat may try again."""
        self._ctest_failures: dict[int, list[Sign]] = {}
        """By test. A later try of the test takes the place of its failure."""
        self._obstacle = ""
        self._in_failed_list = False
        self._owner: tuple[int, CTestTry] | None = None
        """The test that just failed: --output-on-failure prints its output next."""
        self._owner_has_time = True
        self._owner_text = b""
        """How that output starts."""
        self._owner_was_verbose = False
        self._has_tags = False
        self._broken_line = b""
        self._folder = b""
        self._reruns: dict[bytes, Reruns] = {}
        self._printed: set[tuple[bytes, ...]] = set()
        """The words of CTest's own lines, which a script may print again."""
        self._failed_tests: set[tuple[int, str, Outcome]] = set()

    def _without_tags(self, lines: bytes) -> bytes:
        self._has_tags = self._has_tags or b"[HANDLER_" in lines
        if not self._has_tags:
            return lines
        lines = _BROKEN_RESULT.sub(rb"\1", self._broken_line + _TAG.sub(b"", lines))
        end = lines.rfind(b"\n") + 1
        self._broken_line = lines[end:]
        return lines[:end]

    def feed(self, lines: bytes) -> None:
        text, position = b"\n" + self._without_tags(lines), 1
        while position < len(text):
            if self._last_test_log:
                position = self._last_test_log.feed(text, position)
                if self._last_test_log.run.is_over:
                    self._end_run()
                continue
            line = _CTEST_LINE.search(text, position - 1)
            self._take_text(text[position : line.start() + 1 if line else len(text)])
            if line is None:
                return
            if line.lastgroup == "last_test_log":
                self._last_test_log, position = LastTestLog(self._new_run()), line.end()
                continue
            position = line.end() + 1
            if not self._take_ctest_line(line):
                self._take_text(text[line.start() + 1 : position])

    def _take_text(self, text: bytes) -> None:
        if self._owner and not self._owner_has_time:  # the result goes on for several lines
            seconds = _SECONDS.search(text, 0, _LONGEST_STATUS)
            self._owner_has_time = bool(seconds) or len(text) > _LONGEST_STATUS
            if seconds:
                self._owner[1].ms, text = round(float(seconds[1]) * 1000), text[seconds.end() :]
            elif not self._owner_has_time:
                return
        if not text:
            return
        if self._owner and not self._owner_text:
            self._owner_text = text[:_LONGEST_STATUS]
            if self._owner_was_verbose and text.partition(b"\n")[0] != self._owner[1].first_line:
                self._release_owner()
        if not self._owner:
            self._outside.feed(text)
        elif not self._owner_was_verbose:  # with -V as well, CTest prints it twice
            self._owner[1].feed(text)

    def _release_owner(self) -> None:
        if self._owner and self._run:
            self._run.close(self._owner[0])
        self._owner = None

    def _ctest_failure(self) -> list[Sign]:
        return self._reading.in_order([Sign(SignKind.CTEST_FAILED)])

    def _end_outside(self) -> None:
        self._found.extend(self._outside.finish())
        self._signs += self._outside.signs
        self._outside = GtestLog(self._binary, self._reading, self._failed)

    def _new_run(self) -> CTestRun:
        if self._run and self._run.is_empty and not (self._run.is_over or self._last_test_log):
            return self._run
        self._end_run()
        if self._outside.has_markers:
            self._end_outside()
        self._run = CTestRun(self._binary, self._reading, self._failed)
        return self._run

    def _current_run(self) -> CTestRun:
        return self._run if self._run and not self._run.is_over else self._new_run()

    def _end_run(self) -> None:
        if not (run := self._run):
            return
        found, repeating = run.finish(), self._uncounted - self._counted
        in_output = bool(self._owner and self._owner_text.strip())
        if self._owner and not self._owner_was_verbose and self._owner[1].ends_with_gtest_summary:
            in_output = False
        if not (run.is_over or found.errors) and (run.is_empty or self._last_test_log or in_output or repeating):
            found.errors.append(RunError(self._binary, "the log ends early: CTest's closing lines are missing"))
        if self._last_test_log and any(result.outcome in FAILING for result in found.results):
            self._signs += self._ctest_failure()
        self._signs += [sign for signs in self._ctest_failures.values() for sign in signs]
        self._reruns.setdefault(self._folder, Reruns()).add(run.ended, is_record=self._last_test_log is not None)
        self._found.extend(found)
        self._run = self._owner = self._last_test_log = None
        self._counted, self._uncounted, self._ctest_failures, self._in_failed_list = set(), set(), {}, False

    def _take_ctest_line(self, line: re.Match[bytes]) -> bool:
        """False if it only looks like one."""
        kind, run = line.lastgroup, self._run if self._run and not self._run.is_over else None
        if kind == "output":
            return self._take_output(int(line["writer"]), line[kind])
        if kind == "listed":
            return self._take_listed(line)
        if (
            kind in ("start", "obstacle", "nothing", "noise")
            and not run
            and (kind != "start" or self._outside.is_running)
        ):
            return False
        self._release_owner()
        if kind in ("start", "result", "summary") and self._is_recap(line[0], run):
            return True
        if kind == "header":
            self._take_header(line[kind].strip(), run)
        elif kind == "start":
            title = re.sub(r" \(run \d+/\d+\)$", "", decode(line["title"]).strip())
            self._begin(int(line["started"]), title).is_started = True
        elif kind == "result":
            self._take_result(line)
        elif kind == "summary":
            self._current_run().end_process(int(line["of"]), int(line["failures"] or 0))
        elif kind == "failed_list":
            self._in_failed_list = True
        elif kind == "obstacle":
            self._obstacle = one_line(decode(line[kind]), 300)
        elif kind == "nothing" and run:
            run.end_process(0, 0)
            if line[kind].startswith(b"No"):
                self._found.problems.append(Problem("no-tests", f"{self._binary}: a run of CTest found no tests."))
        return True

    def _take_header(self, header: bytes, run: CTestRun | None) -> None:
        """Before the summary of an earlier one, it is that of a process that runs at the same time."""
        if not (run and run.processes):
            run, self._folder = self._new_run(), header
        elif header != self._folder:
            self._folder = b"%d" % len(self._reruns)  # no later run is a rerun of tests from several folders
        run.processes += 1

    def _is_recap(self, line: bytes, run: CTestRun | None) -> bool:
        """Whether it repeats a line of an earlier run, while CTest is not running."""
        words = tuple(line.split())
        if run and run.processes:
            self._printed.add(words)
        return run is None and words in self._printed

    def _begin(self, number: int, name: str) -> CTestTry:
        run = self._current_run()
        if not run.is_shared and run.name_of(number) not in ("", name):
            run = self._new_run()
        earlier = run.key_of(number, name)
        is_retry = earlier not in self._counted or bool(self._ctest_failures.get(earlier))
        return run.begin(run.key_for_start(number, name, is_retry=is_retry), name)

    def _take_output(self, number: int, block: bytes) -> bool:
        attempt = self._run.open.get(self._run.key_of(number)) if self._run else None
        text = (b"\n" + block + b"\n").replace(b"\n%d: " % number, b"\n")
        for _ in range(2):  # neighbours share a line end
            text = text.replace(b"\n%d:\n" % number, b"\n\n")
        text = text[1:]
        if attempt is None or attempt.status:
            is_known = self._run is not None and number in self._run
            starts = text.startswith(b"Test command:") or _GTEST_START.search(text)
            if not (starts or (_GTEST_END.search(text) and not is_known)):
                return False
            self._release_owner()
            run = self._current_run()
            attempt = run.begin(number, run.name_of(number))
        while attempt.first_line is None and (preamble := _PREAMBLE.match(text)):
            attempt.is_started, text = True, text[preamble.end() :]
            attempt.set_command(decode(preamble[1] or b""))
        attempt.feed(text)
        return True

    def _take_result(self, line: re.Match[bytes]) -> None:
        number, name, words = int(line["number"]), decode(line["name"]), line["status"][:_LONGEST_STATUS]
        seconds = _SECONDS.search(words)
        text = decode(words[: seconds.start()] if seconds else words)
        status = read_status(text) or CTestStatus(Outcome.CRASH, one_line(text.replace("***", " "), 300))
        if status.outcome is Outcome.NOT_RUN and self._obstacle:
            status = status._replace(words=self._obstacle)
        failed = status.outcome in FAILING or status.outcome is Outcome.NOT_RUN
        if failed:
            self._failed_tests.add((number, " ".join(name.split()), status.outcome))
        run = self._current_run()
        number = run.key_of(number, name)
        attempt = run.open.get(number)
        if line["total"] and number in self._counted:  # only one of a test's tries is counted
            run.forget_tries(number)
        if attempt is None or attempt.status:
            attempt = run.begin(number, run.name_of(number) or name)
        elif not run.name_of(number):
            attempt.name = name
        (self._counted if line["total"] else self._uncounted).add(number)
        if line["total"]:
            run.count_result(int(line["position"]), int(line["total"]))
        attempt.set_status(status)
        attempt.ms, self._obstacle = round(float(seconds[1]) * 1000) if seconds else 0, ""
        self._ctest_failures[number] = self._ctest_failure() if failed else []
        if status.outcome in FAILING:
            self._owner, self._owner_has_time, self._owner_text = (number, attempt), bool(seconds), b""
            self._owner_was_verbose = attempt.first_line is not None
        else:
            run.close(number)

    def _take_listed(self, line: re.Match[bytes]) -> bool:
        words = decode(line["entry_status"])
        status = read_status(words)
        if self._owner or self._outside.is_running or not (status or self._in_failed_list):
            return False
        status = status or CTestStatus(Outcome.CRASH, one_line(words, 300))
        if status.outcome in FAILING or status.outcome is Outcome.NOT_RUN:
            number, name = int(line["entry"]), decode(line["entry_name"])
            is_same_run = self._run and self._run.name_of(number).split() in ([], name.split())
            is_own_list = is_same_run and self._ctest_failures.get(number) and self._run and not self._run.is_shared
            if not is_own_list and (number, " ".join(name.split()), status.outcome) in self._failed_tests:
                return True  # a script's recap, or the list of one process among several
            run = self._run if self._run and is_same_run else self._new_run()
            run.is_over = True
            run.add_listed(number, name, status)
            self._signs += self._ctest_failure()
        return True

    def finish(self) -> Imported:
        self._end_run()
        self._end_outside()
        # By identity, since a row that stays may be equal to one that goes.
        replaced = {id(result) for reruns in self._reruns.values() for result in reruns.replaced}
        self._found.results = [result for result in self._found.results if id(result) not in replaced]
        self._found.extend(account_for_steps(self._signs, self._binary, has_tests=bool(self._found.results)))
        return self._found


class ConsoleLog:
    """Reads one file, which may hold the lines of several jobs."""

    def __init__(self, binary: str, reading: Reading) -> None:
        self._binary = binary
        self._reading = reading
        self._prefixes = PrefixStripper()
        self._lines = LineBuffer(_LONGEST_LINE)
        self._jobs: dict[bytes, _JobLog] = {}

    def feed(self, data: bytes) -> None:
        whole_lines = self._lines.feed(data)
        for job, lines in self._prefixes.split(whole_lines) if whole_lines else ():
            if job not in self._jobs:
                self._jobs[job] = _JobLog(self._binary, self._reading)
            self._jobs[job].feed(lines)

    def finish(self) -> Imported:
        self.feed(b"\n")
        found = Imported()
        for name, job in self._jobs.items():
            part = job.finish()
            if name and len(self._jobs) > 1:
                where = f" (in {one_line(decode(name).strip('[]| '), 100)})"
                part.errors = [error._replace(message=error.message + where) for error in part.errors]
            found.extend(part)
        return found
