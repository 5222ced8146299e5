"""What the controller tells a front end. An event hands its contents over: the sender no longer changes them."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from orttui.build.log import BuildOutput
from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import ResultTree
from orttui.model.events import RunError, RunEvent
from orttui.model.machine import Gpu, Problem
from orttui.model.report import Report
from orttui.model.tests import Failure, Judged, OutputRef


class Busy(NamedTuple):
    """The controller has begun this activity."""

    activity: str


class Idle(NamedTuple):
    """Nothing is in progress or waiting."""


class Refused(NamedTuple):
    """Work other than a run could not be done."""

    message: str


class TestsListed(NamedTuple):
    """The first listing, with no results yet."""

    catalog: Catalog
    tree: ResultTree
    drawn: threading.Event
    """To set once it is on screen. Reading the results before that would delay it."""


class Loaded(NamedTuple):
    """All that the history and the machine say of the build."""

    catalog: Catalog
    tree: ResultTree
    report: Report | None
    search: str
    """The filter or the words of the last run."""
    searches: list[str]
    earlier_errors: list[RunError]
    problems: list[Problem]


class Relisted(NamedTuple):
    """Programs have changed, but have the same tests as before."""

    catalog: Catalog


class RanElsewhere(NamedTuple):
    """What another orttui has added to the history."""

    results: list[Judged]
    report: Report | None
    earlier_errors: list[RunError]


class LoadFailed(NamedTuple):
    """The tests or their earlier results could not be read."""

    message: str


class GpusRead(NamedTuple):
    """The GPUs, with their free memory now."""

    gpus: list[Gpu]


class ProgramsChanged(NamedTuple):
    """The `program_id` of each binary, as its files are now."""

    program_ids: dict[str, int]


class WatchChanged(NamedTuple):
    """Watching has been turned on or off."""

    mode: str
    """programs, sources, or empty."""
    warning: str = ""


class BuildsPending(NamedTuple):
    """The binaries that have not been built since a save, and those whose last build failed."""

    unbuilt: frozenset[str] = frozenset()
    failed: frozenset[str] = frozenset()


class BuildStarted(NamedTuple):
    """The build tool is about to run, or to wait for its turn."""

    log: OutputRef


class BuildWaiting(NamedTuple):
    """Another build is running in the folder."""

    other_build: str


class BuildEnded(NamedTuple):
    """The build tool has ended. A cancelled build has not failed."""

    failed: bool
    errors: list[Failure]


class RunWaiting(NamedTuple):
    """The likeliest tests have run. The run starts again when the other programs are built."""


class RunEnded(NamedTuple):
    """A request has been dealt with, whether or not any test ran."""

    report: Report
    """It has no run number if it never started."""
    earlier_errors: list[RunError] | None = None
    cause: Exception | None = None
    """What kept it from starting."""


class TaskEnded(NamedTuple):
    """A task such as a bisection has its answer."""

    then: Callable[[], object]
    """For the front end to call."""


Event = (
    Busy | Idle | Refused | TaskEnded
    | TestsListed | Loaded | Relisted | RanElsewhere | LoadFailed | GpusRead | ProgramsChanged | WatchChanged
    | BuildsPending | BuildStarted | BuildWaiting | BuildOutput | BuildEnded
    | RunEvent | RunWaiting | RunEnded
)  # fmt: skip
