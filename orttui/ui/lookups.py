"""Lists to look things up in: flags, builds, files, runs, comparisons and the slowest tests."""

import glob
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.flags import is_on, parse_defines
from orttui.model.machine import Gpu
from orttui.model.report import Comparison
from orttui.model.tests import TestId
from orttui.model.text import duration
from orttui.system.programs import split_command
from orttui.ui.dialogs.form import Field, Text, Values, ask
from orttui.ui.dialogs.picker import Choices, pick
from orttui.ui.jobs import start_job
from orttui.ui.looks import Piece
from orttui.ui.screens.report import ReportScreen, triage_screen
from orttui.ui.widgets.results_view import ResultsView
from orttui.workspace import reports
from orttui.workspace.triage import Triage, TriageRequest
from orttui.workspace.workspace import Workspace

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
        results = reports.slowest(view.workspace, 500)
        return [((f"{duration(one.ms / 1000):>11}  {one.id.name}", ""), one.id) for one in results]

    pick(view, "Slowest tests", gather, view.go_to, "go to it")


def show_history(view: ResultsView) -> None:
    workspace = view.workspace

    def open_run(run: int) -> None:
        def load(*_: object) -> Triage:
            return Triage(workspace, workspace.judge(), reports.report_of_run(workspace, run))

        view.app.push_screen(ReportScreen(workspace, f"run {run}", load))

    pick(view, "Earlier runs", lambda: [((str(run), ""), run.id) for run in workspace.history.runs()], open_run, "open")


def show_comparison(view: ResultsView) -> None:
    workspace = view.workspace

    def with_build(open_it: Callable[[], Workspace]) -> Comparison:
        return reports.compare_builds(open_it(), workspace)

    def gather() -> Choices[Callable[[], Comparison]]:
        runs = workspace.history.runs()[1:]
        return [((f"run  {run}", ""), partial(reports.compare_runs, workspace, run.id, None)) for run in runs] + [
            ((f"build  {line}", ""), partial(with_build, open_it)) for (line, _), open_it in _other_builds(workspace)
        ]

    def changes(compare: Callable[[], Comparison]) -> Choices[TestId | None]:
        lines: list[tuple[Piece, TestId | None]] = []
        for title, changed, worth_naming in compare().sections():
            lines.append(((f"{len(changed):,} {title}", "strong"), None))
            lines += [((f"  {one}", _CHANGE_TONES.get(title, "warn")), one.id) for one in changed if worth_naming]
        return lines

    def go_to(test: TestId | None) -> None:
        if test:
            view.go_to(test)

    def show(compare: Callable[[], Comparison]) -> None:
        pick(view, "From there to here", partial(changes, compare), go_to, "go to it")

    pick(view, "Compare the last run, or this build, with", gather, show)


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
        return TriageRequest(values["files"], workspace.place, values["variant"], workspace.profile.name)

    fields: dict[str, Field] = {
        "files": Text("Files", "", "logs, gtest JSON or XML, JUnit; * works", typed_files),
        "variant": variant_field(workspace, "Variant"),
    }
    ask(
        view, "Open a run made elsewhere", fields, read, lambda one: view.app.push_screen(triage_screen(workspace, one))
    )
