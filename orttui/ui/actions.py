"""Every action, with its default keys."""

from orttui.ui.action import Action

APP_ACTIONS = (
    Action("help", "question_mark", "Show the keys", "help"),
    Action("quit", "q", "Quit", "quit"),
    Action("interrupt", "ctrl+c", "Cancel the run, or quit if there is none"),
    Action("command_palette", "ctrl+p", "Search all commands"),
)
MOVE_ACTIONS = (
    Action("down", "down,j", "Down"),
    Action("up", "up,k", "Up"),
    Action("next_page", "pagedown,ctrl+d", "Down a page"),
    Action("previous_page", "pageup,ctrl+u", "Up a page"),
    Action("first", "home,g", "To the top"),
    Action("last", "end,G", "To the end"),
)
TREE_ACTIONS = (
    Action("expand", "right,l", "Open the row"),
    Action("collapse", "left,h", "Close the row, or go to its parent"),
    Action("choose", "enter", "Open or close the row; on a test, go to its output"),
)
OUTPUT_ACTIONS = (
    Action("search", "slash", "In the output: search", "search"),
    Action("next_match", "n", "In the output: next match", "next"),
    Action("previous_match", "N", "In the output: previous match"),
    Action("copy_page", "y", "In the output: copy what is on screen", "copy"),
    Action("copy_output", "Y", "In the output: copy all of it, or 1 MB from the top row on"),
)
BOARD_ACTIONS = (
    Action("filter", "slash", "Type a gtest filter", "filter", at_once=True),
    Action("next_failure", "n", "Next failure", "next"),
    Action("previous_failure", "N", "Previous failure"),
    Action("failures_only", "o", "Show only failures, or all again", "failures"),
    Action("by_cause", "c", "Group by cause, or by suite again"),
    Action("switch_pane", "tab", "Switch between the tests and the output"),
    Action("zoom", "z", "Give the output the whole screen, or share it again"),
    Action("edit", "e", "Open the failure's line in the editor", "edit"),
    Action("problems", "exclamation_mark", "Show problems and errors in full"),
    Action("record", "E", "Record the failures as expected"),
    Action("prune", "P", "Prune the baseline"),
    Action("save_report", "ctrl+s", "Save a JUnit, Markdown or JSON report"),
    Action("back", "escape", "Leave the output, clear the filter, or go back"),
)
RUN_ACTIONS = (
    Action("mark", "space", "Mark or unmark the row", "mark"),
    Action("unmark_all", "u", "Unmark all"),
    Action("run_selection", "r", "Run the marked tests, or else this row", "run"),
    Action("run_all", "a", "Run all that the filter matches", "all"),
    Action("rerun_last", "full_stop", "Rerun the last run, with its seed", "again"),
    Action("rerun_failed", "f", "Rerun what failed or was never reached", "failed"),
    Action("cancel", "x", "Cancel the run or the build", "cancel"),
    Action("build", "b", "Build and run the marks or an unbuilt row, else the last run", "build"),
    Action("watch", "w", "Watch: rerun when a test program is relinked"),
    Action("watch_sources", "W", "Watch, and build when a source file is saved"),
    Action("repeat", "R", "Repeat the selection N times or until it fails"),
    Action("options", "O", "Run options: jobs, timeout, retries, launcher and more"),
    Action("select_file", "p", "Mark the tests of a source file"),
    Action("select_changed", "D", "Mark the tests in files changed in git"),
    Action("copy_command", "y", "Copy a command that reproduces the test", "copy"),
    Action("debug", "d", "Open the test in gdb or lldb"),
    Action("flags", "F", "Show the build's flags and GPUs"),
    Action("switch_build", "B", "Switch to another build"),
    Action("matrix", "m", "Show the matrix of suites by variants", "matrix"),
    Action("export_filter", "X", "Copy a gtest filter that leaves out expected failures"),
    Action("stats", "s", "Open the node-stats panel", "stats"),
    Action("triage", "t", "Open a log or report made elsewhere"),
    Action("history", "H", "Open an earlier run"),
    Action("compare", "C", "Compare with an earlier run or another build"),
    Action("slowest", "L", "Show the slowest tests"),
)
MATRIX_ACTIONS = (
    Action("matrix_differences", "d", "Show only rows that differ, or all again", "differing"),
    Action("matrix_filter", "slash", "Type a gtest filter", "filter", at_once=True),
    Action("matrix_next_variant", "tab,right_square_bracket", "Explain the next variant", "variant"),
    Action("matrix_previous_variant", "shift+tab,left_square_bracket", "Explain the previous variant"),
    Action("matrix_hide", "x", "Hide this variant; with one left, bring all back", "hide"),
    Action("matrix_flags", "D", "Add a column for a variant with other flags"),
    Action("matrix_edit", "e", "Open the cell's condition or rule in the editor", "edit"),
    Action("matrix_warnings", "exclamation_mark", "Show warnings and dead registrations"),
    Action("matrix_back", "escape", "Back to the tests", "back"),
)
WELCOME_ACTIONS = (
    Action("open", "o", "Open a build folder or an executable", "open"),
    Action("matrix", "m", "Show the matrix of suites by variants", "matrix"),
    Action("stats", "s", "Open the node-stats panel", "stats"),
)


def all_actions() -> tuple[Action, ...]:
    from orttui.ui.stats.actions import STATS_ACTIONS

    screens = BOARD_ACTIONS + RUN_ACTIONS + MATRIX_ACTIONS + WELCOME_ACTIONS + STATS_ACTIONS
    return APP_ACTIONS + MOVE_ACTIONS + TREE_ACTIONS + OUTPUT_ACTIONS + screens
