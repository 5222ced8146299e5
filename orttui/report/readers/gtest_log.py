"""Reads the console output of one or more gtest processes, one after the other."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from orttui.model.events import RunError, TestStarted
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.tests import FAILING, Ending, Outcome, Result, TestId
from orttui.model.text import count
from orttui.report.readers.imported import Imported, LoggedShard, Reading
from orttui.report.readers.signs import Sign, SignKind, find_signs, signal_of
from orttui.run.findings import Findings
from orttui.run.gtest_reader import STARTING, GtestReader, ends, printed_ms
from orttui.run.markers import BANNER, FAILED, RULE, RUN, SKIPPED, Marker, MarkerScanner

# A process prints these before its banner, so they are not the last words of the one before.
_NOTE = re.compile(
    rb"(?m)^(?:Note: (?:Google Test filter = |Randomizing tests' orders |This is test shard (\d{1,9}) of (\d{1,9})\.)"
    rb"|Running main\(\) from ).*\n"
)
_BARE_SKIP = re.compile(rb"[^\n]*?[:(](\d{1,9})\)?: Skipped\s*")
_LISTED_COUNT = re.compile(r"(\d{1,9}) +tests?, +listed below")
_LISTED_NAME = re.compile(r"([^\s.]+\.\S.*?)(?:, +where .*| +\(\d+ +ms\))?\s*")
_MOST_HELD_BYTES = 32 << 20
_PROCESS_BYTES = 2000
# A test may print these itself before it dies.
_OWN_WORDS = (SignKind.LAST_WORDS, SignKind.SUSPECT, SignKind.NOT_LOADED, SignKind.SUITE_PASSED, SignKind.BUILD_COMMAND)
_EXITS = (SignKind.DEATH, SignKind.COMMAND_FAILED, SignKind.STEP_FAILED)


class ProcessEnd(NamedTuple):
    """How a process ended that left a test open."""

    outcome: Outcome = Outcome.CRASH
    note: str = "the log has no end for this test"
    signal: str = ""
    ending: Ending | None = None


_UNKNOWN_END = ProcessEnd()


def _end_by_status(status: int | None) -> ProcessEnd:
    if signal := signal_of(status):
        return ProcessEnd(note=f"the process was killed by {signal}", signal=signal)
    return (
        ProcessEnd(note=f"the process ended in this test, and its command with status {status}")
        if status
        else _UNKNOWN_END
    )


@dataclass
class _Process:
    reader: GtestReader = field(init=False)
    shard: Shard | None = None
    results: list[Result] = field(default_factory=list)
    end: ProcessEnd = _UNKNOWN_END
    bare_skips: dict[str, int] = field(default_factory=dict)
    """The line that each test names which was skipped with no reason and no output."""
    suite_is_skipped: bool = False
    listed: list[str] = field(default_factory=list)
    """The names in its closing list of failures."""
    listed_count: int | None = None

    @property
    def is_alive(self) -> bool:
        return self.reader.open is not None or (self.reader.announced is not None and self.reader.ran is None)


class _Interruption(NamedTuple):
    """A test that was open when another banner came, with all that is needed to take it up again."""

    process: int
    signs: int
    later_text: bytes
    output_end: int


class GtestLog:
    """A banner inside a test is either a second gtest within it or, after a crash, the next process.

    It is read as the next process, and folded back into the test if that test's end marker turns up.
    Text is held back likewise: only the next marker shows that a live process printed it, and not the shell or CI.
    """

    def __init__(self, binary: str, reading: Reading, signs: list[Sign], failed: set[str] | None = None) -> None:
        """It adds what it finds outside tests to `signs`, and the names of failing tests to `failed`."""
        self.binary = binary
        self._reading = reading
        self._signs = signs
        self._failed = set() if failed is None else failed
        self._writer = reading.store.writer()
        self._scanner = MarkerScanner()
        self._processes: list[_Process] = []
        self._interrupted: dict[str, _Interruption] = {}
        self._started_again: set[str] = set()
        self._output_ends: dict[int, int] = {}
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._held_signs: list[Sign] = []
        self._findings: list[RunError] = []
        self._next_shard: Shard | None = None
        self._is_starting = False
        """A process has printed what comes before its banner, but not yet the banner."""
        self.has_markers = False
        self._start_process()

    @property
    def is_running(self) -> bool:
        return self._processes[-1].is_alive

    def _start_process(self) -> None:
        def take(event: TestStarted | Result) -> None:
            if isinstance(event, Result):
                self._reading.keep_result(event)
                process.results.append(event)
                if event.outcome in FAILING:
                    self._failed.add(event.id.name)
                if event.outcome in (Outcome.FAIL, Outcome.ERROR):
                    self._signs.append(Sign(SignKind.TEST_FAILED))

        self._reading.keep(_PROCESS_BYTES)
        process = _Process(shard=self._next_shard)
        process.reader = GtestReader(self.binary, take, self._writer, self._reading.notices)
        self._processes.append(process)
        self._next_shard = None

    def feed(self, data: bytes) -> None:
        for piece in self._scanner.feed(data):
            if isinstance(piece, bytes):
                self._take_text(piece)
            else:
                self._take_marker(piece)

    def _drop_note(self, note: re.Match[bytes]) -> bytes:
        if note[1] and 1 <= int(note[1]) <= int(note[2]) <= 10_000:
            self._next_shard = Shard(int(note[1]), int(note[2]))
        self._is_starting = self._is_starting or note[0].startswith(b"Note")  # main() may only list tests
        return b""

    def _add_signs(self, signs: list[Sign]) -> None:
        self._reading.keep(sum(200 + len(sign.line) + len(sign.context) for sign in signs))
        self._signs += signs

    def _take_text(self, text: bytes) -> None:
        if b"Note: " in text or b"Running main" in text:
            text = _NOTE.sub(self._drop_note, text)
        if not self.is_running:
            self._add_signs(find_signs(text))
            self._processes[-1].reader.take(text)
            return
        self._held.append(text)
        self._held_bytes += len(text)
        if self._held_bytes > _MOST_HELD_BYTES:
            signs = self._held_signs + [sign for piece in self._held for sign in find_signs(piece)]
            self._release_text()
            self._held_signs = [sign for sign in signs if sign.kind not in _OWN_WORDS][:1000]

    def _release_text(self) -> None:
        for text in self._held:
            self._processes[-1].reader.take(text)
        self._held, self._held_bytes, self._held_signs = [], 0, []

    def _take_marker(self, marker: Marker) -> None:
        self.has_markers = True
        self._is_starting = marker.kind == BANNER and not (STARTING.match(marker.rest) or " ran" in marker.rest)
        process = self._processes[-1]
        test = process.reader.open
        if marker.kind == BANNER and STARTING.match(marker.rest):
            signs = len(self._signs)
            later_text = self._end_process(by_ctest=False)
            if test is not None:
                self._interrupt(test, signs, later_text)
            self._start_process()
        elif test is not None:
            if not (ends(marker, test) or (marker.kind == RUN and marker.rest == test)):
                self._take_text(marker.raw)
                return
            bare = marker.kind == SKIPPED and self._held_bytes < 2000 and _BARE_SKIP.fullmatch(b"".join(self._held))
            if bare and not process.suite_is_skipped:
                process.bare_skips[test] = int(bare[1])
            self._release_text()
        else:
            skips = marker.kind == RUN and any(b": Skipped\n" in text for text in self._held)
            process.suite_is_skipped = skips or (process.suite_is_skipped and marker.kind != RULE)
            self._release_text()
            if marker.kind == RUN and marker.rest in self._interrupted:
                self._started_again.add(marker.rest)
            if marker.kind in (RUN, BANNER) and process.reader.ran is not None:
                self._start_process()
            elif not self._resume_if_nested(marker) and marker.kind == FAILED and self._is_listed(marker):
                return
        self._processes[-1].reader.take(marker)

    def _is_listed(self, marker: Marker) -> bool:
        """Takes a line of the closing list of failures, which may be all that was pasted."""
        process = self._processes[-1]
        if process.is_alive:
            return False
        if total := _LISTED_COUNT.match(marker.rest):
            process.listed_count = int(total[1])
        elif listed := _LISTED_NAME.fullmatch(marker.rest):
            # Brief output, and a log cut at its start, show a test's end with no RUN.
            if listed[1] not in self._failed and process.reader.ran is None and printed_ms(marker) is not None:
                return False
            self._reading.keep(len(marker.rest) + 500)
            process.listed.append(listed[1])
            if listed[1] not in self._failed:
                self._signs.append(Sign(SignKind.TEST_FAILED))
        return bool(total or listed)

    def _end_process(self, *, by_ctest: bool) -> bytes:
        """Parts a dead process's last words from what the shell and CI wrote after them, and returns the latter."""
        process, text, earlier = self._processes[-1], b"".join(self._held), self._held_signs
        self._held, self._held_bytes, self._held_signs = [], 0, []
        signs = find_signs(text)
        outside = [sign for sign in signs if sign.kind not in _OWN_WORDS]
        step_end = next((at for at, sign in enumerate(outside) if sign.kind is SignKind.STEP_BEGINS), len(outside))
        exit_sign = next((sign for sign in outside[:step_end] if sign.kind in _EXITS and sign.status), None)
        if exit_sign and exit_sign.kind is SignKind.DEATH:
            cut = exit_sign.offset
        else:
            cut = outside[0].offset if outside and not by_ctest else len(text)
        process.reader.take(text if process.reader.open is None else text[:cut])
        if process.reader.open is not None:
            status = exit_sign.status if exit_sign else None
            process.end = _end_by_status(status)
            later = Findings()
            later.add(text[cut:])
            self._findings += later.errors(self.binary)
            self._signs.append(Sign(SignKind.TEST_CRASHED, status=status))
        self._add_signs(earlier + [sign for sign in signs if sign.offset >= cut or sign.kind is SignKind.NOT_LOADED])
        return text[cut:]

    def _interrupt(self, test: str, signs: int, later_text: bytes) -> None:
        index = len(self._processes) - 1
        self._reading.keep(len(later_text) + len(self._processes[index].reader.capture.excerpt))
        self._interrupted.pop(test, None)  # the latest stays last
        self._interrupted[test] = _Interruption(index, signs, later_text, self._writer.begin().offset)
        self._output_ends[index] = self._interrupted[test].output_end
        self._started_again.discard(test)

    def _resume_if_nested(self, marker: Marker) -> bool:
        if not self._interrupted:
            return False
        name = marker.rest.split(", where ")[0].rsplit(" (", 1)[0].strip()
        outer = self._interrupted.get(name)
        if outer is None or not ends(marker, name) or self._processes[-1].reader.ran is None:
            return False
        if name in self._started_again and printed_ms(marker) is None:
            return False
        reader = self._processes[outer.process].reader
        reader.take(outer.later_text)
        for process in self._processes[outer.process + 1 :]:
            process.reader.finish(Outcome.CRASH, "")
            self._findings += process.reader.findings()
            for failure in (
                *process.reader.stray_failures,
                *(one for result in process.results for one in result.failures),
            ):
                reader.capture.add_failure(failure)
        del self._processes[outer.process + 1 :], self._signs[outer.signs :]
        while self._interrupted.popitem()[0] != name:
            pass
        while self._output_ends.popitem()[0] != outer.process:
            pass
        return True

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

    def _stopped_by_fail_fast(self, process: _Process) -> list[Result]:
        """After its first failure, --gtest_fail_fast skips each test at the line of its TEST, giving no reason."""
        first = next((at for at, result in enumerate(process.results) if result.outcome in FAILING), None)
        rest = [] if first is None else process.results[first + 1 :]
        lines = [(result.id.name, process.bare_skips.get(result.id.name)) for result in rest]
        if all(line for _, line in lines) and all(
            self._reading.declared_line(name) in (None, line) for name, line in lines
        ):
            return rest
        return []

    def _gap(self, index: int, *, died_in_test: bool) -> str:
        """Why the log does not show all of this process; empty if it does."""
        process = self._processes[index]
        reader, shown = process.reader, len(process.results)
        if reader.ran is not None:
            counted = max(reader.ran, reader.announced or 0)
            if shown < counted or reader.announced not in (None, reader.ran):
                return f"a process counted {count(counted, 'test')}, but the log shows the results of {shown:,}"
            return ""
        if reader.announced is None and not shown:
            only_listed = not self._failed.issuperset(process.listed)  # else it was merely printed again
            return "the log has only the closing list of a process's failures" if only_listed else ""
        if (lost := self._lost(index)) > 0 and died_in_test and process.end is not _UNKNOWN_END:
            return f"a process died in {process.results[-1].id.name}, and {count(lost, 'test')} never ran"
        if lost > 0:
            return f"the log ends early: a process has no summary, and {count(lost, 'test')} never ran"
        is_known_to_be_over = process.end is not _UNKNOWN_END or index < len(self._processes) - 1
        if died_in_test and is_known_to_be_over and reader.announced is not None:
            return ""
        return "the log ends early: a process has no summary"

    def _settle(self, index: int, died_in_test: bool, imported: Imported) -> None:
        process = self._processes[index]
        faults = [self._gap(index, died_in_test=died_in_test)]
        if stopped := self._stopped_by_fail_fast(process):
            for result in stopped:
                result.outcome, result.note = Outcome.NOT_RUN, "--gtest_fail_fast stopped before it"
            faults.append(f"the run stopped at its first failure, and {count(len(stopped), 'test')} never ran")
        imported.results += process.results
        for name in process.listed:
            if name not in self._failed:
                self._failed.add(name)
                note = "the log has only its name, in the closing list of failures"
                imported.results.append(Result(TestId(self.binary, name), Outcome.FAIL, note=note))
        failing = sum(result.outcome in FAILING for result in process.results)
        if strays := process.reader.stray_failures:
            faults.append(f"a failure outside any test: {strays[0]}")
        elif process.listed_count == 0 and not failing:
            faults.append("a process failed outside any test, and the log does not show why")
        elif (process.listed_count or 0) > max(failing, len(process.listed)):
            faults.append(f"a process counted {process.listed_count} failures, but the log names fewer")
        imported.errors += [RunError(self.binary, fault, process.reader.stray_output) for fault in faults if fault]
        imported.errors += process.reader.findings()
        if process.reader.ran == 0 and not process.shard:
            imported.problems.append(Problem("no-tests", f"{self.binary}: a program ran no test. Check its filter."))
        if process.shard:
            imported.shards.append(LoggedShard(self.binary, process.shard, [one.id.name for one in process.results]))

    def finish(self, end: ProcessEnd | None = None) -> Imported:
        """`end` is what CTest says of the last process."""
        self.feed(b"\n")
        self._end_process(by_ctest=end is not None)
        last = self._processes[-1]
        if (
            end
            and last.reader.open is not None
            and (end.signal or end.outcome is not Outcome.CRASH or not last.end.signal)
        ):
            last.end = end
        died = []
        for index, process in enumerate(self._processes):
            outcome, note, signal, ending = process.end
            died.append(process.reader.finish(outcome, note, signal, ms=0, ending=ending))
            if index in self._output_ends and (output := process.results[-1].output):
                process.results[-1].output = output._replace(length=self._output_ends[index] - output.offset)
        imported = Imported(errors=self._findings)
        for index, died_in_test in enumerate(died):
            self._settle(index, died_in_test, imported)
        if self._is_starting and not imported.errors:
            imported.errors.append(RunError(self.binary, "the log ends early: a process began, but shows no test"))
        self._writer.close()
        return imported
