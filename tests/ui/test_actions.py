from pathlib import Path

import pytest

from orttui.ui.actions import all_actions
from orttui.ui.matrix_screen import MatrixScreen
from orttui.ui.report_screen import ReportScreen
from orttui.ui.tests_screen import TestsScreen
from orttui.ui.welcome_screen import WelcomeScreen


@pytest.mark.parametrize("screen", [TestsScreen, ReportScreen, MatrixScreen, WelcomeScreen])
def test_every_action_exists_and_has_keys_of_its_own(screen):
    keys = [key for action in screen.ACTIONS for key in action.keys.split(",")]
    assert len(keys) == len(set(keys))
    assert [action.id for action in screen.ACTIONS if not hasattr(screen, f"action_{action.id}")] == []


def test_every_action_is_documented():
    docs = "".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert [action.id for action in all_actions() if f"`{action.id}`" not in docs] == []
