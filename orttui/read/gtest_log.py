"""Reads the console output of one or more gtest processes, one after the other."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.tests import FAILING, Result
from orttui.model.text import decode
from orttui.read.account import account_for
from orttui.read.findings import ReportScanner, ToolReport
from orttui.read.gtest_parallel import GtestParallel
from orttui.read.gtest_reader import STARTING, GtestReader, ends, printed_ms
from orttui.read.imported import Imported, LoggedShard, Reading
from orttui.read.markers import BANNER, FAILED, RULE, RUN, SKIPPED, Marker, MarkerScanner
from orttui.read.ranks import Piece, RankSorter
from orttui.read.records import How, ProcessEnd, ProcessRecord
from orttui.read.signs import Sign, SignKind, find_signs, signal_of

# A process prints these before its banner, so they are not the last words of the one before.
_NOTE = re.compile(
    rb"(?m)^(?:Note: (?:Google Test filter = |Randomizing tests' orders |This is test shard (\d{1,9}) of (\d{1,9})\.)"
    rb"|Running main\(\) from ).*\n"
)
_FILTER_NOTE = b"Note: Google Test filter = "
_BARE_SKIP = re.compile(rb"[^\n]*?[:(](\d{1,9})\)?: Skipped\s*")
_LISTED_COUNT = re.compile(r"(\d{1,9}) +tests?, +listed below")
_LISTED_NAME = re.compile(r"([^\s.]+\.\S.*?)(?:, +where .*| +\(\d+ +ms\))?\s*")
_MOST_HELD_BYTES = 32 << 20
_PROCESS_BYTES = 2000
# A test may print these itself before it dies.
_OWN_WORDS = (SignKind.LAST_WORDS, SignKind.SUSPECT, SignKind.NOT_LOADED, SignKind.SUITE_PASSED, SignKind.BUILD_COMMAND)
_EXITS = (SignKind.DEATH, SignKind.COMMAND_FAILED, SignKind.STEP_FAILED)


def _end_by_status(status: int | None) -> ProcessEnd:
    if signal := signal_of(status):
        return ProcessEnd(How.CRASHED, f"the process was killed by {signal}", signal=signal)
    if status:
        return ProcessEnd(How.CRASHED, f"the process ended in this test, and its command with status {status}")
    return ProcessEnd()


@dataclass
class _Process:
    """What has been read of one process so far."""

    reader: GtestReader
    shard: Shard | None
    signs: list[Sign] = field(default_factory=list)
    """Its tests' failures, and what the shell and CI wrote between its tests."""
    last_signs: list[Sign] = field(default_factory=list)
    """Those that follow its last output. They are void if it turns out to have gone on."""
    end: ProcessEnd = field(default_factory=ProcessEnd)
    last_reports: tuple[ToolReport, ...] = ()
    """What tools printed after the shell had reported its death."""
    inner_reports: tuple[ToolReport, ...] = ()
    """What tools printed in a second gtest inside one of its tests."""
    bare_skips: dict[str, int] = field(default_factory=dict)
    """For each test that was skipped with no reason and no output, the line that it names."""
    suite_is_skipped: bool = False
    listed: list[str] = field(default_factory=list)
    listed_count: int | None = None
    output_end: int | None = None
    """Where its open test's output ends, if another banner came during that test."""

    @property
    def is_alive(self) -> bool:
        return self.reader.open is not None or (self.reader.announced is not None and self.reader.counted is None)


class _Interruption(NamedTuple):
    """A test that was open when another banner came, with all that is needed to take it up again."""

    process: int
    later_text: bytes


class GtestLog:
    """A banner inside a test is either a second gtest within it or, after a crash, the next process.

    It is read as the next process, and folded back into the test if that test's end marker turns up.
    Text is held back likewise: only the next marker shows that a live process printed it, and not the shell or CI.
    """

    def __init__(self, binary: str, reading: Reading, failed: set[str]) -> None:
        """`failed` holds the names of the job's failing tests, and gains those that are read here."""
        self.binary = binary
        self._reading = reading
        self._failed = failed
        self._writer = reading.store.writer()
        self._scanner = MarkerScanner()
        self._ranks = RankSorter()
        self._parallel = GtestParallel(binary, reading)
        self._filters: set[str] = set()
        self._next_filter = ""
        self._summaries: set[str] = set()
        self._processes: list[_Process] = []
        self._interrupted: dict[str, _Interruption] = {}
        self._started_again: set[str] = set()
        self._held: list[bytes] = []
        self._held_bytes = 0
        self._held_signs: list[Sign] = []
        self._next_shard: Shard | None = None
        self._next_is_verbose = False
        self._is_starting = False
        """A process has printed what comes before its banner, but not yet the banner."""
        self.has_markers = False
        self._start_process()

    @property
    def is_running(self) -> bool:
        return self._processes[-1].is_alive

    @property
    def signs(self) -> list[Sign]:
        """What it found outside tests. Ask after `finish`."""
        return [sign for process in self._processes for sign in process.signs + process.last_signs]

    def _start_process(self) -> None:
        self._reading.keep(_PROCESS_BYTES)
        reader = GtestReader(self.binary, self._writer, self._reading.notices, self._reading.observing)
        if reader.log:
            reader.log.is_confirmed = self._next_is_verbose
        self._processes.append(_Process(reader, self._next_shard))
        self._next_shard, self._next_is_verbose = None, False

    def _note_results(self, process: _Process) -> None:
        for event in process.reader.new_events():
            if isinstance(event, Result):
                self._reading.keep_result(event)
                if event.outcome in FAILING:
                    self._failed.add(event.id.name)
                    self._reading.failed_places.update((failure.file, failure.line) for failure in event.failures)
                    process.signs += self._reading.in_order([Sign(SignKind.TEST_FAILED)])

    def feed(self, data: bytes) -> None:
        self._parallel.feed(data)
        self._take(self._ranks.sort(self._scanner.feed(data)))

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if isinstance(piece, bytes):
                self._take_text(piece)
            else:
                self._take_marker(piece)

    def _drop_note(self, note: re.Match[bytes]) -> bytes:
        if note[1] and 1 <= int(note[1]) <= int(note[2]) <= 10_000:
            self._next_shard = Shard(int(note[1]), int(note[2]))
        elif note[0].startswith(_FILTER_NOTE):
            self._next_filter = decode(note[0].removeprefix(_FILTER_NOTE)).strip()
        self._is_starting = self._is_starting or note[0].startswith(b"Note")  # main() may only list tests
        return b""

    def _take_text(self, text: bytes) -> None:
        if b"Note: " in text or b"Running main" in text:
            text = _NOTE.sub(self._drop_note, text)
        if self._reading.observing and self._reading.observing.patterns.confirms(text):
            self._next_is_verbose = True
        if not self.is_running:
            self._processes[-1].signs += self._reading.in_order(find_signs(text))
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
            later_text = self._end_process(by_ctest=False)
            if test is not None:
                self._interrupt(test, later_text)
            self._start_process()
            self._filters.add(self._next_filter)
            self._next_filter = ""
        elif marker.kind == BANNER and marker.rest in self._summaries and process.reader.counted is not None:
            return  # a script repeats the summary, with its time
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
            if marker.kind == BANNER and process.reader.announced is not None and process.reader.counted is None:
                self._summaries.add(marker.rest)
            if marker.kind == RUN and marker.rest in self._interrupted:
                self._started_again.add(marker.rest)
            if marker.kind in (RUN, BANNER) and process.reader.counted is not None:
                self._start_process()
            elif not self._resume_if_nested(marker) and marker.kind == FAILED and self._is_listed(marker):
                return
        self._processes[-1].reader.take(marker)
        self._note_results(self._processes[-1])

    def _is_listed(self, marker: Marker) -> bool:
        """Takes a line of the closing list of failures, which may be all that was pasted."""
        process = self._processes[-1]
        if process.is_alive:
            return False
        if total := _LISTED_COUNT.match(marker.rest):
            process.listed_count = int(total[1])
        elif listed := _LISTED_NAME.fullmatch(marker.rest):
            # Brief output, and a log cut at its start, show a test's end with no RUN.
            if listed[1] not in self._failed and process.reader.counted is None and printed_ms(marker) is not None:
                return False
            self._reading.keep(len(marker.rest) + 500)
            process.listed.append(listed[1])
            if listed[1] not in self._failed:
                process.signs += self._reading.in_order([Sign(SignKind.TEST_FAILED)])
        return bool(total or listed)

    def _end_process(self, *, by_ctest: bool) -> bytes:
        """Parts a dead process's last words from what the shell and CI wrote after them, and returns the latter."""
        process, text, earlier = self._processes[-1], b"".join(self._held), self._held_signs
        self._held, self._held_bytes, self._held_signs = [], 0, []
        signs = find_signs(text)
        outside = [sign for sign in signs if sign.kind not in _OWN_WORDS]
        step_end = next(
            (index for index, sign in enumerate(outside) if sign.kind is SignKind.STEP_BEGINS), len(outside)
        )
        exit_sign = next((sign for sign in outside[:step_end] if sign.kind in _EXITS and sign.status), None)
        if exit_sign and exit_sign.kind is SignKind.DEATH:
            cut = exit_sign.offset
        else:
            cut = outside[0].offset if outside and not by_ctest else len(text)
        process.reader.take(text if process.reader.open is None else text[:cut])
        crash = []
        if process.reader.open is not None:
            status = exit_sign.status if exit_sign else None
            later = ReportScanner()
            later.add(text[cut:])
            process.end, process.last_reports = _end_by_status(status), later.finish()
            crash.append(Sign(SignKind.TEST_CRASHED, status=status))
        after = [sign for sign in signs if sign.offset >= cut or sign.kind is SignKind.NOT_LOADED]
        process.last_signs = self._reading.in_order(crash + earlier + after)
        return text[cut:]

    def _interrupt(self, test: str, later_text: bytes) -> None:
        process = self._processes[-1]
        self._reading.keep(len(later_text) + len(process.reader.capture.excerpt))
        self._interrupted.pop(test, None)  # the latest stays last
        self._interrupted[test] = _Interruption(len(self._processes) - 1, later_text)
        process.output_end = self._writer.begin().offset
        self._started_again.discard(test)

    def _resume_if_nested(self, marker: Marker) -> bool:
        if not self._interrupted:
            return False
        name = marker.rest.split(", where ")[0].rsplit(" (", 1)[0].strip()
        outer = self._interrupted.get(name)
        if outer is None or not ends(marker, name) or self._processes[-1].reader.counted is None:
            return False
        if name in self._started_again and printed_ms(marker) is None:
            return False
        process = self._processes[outer.process]
        process.reader.take(outer.later_text)
        if process.reader.log:
            process.reader.log.end_test()  # its sessions were read as those of other tests, and so stay unknown
        process.end, process.last_signs, process.last_reports, process.output_end = ProcessEnd(), [], (), None
        while self._processes[-1] is not process:
            inner = self._processes.pop()
            record = inner.reader.finish()
            process.inner_reports += record.reports + inner.inner_reports
            for result in (*record.attempts, record.open_test):
                for failure in result.failures if result else ():
                    process.reader.capture.add_failure(failure)
            for failure in record.stray_failures:
                process.reader.capture.add_failure(failure)
        while self._interrupted.popitem()[0] != name:
            pass
        return True

    def _skipped_by_fail_fast(self, process: _Process, record: ProcessRecord) -> frozenset[str]:
        """After its first failure, --gtest_fail_fast skips each test at the line of its TEST, giving no reason."""
        from_first_failure = list(dropwhile(lambda result: result.outcome not in FAILING, record.attempts))
        names = [result.id.name for result in from_first_failure[1:]]
        if record.open_test or not all(name in process.bare_skips for name in names):
            return frozenset()
        if any(self._reading.declared_line(name) not in (None, process.bare_skips[name]) for name in names):
            return frozenset()
        return frozenset(names)

    def _record(self, process: _Process) -> ProcessRecord:
        record = process.reader.finish()
        self._note_results(process)
        if open_test := record.open_test:
            self._reading.keep_result(open_test)
            self._failed.add(open_test.id.name)
            if open_test.output and process.output_end is not None:
                output = open_test.output._replace(length=process.output_end - open_test.output.offset)
                open_test = open_test._replace(output=output)
        if process is self._processes[-1] and record.announced is None and not (record.attempts or open_test):
            # No program ran here, so a failure that a test has shown is a script's recap of it.
            shown = self._reading.failed_places
            strays = tuple(failure for failure in record.stray_failures if (failure.file, failure.line) not in shown)
            record = record._replace(stray_failures=strays)
        only_listed = tuple(name for name in dict.fromkeys(process.listed) if name not in self._failed)
        self._failed.update(only_listed)
        return record._replace(
            open_test=open_test,
            end=process.end,
            reports=process.inner_reports + process.last_reports + record.reports,
            failures_counted=process.listed_count,
            failures_listed=tuple(process.listed),
            only_listed=only_listed,
            skipped_by_fail_fast=self._skipped_by_fail_fast(process, record),
        )

    def finish(self, end: ProcessEnd | None = None) -> Imported:
        """`end` is what CTest says of the last process."""
        self.feed(b"\n")
        self._take(self._ranks.release())
        self._end_process(by_ctest=end is not None)
        last = self._processes[-1]
        # Behind a shell CTest sees only a failure, and the shell has named the signal.
        if end and (end.signal or end.how not in (How.EXITED, How.CRASHED) or not last.end.signal):
            last.end = end
        records = [self._record(process) for process in self._processes]
        self._writer.close()
        account = account_for(records)
        found = Imported(list(account.results), list(account.errors), filters=list(self._filters))
        found.extend(self._parallel.finish({result.id.name for result in found.results if result.outcome in FAILING}))
        for process, record in zip(self._processes, records, strict=True):
            if process.shard:
                names = [result.id.name for result in (*record.attempts, record.open_test) if result]
                found.shards.append(LoggedShard(self.binary, process.shard, names))
            elif record.counted == 0:
                found.problems.append(Problem("no-tests", f"{self.binary}: a program ran no test. Check its filter."))
        if self._is_starting and not found.errors:
            found.errors.append(RunError(self.binary, "the log ends early: a process began, but shows no test"))
        return found
