"""`orttui demo`."""

import click

from orttui.cli.output import remark, say
from orttui.cli.screen import show
from orttui.demo.prepare import prepare_demo
from orttui.model.text import decode
from orttui.project.workspace import Workspace


@click.command("demo")
@click.option("--build-only", is_flag=True, help="Build it, print its folder, and don't open the screen.")
def demo(build_only: bool) -> int:
    """Build a small real project in two variants, and open it. It needs no GPU."""
    root = prepare_demo(lambda data: remark(decode(data).rstrip("\n"), ""))
    if build_only:
        say(str(root))
        return 0
    return show(Workspace.open(root))
