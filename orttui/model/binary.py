"""A test program and how to start it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from orttui.model.filter import suite_sizes
from orttui.model.names import is_disabled


def program_id(stamps: tuple[tuple[int, ...], ...]) -> int:
    """A number that changes whenever a program or one of its libraries is replaced, even by an older file."""
    return int.from_bytes(hashlib.sha256(repr(stamps).encode()).digest()[:7])


class Launch(NamedTuple):
    """A command with the CTest properties that govern it."""

    command: tuple[str, ...]
    folder: str
    environment: tuple[tuple[str, str | None], ...] = ()
    """None unsets a variable."""
    timeout: float | None = None
    """0: no limit."""
    serial: bool = False
    locks: frozenset[str] = frozenset()
    disabled: bool = False
    will_fail: bool = False
    skip_code: int | None = None
    pass_patterns: tuple[str, ...] = ()
    fail_patterns: tuple[str, ...] = ()
    skip_patterns: tuple[str, ...] = ()
    depends: frozenset[str] = frozenset()
    sets_up: frozenset[str] = frozenset()
    requires: frozenset[str] = frozenset()
    cleans_up: frozenset[str] = frozenset()
    processors: int = 1
    """How many of the run's workers it occupies."""
    labels: frozenset[str] = frozenset()
    required_files: tuple[str, ...] = ()
    timeout_patterns: tuple[str, ...] = ()
    timeout_after_match: float = 0.0
    refusal: str = ""
    """Why CTest would not start it."""
    not_honoured: tuple[str, ...] = ()
    """The names of its properties that CTest acts on and orttui does not."""
    run_disabled: bool = False
    """It asks gtest for the DISABLED_ tests too."""
    repeat: int = 1
    """How often it asks gtest to run each test."""
    case: str = ""
    """The one case that it stands for, where CTest's verdict on the process is that case's outcome."""
    program: str = ""
    """The gtest program that it starts through a launcher or a wrapper script, if so."""
    launcher_files: tuple[str, ...] = ()
    """The programs and scripts through which it starts `program`."""

    @property
    def path(self) -> str:
        return self.program or self.command[0]

    @property
    def reads_output(self) -> bool:
        return bool(self.pass_patterns or self.fail_patterns or self.skip_patterns or self.timeout_patterns)

    @property
    def overrides_status(self) -> bool:
        """Whether CTest can pass it though it fails."""
        return self.will_fail or bool(self.pass_patterns)

    @property
    def judges_process(self) -> bool:
        """Whether CTest's verdict depends on what else shares the process."""
        return self.reads_output or self.will_fail or self.skip_code is not None


class PythonPackage(NamedTuple):
    """The package of a build that its Python tests import."""

    folder: str
    target: str
    """The target that makes it."""
    copies: tuple[tuple[str, tuple[str, ...]], ...]
    """Paths in the build, each with the paths in the source tree that it may be a copy of."""


@dataclass(eq=False)
class Binary:
    """A program as CTest registers it, or a Python test file, with its tests. A program registered twice is two."""

    name: str
    launch: Launch
    filter: str = ""
    """The gtest filter that CTest registered it with."""
    shard: tuple[int, int] | None = None
    """The index and the total of the gtest shard that CTest registered it with."""
    case_launches: dict[str, Launch] = field(default_factory=dict)
    """By gtest filter, where CTest registers each case on its own."""
    by_case: bool = False
    """CTest runs only the cases in `case_launches`."""
    registrations: dict[str, Launch] = field(default_factory=dict)
    """By CTest's name, as they were written. They run so if the program cannot be followed case by case."""
    is_gtest: bool = False
    built: bool = True
    registered: bool = True
    """False for a gtest program that the build's CTest files leave out. It runs only when asked for."""
    note: str = ""
    """Why a gtest program runs whole, as one row."""
    unlistable: bool = False
    """It runs as one row because it cannot be listed, and not because of how CTest registers it."""
    cases_unknown: bool = False
    """It runs as one row and printed no names either, so any filter might match its cases."""
    left_out: frozenset[str] = frozenset()
    """Those of its cases that no registration runs. They run only when asked for."""
    names: list[str] = field(default_factory=list)
    """Its gtest cases; or just its own name if it has none, isn't built or can't be listed."""
    places: list[tuple[str, int]] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    """Cases in the program that have no row here: CTest's filter leaves them out, or it runs whole."""
    namesakes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each row of cases that share a name, all of those rows. Only the first has gtest's own name."""
    libraries: tuple[str, ...] = ()
    """The paths of the build's shared libraries that it links or may load, and of its launchers and helpers."""
    package: PythonPackage | None = None
    """What it tests, if it is a Python test file."""
    is_provisional: bool = False
    """Its rows come from its source or an earlier listing. pytest must collect it before it runs."""
    skipped: str = ""
    """Why the whole Python file is skipped."""
    stamps: tuple[tuple[int, ...], ...] = ((),)
    """The stamps of the program and then of its libraries, from when it was listed."""
    start_seconds: float = 0.0
    error: str = ""
    error_output: str = ""

    @property
    def path(self) -> str:
        return self.launch.path

    @cached_property
    def program_id(self) -> int:
        return program_id(self.stamps)

    @cached_property
    def suite_sizes(self) -> dict[str, int]:
        return suite_sizes(self.names + self.unlisted)

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @property
    def launches(self) -> set[Launch]:
        return {self.launch, *self.case_launches.values()}

    @property
    def may_come_from_fixture(self) -> bool:
        """Whether a CTest fixture may be what builds its program."""
        return bool(self.launch.requires) and not self.is_gtest

    def launch_of(self, name: str) -> Launch:
        return self.case_launches.get(name, self.launch)

    def gtest_name(self, name: str) -> str:
        return self.namesakes.get(name, (name,))[0]

    def with_namesakes(self, names: Sequence[str]) -> list[str]:
        """No filter can tell cases with one name apart, so they run together."""
        return list(dict.fromkeys(row for name in names for row in self.namesakes.get(name, (name,))))

    def is_registered(self, name: str) -> bool:
        return self.registered and name not in self.left_out

    def is_whole_registration(self, names: Sequence[str]) -> bool:
        """Whether these are just the cases that its registered command runs."""
        if self.case_launches or self.shard:
            return False
        return set(names) == {name for name in self.names if self.launch.run_disabled or not is_disabled(name)}
