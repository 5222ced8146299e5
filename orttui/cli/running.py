"""Carries out `orttui run`: once, after a build, or on each change."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from orttui.cli.output import print_json, remark
from orttui.cli.progress import showing_progress
from orttui.cli.summary import deliver
from orttui.model.errors import OrttuiError
from orttui.model.report import BAD_INPUT, INTERRUPTED, RED, Report
from orttui.model.text import count, decode
from orttui.workspace.request import Request
from orttui.workspace.test_run import NothingSelectedError, TestRun
from orttui.workspace.workspace import Workspace


def _run(workspace: Workspace, request: Request, cancel: threading.Event, quiet: bool) -> Report:
    session = TestRun(workspace, workspace.catalog(cancel), request, cancel)
    known = list(session.report.problems)
    for problem in known:
        remark(f"warning: {problem}")
    workers = count(session.workers, "worker")
    remark(
        f"Running {count(session.total, 'test')} in {workspace.place} on {workers}, seed {session.selection.seed}",
        "dim",
    )
    with showing_progress(session, quiet=quiet) as on_event:
        report = session.run(on_event)
    for problem in report.problems[len(known) :]:
        remark(f"warning: {problem}")
    return report


def _build(
    workspace: Workspace, request: Request, cancel: threading.Event, saved: frozenset[Path] = frozenset()
) -> bool:
    from orttui.workspace.building import BuildLog, build

    built = build(workspace, request, BuildLog(lambda data: remark(decode(data).rstrip("\n"), "")), cancel, saved)
    if not built:
        remark("orttui: the build failed, so no test was run.", "red")
    return built


def _watch(
    workspace: Workspace,
    request: Request,
    cancel: threading.Event,
    run_once: Callable[[Request], int],
    on_save: bool,
) -> None:
    from orttui.workspace.watching import Changes, Watcher

    programs = [binary.path for binary in workspace.catalog(cancel).binaries]
    with contextlib.closing(Watcher(programs, workspace.project.root if on_save else None)) as watcher:
        changes: Changes | None = Changes(True, frozenset())
        must_build = on_save
        while changes:
            try:
                built = not (must_build or changes.sources) or _build(workspace, request, cancel, changes.sources)
                if built and (changes.relinked or watcher.changed_since_run()):
                    with watcher.testing():
                        run_once(replace(request, failures_first=True))
                    watcher.follow(binary.path for binary in workspace.catalog(cancel).binaries)
            except OrttuiError as error:
                remark(f"orttui: {error}", "red")
            remark(f"{watcher.warning} Watching for changes; Ctrl-C stops.".strip(), "dim")
            must_build, changes = False, watcher.wait(cancel.is_set)


def carry_out(
    workspace: Workspace,
    request: Request,
    cancel: threading.Event,
    *,
    build_first: bool,
    watch: bool,
    as_json: bool,
    junit: Path | None,
    markdown: Path | None,
) -> int:
    def run_once(request: Request) -> int:
        try:
            return deliver(_run(workspace, request, cancel, as_json), as_json, junit, markdown)
        except NothingSelectedError as error:
            remark(f"orttui: {error}", "red")
            if as_json:
                print_json({"tests": [], "errors": [{"binary": "", "message": str(error), "output": ""}]})
            return BAD_INPUT
        except OSError:
            if cancel.is_set():  # the terminal was closed
                return INTERRUPTED
            raise

    if watch:
        _watch(workspace, request, cancel, run_once, build_first or workspace.settings.build_on_save)
        return INTERRUPTED
    if build_first and not _build(workspace, request, cancel):
        return INTERRUPTED if cancel.is_set() else RED
    return run_once(request)
