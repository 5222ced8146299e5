"""The lines of source that a failure points to, the likeliest first."""

import re
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.expect.crash import crash_of
from orttui.expect.summary import ASSERTION, TRACE, Place, summarise
from orttui.model.assertion import Form, assertion_of
from orttui.model.tests import Outcome, Result, TestCase, TestId
from orttui.model.text import decode, one_line
from orttui.read.frames import Frame, frame_to_show, is_library_file, own_frames

# glibc and glog write file:line. The C libraries of macOS and Windows write "file NAME, line N".
_FAILED_ASSERT = re.compile(r"(?P<file>[^\s\[(]{1,500}\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp))(?:, line |:)(?P<line>\d{1,9})")


def _frames(result: Result, backtrace: bytes) -> list[Frame]:
    """The debugger's, else those that the test printed. A sanitizer's last report is the one that ended it."""
    report = crash_of(result).report if result.failed_as is Outcome.CRASH else None
    printed = result.excerpt[report.start if report else 0 :]
    return own_frames(decode(backtrace), last_stack=True) or own_frames(printed)


def _place_of(frame: Frame) -> Place:
    return Place(one_line(f"{frame.number and '#'}{frame.number} {frame.function}", 200), frame.file, frame.line)


def let_an_exception_out(result: Result) -> bool:
    """GoogleTest caught it, and so knows no line."""
    return any(assertion_of(failure).form is Form.EXCEPTION for failure in result.failures[:1])


def _has_died(result: Result) -> bool:
    return result.failed_as is Outcome.CRASH or let_an_exception_out(result)


def preferred_file(case: TestCase | None, result: Result | None) -> str:
    """A crash matters where it happens. A failed check matters where the test makes it, not in a shared tester."""
    return case.file if case and result and result.failed_as is Outcome.FAIL and not _has_died(result) else ""


def frame_of_result(case: TestCase | None, result: Result, backtrace: bytes) -> Frame | None:
    return frame_to_show(_frames(result, backtrace), preferred_file(case, result))


def places_of_death(result: Result, backtrace: bytes) -> list[Place]:
    """Where in the user's code it crashed or threw: at a failed `assert`, and then along the stack."""
    places = list(map(_place_of, _frames(result, backtrace))) if _has_died(result) else []
    if result.failed_as is not Outcome.CRASH:
        return places
    found = _FAILED_ASSERT.search(crash_of(result._replace(excerpt=result.last_prints or result.excerpt)).words)
    if found and not is_library_file(found["file"]):
        places.insert(0, Place("failed assert", found["file"], int(found["line"])))
    return places


def _in_the_test(catalog: Catalog, case: TestCase, places: list[Place]) -> list[Place]:
    later = (other.line for other in catalog.cases() if other.file == case.file and other.line > case.line)
    end, name = min(later, default=2**31), Path(case.file).name
    return [place for place in places if Path(place.file).name == name and case.line <= place.line < end]


def failure_places(catalog: Catalog, test: TestId, result: Result | None, backtrace: bytes) -> list[Place]:
    """Where it died, then the test's own line: where it failed inside it, or else where it is declared."""
    case, own = catalog.case(test), []
    named = [place for place in summarise(result).places if not is_library_file(place.file)] if result else []
    frames = list(map(_place_of, _frames(result, backtrace))) if result else []
    if case and case.file:
        own = _in_the_test(catalog, case, named + frames)[:1] or [Place("test", case.file, case.line)]
    others = sorted((place for place in named if place.role != TRACE), key=lambda place: place.role != ASSERTION)
    return [*(places_of_death(result, backtrace) if result else ()), *own, *others, *frames]
