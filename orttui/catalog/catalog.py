"""Every test of a build."""

from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from orttui.model.binary import Binary, Launch
from orttui.model.events import RunError
from orttui.model.filter import Filter
from orttui.model.machine import Problem
from orttui.model.tests import TestCase, TestId
from orttui.model.text import count
from orttui.system.files import Stamp
from orttui.system.programs import program_stamps

_NAMES_SHOWN = 6


def some_names(names: Collection[str]) -> str:
    shown = ", ".join(list(names)[:_NAMES_SHOWN])
    return f"{shown} and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else shown


def positive_patterns(text: str) -> list[str]:
    """Those of a filter that name some tests, and so not `*`."""
    return [pattern for pattern in text.partition("-")[0].split(":") if pattern.strip("*.")]


def unmet_patterns(text: str, binaries: list[Binary]) -> list[Filter]:
    """Those that match no test that CTest runs, and so can only mean tests that it does not."""

    def is_met(pattern: Filter) -> bool:
        return any(
            any(map(one.is_registered, pattern.select(one.names + one.unlisted if one.unfollowed else one.names)))
            for one in binaries
            if one.registered
        )

    return [pattern for pattern in map(Filter, positive_patterns(text)) if not is_met(pattern)]


@dataclass
class Catalog:
    binaries: list[Binary] = field(default_factory=list)
    ctest_failure: str = ""
    before: tuple[Launch, ...] = ()
    """The commands that CTestCustom.cmake wants run before the tests."""
    after: tuple[Launch, ...] = ()
    preset_problems: tuple[Problem, ...] = ()
    filtered_by: str = ""
    """The test preset whose filter has left registrations out."""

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

    def is_registered(self, test: TestId) -> bool:
        return self.by_name[test.binary].is_registered(test.name)

    def stamps_now(self) -> dict[str, tuple[Stamp, ...]]:
        """By binary, as the programs are on disk, which may be newer than the listing."""
        stamps = program_stamps({binary.path for binary in self.binaries})
        return {binary.name: stamps[binary.path] for binary in self.binaries}

    @property
    def errors(self) -> list[RunError]:
        """A program that CTest does not register is an error only in a run that asks for it."""
        broken = [one for one in self.binaries if one.error and one.registered]
        errors = [RunError(one.name, one.error, one.error_output) for one in broken]
        return errors + ([RunError("", self.ctest_failure)] if self.ctest_failure else [])

    def warnings(self, involved: Container[str] | None = None) -> list[Problem]:
        """Where orttui treats these binaries otherwise than a user of CTest would expect."""
        binaries = [binary for binary in self.binaries if involved is None or binary.name in involved]
        properties: dict[str, dict[str, None]] = {}
        reasons: dict[str, list[str]] = {}
        for binary in binaries:
            for launch in (binary.launch, *binary.case_launches.values()):
                for name in launch.not_honoured:
                    properties.setdefault(name, {})[binary.name] = None
            if binary.unfollowed:
                reasons.setdefault(binary.note, []).append(binary.name)
        return [
            *self.preset_problems,
            *(
                Problem("ctest-property", f"CTest's property {name} is not honoured ({some_names(users)}).")
                for name, users in properties.items()
            ),
            *(
                Problem("one-row", f"{some_names(names)}: run as one row and judged as CTest would, since {reason}.")
                for reason, names in reasons.items()
            ),
        ]

    def left_out(self, selected: Container[str] = ()) -> list[Problem]:
        """Names the built tests that CTest does not run, but for the `selected` programs."""
        names = [binary.name for binary in self.binaries if not binary.registered and binary.name not in selected]
        names += [f"{count(len(one.left_out), 'case')} of {one.name}" for one in self.binaries if one.left_out]
        message = f"A whole run leaves out what CTest does not run: {', '.join(names)}."
        return [Problem("unregistered", message, "Ask for them with --binary or a filter.")] if names else []
