"""Lends the terminal to an editor or a debugger, and takes it back."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from textual.app import SuspendNotSupported
from textual.widget import Widget

from orttui.expect.crash import crash_of
from orttui.expect.summary import ASSERTION, TRACE, summarise
from orttui.model.errors import OrttuiError
from orttui.model.tests import Judged, Outcome, Result, TestId
from orttui.project.workspace import Workspace
from orttui.run.external import editor_call, find_source_file
from orttui.select.facts import TestFacts
from orttui.system.programs import startable
from orttui.system.signals import lending_the_keyboard
from orttui.ui.details import place
from orttui.ui.dialogs.picker import pick
from orttui.ui.jobs import tell

# glibc and glog write file:line. The C libraries of macOS and Windows write "file NAME, line N".
_FAILED_ASSERT = re.compile(r"(?P<file>[^\s\[(]{1,500}\.(?:c|cc|cpp|cxx|cu|cuh|h|hpp))(?:, line |:)(?P<line>\d{1,9})")
Place = tuple[str, str, int]
"""What it is, its file and its line."""


def run_outside(
    owner: Widget, command: Sequence[str], folder: str | None = None, environment: Mapping[str, str] | None = None
) -> None:
    def run() -> str:
        # An exception here would leave the terminal to the other program for good.
        try:
            subprocess.run(startable(command), cwd=folder, env=environment)
        except OSError as error:
            return f"{error.filename or command[0]}: {error.strerror}"
        return ""

    try:
        with lending_the_keyboard(), owner.app.suspend():
            failure = run()
    except SuspendNotSupported:
        failure = run()
    if failure:
        tell(owner, failure, bad=True)


def open_editor(owner: Widget, workspace: Workspace, places: Sequence[tuple[str, int]]) -> None:
    try:
        run_outside(owner, editor_call(workspace, places))
    except OrttuiError as error:
        tell(owner, str(error), bad=True)


def _places_of_death(result: Result) -> list[Place]:
    if (result.flaked or result.outcome) is not Outcome.CRASH:
        return []
    found = _FAILED_ASSERT.search(crash_of(result._replace(excerpt=result.last_prints or result.excerpt)).words)
    return [("failed assert", found["file"], int(found["line"]))] if found else []


def failure_places(facts: TestFacts, test: TestId, judged: Judged | None) -> list[Place]:
    """A failed `assert` first, then the test's own line: where it failed inside it, or else where it is declared."""
    case = facts.catalog.case(test)
    places: list[Place] = list(summarise(judged.result).places) if judged else []
    own: list[Place] = []
    if case and case.file:
        end = min(
            (other.line for other in facts.catalog.cases() if other.file == case.file and other.line > case.line),
            default=2**31,
        )
        own = [place for place in places if Path(place[1]) == Path(case.file) and case.line <= place[2] < end]
        own = own[:1] or [("test", case.file, case.line)]
    others = sorted((place for place in places if place not in own), key=lambda place: place[0] != ASSERTION)
    known = {place[1:] for place in places}
    death = [place for place in _places_of_death(judged.result) if place[1:] not in known] if judged else []
    return death + own + [place for place in others if place[0] != TRACE]


def offer_places(owner: Widget, workspace: Workspace, places: list[Place]) -> None:
    """Asks only if more than one of them is on this machine."""
    here = {place[1:]: place for place in reversed(places) if find_source_file(workspace, place[1])}
    if len(here) < 2:
        open_editor(owner, workspace, [place[1:] for place in places])
    else:
        choices = [
            ((f"{place(*entry[1:]):<36} {entry[0]}", ""), [entry[1:]])
            for entry in places
            if here.get(entry[1:]) is entry
        ]
        pick(owner, "Open in the editor", lambda: choices, lambda place: open_editor(owner, workspace, place), "edit")
