"""Reads the console output of one or more gtest processes, one after the other."""

import re
from dataclasses import dataclass, field

from orttui.model.events import RunError, TestStarted
from orttui.model.options import Shard
from orttui.model.tests import Outcome, Result
from orttui.model.text import count
from orttui.report.readers.imported import Imported
from orttui.run.capture import Notices
from orttui.run.gtest_reader import STARTING, GtestReader, ends, printed_ms
from orttui.run.markers import BANNER, RUN, Marker, MarkerScanner
from orttui.run.output_store import OutputWriter

# A process prints these before its banner, so they are not the last words of the one before.
_NOTE = re.compile(
    rb"(?m)^(?:Note: (?:Google Test filter = |This is test shard (\d+) of (\d+)\.)|Running main\(\) from ).*\n"
)
_DEATH = re.compile(
    r"(?m)^.*(?:Segmentation fault|core dumped|^Aborted|terminate called|double free|exit code (?![01]\b)-?\d).*"
)


@dataclass
class _Process:
    reader: GtestReader = field(init=False)
    results: list[Result] = field(default_factory=list)

    def take(self, event: TestStarted | Result) -> None:
        if isinstance(event, Result):
            self.results.append(event)


class GtestLog:
    """A banner inside a test is either a second gtest within it or, after a crash, the next process.

    It is read as the next process, and folded back into the test if that test's end marker turns up.
    """

    def __init__(self, binary: str, writer: OutputWriter, notices: Notices) -> None:
        self.binary = binary
        self._writer = writer
        self._notices = notices
        self._scanner = MarkerScanner()
        self._processes: list[_Process] = []
        self._interrupted: dict[str, int] = {}
        self._output_ends: dict[int, int] = {}
        self._shards: list[Shard] = []
        self._start_process()

    def _start_process(self) -> None:
        process = _Process()
        process.reader = GtestReader(self.binary, process.take, self._writer, self._notices)
        self._processes.append(process)

    def feed(self, data: bytes) -> None:
        for piece in self._scanner.feed(data):
            self._take(piece)

    def _drop_note(self, note: re.Match[bytes]) -> bytes:
        if note[1] and 1 <= int(note[1]) <= int(note[2]) <= 10_000:
            self._shards.append(Shard(int(note[1]), int(note[2])))
        return b""

    def _take(self, piece: bytes | Marker) -> None:
        reader = self._processes[-1].reader
        if isinstance(piece, bytes):
            if b"Note: " in piece or b"Running main" in piece:
                piece = _NOTE.sub(self._drop_note, piece)
        elif piece.kind == BANNER and STARTING.match(piece.rest):
            if reader.open is not None:
                self._interrupted[reader.open] = len(self._processes) - 1
                self._output_ends[len(self._processes) - 1] = self._writer.begin().offset
            self._start_process()
        elif piece.kind == RUN and reader.ran is not None:
            self._start_process()
        elif reader.open is None and self._interrupted:
            self._resume_if_nested(piece)
        self._processes[-1].reader.take(piece)

    def _resume_if_nested(self, marker: Marker) -> None:
        name = marker.rest.split(", where ")[0].rsplit(" (", 1)[0].strip()
        index = self._interrupted.get(name)
        if index is None or not ends(marker, name):
            return
        inner = self._processes[index + 1 :]
        rerun = any(result.id.name == name for process in inner for result in process.results)
        if (rerun and printed_ms(marker) is None) or inner[-1].reader.ran is None:
            return
        outer = self._processes[index].reader
        for process in inner:
            process.reader.finish(Outcome.CRASH, "")
            for failure in (
                *process.reader.capture.failures(),
                *(one for result in process.results for one in result.failures),
            ):
                outer.capture.add_failure(failure)
        del self._processes[index + 1 :]
        self._interrupted = {test: place for test, place in self._interrupted.items() if place < index}
        self._output_ends.pop(index)

    def _lost(self, index: int) -> int:
        """How many tests of a process that died were not taken up by the next one."""
        process, following = self._processes[index], self._processes[index + 1 : index + 2]
        left = (process.reader.announced or 0) - len(process.results)
        done = {result.id.name for result in process.results}
        resumed = any(
            one.reader.announced == left and done.isdisjoint(result.id.name for result in one.results)
            for one in following
        )
        return 0 if resumed else left

    def _fault(self, index: int, blamed: bool) -> str:
        reader, results = self._processes[index].reader, self._processes[index].results
        if reader.stray_failures:
            return f"a failure outside any test: {reader.stray_failures[0]}"
        if reader.ran is not None:
            if len(results) < reader.ran:
                return f"a process counted {count(reader.ran, 'test')}, but the log shows the results of {len(results)}"
            death = _DEATH.search(reader.capture.excerpt)
            return f"a process failed after its last test: {death[0].strip()}" if death else ""
        if reader.announced is None and not results:
            return ""
        lost = self._lost(index)
        if lost > 0 or not blamed or index == len(self._processes) - 1:
            return "the log ends early: a process has no summary" + f", and {count(lost, 'test')} never ran" * (
                lost > 0
            )
        return ""

    def finish(self) -> Imported:
        for piece in self._scanner.finish():
            self._take(piece)
        imported = Imported(shards=self._shards)
        blamed = []
        for index, process in enumerate(self._processes):
            blamed.append(process.reader.finish(Outcome.CRASH, "the log has no end for this test", ms=0))
            if index in self._output_ends and (output := process.results[-1].output):
                process.results[-1].output = output._replace(length=self._output_ends[index] - output.offset)
            imported.results += process.results
        for index, process in enumerate(self._processes):
            if fault := self._fault(index, blamed[index]):
                imported.errors.append(RunError(self.binary, fault, process.reader.stray_output))
        self._writer.close()
        return imported
