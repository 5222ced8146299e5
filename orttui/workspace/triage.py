"""Verdicts for a run that was made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orttui.detect.locate import Location, NothingFoundError, locate
from orttui.expect.judge import Judge
from orttui.model.filter import Filter
from orttui.model.machine import Problem
from orttui.model.report import Report
from orttui.model.tests import Judged
from orttui.report.readers.files import read_reports
from orttui.run.output_store import OutputStore
from orttui.workspace.workspace import UNKNOWN_VARIANT, Workspace

_USUAL_PROFILE = "onnxruntime"


@dataclass(frozen=True)
class TriageRequest:
    files: Sequence[Path]
    build: Path | None = None
    variant: str = ""
    profile: str = ""
    filter: str = ""
    allow_xpass: bool = False
    baseline: Path | None = None


@dataclass
class Triage:
    workspace: Workspace
    judge: Judge
    report: Report


def workspace_for(path: Path | None, variant: str, profile: str, config: str | None = None) -> Workspace:
    """For work that needs a variant's expectations but no build."""
    try:
        location = locate(path, config)
    except NothingFoundError:
        if path:
            raise
        location = Location()
    if not (location.root or location.build or location.executable or variant):
        profile = profile or _USUAL_PROFILE
    workspace = Workspace(location, profile, variant)
    known = [one.name for one in workspace.profile.variants]
    if not path and not profile and workspace.profile.name == "generic" and variant not in ("", *known):
        return Workspace(Location(), "", variant)  # the current folder is some other project
    return workspace


def _judge(workspace: Workspace, request: TriageRequest, variant: str) -> Judge:
    options = replace(workspace.settings.run, allow_xpass=request.allow_xpass or workspace.settings.run.allow_xpass)
    # The build that happens to be nearby says nothing about someone else's run.
    if not variant and (request.build or len(workspace.profile.variants) == 1):
        variant = workspace.variant
    variant = variant or UNKNOWN_VARIANT
    if variant == UNKNOWN_VARIANT:
        flags = {}
    else:
        flags = (
            dict(workspace.flags)
            if request.build and variant == workspace.variant
            else workspace.profile.flags_of(variant)
        )
    return workspace.judge(variant, flags, options=options, imported=True, baseline=request.baseline)


def triage(request: TriageRequest, output_folder: Path | None = None) -> Triage:
    """With an output folder, each test's output is kept there for viewing."""
    workspace = workspace_for(request.build, request.variant, request.profile)
    judge = _judge(workspace, request, request.variant)
    imported = read_reports(request.files, OutputStore(output_folder), judge.notices)
    if imported.variant and not (request.variant or request.build):
        if workspace.profile.name != imported.project:
            workspace = Workspace(workspace.location, imported.project)
        judge = _judge(workspace, request, imported.variant)
    matches = Filter(request.filter).matches
    tests = [Judged(result, judge.judge(result)) for result in imported.results if matches(result.id.name)]
    report = Report(workspace.profile.name, judge.baseline.variant, tests, imported.errors)
    if report.variant == UNKNOWN_VARIANT:
        message = "The run's variant is not known, so no failure is excused."
        report.problems.append(Problem("no-variant", message, "Give --variant or --build."))
    elif imported.variant not in ("", report.variant):
        message = f"The report is of the variant {imported.variant}, but was judged as {report.variant}."
        report.problems.append(Problem("other-variant", message))
    return Triage(workspace, judge, report)
