"""Every test of a build."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from orttui.catalog.listing import list_cases
from orttui.detect.settings import Settings
from orttui.model.binary import Binary
from orttui.model.events import RunError
from orttui.model.tests import TestCase, TestId
from orttui.system.files import Stamp
from orttui.system.process import usable_cores
from orttui.system.programs import program_stamps


@dataclass
class Catalog:
    binaries: list[Binary] = field(default_factory=list)
    ctest_failure: str = ""

    @cached_property
    def by_name(self) -> dict[str, Binary]:
        return {binary.name: binary for binary in self.binaries}

    def cases(self) -> Iterator[TestCase]:
        for binary in self.binaries:
            for name, (file, line) in zip(binary.names, binary.places, strict=True):
                yield TestCase(binary.name, name, file, line)

    def case(self, test: TestId) -> TestCase | None:
        binary = self.by_name.get(test.binary)
        index = binary.index_of.get(test.name) if binary else None
        return TestCase(*test, *binary.places[index]) if binary and index is not None else None

    def stamps_now(self) -> dict[str, tuple[Stamp, ...]]:
        """By binary, as the programs are on disk, which may be newer than the listing."""
        stamps = program_stamps(binary.path for binary in self.binaries)
        return {binary.name: stamps[binary.path] for binary in self.binaries}

    @property
    def errors(self) -> list[RunError]:
        errors = [RunError(one.name, one.error, one.error_output) for one in self.binaries if one.error]
        return errors + ([RunError("", self.ctest_failure)] if self.ctest_failure else [])


def list_all(
    binaries: list[Binary], settings: Settings, cancel: threading.Event, progress: Callable[[str], object]
) -> None:
    def list_one(binary: Binary) -> None:
        if not cancel.is_set():
            progress(binary.name)
            list_cases(binary, settings.run.environment, settings.list_timeout, cancel)

    wanted = [binary for binary in binaries if binary.is_gtest and binary.built]
    if len(wanted) == 1:
        list_one(wanted[0])
    elif wanted:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(8, max(2, usable_cores()))) as pool:
            try:
                list(pool.map(list_one, wanted))
            except BaseException:
                cancel.set()
                raise
