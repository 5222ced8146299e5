"""What the controller tells a front end. An event hands its contents over: the sender no longer changes them."""

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.model.events import RunError, TestRequeued, TestStarted, TestWithdrawn
from orttui.model.machine import Gpu, Problem
from orttui.model.report import Report
from orttui.model.tests import Failure, Judged, OutputRef, TestId

if TYPE_CHECKING:
    from orttui.workspace.result_tree import ResultTree


class Busy(NamedTuple):
    activity: str


class Idle(NamedTuple):
    """Nothing is in progress or waiting."""


class Refused(NamedTuple):
    """Work that is no run could not be done."""

    message: str


class TestsListed(NamedTuple):
    catalog: Catalog
    tree: "ResultTree"
    """With no results yet."""
    drawn: threading.Event
    """To set once it is on screen. Reading the results before that would delay it."""


class Loaded(NamedTuple):
    """All that the history and the machine say of the build."""

    catalog: Catalog
    tree: "ResultTree"
    report: Report | None
    search: str
    """The filter or the words of the last run."""
    searches: list[str]
    earlier_errors: list[RunError]
    problems: list[Problem]


class RanElsewhere(NamedTuple):
    """What another orttui has added to the history."""

    results: list[Judged]
    report: Report | None
    earlier_errors: list[RunError]


class LoadFailed(NamedTuple):
    message: str


class GpusRead(NamedTuple):
    gpus: list[Gpu]


class ProgramsChanged(NamedTuple):
    times: dict[str, int]


class WatchChanged(NamedTuple):
    mode: str
    """programs, sources, or empty."""
    warning: str = ""


class BuildsOwed(NamedTuple):
    programs: frozenset[str]
    failed: bool
    problems: list[Problem]


class BuildStarted(NamedTuple):
    output: OutputRef


class BuildPrinted(NamedTuple):
    data: bytes
    step: str


class BuildEnded(NamedTuple):
    failed: bool
    errors: list[Failure]


class RunStarted(NamedTuple):
    tests: list[TestId]
    seed: int
    workers: int
    remembered_ms: Mapping[TestId, int]
    problems: list[Problem]
    reasons: Mapping[TestId, str]
    """Why a change selected each test."""
    thread_limits: Mapping[str, str]


class RoundStarted(NamedTuple):
    round: int


class RunEnded(NamedTuple):
    report: Report
    """It has no run number if it never started."""
    earlier_errors: list[RunError] | None = None
    cause: Exception | None = None
    """What kept it from starting."""


class ErrandEnded(NamedTuple):
    then: Callable[[], object]
    """For the front end to call."""


Event = (
    Busy | Idle | Refused | ErrandEnded
    | TestsListed | Loaded | RanElsewhere | LoadFailed | GpusRead | ProgramsChanged | WatchChanged
    | BuildsOwed | BuildStarted | BuildPrinted | BuildEnded
    | RunStarted | RoundStarted | TestStarted | TestRequeued | TestWithdrawn | Judged | RunError | RunEnded
)  # fmt: skip
