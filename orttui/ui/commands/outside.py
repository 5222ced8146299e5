"""Lends the terminal to an editor or a debugger, and takes it back."""

import subprocess
from collections.abc import Mapping, Sequence

from textual.app import SuspendNotSupported
from textual.widget import Widget

from orttui.model.errors import OrttuiError
from orttui.system.signals import lending_the_keyboard
from orttui.ui.background import tell
from orttui.workspace.workspace import Workspace


def run_outside(
    owner: Widget,
    command: Sequence[str],
    folder: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> None:
    def run() -> str:
        # An exception here would leave the terminal to the other program for good.
        try:
            subprocess.run(command, cwd=folder, env=environment)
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
    from orttui.workspace.external import editor_call

    try:
        run_outside(owner, editor_call(workspace, places))
    except OrttuiError as error:
        tell(owner, str(error), bad=True)
