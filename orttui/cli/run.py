"""`orttui run`."""

import math
import os
from pathlib import Path
from typing import Any

import click

from orttui.build.tool import why_not_buildable
from orttui.cli.following import Follower
from orttui.cli.options import (
    allow_xpass_option,
    brief_option,
    location_options,
    report_options,
    require_provider_option,
)
from orttui.cli.output import json_option
from orttui.cli.selection_options import request_from, selection_options
from orttui.model.errors import OrttuiError
from orttui.model.options import RunOptions
from orttui.project.workspace import Workspace
from orttui.report.files import write_unfinished
from orttui.system.programs import split_command


def _options(configured: RunOptions, given: dict[str, Any]) -> RunOptions:
    if math.isnan(given["timeout"] or 0):
        raise OrttuiError("--timeout must be a number of seconds.")
    if given["launcher"] is not None:
        try:
            given["launcher"] = tuple(split_command(given["launcher"]))
        except ValueError as error:
            raise OrttuiError(f"--launcher is not a command: {error}") from error
    variables = dict(configured.environment)
    for setting in given["environment"]:
        name, equals, variables[name] = setting.partition("=")
        if not (name and equals):
            raise OrttuiError(f"--env {setting!r} is not NAME=VALUE.")
    chosen = {key: given[key] for key in RunOptions._fields if given.get(key) is not None and given[key] is not False}
    build = configured.build if given["build"] is None else given["build"]
    providers = given["require_provider"] or configured.require_provider
    chosen.update(environment=variables, labels=configured.labels, build=build, require_provider=providers)
    return configured._replace(**chosen)


class _RunCommand(click.Command):
    """Keeps what follows `--` for the tests."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest, for_tests = super().parse_args(ctx, args[:end]), args[end + 1 :]
        lone = Path(for_tests[0]) if len(for_tests) == 1 and ctx.params.get("path") is None else None
        if lone and any(os.path.isfile(lone / name) for name in ("CMakeCache.txt", "CMakeLists.txt")):  # noqa: PTH113
            ctx.params["path"], for_tests = lone, []  # `--` may also just mark the path
        ctx.params["arguments"] = tuple(for_tests) or None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGUMENTS FOR THE TESTS]"]


@click.command("run", cls=_RunCommand)
@location_options
@selection_options
@click.option("--jobs", "-j", type=click.IntRange(1, 1024), help="Processes at once. One program may then be split.")
@click.option("--batch", is_flag=True, help="Let cases that are registered one by one share a process.")
@click.option("--timeout", type=click.FloatRange(0), help="Seconds for one test; 0 for no limit.")
@click.option("--retries", type=click.IntRange(0), help="Rerun an unexpected failure alone, up to so many times.")
@click.option("--repeat", type=click.IntRange(1), help="Run the selection so many times, each with a new seed.")
@click.option("--until-failure", is_flag=True, help="Repeat until something fails.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Use this seed.")
@click.option("--shuffle", is_flag=True, help="Run each process's tests in an order that follows from the seed.")
@click.option("--launcher", metavar="COMMAND", help="Wrap each process, as in 'valgrind --error-exitcode=9'.")
@click.option("--env", "environment", multiple=True, metavar="NAME=VALUE", help="Set a variable for the tests.")
@click.option("--run-disabled", is_flag=True, help="Run disabled tests too.")
@click.option("--split-suites", is_flag=True, help="Let one suite run in several processes at once.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first unexpected result.")
@click.option("--fail-flaky", is_flag=True, help="A test that passed only on a retry fails the run.")
@require_provider_option
@allow_xpass_option
@click.option(
    "--build/--no-build",
    default=None,
    help="Build what the tests need first, which is the default, or run them as they are.",
)
@click.option(
    "--watch", is_flag=True, help="Run again whenever a test program is relinked; with --build, on each save."
)
@json_option
@brief_option
@report_options
def run(
    path: Path | None,
    config: str | None,
    profile: str,
    watch: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
    **given: Any,
) -> int:
    """Build and run tests, and judge each outcome against this variant's expectations."""
    write_unfinished(junit, markdown)
    workspace = Workspace.open(path, config, profile, preset=given["preset"] or "")
    workspace.require_build()
    if given["build"] and (reason := why_not_buildable(workspace.build)):
        raise OrttuiError(f"{workspace.place} cannot be built: {reason}.")
    request = request_from(given, _options(workspace.settings.run, given))
    watch_mode = "sources" if given["build"] else "programs"
    return Follower(workspace, as_json, junit, markdown, brief=given["brief"]).follow(
        request, watch_mode if watch else ""
    )
