"""Lists to look things up in: flags, builds, files, runs, comparisons and the slowest tests."""

import glob
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from orttui.model.errors import OrttuiError
from orttui.model.flags import is_on
from orttui.model.machine import Gpu
from orttui.model.report import COMPARISON_TITLES, Comparison
from orttui.model.tests import TestId
from orttui.model.text import duration
from orttui.system.programs import split_command
from orttui.ui.background import in_background, tell
from orttui.ui.board_screen import BoardScreen
from orttui.ui.dialogs.form import Field, ask
from orttui.ui.dialogs.picker import PickerDialog
from orttui.ui.looks import Piece
from orttui.ui.report_screen import ReportScreen
from orttui.workspace import reports
from orttui.workspace.triage import Triage, TriageRequest, triage
from orttui.workspace.workspace import Workspace

T = TypeVar("T")
Choices = Sequence[tuple[Piece, T]]


def pick(
    screen: BoardScreen,
    title: str,
    gather: Callable[[], Choices[T]],
    then: Callable[[T], object],
    verb: str = "choose",
) -> None:
    def show(choices: Choices[T]) -> None:
        def chosen(index: int | None) -> None:
            if index is not None:
                then(choices[index][1])

        if choices:
            screen.app.push_screen(PickerDialog(title, [line for line, _ in choices], verb), chosen)
        else:
            tell(screen, f"{title}: there is nothing to show yet.")

    in_background(screen, gather, show)


def show_flags(screen: BoardScreen, gpus: list[Gpu]) -> None:
    workspace = screen.workspace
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

    pick(
        screen,
        f"Flags of {workspace.project.relative(workspace.place)}",
        gather,
        screen.app.copy_to_clipboard,
        "copy",
    )


def _other_builds(workspace: Workspace) -> list[tuple[str, Callable[[], Workspace]]]:
    return [
        (
            f"{variant:<16}{build.config:<16}{workspace.project.relative(build.folder)}",
            partial(workspace.switched_to, build),
        )
        for build, variant in workspace.nearby()
        if not workspace.build or build.key != workspace.build.key
    ]


def switch_build(screen: BoardScreen, then: Callable[[Workspace], object]) -> None:
    def gather() -> Choices[Callable[[], Workspace]]:
        return [((line, ""), opener) for line, opener in _other_builds(screen.workspace)]

    pick(screen, "Other builds", gather, lambda opener: in_background(screen, opener, then), "switch")


def choose_file(screen: BoardScreen, files: set[str], then: Callable[[Path], object]) -> None:
    def gather() -> Choices[Path]:
        return [
            ((str(screen.workspace.project.relative(Path(file))), ""), Path(file)) for file in sorted(files) if file
        ]

    pick(screen, "Source files", gather, then, "mark its tests")


def _go_to(screen: BoardScreen, test: TestId | None) -> None:
    if test:
        screen.filter_input.value, screen.tests.narrow, screen.by_cause = "", None, False
        screen.regroup()
        screen.tests.reveal(test)


def show_slowest(screen: BoardScreen) -> None:
    def gather() -> Choices[TestId]:
        results = reports.slowest(screen.workspace, 500)
        return [((f"{duration(one.ms / 1000):>11}  {one.id.name}", ""), one.id) for one in results]

    pick(screen, "Slowest tests", gather, lambda test: _go_to(screen, test), "go to it")


def show_history(screen: BoardScreen) -> None:
    workspace = screen.workspace

    def open_run(run: int) -> None:
        def load(_: Path) -> Triage:
            return Triage(workspace, workspace.judge(), reports.report_of_run(workspace, run))

        screen.app.push_screen(ReportScreen(workspace, f"run {run}", load))

    pick(
        screen,
        "Earlier runs",
        lambda: [((str(run), ""), run.id) for run in workspace.history.runs()],
        open_run,
        "open",
    )


def _comparison_lines(comparison: Comparison) -> Choices[TestId | None]:
    lines: list[tuple[Piece, TestId | None]] = []
    for title, changes, tone in zip(COMPARISON_TITLES, comparison, ("bad", "good", "warn", "", ""), strict=True):
        lines.append(((f"{len(changes):,} {title}", "strong"), None))
        lines += [((f"  {change}", tone), change.id) for change in changes if tone]
    return lines


def show_comparison(screen: BoardScreen) -> None:
    workspace = screen.workspace

    def gather() -> Choices[Callable[[], Comparison]]:
        choices: list[tuple[Piece, Callable[[], Comparison]]] = []
        for run in workspace.history.runs()[1:]:
            choices.append(((f"run  {run}", ""), partial(reports.compare_runs, workspace, run.id, None)))
        for line, opener in _other_builds(workspace):
            choices.append(((f"build  {line}", ""), partial(_compare_builds, opener, workspace)))
        return choices

    def show(compare: Callable[[], Comparison]) -> None:
        pick(
            screen,
            "From there to here",
            lambda: _comparison_lines(compare()),
            lambda test: _go_to(screen, test),
            "go to it",
        )

    pick(screen, "Compare the last run, or this build, with", gather, show)


def _compare_builds(open_other: Callable[[], Workspace], workspace: Workspace) -> Comparison:
    return reports.compare_builds(open_other(), workspace)


def triage_screen(workspace: Workspace, request: TriageRequest) -> ReportScreen:
    title = "triage of " + ", ".join(file.name for file in request.files)
    return ReportScreen(workspace, title, lambda folder: triage(request, folder))


def ask_for_report(screen: BoardScreen) -> None:
    workspace = screen.workspace

    def read(values: list[str]) -> TriageRequest:
        try:
            words = [values[0]] if Path(values[0]).expanduser().is_file() else split_command(values[0])
        except ValueError as error:
            raise OrttuiError(f"{values[0]}: {error}") from error
        patterns = [str(Path(word).expanduser().absolute()) for word in words]
        files = [Path(found) for pattern in patterns for found in sorted(glob.glob(pattern)) or [pattern]]  # noqa: PTH207
        for file in files or [Path("(no file)")]:
            if not file.is_file():
                raise OrttuiError(f"{file}: there is no such file.")
        if values[1] != workspace.variant:
            workspace.profile.flags_of(values[1])
        return TriageRequest(files, workspace.place, values[1], workspace.profile.name)

    fields = [
        Field("Files", "", "logs, gtest JSON or XML, JUnit; * works"),
        Field("Variant", workspace.variant),
    ]
    ask(
        screen,
        "Open a run made elsewhere",
        fields,
        read,
        lambda request: screen.app.push_screen(triage_screen(workspace, request)),
    )
