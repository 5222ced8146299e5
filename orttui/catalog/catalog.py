"""Every test of a build."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from orttui.catalog.stamps import Stamps, stamps_of
from orttui.model.binary import Binary, Launch
from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.tests import TestCase, TestId
from orttui.model.text import count, some_names


@dataclass
class Catalog:
    """The binaries of a build, each with its tests."""

    binaries: list[Binary] = field(default_factory=list)
    ctest_failure: str = ""
    before: tuple[Launch, ...] = ()
    """The commands that CTestCustom.cmake wants run before the tests."""
    after: tuple[Launch, ...] = ()
    preset_problems: tuple[Problem, ...] = ()
    filtered_by: str = ""
    """The test preset whose filter has left registrations out."""

    def with_cases(
        self, cases: Iterable[TestCase], labels_of: Callable[[TestId], Iterable[str]] = lambda test: ()
    ) -> "Catalog":
        """A catalog of just these tests. Those that it lacks are known only from the source or from a log."""
        by_binary: dict[str, dict[str, TestCase]] = {}
        for case in cases:
            by_binary.setdefault(case.binary, {})[case.name] = case
        binaries = []
        for name, own in by_binary.items():
            known = self.by_name.get(name) or Binary(name, Launch(("",), ""))
            labelled = {
                test: known.launch._replace(labels=frozenset(labels))
                for test, case in own.items()
                if name not in self.by_name and (labels := labels_of(case.id))
            }
            places = [(case.file, case.line) for case in own.values()]
            binaries.append(
                replace(known, names=list(own), places=places, case_launches=known.case_launches | labelled)
            )
        return replace(self, binaries=binaries)

    @cached_property
    def by_name(self) -> dict[str, Binary]:
        return {binary.name: binary for binary in self.binaries}

    def cases(self) -> Iterator[TestCase]:
        for binary in self.binaries:
            for name, (file, line) in zip(binary.names, binary.places, strict=True):
                yield TestCase(binary.name, name, file, line)

    def compiled_cases(self) -> list[TestCase]:
        """All but the Python tests."""
        return [case for case in self.cases() if not self.by_name[case.binary].package]

    def case(self, test: TestId) -> TestCase | None:
        binary = self.by_name.get(test.binary)
        index = binary.index_of.get(test.name) if binary else None
        return TestCase(*test, *binary.places[index]) if binary and index is not None else None

    def is_registered(self, test: TestId) -> bool:
        return self.by_name[test.binary].is_registered(test.name)

    def stamps_now(self) -> Stamps:
        """As the programs are on disk, which may be newer than the listing."""
        return stamps_of(self.binaries)

    @cached_property
    def registered_total(self) -> int:
        """The number of tests in a whole run."""
        return sum(len(binary.names) - len(binary.left_out) for binary in self.binaries if binary.registered)

    @cached_property
    def binaries_by_file(self) -> dict[str, set[str]]:
        """The binaries that have tests of a source file, by its path as their programs list it."""
        found: dict[str, set[str]] = {}
        for binary in self.binaries:
            for file in {file for file, _ in binary.places}:
                found.setdefault(file, set()).add(binary.name)
        return found

    @property
    def errors(self) -> list[RunError]:
        """A program that CTest does not register is an error only in a run that asks for it."""
        broken = [binary for binary in self.binaries if binary.error and binary.registered]
        errors = [RunError(binary.name, binary.error, binary.error_output) for binary in broken]
        return errors + ([RunError("", self.ctest_failure)] if self.ctest_failure else [])

    def warnings(self, involved: Container[str] | None = None) -> list[Problem]:
        """Where orttui treats these binaries otherwise than a user of CTest would expect."""
        binaries = [binary for binary in self.binaries if involved is None or binary.name in involved]
        properties: dict[str, dict[str, None]] = {}
        reasons: dict[str, list[str]] = {}
        for binary in binaries:
            for launch in binary.launches:
                for name in launch.not_honoured:
                    properties.setdefault(name, {})[binary.name] = None
            if binary.unlistable:
                reasons.setdefault(binary.note, []).append(binary.name)
        return [
            *self.preset_problems,
            *(
                Problem("ctest-property", f"CTest's property {name} is not honoured ({some_names(users)}).")
                for name, users in properties.items()
            ),
            *(
                Problem("one-row", f"{some_names(names)}: run as one row and judged as CTest would, because {reason}.")
                for reason, names in reasons.items()
            ),
        ]

    def left_out(self) -> list[Problem]:
        """Names the built tests that CTest does not run."""
        names = [binary.name for binary in self.binaries if not (binary.registered or binary.package)]
        names += [
            f"{count(len(binary.left_out), 'case')} of {binary.name}" for binary in self.binaries if binary.left_out
        ]
        message = f"A whole run leaves out what CTest does not run: {', '.join(names)}."
        problems = [Problem("unregistered", message, "Ask for them with --binary or a filter.")] if names else []
        if files := sum(not binary.registered for binary in self.binaries if binary.package and binary.launch.labels):
            message = f"A whole run leaves out {count(files, 'Python test file')}."
            problems.append(Problem("unregistered", message, "Ask for them with --label python, --file or a filter."))
        return problems
