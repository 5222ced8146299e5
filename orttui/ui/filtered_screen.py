"""The frame of screens that show a tree under a gtest filter."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input, Static

from orttui.model.filter import Filter
from orttui.ui.action import Action
from orttui.ui.widgets.filter_input import FilterInput
from orttui.ui.widgets.folding_tree import FoldingTree
from orttui.ui.widgets.text_line import TextLine


class FilteredScreen(Screen[None]):
    ACTIONS: ClassVar[tuple[Action, ...]] = ()
    AUTO_FOCUS = "#tree"
    DEFAULT_CSS = """
    FilteredScreen { background: $background; }
    FilteredScreen #header { background: $panel; }
    FilteredScreen #filter-row { height: 1; }
    FilteredScreen #slash { width: 3; padding: 0 1; color: $text-muted; }
    FilteredScreen #matches { width: 34; text-align: right; }
    FilteredScreen #heading { padding: 0; color: $text-muted; }
    FilteredScreen #tree { height: 1fr; }
    FilteredScreen #status { background: $panel; }
    """

    def __init__(self, rows: FoldingTree) -> None:
        super().__init__()
        self.rows = rows
        self.header, self.heading = TextLine("header"), TextLine("heading")
        self.matches, self.status = TextLine("matches"), TextLine("status")
        self.filter_input = FilterInput()

    def filter_row(self) -> ComposeResult:
        yield Horizontal(Static("/", id="slash"), self.filter_input, self.matches, id="filter-row")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Elsewhere a slash is part of a test's name, or searches the output.
        return action not in ("filter", "matrix_filter") or self.focused is self.rows

    def refilter(self) -> None:
        text = self.filter_input.value.strip()
        self.rows.filter = Filter(text)
        self.rows.refilter()
        matching, total = self.rows.matching, sum(group.size for group in self.rows.groups)
        if text and not matching and not set(text) & set("*?:-"):
            self.matches.show(("0 match; tab makes it *text*", "warn"))
        elif text or matching != total:
            self.matches.show((f"{matching:,} of {total:,} match", "note" if matching else "warn"))
        else:
            self.matches.show((f"{total:,} tests", "dim"))

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value == self.filter_input.value and event.value.strip() != self.rows.filter.text:
            self.refilter()

    def on_input_submitted(self) -> None:
        self.rows.focus()

    def step_back(self) -> bool:
        """Returns to the tree, or else clears the filter. False if there was neither to do."""
        if self.focused is not self.rows:
            self.set_focus(self.rows)
        elif self.filter_input.value:
            self.filter_input.value = ""
        else:
            return False
        return True
