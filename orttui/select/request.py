"""A request for tests, as the command line and the screen make it."""

from pathlib import Path
from typing import NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.model.options import RunOptions, Shard
from orttui.model.tests import TestId
from orttui.select.criteria import positive_patterns, whole_groups


class Request(NamedTuple):
    """What the user asked for. Every criterion narrows the selection."""

    options: RunOptions = RunOptions()
    filter: str = ""
    find: str = ""
    tests: tuple[TestId, ...] | None = None
    groups: tuple[tuple[str, str], ...] = ()
    """Binaries and suites among `tests`, which stand for all that they hold when it runs."""
    binaries: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    changed_since: str | None = None
    affected_since: str | None = None
    affected_by: tuple[Path, ...] = ()
    commit: str | None = None
    """Its files count as changed."""
    top: int | None = None
    """Only so many of the likeliest tests."""
    failed: bool = False
    last: bool = False
    """The last run's tests, with its seed."""
    expected_failures: str = "run"
    """run, skip or only."""
    shard: Shard | None = None
    failures_first: bool = False
    fail_fast: bool = False
    seed: int | None = None
    """In place of a fresh one: the seed of an earlier run."""

    @property
    def only_affected(self) -> bool:
        return bool(self.affected_since or self.affected_by or self.commit)

    @property
    def by_source(self) -> bool:
        return bool(self.files or self.changed_since or self.only_affected)

    @property
    def names_tests(self) -> bool:
        """False if it leaves to CTest's registrations which tests there are, as a whole run does."""
        by_name = positive_patterns(self.filter) or self.find or self.binaries or self.options.labels
        return bool(by_name or self.by_source or self.failed or self.last or self.top) or self.tests is not None

    def for_tests(self, catalog: Catalog, tests: list[TestId]) -> "Request":
        return self._replace(tests=tuple(tests), groups=tuple(whole_groups(catalog, tests)))
