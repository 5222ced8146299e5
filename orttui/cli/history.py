"""`orttui history`, `compare` and `slowest`."""

from pathlib import Path

import click

from orttui.cli.options import ANY_PATH, location_options, report_options
from orttui.cli.output import json_option, print_json, remark, say
from orttui.cli.summary import deliver
from orttui.model.standing import GREEN, RED
from orttui.model.tests import Result
from orttui.model.text import duration, one_line
from orttui.workspace import reports
from orttui.workspace.workspace import Workspace


def _brief(result: Result | None) -> dict[str, object] | None:
    return {"outcome": result.outcome, "ms": result.ms} if result else None


@click.command("history")
@location_options
@click.option("--run", type=int, help="Show this run's report.")
@json_option
@report_options
def history(
    path: Path | None,
    config: str | None,
    profile: str,
    run: int | None,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    """List this build's runs, or show one again."""
    workspace = Workspace.open(path, config, profile)
    runs = workspace.history.runs()
    if trouble := workspace.history.database.trouble:
        remark(f"warning: {trouble}")
    if run is not None or junit or markdown:
        chosen = runs[0].id if run is None and runs else run or 0
        return deliver(reports.report_of_run(workspace, chosen), as_json, junit, markdown)
    if as_json:
        print_json({"runs": [one._asdict() for one in runs]})
    else:
        say("\n".join(map(str, runs)) or f"{workspace.place} has no runs yet.")
    return GREEN


@click.command("compare")
@location_options
@click.option("--before", type=int, metavar="RUN", help="By default the run before the other.")
@click.option("--after", type=int, metavar="RUN", help="By default the last run.")
@click.option(
    "--with",
    "other",
    type=ANY_PATH,
    metavar="BUILD",
    help="Compare with this build's latest results instead.",
)
@json_option
def compare(
    path: Path | None,
    config: str | None,
    profile: str,
    before: int | None,
    after: int | None,
    other: Path | None,
    as_json: bool,
) -> int:
    """Compare two runs or two builds. Exits 1 if a test is newly failing."""
    workspace = Workspace.open(path, config, profile)
    if other:
        comparison = reports.compare_builds(Workspace.open(other, None, profile), workspace)
    else:
        comparison = reports.compare_runs(workspace, before, after)
    if as_json:
        print_json(
            {
                kind: [one.id._asdict() | {"before": _brief(one.before), "after": _brief(one.after)} for one in changes]
                for kind, changes in comparison._asdict().items()
            }
        )
    else:
        for title, changes, worth_naming in comparison.sections():
            say(f"{len(changes):,} {title}", "bold")
            for change in changes if worth_naming else ():
                say(f"  {change}")
    return RED if comparison.newly_failing else GREEN


@click.command("slowest")
@location_options
@click.option("--count", "-n", "most", type=click.IntRange(1), default=20, show_default=True)
@json_option
def slowest(path: Path | None, config: str | None, profile: str, most: int, as_json: bool) -> None:
    """Show the slowest tests, by their latest results."""
    results = reports.slowest(Workspace.open(path, config, profile), most)
    if as_json:
        print_json({"tests": [one.id._asdict() | {"outcome": one.outcome, "ms": one.ms} for one in results]})
    else:
        lines = (f"{duration(one.ms / 1000):>11}  {one_line(one.id.name)} ({one.id.binary})" for one in results)
        say("\n".join(lines) or "No test has been run in this build yet.")
