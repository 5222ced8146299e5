"""Why a test's process died: its signal, its last words and the sanitizer that ended it."""

import re
from typing import NamedTuple

from orttui.model.tests import Ending, Result
from orttui.read.capture import after_failures
from orttui.read.findings import Finding, findings_in
from orttui.read.signs import SHELL_DEATHS, SIGNALS

_SHELL_WORDS = {words: SIGNALS[number] for words, number in SHELL_DEATHS.items()} | {"Terminated": "SIGTERM"}
_SHELL = rf"(?:[^\n]{{1,200}}: line \d+: +\d+ (?=\w)(?P<job>))?(?P<words>{'|'.join(_SHELL_WORDS)})"
_SHELL_LINE = re.compile(rf"(?m)^{_SHELL}(?(job)|(?:: \d+| +\(core dumped\).*)?$)")
_HANDLER_LINE = re.compile(r"(?m)^\*\*\* (SIG[A-Z]+) received at")
# In a log, these follow the process's own output.
_DRIVER_LINE = re.compile(
    r"(?m)^(?:##\[|\++ \S*[/.]\w|\$ \S|g?make(?:\[\d+\])?: \*\*\*|ninja: build stopped|ERROR: Job failed"
    r"|(?:Error: )?(?:The p|P)rocess (?:completed|exited) with|Traceback \(most recent call last\))"
)
_REPORT_RULE = re.compile(r"(?m)^(?:\w+Sanitizer:DEADLYSIGNAL|={18,})$")
_FRAME = re.compile(
    r"Stack ?trace:$|\.\.\. Google Test internal frames|.*\[0x[0-9a-f]+\]$"
    r"|\s*(?:#\d+ +|(?:PC: )?@ +)?0x[0-9a-fA-F]+[: ]|\s*\S+\(\d+\): \S+$|\.\.\.$"
)
_UNCAUGHT = "terminate called "


class Crash(NamedTuple):
    """How a test's process died."""

    signal: str
    """As a run saw it, or as a shell named it in a log."""
    words: str
    """Its last line after any failure's message, without stack frames."""
    report: Finding | None

    @property
    def sanitizer(self) -> str:
        """For example `AddressSanitizer: heap-use-after-free`."""
        return f"{self.report.tool}: {self.report.kind}" if self.report else ""


def _fatal_report(output: str) -> Finding | None:
    fatal = [finding for finding in findings_in(output) if finding.is_fatal]
    opening = [finding for finding in fatal if not finding.closing]
    return next(reversed(opening or fatal), None)


def before_death(output: str) -> str:
    """Without what a sanitizer, a signal handler, a shell or CI wrote about the crash."""
    ends = [
        found.start() for pattern in (_SHELL_LINE, _HANDLER_LINE, _DRIVER_LINE) if (found := pattern.search(output))
    ]
    output = output[: min(ends, default=len(output))]
    if report := _fatal_report(output):
        # A closing line alone means that the excerpt starts inside the report.
        return "" if report.closing else _REPORT_RULE.sub("", output[: report.start])
    return output


def crash_of(result: Result) -> Crash:
    ending = after_failures(result.excerpt)
    lines = [line.strip() for line in before_death(ending).split("\n") if line.strip() and not _FRAME.match(line)]
    # The C++ runtime names the exception's type on one line, and its description on those after it.
    first = next((index for index, line in enumerate(lines) if line.startswith(_UNCAUGHT)), -1)
    shell, handler = _SHELL_LINE.search(result.excerpt), _HANDLER_LINE.search(result.excerpt)
    logged = handler[1] if handler else _SHELL_WORDS[shell["words"]] if shell else ""
    signal = result.signal or ("" if result.ending is Ending.EXITED else logged)
    return Crash(signal, " ".join(lines[first:]), _fatal_report(result.excerpt))
