"""Lists to look things up in: flags, builds, files, runs, comparisons and the slowest tests."""

import glob
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.flags import is_on, parse_defines
from orttui.model.machine import Gpu
from orttui.model.report import Change
from orttui.model.tests import TestId
from orttui.model.text import duration
from orttui.project import earlier_runs
from orttui.project.workspace import Workspace
from orttui.system.programs import split_command
from orttui.triage.compare_files import compare_files
from orttui.triage.triage import Triage, TriageRequest
from orttui.ui.dialogs.form import Field, Text, Values, ask
from orttui.ui.dialogs.picker import Choices, pick
from orttui.ui.jobs import start_job
from orttui.ui.looks import Piece
from orttui.ui.screens.report import ReportScreen, triage_screen
from orttui.ui.widgets.results_view import ResultsView

Changes = Choices[TestId | None]
Compare = Callable[[threading.Event], Changes]
_CHANGE_TONES = {"newly failing": "bad", "fixed": "good"}


def show_flags(view: ResultsView, gpus: list[Gpu]) -> None:
    workspace = view.workspace
    flags, profile = workspace.flags, workspace.profile
    switches = workspace.build.options if workspace.build else frozenset()

    def rank(name: str) -> int:
        own = name in switches and name.startswith(profile.flag_prefix) and not name.startswith("CMAKE_")
        return 0 if name in profile.key_flags else 3 if not own else 1 if is_on(flags[name]) else 2

    def gather() -> Choices[str]:
        lines = [(f"GPU {gpu.index}: {gpu.summary}, {gpu.versions}", "note") for gpu in gpus]
        for name in sorted(flags, key=lambda name: (rank(name), not is_on(flags[name]), name)):
            tone = "dim" if not is_on(flags[name]) else "good" if rank(name) < 2 else ""
            lines.append((f"{name}={flags[name]}", tone))
        return [(line, line[0]) for line in lines]

    pick(view, f"Flags of {workspace.project.relative(workspace.place)}", gather, view.app.copy_to_clipboard, "copy")


def _other_builds(workspace: Workspace) -> Choices[Callable[[], Workspace]]:
    relative = workspace.project.relative
    return [
        ((f"{variant:<15} {build.config:<15} {relative(build.folder)}", ""), partial(workspace.switched_to, build))
        for build, variant in workspace.nearby()
        if not workspace.build or build.key != workspace.build.key
    ]


def switch_build(view: ResultsView, then: Callable[[Workspace], object]) -> None:
    def switch(open_it: Callable[[], Workspace]) -> None:
        start_job(view, "switch", lambda _: open_it(), then)

    pick(view, "Other builds", partial(_other_builds, view.workspace), switch, "switch")


def choose_file(view: ResultsView, files: set[str], then: Callable[[Path], object]) -> None:
    def gather() -> Choices[Path]:
        return [((str(view.workspace.project.relative(Path(file))), ""), Path(file)) for file in sorted(files) if file]

    pick(view, "Source files", gather, then, "mark its tests")


def show_slowest(view: ResultsView) -> None:
    def gather() -> Choices[TestId]:
        results = earlier_runs.slowest(view.workspace, 500)
        return [((f"{duration(result.ms / 1000):>11}  {result.id.name}", ""), result.id) for result in results]

    pick(view, "Slowest tests", gather, view.go_to, "go to it")


def show_history(view: ResultsView) -> None:
    workspace = view.workspace

    def open_run(run: int) -> None:
        def load(*_: object) -> Triage:
            return Triage(workspace, workspace.judge(), earlier_runs.report_of_run(workspace, run))

        view.app.push_screen(ReportScreen(workspace, f"run {run}", load))

    pick(view, "Earlier runs", lambda: [((str(run), ""), run.id) for run in workspace.history.runs()], open_run, "open")


def _change_lines(sections: list[tuple[str, list[Change], bool]]) -> list[tuple[Piece, TestId | None]]:
    lines: list[tuple[Piece, TestId | None]] = []
    for title, changed, worth_naming in sections:
        lines.append(((f"{len(changed):,} {title}", "strong"), None))
        lines += [((f"  {change}", _CHANGE_TONES.get(title, "warn")), change.id) for change in changed if worth_naming]
    return lines


def show_comparison(view: ResultsView) -> None:
    workspace = view.workspace

    def with_run(run: int, _: threading.Event) -> Changes:
        return _change_lines(earlier_runs.compare_runs(workspace, run, None).sections())

    def with_build(open_it: Callable[[], Workspace], _: threading.Event) -> Changes:
        return _change_lines(earlier_runs.compare_builds(open_it(), workspace).sections())

    def of_files(files: list[Path], cancel: threading.Event) -> Changes:
        found = compare_files(
            files[0], files[1] if files[1:] else None, lambda: workspace, workspace.profile.name, cancel
        )
        errors: Changes = [((f"new error: {error}", "bad"), None) for error in found.new_errors]
        return [*errors, *_change_lines([*found.comparison.sections(), ("fail in another way", found.changed, True)])]

    def gather() -> Choices[Compare]:
        runs = [((f"run  {run}", ""), partial(with_run, run.id)) for run in workspace.history.runs()[1:]]
        builds = [
            ((f"build  {line}", ""), partial(with_build, open_it)) for (line, _), open_it in _other_builds(workspace)
        ]
        return [*runs, *builds]

    def typed(text: str) -> Choices[Compare]:
        try:
            files = typed_files(text)
        except (OrttuiError, ValueError):
            return []
        line = (f"file  {' to '.join(file.name for file in files)}", "note")
        return [(line, partial(of_files, files))] if len(files) < 3 else []

    def go_to(test: TestId | None) -> None:
        if test:
            view.go_to(test)

    def show(changes: Changes) -> None:
        pick(view, "From there to here", lambda: changes, go_to, "go to it")

    title = "Compare with an earlier run, another build, or one or two logs"
    pick(view, title, gather, lambda compare: start_job(view, "compare", compare, show), "compare", typed)


def typed_files(text: str) -> list[Path]:
    """One path as it is, or several as a shell would take them."""
    words = [text] if os.path.isfile(os.path.expanduser(text)) else split_command(text)  # noqa: PTH111, PTH113
    patterns = [os.path.abspath(os.path.expanduser(word)) for word in words]  # noqa: PTH100, PTH111 - never raises
    files = [Path(found) for pattern in patterns for found in sorted(glob.glob(pattern)) or [pattern]]  # noqa: PTH207
    for file in files or [Path("(no file)")]:
        if not file.is_file():
            raise OrttuiError(f"{file}: there is no such file.")
    return files


def typed_flags(text: str) -> dict[str, str]:
    return parse_defines(word.removeprefix("-D") for word in split_command(text))


def variant_field(workspace: Workspace, label: str) -> Text:
    """Typed, as a variant's name may join any of a project's features."""

    def parse(name: str) -> str:
        if name != workspace.variant:
            workspace.profile.flags_of(name)
        return name

    return Text(label, workspace.variant, "", parse)


def ask_for_report(view: ResultsView) -> None:
    workspace = view.workspace

    def read(values: Values) -> TriageRequest:
        return TriageRequest(
            values["files"], workspace.place, values["variant"], workspace.profile.name, defines=values["flags"]
        )

    fields: dict[str, Field] = {
        "files": Text("Files", "", "logs, gtest JSON or XML, JUnit; * works", typed_files),
        "variant": variant_field(workspace, "Variant"),
        "flags": Text("Flags", "", "NAME=VALUE, where they differ from the variant's", typed_flags),
    }
    ask(
        view,
        "Open a run made elsewhere",
        fields,
        read,
        lambda request: view.app.push_screen(triage_screen(workspace, request)),
    )
