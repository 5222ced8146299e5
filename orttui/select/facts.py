"""What tests can be found by besides their names, and which of them a change can reach."""

import contextlib
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.catalog.gtest_flags import read_flags
from orttui.impact.affected import Affected, affected_by
from orttui.impact.edits import Versions
from orttui.impact.operators import Operators, operators_of, read_operators
from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter
from orttui.model.search import Search
from orttui.model.sessions import places_of
from orttui.model.tests import Result, TestCase, TestId
from orttui.project.workspace import Workspace
from orttui.select.python_tests import with_python_tests


class Found(NamedTuple):
    """What a search finds: the tests whose names hold all of `words`, among those that are `allowed`."""

    words: tuple[str, ...]
    allowed: set[TestId] | None

    def holds(self, test: TestId) -> bool:
        name = test.name.lower()
        return all(word in name for word in self.words) and (self.allowed is None or test in self.allowed)


def _tests_of_registration(binary: Binary, registration: str) -> Iterable[TestId]:
    names = binary.names
    if binary.by_case and registration in binary.registrations:
        names = Filter(read_flags(binary.registrations[registration].command).values.get("filter", "")).select(names)
    return (TestId(binary.name, name) for name in names)


class TestFacts:
    """Facts about a catalog's tests. Each kind is worked out when it is first asked for; only operators take long."""

    def __init__(
        self, workspace: Workspace, catalog: Catalog, results: Callable[[], Iterable[Result]] | None = None
    ) -> None:
        """`results` gives those that `ran:` searches. By default they are the history's latest."""
        self._workspace, self.catalog = workspace, catalog
        self._results = results or (lambda: workspace.history.latest().values())
        self._usages: Operators | None = None
        self.operators: Mapping[TestId, Sequence[str]] | None = None
        self._tests_by: dict[str, dict[str, list[TestId]]] = {}

    def labels_of(self, test: TestId) -> list[str]:
        return sorted(self.catalog.by_name[test.binary].launch_of(test.name).labels)

    def read_operators(self, cancel: threading.Event | None = None) -> Mapping[TestId, Sequence[str]]:
        if self.operators is None:
            root, profile = self._workspace.project.root, self._workspace.profile
            if root and profile.files("impact.toml"):
                self.operators = operators_of(root, profile, self.catalog.compiled_cases(), cancel)
            else:
                self.operators = {}
        return self.operators

    def _read_usages(self, cancel: threading.Event | None) -> Operators | None:
        root = self._workspace.project.root
        if root and self._usages is None:
            self._usages = read_operators(root, self._workspace.profile, list(self.catalog.cases()), cancel)
        return self._usages

    def needs_session(self, test: TestId, cancel: threading.Event | None = None) -> bool:
        """False where the source cannot tell. A search by operator says what is wrong with it."""
        with contextlib.suppress(OrttuiError):
            if (case := self.catalog.case(test)) and (usages := self._read_usages(cancel)):
                return usages.usage(case).needs_session
        return False

    def _tests_by_place(self) -> dict[str, list[TestId]]:
        found: dict[str, list[TestId]] = {}
        for result in self._results():
            for place in places_of(result.sessions):
                found.setdefault(place, []).append(result.id)
            for provider in result.sessions.providers if result.sessions else ():
                found.setdefault(provider, []).append(result.id)
        return found

    def _values(self, kind: str, case: TestCase) -> Iterable[str]:
        if kind == "op":
            return self.read_operators().get(case.id, ())
        if kind == "label":
            return self.labels_of(case.id)
        return [case.file if kind == "file" else case.binary]

    def tests_by(self, kind: str) -> Mapping[str, list[TestId]]:
        if kind == "ran":
            return self._tests_by_place()  # results change, so it is not kept
        if kind not in self._tests_by:
            found: dict[str, list[TestId]] = {}
            for case in self.catalog.cases():
                for value in self._values(kind, case):
                    found.setdefault(value, []).append(case.id)
            self._tests_by[kind] = found
        return self._tests_by[kind]

    @cached_property
    def _lowered_names(self) -> str:
        return "\n".join("\n".join(binary.names) for binary in self.catalog.binaries).lower()

    @cached_property
    def _owners(self) -> dict[str, list[Callable[[], Iterable[TestId]]]]:
        """The names of programs, CTest tests and source files in lower case, each with ways to get its tests."""
        owners: dict[str, list[Callable[[], Iterable[TestId]]]] = {}
        for binary in self.catalog.binaries:
            program = Path(binary.path).name.removesuffix(".exe") if binary.is_gtest else binary.name
            for name in {binary.name, program, *binary.registrations}.difference(binary.index_of):
                owners.setdefault(name.lower(), []).append(partial(_tests_of_registration, binary, name))
        for file in filter(None, self.catalog.binaries_by_file):
            name = file.replace("\\", "/").rpartition("/")[2].lower()
            for spelling in {name, name.partition(".")[0]}:
                owners.setdefault(spelling, []).append(partial(self._tests_in, file))
        return owners

    def _tests_in(self, file: str) -> list[TestId]:
        return self.tests_by("file")[file]

    def find(self, search: Search) -> Found:
        """A word also finds a program, a CTest test or a source file of that name.

        It finds one by a part of its name only if no test has the word, or `run` would find all of `onnxruntime_test`.
        """
        words, allowed = [], search.allowed(self.tests_by)
        for word in search.words:
            is_in_a_name = word in self._lowered_names
            if is_in_a_name:
                owners = self._owners.get(word, [])
            else:
                owners = self._owners.get(word) or [
                    owner for name, named in self._owners.items() if word in name for owner in named
                ]
            if not owners:
                words.append(word)
                continue
            tests = {test for owner in owners for test in owner()}
            if is_in_a_name:
                tests.update(case.id for case in self.catalog.cases() if word in case.name.lower())
            allowed = tests if allowed is None else allowed & tests
        return Found(tuple(words), allowed)

    def affected(
        self,
        files: Sequence[Path],
        cancel: threading.Event | None = None,
        asked: Container[str] = (),
        versions: Versions = lambda path: [],
    ) -> Affected:
        """`asked` holds the Python test files that a change to C++ may select."""
        workspace, root = self._workspace, self._workspace.project.root
        if root is None:
            raise OrttuiError(f"{workspace.place}: its source tree is not here, so what a change reaches is unknown.")
        programs = {binary.name: binary.path for binary in self.catalog.binaries if not binary.package}
        cases = self.catalog.compiled_cases()

        def follow(others: Sequence[Path]) -> Affected:
            return affected_by(others, root, workspace.profile, workspace.build, programs, cases, cancel, versions)

        return with_python_tests(workspace, self.catalog, files, asked, follow)
