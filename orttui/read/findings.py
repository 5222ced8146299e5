"""Finds what sanitizers, gmock's leak check and launchers report, which gtest's own results leave out."""

import re
from typing import NamedTuple

from orttui.model.lines import LineBuffer
from orttui.model.text import decode

# A search for these spares nearly all output the patterns.
_HINTS = (b"Sanitizer", b"runtime error: ", b"mock object", b"~~Dr.M~~")
_LAUNCHER_HINT = re.compile(rb"== (?<=[\d=]== )")
_VALGRIND = (
    r"Invalid (?:read|write|free)|Mismatched free|Conditional jump or move|Use of uninitialised|Syscall param"
    r"|Source and destination overlap|Possible data race|[\d,]+ [^\n]{0,80}are definitely lost in loss record"
)
# The tool, where the line doesn't name it; the line; and whether it only sums up earlier ones.
_REPORTS = (
    ("", r"(?:ERROR|WARNING|FATAL): (?P<tool>\w{1,30}Sanitizer): (?P<what>.*)", False),
    ("", r"^SUMMARY: (?P<tool>\w{1,30}Sanitizer): (?!\d+ byte)(?P<what>.*)", True),
    ("", r"^(?P<tool>\w{1,30}Sanitizer): (?P<what>reported [1-9].*)", True),
    ("LeakSanitizer", r"^SUMMARY: \w{1,30}Sanitizer: (?P<what>\d+ byte.*)", True),
    ("UndefinedBehaviorSanitizer", r"(?:\d|\)|<unknown>): runtime error: (?P<what>.*)", False),
    ("GoogleMock", r"ERROR: (?P<what>this mock object .{0,500}should be deleted but never is)", False),
    ("GoogleMock", r"ERROR: (?P<what>\d+ leaked mock objects?) found", True),
    ("Valgrind", rf"==\d+== (?P<what>(?:{_VALGRIND}).*)", False),
    ("Valgrind", r"==\d+== (?P<what>ERROR SUMMARY: [1-9].*)", True),
    ("Compute Sanitizer", r"^={9} (?P<what>(?:Invalid |Uninitialized |Leaked |Error: Race|Barrier err).*)", False),
    ("Compute Sanitizer", r"^={9} (?P<what>(?:ERROR|RACECHECK) SUMMARY: [1-9].*)", True),
    ("Dr. Memory", r"^~~Dr\.M~~ (?P<what>Error #\d+: .*)", False),
)
_ALWAYS_FATAL = ("AddressSanitizer", "HWAddressSanitizer", "MemorySanitizer")
_SIGNALS = ("SEGV", "BUS", "FPE", "ILL", "ABRT", "TRAP", "stack-overflow", "access-violation")
_KIND = re.compile(r"(?:attempting )?([\w-]*)")
_OUTPUT_BYTES = 8192
_MOST_FINDINGS = 20


class Finding(NamedTuple):
    """The first line of what a sanitizer or another checking tool reports."""

    tool: str
    what: str
    start: int
    """Where its line starts."""
    closing: bool
    """It only sums up earlier ones."""

    @property
    def kind(self) -> str:
        """For example `heap-use-after-free`."""
        found = _KIND.match(self.what)
        return found[1] if found else ""

    @property
    def is_signal(self) -> bool:
        """The sanitizer merely caught a crash that happens without it too."""
        return self.kind in _SIGNALS

    @property
    def is_fatal(self) -> bool:
        return self.tool in _ALWAYS_FATAL or self.is_signal


def findings_in(text: str) -> list[Finding]:
    found = (
        Finding(tool or match["tool"], match["what"], text.rfind("\n", 0, match.start()) + 1, closing)
        for tool, pattern, closing in _REPORTS
        for match in re.finditer(pattern, text, re.MULTILINE)
    )
    return sorted(found, key=lambda finding: finding.start)


class ToolReport(NamedTuple):
    """A finding, with the test during which it was printed and the text that follows it."""

    finding: Finding
    test: str
    output: bytes


class ReportScanner:
    """Finds the tools' reports in one process's output, of any size and in any chunks."""

    def __init__(self) -> None:
        self._reports: list[ToolReport] = []
        self._lines = LineBuffer()
        self._test = ""
        self._last_is_open = False

    def add(self, data: bytes, test: str = "") -> None:
        """`test` is the one that is running, if any."""
        if test != self._test:
            self._scan(self._lines.flush())
            self._test, self._last_is_open = test, False
        self._scan(self._lines.feed(data))

    def finish(self) -> tuple[ToolReport, ...]:
        self._scan(self._lines.flush())
        return tuple(self._reports)

    def _scan(self, lines: bytes) -> None:
        if not lines:
            return
        if self._last_is_open:
            last = self._reports[-1]
            self._reports[-1] = last._replace(output=last.output + lines[: _OUTPUT_BYTES - len(last.output)])
        hinted = any(hint in lines for hint in _HINTS) or _LAUNCHER_HINT.search(lines)
        if not hinted or len(self._reports) >= _MOST_FINDINGS:
            return
        text = decode(lines)
        for finding in findings_in(text):
            sums_up = finding.closing and any(report.finding.tool == finding.tool for report in self._reports)
            if len(self._reports) < _MOST_FINDINGS and not sums_up:
                output = text[finding.start : finding.start + _OUTPUT_BYTES].encode()[:_OUTPUT_BYTES]
                self._reports.append(ToolReport(finding, self._test, output))
                self._last_is_open = True
