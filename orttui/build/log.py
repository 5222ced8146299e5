"""Reads what a build prints: its progress, its errors, and whether it had anything to do."""

import re
from typing import NamedTuple

from orttui.model.lines import LineBuffer
from orttui.model.tests import Failure
from orttui.model.text import decode

_COMPILER_ERROR = re.compile(
    r"(?:CMake Error at )?(.+?)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)?\) ?)(?:: (?:fatal )?error\b:? ?(.*)| \(\w+\):)"
)
_STEP = re.compile(r"\[ *(?:\d+/\d+|\d+%)\]")
# A build with nothing to do prints these too.
_ROUTINE = re.compile(
    r"^\s*$|Re-checking globbed directories|no work to do|Built target |Consolidate compiler generated dependencies"
    r"|Scanning dependencies of|(?:Entering|Leaving) directory|Nothing to be done|is up to date"
    r"|^MSBuild version|\.vcxproj -> "
)
_MOST_ERRORS = 100


class BuildOutput(NamedTuple):
    """What a build has just printed."""

    step: str
    """The latest line of progress, such as `[12/40] Building a.o`."""
    messages: list[str]
    """The new lines that are neither progress nor routine, such as a compiler's warnings."""


class BuildLog:
    """Follows the output of the build tool."""

    def __init__(self) -> None:
        self.errors: list[Failure] = []
        self._step = ""
        self._lines = LineBuffer()

    def add(self, data: bytes) -> BuildOutput | None:
        """None if this shows no work."""
        lines = [line for line in decode(self._lines.feed(data)).split("\n") if not _ROUTINE.search(line)]
        messages = []
        for line in lines:
            if _STEP.match(line):
                self._step = line
                continue
            messages.append(line)
            if (error := _COMPILER_ERROR.match(line[:2000])) and len(self.errors) < _MOST_ERRORS:
                self.errors.append(Failure(error[4] or "CMake error", error[1], int(error[2] or error[3])))
        return BuildOutput(self._step, messages) if lines else None
