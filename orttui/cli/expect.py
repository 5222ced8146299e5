"""`orttui expect`: record, prune, explain and export."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from orttui.cli.options import (
    ANY_PATH,
    defines_option,
    filter_option,
    location_options,
    profile_option,
    together,
    variant_option,
)
from orttui.cli.output import json_option, print_json, remark, say, slow_progress
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.filter import Filter
from orttui.model.flags import Flags
from orttui.model.standing import GREEN, RED
from orttui.model.tests import Outcome
from orttui.model.text import one_line
from orttui.project import baselines
from orttui.project.baselines import BaselineChange
from orttui.project.matrix import build_matrix
from orttui.project.variant_view import view_of
from orttui.project.workspace import Workspace
from orttui.report.files import check_replaceable
from orttui.system.files import write_atomic
from orttui.system.programs import is_native
from orttui.triage.triage import Triage, TriageRequest, triage, workspace_for

_TESTS_EXPLAINED = 50
_DIFF_STYLES = {"+": "green", "-": "red"}
_change_options = together(
    click.argument("paths", nargs=-1, type=ANY_PATH, metavar="[PATH]"),
    click.option("--config", "-C", help="The configuration, such as Debug, where there are several."),
    profile_option,
    click.option(
        "--from",
        "files",
        multiple=True,
        type=ANY_PATH,
        metavar="FILE...",
        help="Use these reports or logs, not the last run.",
    ),
    click.option("--variant", default="", help="With --from: the variant that made it."),
    defines_option,
    click.option("--baseline", type=ANY_PATH, metavar="FILE", help="Change this file, not the project's."),
    filter_option,
    click.option("--yes", "-y", is_flag=True, help="Don't ask."),
    click.option("--dry-run", is_flag=True, help="Only show the change."),
    json_option,
)


@click.group("expect")
def expect() -> None:
    """Keep, explain and export expectations."""


def _confirm_and_apply(change: BaselineChange, yes: bool, dry_run: bool, as_json: bool) -> int:
    path = change.baseline.path
    for note in change.notes:
        remark(note)
    for line in [] if as_json else change.diff.splitlines():
        say(line, _DIFF_STYLES.get(line[:1], ""))
    write = bool(change) and not dry_run
    if write and not yes:
        write = sys.stdin.isatty() and click.confirm(f"Write {path}?", err=True)
    if write:
        change.apply()
    if as_json:
        print_json(
            {
                "file": str(path),
                "variant": change.baseline.variant,
                "written": write,
                "added": [entry.name for entry in change.added],
                "changed": [entry.name for entry in change.updated],
                "removed": [entry.name for entry in change.removed],
                "refused": change.refused + change.timed_out,
                "absent": [entry.name for entry in change.absent],
                "diff": change.diff,
            }
        )
    declined = change and not write and not dry_run
    state = "nothing to change" if not change else change.summary if write else f"not written ({change.summary})"
    remark(f"{path}: {state}." + (" Give --yes to write it." if declined else ""), "")
    return RED if declined else GREEN


def _only(paths: Sequence[Path]) -> Path | None:
    if len(paths) > 1:
        raise click.UsageError(f"Give one PATH, not {paths[0]} and {paths[1]}. Logs and reports go after --from.")
    return paths[0] if paths else None


def _is_place(path: Path) -> bool:
    """Whether it is the PATH argument, which may stand among the files after --from."""
    return path.is_dir() or path.name in ("CMakeLists.txt", "CMakeCache.txt") or (path.is_file() and is_native(path))


def _triaged(paths: Sequence[Path], request: TriageRequest) -> Triage:
    places = list(filter(_is_place, paths))
    files = [*request.files, *(path for path in paths if path not in places)]
    found = triage(replace(request, files=files, build=_only(places)))
    if found.judge.baseline.variant != found.report.variant:
        raise OrttuiError(
            f"The report is of {found.report.project}'s variant {found.report.variant}, which is not known here."
        )
    for problem in found.report.problems:
        if problem.kind in ("no-variant", "other-variant", "unknown-flag"):
            remark(f"warning: {problem}")
    for error in found.report.errors:
        remark(f"warning: a baseline cannot excuse this: {one_line(str(error), 300)}")
    return found


def _own_workspace(paths: Sequence[Path], config: str | None, profile: str, variant: str, defines: Flags) -> Workspace:
    if defines:
        raise click.UsageError("-D describes the run in --from. A build has its own flags.")
    workspace = Workspace.open(_only(paths), config, profile)
    if variant not in ("", workspace.variant):
        raise OrttuiError(
            f"{workspace.place} is the variant {workspace.variant}, so its runs say nothing of {variant}."
        )
    return workspace


@expect.command("record")
@_change_options
@click.option("--flaky", is_flag=True, help="Record them as flaky: they may pass or fail.")
@click.option("--environment", is_flag=True, help="Also record faults of this machine.")
@click.option("--timeouts", is_flag=True, help="Also record tests that timed out.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also record failures that rules explain, so they show before a run.",
)
@click.option("--origin", default="", help="A note on where the run came from.")
@click.option("--project-version", default="", help="The version that ran; orttui then warns on any other.")
@click.option(
    "--reference", is_flag=True, help="For a profile's reference baseline: note which tests ran, and no places."
)
def record(
    paths: tuple[Path, ...],
    config: str | None,
    profile: str,
    files: tuple[Path, ...],
    variant: str,
    defines: dict[str, str],
    baseline: Path | None,
    text: str,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    flaky: bool,
    environment: bool,
    timeouts: bool,
    everything: bool,
    origin: str,
    project_version: str,
    reference: bool,
) -> int:
    """Accept the last run's unexpected failures, for its variant only."""
    if files:
        found = _triaged(paths, TriageRequest(files, None, variant, profile, baseline=baseline, defines=defines))
        judge, results, part = found.judge, found.report.results, found.report.part
    else:
        workspace = _own_workspace(paths, config, profile, variant, defines)
        judge, results = workspace.judge(baseline=baseline), baselines.last_results(workspace)
        part = workspace.history.runs(1)[0].part
    matches = Filter(text).matches
    chosen = [result for result in results if matches(result.id.name)]
    change = baselines.record(
        judge, chosen, with_environment=environment, with_timeouts=timeouts, everything=everything, as_flaky=flaky
    )
    change.origin, change.project_version = origin, project_version
    if reference:
        change.make_reference(results)
    elif everything and not part and len(chosen) == len(results) and (judge.reference.paths or judge.related):
        change.whole_run = all(result.outcome is not Outcome.NOT_RUN for result in results)
    return _confirm_and_apply(change, yes, dry_run, as_json)


@expect.command("prune")
@_change_options
@click.option("--absent", is_flag=True, help="Also drop unlisted tests that may only lack their data here.")
def prune(
    paths: tuple[Path, ...],
    config: str | None,
    profile: str,
    files: tuple[Path, ...],
    variant: str,
    defines: dict[str, str],
    baseline: Path | None,
    text: str,
    yes: bool,
    dry_run: bool,
    as_json: bool,
    absent: bool,
) -> int:
    """Drop entries whose test is shown to pass or to be gone; never those that merely did not run."""
    if files:
        found = _triaged(paths, TriageRequest(files, None, variant, profile, baseline=baseline, defines=defines))
        change = baselines.prune(found.judge, found.report.results, found.workspace.find_binaries())
    else:
        change = baselines.prune_build(
            _own_workspace(paths, config, profile, variant, defines), baseline, with_absent=absent
        )
    matches = Filter(text).matches
    change.removed = [entry for entry in change.removed if matches(entry.name)]
    change.absent = [entry for entry in change.absent if matches(entry.name)]
    return _confirm_and_apply(change, yes, dry_run, as_json)


@expect.command("explain")
@click.argument("test")
@location_options
@variant_option
@json_option
def explain(test: str, path: Path | None, config: str | None, profile: str, variant: str, as_json: bool) -> None:
    """Say what each variant expects of TEST, a name or a filter, and why."""
    workspace = workspace_for(path, variant, profile, config)
    if variant:
        workspace.profile.flags_of(variant)
    matrix, matches = build_matrix(workspace, progress=slow_progress(), also=variant), Filter(test).matches
    rows = [
        (
            case,
            {name: cell for name, cell in zip(matrix.variants, cells, strict=True) if variant in ("", name)},
        )
        for case, cells in zip(matrix.cases, matrix.cells, strict=True)
        if case.name == test or matches(case.name)
    ]
    if not rows:
        raise OrttuiError(f"No test matches {test!r}.{near_matches(test, (case.name for case in matrix.cases))}")
    if as_json:
        tests = [
            case._asdict() | {"variants": {name: cell._asdict() for name, cell in cells.items()}}
            for case, cells in rows
        ]
        print_json({"tests": tests})
        return
    for case, cells in rows[:_TESTS_EXPLAINED]:
        say(f"{case.name} ({case.binary})" + (f"  {case.file}:{case.line}" if case.file else ""), "bold")
        for name, cell in cells.items():
            say(f"  {name:<{max(map(len, cells)) + 2}}{cell.word:<9}{cell.explanation}".rstrip())
    if len(rows) > _TESTS_EXPLAINED:
        say(f"and {len(rows) - _TESTS_EXPLAINED:,} more; narrow the filter, or use --json")


@expect.command("export")
@location_options
@variant_option
@click.option("--binary", default="", metavar="NAME", help="Only this binary's tests.")
@click.option("--no-likely", is_flag=True, help="Keep in the tests that only a related variant suggests will fail.")
@click.option("--output", "-o", type=ANY_PATH, metavar="FILE", help="Write it to a file.")
@json_option
def export(
    path: Path | None,
    config: str | None,
    profile: str,
    variant: str,
    binary: str,
    no_likely: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Print a negative --gtest_filter value that leaves out the variant's expected failures."""
    view = view_of(workspace_for(path, variant, profile, config), variant)
    text, warnings = baselines.negative_filter(view, binary, with_likely=not no_likely)
    for warning in warnings:
        remark(f"warning: {warning}")
    if output:
        check_replaceable(output)
        write_atomic(output, text + "\n")
    if as_json:
        print_json({"variant": view.variant, "filter": text, "warnings": warnings})
    elif not output:
        say(text)
