"""What to do when there is no build here."""

from pathlib import Path

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from orttui.project.stats_context import stats_context
from orttui.project.workspace import Workspace
from orttui.ui.actions import MATRIX_ACTIONS, WELCOME_ACTIONS, bindings
from orttui.ui.dialogs.form import Text, ask_one
from orttui.ui.jobs import start_job, tell
from orttui.ui.looks import content
from orttui.ui.screens.matrix import MatrixScreen
from orttui.ui.screens.tests import TestsScreen
from orttui.ui.widgets.key_bar import KeyBar

_ADVICE = """
Build the project with its tests, then start orttui again:

  ONNX Runtime   ./build.sh --config Debug --update --build
  other CMake    cmake -S . -B build && cmake --build build

Or:

  o   open a build folder or a gtest executable somewhere else
  m   see what each variant expects, from the source alone
  s   open the node-stats panel
  q   quit, and try `orttui demo`
"""


def first_screens(workspace: Workspace, model: Path | None = None) -> list[Screen[None]]:
    """A build opens on its tests, and a source tree on its matrix. The last screen is the one in view."""
    screen = TestsScreen(workspace) if workspace.can_run else WelcomeScreen(workspace)
    if model:
        screen.call_later(screen.action_stats, model)
    elif not workspace.can_run and workspace.project.root:
        return [screen, SourceMatrixScreen(workspace)]
    return [screen]


class _WithoutBuild(Screen[None]):
    """The keys that every screen of a workspace with no build has."""

    workspace: Workspace

    def action_open(self) -> None:
        def opened(workspace: Workspace) -> None:
            app, (first, *others) = self.app, first_screens(workspace)
            if isinstance(self, MatrixScreen):
                app.pop_screen()
            app.switch_screen(first)
            for screen in others:
                app.push_screen(screen)

        def open_at(text: str) -> None:
            start_job(self, "open", lambda _: Workspace.open(Path(text).expanduser()), opened)

        ask_one(self, "Open", Text("Path", "", "a build folder, source tree or executable"), open_at)

    def action_stats(self, model: Path | None = None) -> None:
        from orttui.ui.screens.stats import StatsScreen  # it loads onnx

        self.app.push_screen(
            StatsScreen(
                stats_context(self.workspace),
                lambda: tell(self, "There is no build here to run them in.", bad=True),
                model,
            )
        )


class SourceMatrixScreen(MatrixScreen, _WithoutBuild):
    """The matrix of a source tree with no build."""

    ACTIONS = MATRIX_ACTIONS + tuple(action for action in WELCOME_ACTIONS if action.id != "matrix")
    BINDINGS = bindings(ACTIONS)


class WelcomeScreen(_WithoutBuild):
    """The screen for a folder with no build."""

    ACTIONS = WELCOME_ACTIONS
    BINDINGS = bindings(WELCOME_ACTIONS)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    def compose(self) -> ComposeResult:
        home = self.workspace.project.home
        yield Static(content((f"No build was found in or around {home.name or home}.\n", "strong"), _ADVICE))
        yield KeyBar()

    def action_matrix(self) -> None:
        if self.workspace.project.root:
            self.app.push_screen(SourceMatrixScreen(self.workspace))
        else:
            tell(self, "There is no CMake source tree here.")
