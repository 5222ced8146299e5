"""`orttui [PATH]` and `orttui demo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orttui.cli.options import location_options
from orttui.cli.output import remark, say
from orttui.model.errors import OrttuiError
from orttui.model.text import decode

if TYPE_CHECKING:
    from orttui.workspace.triage import TriageRequest
    from orttui.workspace.workspace import Workspace


def show(
    workspace: "Workspace | None", *, triage: "TriageRequest | None" = None, nothing_found: str = ""
) -> int:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise OrttuiError(
            nothing_found
            or "The screen needs a terminal. Without one, use `orttui run`; see `orttui --help`."
        )
    from orttui.ui.app import OrttuiApp

    return OrttuiApp(workspace, triage=triage, nothing_found=nothing_found).run_to_end()


@click.command("open")
@location_options
def open_screen(path: Path | None, config: str | None, profile: str) -> int:
    """Open the screen. This is the default command."""
    from orttui.workspace.workspace import NothingFoundError, Workspace

    try:
        workspace = Workspace.open(path, config, profile)
    except NothingFoundError as error:
        return show(None, nothing_found=str(error))
    return show(workspace)


@click.command("demo")
@click.option("--build-only", is_flag=True, help="Build it, print its folder, and don't open the screen.")
def demo(build_only: bool) -> int:
    """Build a small real project in two variants, and open it. It needs no GPU."""
    from orttui.workspace.demo import prepare_demo
    from orttui.workspace.workspace import Workspace

    root = prepare_demo(lambda data: remark(decode(data).rstrip("\n"), ""))
    if build_only:
        say(str(root))
        return 0
    return show(Workspace.open(root))
