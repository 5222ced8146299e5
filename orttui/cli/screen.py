"""`orttui [PATH]`, which opens the screen."""

import os
import sys
from pathlib import Path

import click

from orttui.cli.options import location_options
from orttui.detect.locate import stands_for_a_project
from orttui.model.errors import OrttuiError
from orttui.project.workspace import Workspace
from orttui.triage.triage import TriageRequest, workspace_for


def show(workspace: Workspace, triage: TriageRequest | None = None, model: Path | None = None) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        if not (triage or model):
            workspace.require_build()
        raise OrttuiError("The screen needs a terminal. Without one, use `orttui run`; see `orttui --help`.")
    # One key can take two frames to show, which at the usual 60 a second is most of its delay.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from orttui.ui.app import OrttuiApp  # Textual reads that variable as it loads

    return OrttuiApp(workspace, triage, model).run_to_end()


@click.command("open")
@location_options
def open_screen(path: Path | None, config: str | None, profile: str) -> int:
    """Open the screen. This is the default command."""
    if path and path.suffix.lower() == ".onnx":
        if not path.is_file():
            raise OrttuiError(f"{path}: there is no such file.")
        return show(Workspace.open_or_empty(None, config, profile), model=path)
    if path and path.is_file() and not stands_for_a_project(path):
        return show(workspace_for(None, "", profile), TriageRequest((path,), profile=profile))
    return show(Workspace.open_or_empty(path, config, profile))
