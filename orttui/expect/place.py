"""Where in a test a failure happened, in terms that outlast edits to the rest of its file."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from orttui.expect.outline import Function, Outline, Span, squeezed
from orttui.model.assertion import assertion_of
from orttui.model.errors import OrttuiError
from orttui.model.tests import Failure, Result
from orttui.system.files import modified_ns, read_text

_LARGEST_SOURCE = 1 << 24
_FILE_NAME = re.compile(r"\w[\w.+-]{0,200}$")
_SOURCE_SUFFIX = re.compile(r"(?i)\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|hip|inc|inl|ipp|mm)$")
_PRINTS_ITS_ARGUMENTS = re.compile(
    r"EXPECT_(?:TRUE|FALSE|NEAR|THAT|(?:STR|STRCASE|FLOAT_|DOUBLE_)?(?:EQ|NE|[LG][TE]))\("
)
_TEST_HEAD = re.compile(r"\w*TEST(?:_[FP])?\s*\(")
_MACRO_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")


class CheckPlace(NamedTuple):
    """The file and the line are the failure's own. The rest is known only where the source is."""

    file: str = ""
    """Without its folder."""
    line: int = 0
    function: str = ""
    statement: str = ""
    after: str = ""
    """A line that occurs once in the function. Of the checks written as `statement`, this is the first below it."""
    nth: int = 1
    of: int = 1
    """How many checks of the function are written as `statement`."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.file, self.function, self.statement, self.nth

    def __str__(self) -> str:
        among = f" (check {self.nth} of {self.of} alike)" if self.of > 1 else ""
        return (f"{self.file}:{self.line}" if self.line else self.file) + among


def _could_print(check: Span, failure: Failure) -> bool:
    """False shows that the file is not the one that was compiled."""
    code = squeezed(check.text)
    if not _PRINTS_ITS_ARGUMENTS.match(code):
        return True
    operands = assertion_of(failure).operands
    if _MACRO_NAME.search(check.text.partition("(")[2]):  # gtest may print what a macro expands to
        return bool(operands)
    return bool(operands) and all(squeezed(operand.expression) in code for operand in operands)


def _check_at(function: Function, line: int, failure: Failure) -> Span | None:
    """Compilers differ on which line of a long call they name."""
    fitting = [check for check in function.checks if check.first <= line <= check.last and _could_print(check, failure)]
    return min(fitting, key=lambda check: ";" in check.text, default=None)  # a macro may wrap statements


class _Found(NamedTuple):
    """A failure's check in the source."""

    path: Path
    outline: Outline
    function: Function
    check: Span


class Sources:
    """Finds checks in the source files on this machine. Each file is read once."""

    def __init__(self, folders: Iterable[Path] = (), built_ns: Callable[[str], int] = lambda binary: 0) -> None:
        """`built_ns` tells when a binary was built, or 0 if that is not known."""
        self._folders = list(folders)
        self._built_ns = built_ns
        self._outlines: dict[str, tuple[Path, Outline] | None] = {}

    def _read(self, file: str) -> tuple[Path, Outline] | None:
        """Another machine's path is tried with fewer and fewer of its folders."""
        parts = re.split(r"[/\\]+", file)
        tails = [file, *("/".join(parts[start:]) for start in range(1, len(parts)))]
        for path in (folder / tail for tail in tails for folder in self._folders):
            try:
                if os.path.isfile(path) and path.stat().st_size <= _LARGEST_SOURCE:  # noqa: PTH113 - it never raises
                    return path, Outline(read_text(path).replace("\r\n", "\n"))
            except (OSError, OrttuiError):
                continue
        return None

    def _find(self, failure: Failure) -> _Found | None:
        if failure.file not in self._outlines:
            self._outlines[failure.file] = self._read(failure.file) if _SOURCE_SUFFIX.search(failure.file) else None
        read = self._outlines[failure.file]
        function = read and read[1].function_at(failure.line)
        check = function and _check_at(function, failure.line, failure)
        return _Found(*read, function, check) if read and function and check else None

    def place_of(self, failure: Failure) -> CheckPlace:
        name = _FILE_NAME.search(failure.file)
        place = CheckPlace(name[0] if name else "", failure.line)
        if not (found := self._find(failure)):
            return place
        _, _, function, check = found
        alike = function.checks_like(check.text)
        after = function.step_before(check)
        return CheckPlace(place.file, place.line, function.head, check.text, after, alike.index(check) + 1, len(alike))

    def may_be_at(self, recorded: CheckPlace, failure: Failure, result: Result) -> bool:
        """True unless the failure is shown to be somewhere else. A line's number alone never shows that."""
        if not recorded.file or not (now := self.place_of(failure)).file:
            return True
        same_file = recorded.file.lower() == now.file.lower()
        if not (found := self._find(failure)):
            return same_file
        if not recorded.statement:
            other = _check_at(found.function, recorded.line, failure)
            return same_file and (
                other in (None, found.check) or other not in found.function.checks_like(now.statement)
            )
        in_function = squeezed(recorded.function) == squeezed(now.function)
        renamed = same_file and squeezed(recorded.function) not in found.outline.heads
        if (in_function or renamed) and _is_recorded_check(recorded, now, found):
            return True
        # A file that is newer than the program may have another check on the line that the program names.
        return (
            same_file and _suggests_edit(recorded, now) and modified_ns(found.path) > self._built_ns(result.id.binary)
        )


NO_SOURCES = Sources()


def _suggests_edit(recorded: CheckPlace, now: CheckPlace) -> bool:
    """The line is the recorded one, or it holds another macro, or it lies in another test."""
    macros = {squeezed(place.statement).partition("(")[0] for place in (recorded, now)}
    tests = {squeezed(place.function) for place in (recorded, now) if _TEST_HEAD.match(place.function)}
    return recorded.line == now.line or len(macros) > 1 or len(tests) > 1


def _is_recorded_check(recorded: CheckPlace, now: CheckPlace, found: _Found) -> bool:
    alike = found.function.checks_like(recorded.statement)
    if not alike:  # the check itself was rewritten
        return squeezed(recorded.after) == squeezed(now.after)
    step = found.function.line_of(recorded.after)
    if step and (following := next((check for check in alike if check.first > step), None)):
        return following == found.check
    return len(alike) == recorded.of and alike[recorded.nth - 1 : recorded.nth] == [found.check]
