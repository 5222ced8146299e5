"""`orttui bisect`."""

import threading
from pathlib import Path

import click

from orttui.cli.options import location_options
from orttui.cli.output import json_option, print_json, remark, say
from orttui.model.errors import CancelledError
from orttui.model.standing import GREEN, INTERRUPTED, RED
from orttui.model.text import one_line
from orttui.project.workspace import Workspace
from orttui.run.bisection import bisect, tests_named
from orttui.system.signals import on_stop_signal


@click.command("bisect")
@click.argument("test")
@location_options
@click.option("--run", type=click.IntRange(1), metavar="N", help="Take its failure in this run, not its latest.")
@json_option
def bisect_test(test: str, path: Path | None, config: str | None, profile: str, run: int | None, as_json: bool) -> int:
    """Find the earlier tests that make TEST fail. Exits 1 if there are none."""
    workspace, cancel = Workspace.open(path, config, profile), threading.Event()
    workspace.require_build()
    try:
        with on_stop_signal(cancel.set):
            catalog = workspace.catalog(cancel)
            if cancel.is_set():
                raise CancelledError
            tests, options = tests_named(catalog, test), workspace.settings.run
            found = bisect(workspace, catalog, tests, run, options, cancel, lambda text: remark(text, "dim"))
    except CancelledError:
        remark("orttui: cancelled.")
        return INTERRUPTED
    if as_json:
        print_json({name: value for name, value in found._asdict().items() if name != "test"} | found.test._asdict())
    else:
        say(found.sentence, "bold")
        for name in found.culprits:
            say(f"  {one_line(name)}")
        if found.command:
            say(f"To see it fail:\n{found.command}")
    return GREEN if found.culprits else RED
