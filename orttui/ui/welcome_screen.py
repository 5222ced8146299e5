"""What to do when there is no build here."""

from pathlib import Path

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from orttui.ui.action import bindings
from orttui.ui.actions import WELCOME_ACTIONS
from orttui.ui.background import in_background, tell
from orttui.ui.dialogs.form import Field, FormDialog
from orttui.ui.looks import content
from orttui.ui.tests_screen import TestsScreen
from orttui.ui.widgets.key_bar import KeyBar
from orttui.workspace.workspace import Workspace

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


class WelcomeScreen(Screen[None]):
    ACTIONS = WELCOME_ACTIONS
    BINDINGS = bindings(WELCOME_ACTIONS)
    DEFAULT_CSS = "WelcomeScreen { align: center middle; } WelcomeScreen > Static { width: 72; }"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    def compose(self) -> ComposeResult:
        home = self.workspace.project.home
        yield Static(content((f"No build was found in or around {home.name or home}.\n", "strong"), _ADVICE))
        yield KeyBar()

    def action_open(self) -> None:
        def opened(workspace: Workspace) -> None:
            self.app.switch_screen(TestsScreen(workspace) if workspace.can_run else WelcomeScreen(workspace))

        def answered(values: list[str] | None) -> None:
            if values:
                in_background(self, lambda: Workspace.open(Path(values[0]).expanduser()), opened)

        self.app.push_screen(
            FormDialog("Open", [Field("Path", "", "a build folder, source tree or executable")]), answered
        )

    def action_matrix(self) -> None:
        from orttui.ui.matrix_screen import MatrixScreen

        if self.workspace.project.root:
            self.app.push_screen(MatrixScreen(self.workspace))
        else:
            tell(self, "There is no CMake source tree here.")

    def action_stats(self) -> None:
        from orttui.ui.stats.screen import StatsScreen
        from orttui.workspace.stats_context import stats_context

        self.app.push_screen(
            StatsScreen(stats_context(self.workspace), lambda: "There is no build here to run them in.")
        )
