"""Reads a console log: plain gtest output, or CTest's with the output of its tests."""

import re
from pathlib import PurePosixPath

from orttui.model.events import RunError
from orttui.model.tests import FAILING, Outcome, Result, TestId
from orttui.report.readers.gtest_log import GtestLog
from orttui.report.readers.imported import Imported
from orttui.report.readers.prefixes import PrefixStripper
from orttui.run.capture import Notices
from orttui.run.output_store import OutputStore

_CTEST_LINE = re.compile(
    rb"(?m)^ *(?:Start +(?P<started>\d+): (?P<title>.+)"
    rb"|\d+/(?P<total>\d+) Test +#(?P<number>\d+): (?P<name>.+?) \.*(?:\*\*\*| +)"
    rb"(?P<status>Passed|Failed|Exception|Timeout|Skipped|Not Run \(Disabled\)|Not Run)"
    rb"(?s:.{0,500}?)(?P<seconds>\d+\.\d+) sec)\n"
)
_NUMBERED_LINES = re.compile(rb"(?m)^(\d+):(?: .*)?\n(?:\1:(?: .*)?\n)*+")
_OUTCOMES = {
    b"Passed": Outcome.PASS,
    b"Failed": Outcome.FAIL,
    b"Exception": Outcome.CRASH,
    b"Timeout": Outcome.TIMEOUT,
    b"Skipped": Outcome.SKIP,
    b"Not Run (Disabled)": Outcome.DISABLED,
    b"Not Run": Outcome.NOT_RUN,
}
_LONGEST_LINE = 1 << 22


class ConsoleLog:
    def __init__(self, binary: str, store: OutputStore, notices: Notices) -> None:
        self._binary = binary
        self._store = store
        self._notices = notices
        self._prefixes = PrefixStripper()
        self._unfinished = b""
        self._logs: dict[bytes, GtestLog] = {}
        """By CTest's test number; b"" is the output that belongs to none."""
        self._unnumbered = b""
        self._names: dict[bytes, str] = {}
        self._ctest: dict[bytes, Result] = {}
        self._ctest_total = 0
        self._earlier = Imported()

    def _log(self, number: bytes) -> GtestLog:
        if number not in self._logs:
            self._logs[number] = GtestLog(self._names.get(number, self._binary), self._store.writer(), self._notices)
        return self._logs[number]

    def feed(self, data: bytes) -> None:
        data = self._unfinished + data
        end = data.rfind(b"\n") + 1 or (len(data) if len(data) > _LONGEST_LINE else 0)
        self._unfinished = data[end:]
        self._feed_lines(self._prefixes.strip(data[:end]))

    def _feed_lines(self, lines: bytes) -> None:
        position = 0
        for block in _NUMBERED_LINES.finditer(lines) if self._prefixes.has_ctest_numbers else ():
            self._feed_unnumbered(lines[position : block.start()])
            text = (b"\n" + block[0]).replace(b"\n%s: " % block[1], b"\n").replace(b"\n%s:\n" % block[1], b"\n\n")[1:]
            # A name with a dot is a registered case; its program is a better name for the binary.
            command = re.match(rb'Test command: (?:"([^"\n]+)"|(\S+)).*--gtest_filter=', text)
            if command and "." in self._names.get(block[1], "."):
                program = (command[1] or command[2]).decode(errors="replace").replace("\\", "/")
                self._names[block[1]] = PurePosixPath(program).name.removesuffix(".exe")
            self._log(block[1]).feed(text)
            position = block.end()
        self._feed_unnumbered(lines[position:])

    def _feed_unnumbered(self, lines: bytes) -> None:
        position = 0
        for line in _CTEST_LINE.finditer(lines) if b" Start " in lines or b" sec\n" in lines else ():
            self._log(self._unnumbered).feed(lines[position : line.start()])
            position = line.end()
            number = line["started"] or line["number"]
            if number in self._ctest:  # ctest ran again
                self._settle(number)
            name = (line["title"] or line["name"]).decode(errors="replace").strip()
            self._names.setdefault(number, name)
            self._unnumbered = b""
            if line["status"]:
                ms = round(float(line["seconds"]) * 1000)
                self._ctest[number] = Result(TestId(name, name), _OUTCOMES[line["status"]], ms)
                self._ctest_total = int(line["total"])
                # --output-on-failure prints a test's output after its result.
                self._unnumbered = b"" if number in self._logs or line["status"] == b"Passed" else number
        self._log(self._unnumbered).feed(lines[position:])

    def _settle(self, number: bytes) -> None:
        found = self._logs.pop(number).finish() if number in self._logs else Imported()
        verdict, name = self._ctest.pop(number, None), self._names.pop(number, None)
        if verdict is None and name is not None:
            found.errors.append(RunError(name, "the log ends early: CTest started it but gives no result"))
        elif verdict and not found.results:
            verdict.note = "" if verdict.outcome is Outcome.PASS else f"CTest reports it as {verdict.outcome}"
            found.results.append(verdict)
        elif verdict and verdict.outcome in FAILING:
            explaining = FAILING if verdict.outcome is Outcome.FAIL else {Outcome.CRASH}
            if not found.errors and not any(result.outcome in explaining for result in found.results):
                found.errors.append(
                    RunError(verdict.id.name, f"CTest reports {verdict.outcome}, which no test explains")
                )
        self._earlier.results += found.results
        self._earlier.errors += found.errors
        self._earlier.shards += found.shards

    def finish(self) -> Imported:
        self.feed(b"\n")
        if len(self._ctest) < self._ctest_total:
            message = f"the log ends early: it has {len(self._ctest)} of CTest's {self._ctest_total} results"
            self._earlier.errors.append(RunError(self._binary, message))
        for number in dict.fromkeys([*self._logs, *self._names]):
            self._settle(number)
        return self._earlier
