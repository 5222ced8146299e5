"""Asks a gtest program for its cases. The answer is cached until the program changes."""

import re
import tempfile
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.environment import applied, environment_changes, native
from orttui.catalog.gtest_flags import read_flags
from orttui.catalog.gtest_json import load_gtest_json
from orttui.model.binary import Binary
from orttui.model.errors import CancelledError
from orttui.model.options import RunOptions
from orttui.model.text import decode, one_line
from orttui.system import cache
from orttui.system.files import stamp
from orttui.system.process import describe_exit, run_to_end, signal_name
from orttui.system.programs import is_being_written, is_native

_OUTPUT_SHOWN = 8000
_OUTPUT_KEPT = 1 << 24
_TEXT_LISTING = re.compile(r"^(?:(\S+\.)|  (\S.*?))(?:  # .*)?$", re.MULTILINE)
# Crashes that end with an ordinary exit status.
_CRASH = re.compile(r"error while loading shared libraries|symbol lookup error|version `.*' not found|\w+Sanitizer")


@dataclass(frozen=True)
class Listing:
    """What a program answered when it was asked for its tests."""

    names: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    file_numbers: list[int] = field(default_factory=list)
    """For each name, the index of its file in `files`."""
    lines: list[int] = field(default_factory=list)
    why_one_row: str = ""
    """Why it must run as one row, if so."""
    may_list_later: bool = False
    """It refused to list, for a cause that may pass."""
    is_provisional: bool = False
    """pytest has not collected the Python file as it is now."""
    skipped: str = ""
    error: str = ""
    error_output: str = field(default="", compare=False)
    seconds: float = field(default=0.0, compare=False)

    @property
    def is_unsettled(self) -> bool:
        """Whether the next try could go better with no change to the program."""
        return bool(self.error) or self.may_list_later


class Answer(NamedTuple):
    """How the process that was asked for its tests ended."""

    status: int
    timed_out: bool
    report: str
    printed: bytes
    seconds: float

    @property
    def last_output(self) -> str:
        return decode(self.printed[-_OUTPUT_SHOWN:])


def parse_listing(text: str) -> Listing:
    names, lines, file_numbers = [], [], []
    files: dict[str, int] = {}
    for suite in load_gtest_json(text)["testsuites"]:
        for case in suite["testsuite"]:
            names.append(f"{suite['name']}.{case['name']}")
            file_numbers.append(files.setdefault(case.get("file", ""), len(files)))
            lines.append(case.get("line", 0))
    return Listing(names, list(files), file_numbers, lines)


def _printed_names(output: str) -> list[str]:
    """Good enough to tell which filters concern the program. A banner can look like a test, so they make no rows."""
    names, suite = [], ""
    for heading, case in _TEXT_LISTING.findall(output):
        suite = heading or suite
        if case and suite:
            names.append(suite + case)
    return names


def failed_listing(why: str, output: str = "") -> Listing:
    return Listing(error=f"listing its tests failed: {why}", error_output=output[-_OUTPUT_SHOWN:])


class ListCommand:
    """The command that lists one program's tests, and its cached answer."""

    def __init__(self, binary: Binary, options: RunOptions, timeout: float) -> None:
        self._binary, self._timeout = binary, timeout
        self._changes = environment_changes(binary.launch, options.environment, is_gtest=True)
        self._changes["GTEST_FILTER"] = None  # the list must have every case
        self._command = (*binary.launch.command, *map(native, read_flags(options.arguments).others))
        settings = sorted((name, value) for name, value in self._changes.items() if value is not None)
        self._key = ("listings", (self._command, binary.launch.folder, settings), binary.stamps)

    def cached(self) -> Listing | None:
        # A wrapper script stays the same while the program behind it changes.
        listing = cache.load(*self._key, Listing) if is_native(Path(self._binary.path)) else None
        # Nobody should wait again and again for a program that CTest does not even run.
        return None if listing and listing.is_unsettled and self._binary.registered else listing

    def run(self, cancel: threading.Event, earlier: Listing | None) -> Listing:
        """Starts the program. `earlier` is what these same files listed before."""
        if is_being_written(Path(self._binary.path)):
            return failed_listing("it is still being written, or was cut short")
        try:
            listing = self._run(cancel, listed_before=bool(earlier and earlier.files))
        except OSError as error:
            listing = failed_listing(f"{error.filename or self._binary.path}: {error.strerror}")
        if listing != earlier and stamp(self._binary.path) == self._binary.stamps[0]:
            cache.store(*self._key, listing)
        return listing

    def _ask(self, cancel: threading.Event) -> Answer:
        printed, started = bytearray(), time.monotonic()

        def keep(data: bytes) -> None:
            printed.extend(data)
            del printed[:-_OUTPUT_KEPT]

        with tempfile.TemporaryDirectory(prefix="orttui-") as scratch:
            file = Path(scratch, "list.json")
            status, stopped = run_to_end(
                [*self._command, "--gtest_list_tests", f"--gtest_output=json:{file}"],
                self._binary.launch.folder,
                applied(self._changes),
                keep,
                lambda: cancel.is_set() or time.monotonic() > started + self._timeout,
            )
            report = file.read_text("utf-8", "replace") if file.exists() else ""
        if cancel.is_set():
            raise CancelledError
        return Answer(status, stopped, report, bytes(printed), time.monotonic() - started)

    def _run(self, cancel: threading.Event, *, listed_before: bool) -> Listing:
        answer = self._ask(cancel)
        status, report, last_output = answer.status, answer.report, answer.last_output
        if answer.timed_out:
            return failed_listing(f"it hung for {self._timeout:g} s and timed out", last_output)
        # A shell passes on a signal as a status above 128, and a missing program as 126 or 127.
        if signal_name(status) or 126 <= status <= 159 or (status and _CRASH.search(last_output)):
            return failed_listing(f"it {describe_exit(status)}", last_output)
        is_launched = bool(self._binary.launch.program)
        if not report or (is_launched and status):
            return self._without_report(status, decode(answer.printed), listed_before=listed_before)
        try:
            listing = replace(parse_listing(report), seconds=answer.seconds)
        except (ValueError, KeyError, TypeError) as error:
            return failed_listing(f"its list is not valid JSON ({error})", last_output)
        # A launcher may start the program twice, start another too, or keep the output to itself.
        if is_launched and (names := _printed_names(decode(answer.printed))) != listing.names:
            return Listing(names + listing.names, why_one_row="its launcher does not print each of its tests once")
        return listing

    def _without_report(self, status: int, output: str, *, listed_before: bool) -> Listing:
        names = _printed_names(output)
        if "[==========]" in output or not (status or listed_before):
            return Listing(names, why_one_row="it does not list its tests as JSON")
        why = f"it {describe_exit(status)} when asked for its tests"
        if last_line := one_line(output.strip().rpartition("\n")[2], 120):
            why += f" ({last_line})"
        launch = self._binary.launch
        may_pass = listed_before or launch.skip_code is not None or launch.skip_patterns or launch.requires
        # With arguments of its own it is probably a tool that only links gtest. A launcher may fail after a good list.
        may_hide_cases = not names if launch.program else len(launch.command) == 1
        return Listing(names, why_one_row=why, may_list_later=bool(may_pass) or may_hide_cases)
