"""What the build given to triage adds to the logs: which program a test is in, and which tests they lack."""

import re
import threading
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.model.binary import Binary
from orttui.model.coverage import marked_if_it_ran_nothing
from orttui.model.errors import CancelledError
from orttui.model.events import RunError
from orttui.model.filter import Filter
from orttui.model.machine import Problem
from orttui.model.names import is_disabled
from orttui.model.tests import Outcome, Result, TestId
from orttui.model.text import count, some_names
from orttui.project.workspace import Workspace
from orttui.read.imported import Imported
from orttui.read.signs import CTEST_SELECTION
from orttui.select.facts import TestFacts


class Uncovered(NamedTuple):
    """The tests of a build that the logs lack."""

    problems: list[Problem]
    part: str
    errors: list[RunError]


class BuildTests:
    """With no workspace it knows nothing. The programs are listed when first needed."""

    def __init__(self, workspace: Workspace | None, cancel: threading.Event) -> None:
        self._workspace = workspace
        self._cancel = cancel

    @cached_property
    def _catalog(self) -> Catalog:
        catalog = self._workspace.catalog(self._cancel) if self._workspace else Catalog()
        if self._cancel.is_set():
            raise CancelledError
        return catalog

    @cached_property
    def _holders(self) -> dict[str, list[Binary]]:
        holders: dict[str, list[Binary]] = {}
        for binary in self._catalog.binaries:
            for name in binary.names:
                holders.setdefault(name, []).append(binary)
        return holders

    @cached_property
    def _facts(self) -> TestFacts | None:
        return TestFacts(self._workspace, self._catalog) if self._workspace else None

    def marked_if_it_ran_nothing(self, result: Result) -> Result:
        def needs_session(test: TestId) -> bool:
            facts, holders = self._facts, self._holders.get(test.name, ())
            return facts is not None and any(facts.needs_session(TestId(binary.name, test.name)) for binary in holders)

        return marked_if_it_ran_nothing(result, needs_session)

    def declared_line(self, name: str) -> int | None:
        lines = {binary.places[binary.index_of[name]][1] for binary in self._holders.get(name, ())}
        return (lines.pop() or None) if len(lines) == 1 else None

    def program_of(self, names: list[str]) -> str:
        """Empty unless exactly one program has all of these tests."""
        holders = [
            binary for binary in self._holders.get(names[0], ()) if all(name in binary.index_of for name in names)
        ]
        return holders[0].name if len(holders) == 1 else ""

    def _unexplained(self, absent: list[Binary], ran: set[TestId], imported: Imported) -> list[str]:
        """Those of these programs of which there is no trace, and which no filter in the input leaves out."""
        if not absent or any(report.part for report in imported.reports):
            return []
        if any(re.search(CTEST_SELECTION, commands) for commands in imported.build_commands):
            return []
        by_name = self._catalog.by_name
        # A log that is named after one program may hold others too, and CTest may have names of its own for cases.
        loose = {name for binary, name in ran if binary not in by_name or name not in by_name[binary].index_of}
        loose |= {test.binary for test in ran}
        # A filter that is part of a registration says nothing about other programs.
        registered = {binary.filter for binary in self._catalog.binaries}
        registered.update(text for binary in self._catalog.binaries for text in binary.case_launches)
        filters = [Filter("" if text in registered else text) for text in set(imported.filters)] or [Filter("")]
        return [
            binary.name
            for binary in absent
            if loose.isdisjoint((*binary.names, *binary.registrations))
            and any(logged.matches(name) for logged in filters for name in binary.names)
        ]

    def uncovered(self, results: Iterable[Result], matches: Callable[[str], bool], imported: Imported) -> Uncovered:
        """A result under a program's own name stands for that program alone; one from a plain log for any."""
        by_name = self._catalog.by_name
        ran = {result.id for result in results if result.outcome is not Outcome.NOT_RUN}
        anywhere = {test.name for test in ran if test.binary not in by_name}
        named = {test.binary for test in ran}
        missing, absent, unknown, lacking, total = [], [], [], 0, 0
        for binary in self._catalog.binaries:
            if not binary.registered:
                continue
            names = [name for name in binary.names if matches(name) and not is_disabled(name)]
            names = [name for name in names if not binary.launch_of(name).disabled]
            is_whole_row = binary.name in anywhere or (binary.name, binary.name) in ran
            if binary.error or not binary.built:
                if not (is_whole_row or binary.name in named or binary.launch.disabled):
                    unknown.append(binary.name)
                continue
            left = [name for name in names if not (is_whole_row or name in anywhere or (binary.name, name) in ran)]
            total, lacking = total + len(names), lacking + len(left)
            if len(left) == len(names) > 0:
                absent.append(binary)
                missing.append(f"{binary.name} ({'its only test' if len(left) == 1 else f'all {len(left):,}'})")
            elif left:
                missing.append(f"{binary.name} ({len(left):,} of {len(names):,}, such as {left[0]})")
        problems = []
        if missing:
            message = f"The logs do not cover {count(lacking, 'test')} of the build's {total:,}: {some_names(missing)}."
            problems.append(Problem("not-covered", message))
        if unknown:
            message = f"The logs may not cover these programs, which cannot be listed here: {some_names(unknown)}."
            problems.append(Problem("not-covered", message))
        errors = []
        if lost := self._unexplained(absent, ran, imported):
            message = f"the logs have no result of {some_names(lost)}. If that is meant, give --filter"
            errors.append(RunError("", message))
        return Uncovered(problems, f"{total - lacking:,} of {count(total, 'test')}" if lacking else "", errors)
