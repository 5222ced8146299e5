"""Lends the terminal to an editor or a debugger, and takes it back."""

import subprocess
from collections.abc import Mapping, Sequence

from textual.app import SuspendNotSupported
from textual.widget import Widget

from orttui.expect.summary import Place
from orttui.model.errors import OrttuiError
from orttui.project.workspace import Workspace
from orttui.run.external import editor_call, find_source_file
from orttui.system.programs import startable
from orttui.system.signals import lending_the_keyboard
from orttui.ui.details import place
from orttui.ui.dialogs.picker import pick
from orttui.ui.jobs import tell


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


def offer_places(owner: Widget, workspace: Workspace, places: Sequence[Place]) -> None:
    """Asks only if more than one of them is on this machine."""
    paths = {file: find_source_file(workspace, file) for file in {entry.file for entry in places}}
    here: dict[object, Place] = {}
    for entry in places:
        if path := paths[entry.file]:
            here.setdefault((path, entry.line), entry)
    if len(here) < 2:
        open_editor(owner, workspace, [entry[1:] for entry in places])
    else:
        choices = [((f"{place(*entry[1:]):<36} {entry.role}", ""), [entry[1:]]) for entry in here.values()]
        pick(owner, "Open in the editor", lambda: choices, lambda place: open_editor(owner, workspace, place), "edit")
