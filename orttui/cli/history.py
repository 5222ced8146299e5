"""`orttui history`, `compare` and `slowest`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from orttui.cli.options import ANY_PATH, F, location_options, report_options
from orttui.cli.output import json_option, print_json, remark, say
from orttui.cli.summary import deliver
from orttui.model.report import RunSummary
from orttui.model.standing import GREEN, RED
from orttui.model.tests import Result
from orttui.model.text import count, duration, one_line
from orttui.project import earlier_runs
from orttui.project.workspace import Workspace
from orttui.report.files import write_unfinished
from orttui.triage.compare_files import FileComparison, Side, compare_files


def _brief(result: Result | None) -> dict[str, object] | None:
    if result is None:
        return None
    ran_on = {"ran_on": result.sessions.providers} if result.sessions else {}
    return {"outcome": result.outcome, "ms": result.ms, **ran_on}


def _run_json(run: RunSummary) -> dict[str, object]:
    """Variables and arguments can hold tokens, so only the variables' names are given."""
    options = {name: value for name, value in run.options.items() if name not in ("arguments", "launcher")}
    options["environment"] = sorted(options.get("environment", ()))
    return run._replace(options=options)._asdict()


def _run_or_file(text: str | None) -> Side:
    if text is None:
        return None
    return int(text) if text.isdecimal() else Path(text)


def _side_option(name: str, help_text: str) -> Callable[[F], F]:
    return click.option(name, metavar="RUN|FILE", callback=lambda _, __, text: _run_or_file(text), help=help_text)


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
    write_unfinished(junit, markdown)
    workspace = Workspace.open(path, config, profile)
    runs = workspace.history.runs()
    if trouble := workspace.history.database.trouble:
        remark(f"warning: {trouble}")
    if run is not None or junit or markdown:
        chosen = runs[0].id if run is None and runs else run or 0
        return deliver(earlier_runs.report_of_run(workspace, chosen), as_json, junit, markdown)
    if as_json:
        print_json({"runs": list(map(_run_json, runs))})
    else:
        say("\n".join(map(str, runs)) or f"{workspace.place} has no runs yet.")
    return GREEN


@click.command("compare")
@location_options
@_side_option("--before", "A run's number, a log or a report. By default the run before the other.")
@_side_option("--after", "Likewise. By default the last run.")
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
    before: Side,
    after: Side,
    other: Path | None,
    as_json: bool,
) -> int:
    """Compare two runs, builds, logs or reports. Exits 1 if a test is newly failing."""
    open_workspace = partial(Workspace.open, path, config, profile)
    if isinstance(before, Path) or isinstance(after, Path):
        if other:
            raise click.UsageError("--with compares two builds, so it takes no log or report.")
        found = compare_files(before, after, open_workspace, profile)
    elif other:
        found = FileComparison(
            earlier_runs.compare_builds(Workspace.open(other, None, profile), open_workspace()), [], [], []
        )
    else:
        found = FileComparison(earlier_runs.compare_runs(open_workspace(), before, after), [], [], [])
    comparison = found.comparison
    for side, errors in (("earlier", found.errors_before), ("later", found.errors_after)):
        for error in errors:
            remark(f"warning: the {side} input has an error: {error}")
    if as_json:
        changes_by_kind = {
            kind: [
                change.id._asdict() | {"before": _brief(change.before), "after": _brief(change.after)}
                for change in changes
            ]
            for kind, changes in (comparison._asdict() | {"changed": found.changed}).items()
        }
        print_json(changes_by_kind | {"new_errors": [error._asdict() for error in found.new_errors]})
    else:
        changed = [("failing in another way", found.changed, True)] if found.changed else []
        for title, changes, worth_naming in comparison.sections() + changed:
            say(f"{len(changes):,} {title}", "bold")
            for change in changes if worth_naming else ():
                say(f"  {change}")
        if found.new_errors:
            say(f"{count(len(found.new_errors), 'new error')} outside tests", "bold")
            say("\n".join(f"  {error}" for error in found.new_errors))
    return RED if comparison.newly_failing or found.new_errors else GREEN


@click.command("slowest")
@location_options
@click.option("--count", "-n", "most", type=click.IntRange(1), default=20, show_default=True)
@json_option
def slowest(path: Path | None, config: str | None, profile: str, most: int, as_json: bool) -> None:
    """Show the slowest tests, by their latest results."""
    results = earlier_runs.slowest(Workspace.open(path, config, profile), most)
    if as_json:
        print_json(
            {"tests": [result.id._asdict() | {"outcome": result.outcome, "ms": result.ms} for result in results]}
        )
    else:
        lines = (
            f"{duration(result.ms / 1000):>11}  {one_line(result.id.name)} ({result.id.binary})" for result in results
        )
        say("\n".join(lines) or "No test has been run in this build yet.")
