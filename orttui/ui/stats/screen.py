"""The node-stats panel."""

from collections.abc import Callable
from dataclasses import replace

from textual.app import ComposeResult
from textual.widgets import Footer, Input

from orttui.stats import wording
from orttui.stats.comparison import stepped
from orttui.stats.context import StatsContext
from orttui.stats.options import FIELDS, Options, parse_limit, parse_options
from orttui.stats.values import Expect, Limits, Verification
from orttui.stats.wording import Line
from orttui.ui.actions import bindings
from orttui.ui.dialogs.form import Text, ask, ask_one
from orttui.ui.stats.actions import STATS_ACTIONS
from orttui.ui.stats.node_rows import SORTS
from orttui.ui.stats.picker import Picker
from orttui.ui.stats.reader import reader
from orttui.ui.stats.writing import WritingScreen

_LISTED = 200


class StatsScreen(WritingScreen):
    ACTIONS = STATS_ACTIONS
    BINDINGS = bindings(ACTIONS)
    AUTO_FOCUS = ""

    def __init__(self, context: StatsContext, run_partitioning_tests: Callable[[], str | None]) -> None:
        super().__init__(context)
        self._run_partitioning_tests = run_partitioning_tests

    def compose(self) -> ComposeResult:
        yield self.view
        yield Footer(compact=True, show_command_palette=False)

    def action_stats_leave(self) -> None:
        if self.view.filter.display:
            self.view.filter.value = ""
            self._close_filter()
        else:
            self.app.pop_screen()

    def action_stats_model(self) -> None:
        self.app.push_screen(Picker("Model", self.candidates.models), self.open_model)

    def action_stats_file(self) -> None:
        self.app.push_screen(Picker("Stats file", self.candidates.stats), self.open_stats)

    def action_stats_graph(self) -> None:
        self.state.level = "basic" if self.state.level == "raw" else "raw"
        self.load_model()
        self.view.show_all()

    def action_stats_mode(self) -> None:
        self._set_options(self.state.options.with_next_mode())

    def action_stats_options(self) -> None:
        typed = self.state.options.typed
        fields = {name: Text(label, typed.get(name, ""), hint) for name, (label, hint) in FIELDS.items()}
        ask(self, "Options for regenerated stats", fields, parse_options, self._set_options)

    def _set_options(self, options: Options) -> None:
        before, self.state.options = self.state.options, options
        self.state.limits = replace(self.state.limits, factors=options.factors)
        if options.python != before.python:
            self.load_model()
        elif options.recipe != before.recipe:
            self.regenerate()
        self.view.show_all()

    def action_stats_details(self) -> None:
        if self.state.comparison:
            self.app.push_screen(reader("Findings", self.state.details(_LISTED)))

    def action_stats_levels(self) -> None:
        self.tell("Only a stale stats file is tried on other levels.")
        self.find_level(at_any_cost=True)

    def action_stats_verify(self) -> None:
        comparison, check, limit_kb = self.state.comparison, self.state.shown, self.state.limits.own_kb
        if comparison is None or check is None or limit_kb is None:
            self.tell("Verifying takes a model (m) and a limit (=).", "warning")
            return

        def done(result: Verification) -> None:
            lines = [
                *wording.verification(result, _LISTED),
                *wording.certainty(check, result.placement),
                wording.headline(check),
            ]
            self.app.push_screen(reader(f"Verify {check.file.path.name} at {limit_kb:,} KiB", lines))

        self.jobs.start(
            "verify",
            "opening a CUDA session",
            lambda cancel: comparison.opened.verify(check, limit_kb, cancel),
            done,
        )

    def action_stats_tests(self) -> None:
        if reason := self._run_partitioning_tests():
            self.app.push_screen(reader("The partitioning tests cannot run here", [Line(reason, "warning")]))

    def action_stats_cancel(self) -> None:
        if self.jobs.is_running("model"):
            self.model_failed("Cancelled. Pick a model (m) or switch the graph (b).")
        if self.state.busy:
            self.jobs.cancel("model", "level", "generate", "verify", "diff")
            self.state.busy = self.jobs.labels
            self.tell("Cancelled.", "warning")

    def action_stats_side(self) -> None:
        self.state.prefers_file = not self.state.shows_file
        self.view.show_all()

    def _set_limits(self, limits: Limits) -> None:
        self.state.limits, self.state.notice = limits, None
        self.view.show_limit()

    def _step(self, steps: int) -> None:
        if check := self.state.shown:
            self._set_limits(stepped(self.state.limits, check, steps))

    def action_stats_lower(self) -> None:
        self._step(-1)

    def action_stats_raise(self) -> None:
        self._step(1)

    def action_stats_lower_much(self) -> None:
        self._step(-10)

    def action_stats_raise_much(self) -> None:
        self._step(10)

    def action_stats_limit(self) -> None:
        def keep(limit_kb: int | None) -> None:
            self._set_limits(replace(self.state.limits, own_kb=limit_kb, own_expect=None))

        own = self.state.limits.own_kb
        field = Text("Limit in KiB", "" if own is None else str(own), "empty: the GPU's free memory", parse_limit)
        ask_one(self, "Your limit", field, keep)

    def action_stats_smallest(self) -> None:
        if check := self.state.shown:
            self._set_limits(replace(self.state.limits, own_kb=check.ledger.smallest_limit_kb, own_expect=Expect.FITS))

    def action_stats_expect(self) -> None:
        fits = self.state.limits.expect is Expect.FITS
        self._set_limits(replace(self.state.limits, own_expect=Expect.OFFLOADS if fits else Expect.FITS))
        self.tell(f"Your limit should {'offload some nodes' if fits else 'keep all on CUDA'}.")

    def action_stats_filter(self) -> None:
        self.view.filter.display = True
        self.set_focus(self.view.filter)

    def _close_filter(self) -> None:
        self.set_focus(None)
        self.view.filter.display = False

    def on_input_changed(self, event: Input.Changed) -> None:
        self.view.table.filter_text = event.value.strip()
        self._list_again()

    def on_input_submitted(self) -> None:
        self._close_filter()

    def action_stats_sort(self) -> None:
        self.view.table.sort = SORTS[(SORTS.index(self.view.table.sort) + 1) % len(SORTS)]
        self._list_again()

    def _list_again(self) -> None:
        self.view.show_limit()
        self.view.table.move_to(0)

    def on_node_table_moved(self) -> None:
        self.state.notice = None
        self.view.show_status()

    def _move(self, rows: int) -> None:
        self.view.table.move_to(self.view.table.cursor + rows)

    def action_stats_down(self) -> None:
        self._move(1)

    def action_stats_up(self) -> None:
        self._move(-1)

    def action_stats_page_down(self) -> None:
        self._move(self.view.table.page)

    def action_stats_page_up(self) -> None:
        self._move(-self.view.table.page)

    def action_stats_first(self) -> None:
        self.view.table.move_to(0)

    def action_stats_last(self) -> None:
        self.view.table.move_to(len(self.view.table.rows))

    def action_stats_to_cut(self) -> None:
        placement, rows = self.view.plot.placement, self.view.table.rows
        if placement and placement.cuts and placement.cuts[0].start in rows:
            self.view.table.move_to(rows.index(placement.cuts[0].start))
        else:
            self.tell("No cut is among the listed nodes.")
