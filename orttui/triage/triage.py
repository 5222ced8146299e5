"""Verdicts for a run that was made elsewhere."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.detect.locate import Location, NothingFoundError, locate
from orttui.detect.problems import gpu_vendor
from orttui.detect.profile import Profile
from orttui.detect.sanitizers import sanitizer_flags
from orttui.expect.judge import Judge
from orttui.model.coverage import missing_gpu, missing_providers
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.events import RunError
from orttui.model.filter import Filter
from orttui.model.flags import Flags
from orttui.model.machine import Problem
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import Judgement, Result, Verdict
from orttui.model.text import count
from orttui.project.variant_view import view_of
from orttui.project.workspace import UNKNOWN_VARIANT, Workspace
from orttui.read.imported import Imported, Reading
from orttui.read.output_store import OutputStore
from orttui.read.session_log import Observing
from orttui.read.session_patterns import load_session_patterns
from orttui.triage.coverage import BuildTests
from orttui.triage.files import read_reports
from orttui.triage.merge import Occurrence, merged, missing_logged_shards, missing_run_shards

_USUAL_PROFILE = "onnxruntime"
_DEFINE = re.compile(r"(?<![\w./-])(?:-D ?)?(\w+)(?::[A-Z]+)?=[\"']?([\w.]*)")
_SWITCH = re.compile(r"(?<![\w-])--(\w+)")


@dataclass(frozen=True)
class TriageRequest:
    """The files to judge, and the expectations to judge them by."""

    files: Sequence[Path]
    build: Path | None = None
    variant: str = ""
    profile: str = ""
    filter: str = ""
    allow_xpass: bool = False
    baseline: Path | None = None
    defines: Flags = field(default_factory=dict)
    require_provider: Sequence[str] = ()

    @property
    def names_expectations(self) -> bool:
        """Otherwise orttui's own reports keep the verdicts that they have."""
        return bool(self.build or self.variant or self.defines or self.baseline)


@dataclass
class Triage:
    """A triage's report, with the expectations that produced it."""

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
    is_generic = not path and not profile and workspace.profile.name == "generic"
    if is_generic and variant and not workspace.profile.has_variant(variant):
        return Workspace(Location(), "", variant)  # the current folder is some other project
    return workspace


def _judge(workspace: Workspace, request: TriageRequest, variant: str) -> tuple[Judge, list[Problem]]:
    options = workspace.settings.run._replace(allow_xpass=request.allow_xpass or workspace.settings.run.allow_xpass)
    flags: Flags = {}
    warnings: list[str] = []
    # The build that happens to be nearby says nothing about someone else's run.
    if request.defines:
        bare = (
            workspace if request.build else Workspace(replace(workspace.location, build=None), workspace.profile.name)
        )
        view = view_of(bare, "" if request.build and variant == workspace.variant else variant, request.defines)
        variant, flags, warnings = view.variant, view.flags, view.warnings
    else:
        if not variant and (request.build or len(workspace.profile.variants) == 1):
            variant = workspace.variant
        variant = variant or UNKNOWN_VARIANT
        if variant != UNKNOWN_VARIANT:
            is_built = request.build and variant == workspace.variant
            flags = workspace.flags if is_built else workspace.profile.flags_of(variant)
    judge = workspace.judge(variant, flags, options=options, imported=True, baseline=request.baseline)
    return judge, [Problem("unknown-flag", warning) for warning in warnings]


def _logged_variant(profile: Profile, commands: str) -> str:
    """From CMake's -D flags, or else the build script's switches. Empty if none of them names a variant."""
    naming = profile.naming_flags
    # A switch is named much like its flag: --use_cuda, --enable_cuda_minimal_build.
    words = [switch.upper() for switch in _SWITCH.findall(commands)]
    words += [word.removeprefix("ENABLE_").removesuffix("_BUILD") for word in words]
    flags = {profile.flag_prefix + word: "ON" for word in words if profile.flag_prefix + word in naming}
    flags |= {name: value for name, value in _DEFINE.findall(commands) if name in naming}
    flags |= sanitizer_flags({"CMAKE_CXX_FLAGS": commands.replace("--enable_address_sanitizer", "-fsanitize=address")})
    return profile.variant_of({**profile.defaults, **flags}) if flags else ""


def _variant_problems(profile: Profile, imported: Imported, variant: str, stated: str) -> Iterator[Problem]:
    logged = sorted({_logged_variant(profile, commands) for commands in imported.build_commands} - {""})
    shown = f"The build flags in the log are those of {' and '.join(logged)}"
    if variant == UNKNOWN_VARIANT:
        hint = "Give --variant, -D or --build."
        if logged:
            hint = f"{shown}: give --variant {logged[0]}" + (", and triage each job on its own." if logged[1:] else "")
        yield Problem("no-variant", "The run's variant is not known, so no failure is excused.", hint)
    elif stated not in ("", variant):
        yield Problem("other-variant", f"The report is of the variant {stated}, but was judged as {variant}.")
    elif logged and logged != [variant]:
        other = next(name for name in logged if name != variant)
        hint = "Triage each job on its own." if logged[1:] else f"Give --variant {other}."
        yield Problem("other-variant", f"{shown}, but it was judged as {variant}.", hint)


def _own_occurrences(report: Report, judge: Judge, request: TriageRequest) -> Iterator[Occurrence]:
    def as_stored(judgement: Judgement) -> Callable[[Result], Judgement]:
        is_allowed = request.allow_xpass and judgement.verdict is Verdict.XPASS
        return lambda _: judgement._replace(red=False) if is_allowed else judgement

    if not request.names_expectations:
        return (Occurrence(result, as_stored(judgement)) for result, judgement in report.tests)
    # Only a real run has a seed, and knows its programs' names.
    anew = replace(
        judge,
        imported=report.seed is None,
        fail_flaky=report.fail_flaky,
        allow_xpass=report.allow_xpass or request.allow_xpass,
    )
    return (Occurrence(result, anew.judge) for result in report.results)


def _joined(imported: Imported, project: str, variant: str) -> Report:
    """All but the tests. One report of orttui's own, alone, stays the run that it was."""
    own = imported.reports
    errors = imported.errors + [error for report in own for error in report.errors]
    errors += missing_run_shards(report.shard for report in own if report.shard)
    problems = [*imported.problems, *(problem for report in own for problem in report.problems)]
    if len(own) == 1 and not (imported.results or imported.errors):
        return replace(own[0], project=project, variant=variant, errors=errors, problems=problems)
    stopped = [report for report in own if report.state is not RunState.FINISHED]
    errors += [RunError("", f"a run did not finish: {report.verdict_line}") for report in stopped if not report.errors]
    commits = sorted({report.commit for report in own} - {""})
    if commits[1:]:
        errors.append(RunError("", f"the reports are of different commits: {', '.join(commits)}"))
    return Report(
        project,
        variant,
        errors=errors,
        problems=problems,
        seconds=sum(report.seconds for report in own),
        commit=commits[0] if len(commits) == 1 else "",
        fail_flaky=any(report.fail_flaky for report in own),
        allow_xpass=bool(own) and all(report.allow_xpass for report in own),
        skipped_build=any(report.skipped_build for report in own),
    )


def _needs_gpu(workspace: Workspace, variant: str) -> bool:
    if variant == workspace.variant:
        return bool(workspace.gpu_vendor)
    return workspace.profile.has_variant(variant) and bool(
        gpu_vendor(workspace.profile, workspace.profile.flags_of(variant))
    )


def triage(request: TriageRequest, output_folder: Path | None = None, cancel: threading.Event | None = None) -> Triage:
    """With an output folder, each test's output is kept there for viewing."""
    cancel = cancel or threading.Event()
    workspace = workspace_for(request.build, request.variant, request.profile)
    judge, problems = _judge(workspace, request, request.variant)
    is_built = request.build and workspace.can_run and judge.baseline.variant == workspace.variant
    build = BuildTests(workspace if is_built else None, cancel)
    patterns = load_session_patterns(workspace.profile)
    observing = patterns and Observing(patterns, keeps_lines=True)
    reading = Reading(OutputStore(output_folder), judge.notices, cancel, build.declared_line, observing)
    imported = read_reports(request.files, reading)

    stated = next((report for report in imported.reports if report.variant), Report("", ""))
    project, variant = workspace.profile.name, judge.baseline.variant
    if stated.variant and not (request.variant or request.build):
        # Stored verdicts need no profile, and this machine may lack that of the run.
        is_needed = request.names_expectations or imported.results
        with contextlib.nullcontext() if is_needed else contextlib.suppress(OrttuiError):
            if workspace.profile.name != stated.project:
                workspace = Workspace(workspace.location, stated.project)
            judge, problems = _judge(workspace, request, stated.variant)
        project, variant = stated.project, judge.baseline.variant if is_needed else stated.variant

    report = _joined(imported, project, variant)
    report.errors = list(dict.fromkeys(report.errors + missing_logged_shards(imported.shards, build.program_of)))
    occurrences = [Occurrence(build.marked_if_it_ran_nothing(result), judge.judge) for result in imported.results]
    occurrences += [occurrence for own in imported.reports for occurrence in _own_occurrences(own, judge, request)]
    matches, report.tests = Filter(request.filter).matches, []
    for judged in merged(occurrence for occurrence in occurrences if matches(occurrence.result.id.name)):
        if cancel.is_set():
            raise CancelledError
        report.tests.append(judged)

    uncovered = build.uncovered((occurrence.result for occurrence in occurrences), matches, imported)
    report.errors += uncovered.errors
    report.errors += missing_providers(report.results, request.require_provider)
    if imported.results and _needs_gpu(workspace, judge.baseline.variant):
        report.errors += missing_gpu(report.results, none_is_visible=False)
    if len(report.tests) < (held := len({occurrence.result.id for occurrence in occurrences})):
        report.part = f"{len(report.tests):,} of {count(held, 'test')}"
    report.part = report.part or uncovered.part
    if imported.results or request.names_expectations:
        report.problems = [
            problem for problem in report.problems if problem.kind not in ("no-variant", "other-variant")
        ]
        problems += [*_variant_problems(workspace.profile, imported, variant, stated.variant), *judge.problems()]
    report.allow_xpass = report.allow_xpass or request.allow_xpass
    report.problems = list(dict.fromkeys(problems + report.problems + uncovered.problems))
    return Triage(workspace, judge, report)
