"""`orttui run`."""

import math
import os
from pathlib import Path
from typing import Any

import click

from orttui.cli.options import (
    ANY_PATH,
    allow_xpass_option,
    filter_option,
    label_option,
    location_options,
    preset_option,
    report_options,
    search_options,
)
from orttui.cli.output import json_option
from orttui.model.errors import OrttuiError
from orttui.model.options import RunOptions, Shard
from orttui.run.head_start import HeadStart
from orttui.system.programs import split_command
from orttui.workspace.workspace import Workspace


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
    given |= {"environment": variables, "labels": given["labels"] or None}
    return configured._replace(
        **{key: value for key, value in given.items() if value is not None and value is not False}
    )


def _void_earlier_reports(*paths: Path | None) -> None:
    """However this run ends, even killed, an earlier run's green report must not pass for its own."""
    junit, markdown = (path if path and path.is_file() else None for path in paths)
    if junit or markdown:
        from orttui.workspace.reports import write_unfinished

        write_unfinished(junit, markdown)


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
@filter_option
@search_options
@label_option
@preset_option
@click.option("--binary", "binaries", multiple=True, metavar="NAME", help="Only this binary's tests.")
@click.option("--file", "files", multiple=True, type=ANY_PATH, help="Only the tests declared in this source file.")
@click.option("--changed", is_flag=True, help="Only the tests in files that git sees as changed.")
@click.option("--failed", is_flag=True, help="Only tests that are red, or that the last run did not reach.")
@click.option("--last", is_flag=True, help="The last run's tests, with its seed.")
@click.option("--skip-expected", "expected_failures", flag_value="skip", help="Leave out expected failures.")
@click.option("--only-expected", "expected_failures", flag_value="only", help="Run only expected failures.")
@click.option("--shard", metavar="I/N", help="Run the I-th of N parts, split by whole suites.")
@click.option("--jobs", "-j", type=click.IntRange(1, 1024), help="Processes at once.")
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
@click.option("--fail-flaky", is_flag=True, help="A test that passed only on a retry fails the run.")
@allow_xpass_option
@click.option(
    "--build", "build_first", is_flag=True, help="Build the needed targets first; with --watch, on each save."
)
@click.option("--watch", is_flag=True, help="Run again whenever a test program is relinked.")
@json_option
@report_options
def run(
    path: Path | None,
    config: str | None,
    profile: str,
    text: str,
    find: str,
    affected: bool,
    affected_by: tuple[Path, ...],
    binaries: tuple[str, ...],
    files: tuple[Path, ...],
    changed: bool,
    since: str | None,
    failed: bool,
    last: bool,
    expected_failures: str | None,
    shard: str | None,
    build_first: bool,
    watch: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
    **given: Any,
) -> int:
    """Run tests, and judge each outcome against this variant's expectations."""
    _void_earlier_reports(junit, markdown)
    workspace = Workspace.open(path, config, profile, preset=given["preset"] or "")
    workspace.require_build()
    options = _options(workspace.settings.run, given)
    head_start = None if build_first or watch else click.get_current_context().find_object(HeadStart)
    if not (build_first or watch):
        by_filter_alone = not (find or binaries or files or changed or since or failed or last)
        workspace.list_ahead(options, text if by_filter_alone else "")
    # All this loads while the programs list their tests.
    from orttui.cli.following import Follower
    from orttui.workspace.request import Request

    workspace.history.database.open()
    request = Request(
        options,
        text,
        find,
        binaries=binaries,
        files=files,
        changed_since=since or "HEAD" if changed or (since and not affected) else None,
        affected_since=since or "HEAD" if affected else None,
        affected_by=affected_by,
        failed=failed,
        last=last,
        expected_failures=expected_failures or "run",
        shard=None if shard is None else Shard.parse(shard),
        seed=head_start.seed if head_start else None,
        head_start=head_start,
    )
    build_first = build_first or (watch and workspace.settings.build_on_save)
    return Follower(workspace, as_json, junit, markdown).follow(request, build_first=build_first, watch=watch)
