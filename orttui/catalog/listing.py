"""Asks a gtest program for its cases. The answer is cached until the program changes."""

import contextlib
import re
import threading
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from orttui.catalog.environment import applied, environment_changes, native
from orttui.catalog.gtest_flags import read_flags
from orttui.catalog.gtest_json import load_gtest_json
from orttui.model.binary import Binary
from orttui.model.filter import literal
from orttui.model.late_regex import late_regex
from orttui.model.options import RunOptions
from orttui.model.text import decode, one_line
from orttui.system import cache
from orttui.system.files import stamp
from orttui.system.process import describe_exit, run_to_end, signal_name
from orttui.system.programs import is_being_written, is_native

Listing = dict[str, Any]
"""`names` and their places; `whole`, the reason to run it as one row; or `error` and `output`."""

OWN_PRINTER = "it does not print gtest's line for each test"
_OUTPUT_SHOWN = 8000
_OUTPUT_KEPT = 1 << 24
_TEXT_LISTING = late_regex(r"^(?:(\S+\.)|  (\S.*?))(?:  # .*)?$", re.MULTILINE)
# Crashes that end with an ordinary exit status.
_CRASH = late_regex(r"error while loading shared libraries|symbol lookup error|version `.*' not found|\w+Sanitizer")


class _Ended(NamedTuple):
    status: int
    stopped: bool
    output: str
    report: bytes | None


def parse_listing(text: str) -> Listing:
    names, lines, file_numbers = [], [], []
    files: dict[str, int] = {}
    for suite in load_gtest_json(text)["testsuites"]:
        for case in suite["testsuite"]:
            names.append(f"{suite['name']}.{case['name']}")
            file_numbers.append(files.setdefault(case.get("file", ""), len(files)))
            lines.append(case.get("line", 0))
    return {"names": names, "files": list(files), "file_numbers": file_numbers, "lines": lines}


def _printed_names(output: str) -> list[str]:
    """Good enough to tell which filters concern the program. A banner can look like a test, so they make no rows."""
    names, suite = [], ""
    for heading, case in _TEXT_LISTING.findall(output):
        suite = heading or suite
        if case and suite:
            names.append(suite + case)
    return names


def is_unsettled(listing: Listing) -> bool:
    """Whether the next try could go better with no change to the program."""
    return "error" in listing or "opaque" in listing


def _failed(why: str, output: str = "") -> Listing:
    return {"error": f"listing its tests failed: {why}", "output": output[-_OUTPUT_SHOWN:]}


@dataclass
class Question:
    """How one program is asked."""

    binary: Binary
    options: RunOptions
    timeout: float

    def __post_init__(self) -> None:
        launch = self.binary.launch
        self._changes = environment_changes(launch, self.options.environment, is_gtest=True)
        self._command = (*launch.command, *map(native, read_flags(self.options.arguments).others))
        settings = sorted((name, value) for name, value in self._changes.items() if value is not None)
        self._subject = (self._command, launch.folder, settings)

    def _run(self, flags: Sequence[str], cancel: threading.Event, timeout: float) -> _Ended:
        import tempfile  # a cached listing spares this slow import

        output = bytearray()

        def keep(data: bytes) -> None:
            output.extend(data)
            del output[:-_OUTPUT_KEPT]

        deadline = time.monotonic() + timeout
        with tempfile.TemporaryDirectory(prefix="orttui-") as scratch:
            report = Path(scratch, "list.json")
            status, stopped = run_to_end(
                [*self._command, *flags, f"--gtest_output=json:{report}"],
                self.binary.launch.folder,
                applied(self._changes),
                keep,
                lambda: cancel.is_set() or time.monotonic() > deadline,
            )
            written = report.read_bytes() if report.exists() else None
        # The text repeats what the report says, and is large.
        return _Ended(status, stopped, decode(bytes(output[-_OUTPUT_SHOWN:] if written else output)), written)

    def cached(self) -> Listing | None:
        # A wrapper script stays the same while the program behind it changes.
        native_program = is_native(Path(self.binary.path))
        return cache.load("listings", self._subject, self.binary.stamps) if native_program else None

    def _keep(self, listing: Listing) -> Listing:
        if stamp(self.binary.path) == self.binary.stamps[0]:
            cache.store("listings", self._subject, self.binary.stamps, listing)
        return listing

    def ask(self, cancel: threading.Event, earlier: Listing | None = None) -> Listing:
        """Starts the program. If it lists what it did `earlier`, that object comes back."""
        listing = self._ask(cancel, earlier)
        # No run should wait again and again for a program that CTest does not even run.
        lasting = not (self.binary.registered or cancel.is_set()) and is_unsettled(listing)
        return self._keep(listing) if lasting and not is_being_written(Path(self.binary.path)) else listing

    def _ask(self, cancel: threading.Event, earlier: Listing | None) -> Listing:
        if is_being_written(Path(self.binary.path)):
            return _failed("it is still being written, or was cut short")
        started = time.monotonic()
        try:
            status, stopped, output, report = self._run(["--gtest_list_tests"], cancel, self.timeout)
        except OSError as error:
            return _failed(f"{error.filename or self.binary.path}: {error.strerror}")
        if stopped:
            return _failed("cancelled" if cancel.is_set() else f"it hung for {self.timeout:g} s and timed out", output)
        # A shell passes on a signal as a status above 128, and a missing program as 126 or 127.
        if signal_name(status) or 126 <= status <= 159 or (status and _CRASH.search(output[-_OUTPUT_SHOWN:])):
            return _failed(f"it {describe_exit(status)}", output)
        if not report:
            return self._without_list(status, output, listed_before=earlier is not None)
        checksum = zlib.crc32(report)
        if earlier and earlier.get("checksum") == checksum:
            return earlier
        try:
            listing = parse_listing(report.decode(errors="replace"))
        except (ValueError, KeyError, TypeError) as error:
            return _failed(f"its list is not valid JSON ({error})", output)
        listing |= {"seconds": time.monotonic() - started, "checksum": checksum}
        if cache.load("own-printer", self._subject, None) and self._hides_markers(None, cancel):
            listing["whole"] = OWN_PRINTER
        return self._keep(listing)

    def _without_list(self, status: int, output: str, *, listed_before: bool) -> Listing:
        listing: Listing = {"names": _printed_names(output), "whole": "it does not list its tests as JSON"}
        if "[==========]" in output or not (status or listed_before):
            return self._keep(listing)
        last_words = one_line(output.strip().rpartition("\n")[2], 120)
        listing["whole"] = f"it {describe_exit(status)} when asked for its tests" + (
            f" ({last_words})" if last_words else ""
        )
        launch = self.binary.launch
        # With arguments of its own it is probably a tool that only links gtest. Else the cause may pass.
        may_pass = listed_before or launch.skip_code is not None or launch.skip_patterns or launch.requires
        if len(launch.command) > 1 and not may_pass:
            return self._keep(listing)
        return listing | {"opaque": True}

    def _hides_markers(self, name: str | None, cancel: threading.Event) -> bool:
        """Whether gtest's own report shows a run, of this test or of none, that the output does not."""
        flags = [f"--gtest_filter={native(literal(name))}", "--gtest_also_run_disabled_tests"] if name else []
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            timeout = (self.binary.launch.timeout or 600) if name else self.timeout
            ended = self._run(flags or ["--gtest_filter=-*"], cancel, timeout)
            if ended.stopped or not ended.report:
                return False
            if name is None:
                return "[==========] Running " not in ended.output
            suites = load_gtest_json(ended.report.decode(errors="replace"))["testsuites"]
            # A test that never started, as after a skip in a global environment, is dated 1970.
            ran = any(not case.get("timestamp", "").startswith("19") for one in suites for case in one["testsuite"])
            return ran and not re.search(r"\[(       OK |  SKIPPED )\] ", ended.output)
        return False

    def after_silence(self, listing: Listing, name: str, cancel: threading.Event) -> Listing:
        """The listing, marked to run whole if the program turns out to hide this test's markers."""
        if "whole" in listing or name not in listing.get("names", ()) or not self._hides_markers(name, cancel):
            return listing
        cache.store("own-printer", self._subject, None, True)
        return self._keep(listing | {"whole": OWN_PRINTER})
