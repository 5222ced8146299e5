from pathlib import Path

import pytest

from orttui.ui.actions import ALL_BUT_STATS
from orttui.ui.screens.matrix import MatrixScreen
from orttui.ui.screens.report import ReportScreen
from orttui.ui.screens.tests import TestsScreen
from orttui.ui.screens.welcome import SourceMatrixScreen, WelcomeScreen
from orttui.ui.stats.actions import STATS_ACTIONS
from orttui.ui.widgets.folding_tree import FoldingTree
from orttui.ui.widgets.results_view import ResultsView


@pytest.mark.parametrize(
    "owners",
    [
        (TestsScreen, ResultsView, FoldingTree),
        (ReportScreen, ResultsView, FoldingTree),
        (MatrixScreen, FoldingTree),
        (SourceMatrixScreen, FoldingTree),
        (WelcomeScreen,),
    ],
)
def test_every_action_exists_and_has_keys_of_its_own(owners):
    keys = [key for owner in owners for action in owner.ACTIONS for key in action.keys.split(",")]
    assert len(keys) == len(set(keys))
    assert [one.id for owner in owners for one in owner.ACTIONS if not hasattr(owner, f"action_{one.id}")] == []


def test_every_action_is_documented():
    docs = "".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    assert [action.id for action in (*ALL_BUT_STATS, *STATS_ACTIONS) if f"`{action.id}`" not in docs] == []
