"""How to run tests."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from orttui.model.errors import OrttuiError

# The largest seed that gtest accepts.
MAX_SEED = 99_999


class Shard(NamedTuple):
    """One of several equal parts of a run, counted from 1."""

    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @classmethod
    def parse(cls, text: str) -> "Shard":
        number, _, total = text.strip().partition("/")
        if not (number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total) <= 10_000):
            raise OrttuiError(f"{text!r} is not a shard. Write I/N with I from 1 to N, such as 2/4.")
        return cls(int(number), int(total))


class RunOptions(NamedTuple):
    """The settings and flags that say how the selected tests are run."""

    build: bool = True
    """Whether the build tool first brings the programs up to date."""
    jobs: int | None = None
    """None: as many as the cores and the GPUs have room for. A number also lets a program be split."""
    timeout: float | None = None
    """Seconds for one test. None: CTest's limit, else ten minutes. 0: no limit."""
    retries: int = 0
    repeat: int = 1
    until_failure: bool = False
    seed: int | None = None
    launcher: tuple[str, ...] = ()
    environment: Mapping[str, str] = {}
    arguments: tuple[str, ...] = ()
    """Added to the command of every gtest program."""
    preset: str = ""
    """A CMake test preset, for its environment, filter and limits."""
    labels: tuple[str, ...] = ()
    """Regular expressions. A test is selected if each matches one of its CTest labels."""
    shuffle: bool = False
    """Each process runs its tests in an order that follows from the seed."""
    batch: bool = False
    """Cases that CTest registers one by one may share a process."""
    split_suites: bool = False
    splittable: tuple[str, ...] = ()
    """Patterns of the suites whose tests may run in several processes at once."""
    run_disabled: bool = False
    allow_xpass: bool = False
    fail_flaky: bool = False
    require_provider: tuple[str, ...] = ()
    """The run is red unless some test is seen to run on each of these."""
    test_output_mb: int = 64
    run_output_mb: int = 1024

    @property
    def conditions(self) -> object:
        """What can change which tests a program has, and how they behave."""
        return dict(self.environment), self.arguments, self.preset


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(4)) % MAX_SEED + 1


def restored_options(stored: Mapping[str, Any]) -> RunOptions:
    """From the JSON that the history keeps of a run's options."""
    values = {name: stored[name] for name in RunOptions._fields if name in stored}
    plain: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    return RunOptions(**plain)
