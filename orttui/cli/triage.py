"""`orttui triage`."""

from pathlib import Path

import click

from orttui.cli.options import (
    ANY_PATH,
    allow_xpass_option,
    brief_option,
    defines_option,
    filter_option,
    profile_option,
    report_options,
    require_provider_option,
    variant_option,
)
from orttui.cli.output import json_option, remark
from orttui.cli.screen import show
from orttui.cli.summary import deliver
from orttui.report.files import write_unfinished
from orttui.triage.triage import TriageRequest, triage, workspace_for


@click.command("triage")
@click.argument("files", nargs=-1, required=True, type=ANY_PATH)
@click.option("--build", type=ANY_PATH, metavar="PATH", help="Judge by this build, and say what the logs lack of it.")
@variant_option
@defines_option
@profile_option
@filter_option
@require_provider_option
@allow_xpass_option
@click.option("--open", "in_screen", is_flag=True, help="Browse the result in the screen.")
@json_option
@brief_option
@report_options
def triage_files(
    files: tuple[Path, ...],
    build: Path | None,
    variant: str,
    defines: dict[str, str],
    profile: str,
    text: str,
    require_provider: tuple[str, ...],
    allow_xpass: bool,
    in_screen: bool,
    as_json: bool,
    brief: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    """Judge a run made elsewhere: CI or CTest logs, gtest JSON or XML, JUnit, or archives. `-` is standard input."""
    write_unfinished(junit, markdown, files)
    request = TriageRequest(
        files, build, variant, profile, text, allow_xpass, defines=defines, require_provider=require_provider
    )
    if in_screen:
        if Path("-") in files:
            raise click.UsageError("The screen needs standard input for its keys. Save the log to a file.")
        return show(workspace_for(build, variant, profile), request)
    report = triage(request).report
    for problem in report.problems:
        remark(f"warning: {problem}")
    return deliver(report, as_json, junit, markdown, brief=brief)
