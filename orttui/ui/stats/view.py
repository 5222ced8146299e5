"""Lays the panel out, and fills it from its state."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from orttui.model.text import count, one_line
from orttui.stats.check.groups import count_layers, layers_within
from orttui.stats.check.staleness import why_stale
from orttui.stats.partition.placement import Placement
from orttui.stats.report import wording
from orttui.stats.report.answer import answer
from orttui.ui.looks import Piece, content
from orttui.ui.stats.cost_table import CostTable
from orttui.ui.stats.margins import MarginColumn, Margins
from orttui.ui.stats.plot import CostPlot
from orttui.ui.stats.state import Costs, PanelState
from orttui.ui.widgets.search_bar import SearchBar
from orttui.ui.widgets.text_line import Details, TextLine

_TALL, _FINDINGS_LISTED = 36, 3
_NEXT_STEPS = {
    "rewrite": "rewrite it",
    "write": "write new stats",
    "tests": "run them",
    "memory": "give input sizes and GPU memory",
    "copy": "copy the code",
    "details": "see why",
}


def _on_lines(pieces: Iterable[Piece]) -> list[Piece]:
    return [(f"\n{text}" if index else text, tone) for index, (text, tone) in enumerate(pieces)]


class StatsView(Vertical):
    """The answer, the thresholds, the plot beside the table, and the findings."""

    def __init__(self, state: PanelState) -> None:
        super().__init__(classes="-empty")
        self._state, self.next_step = state, "model"
        self.margins, self.plot, self.table = Margins(), CostPlot(classes="pane"), CostTable()
        self.search = SearchBar("name, op, missing, orphan, low, cpu, cuda, offloaded")
        self._header, self._limit, self._memory = TextLine("header"), TextLine(), TextLine()
        self._headline, self._heading = Details("headline"), TextLine("heading")
        self._headline.remove_class("pane").display = True  # unlike the findings, at every size
        self._listing, self._findings = Vertical(classes="pane"), Details()

    def compose(self) -> ComposeResult:
        yield from (self._header, self._headline)
        with Vertical(id="figures"):
            yield from (self.margins, self._limit, self._memory)
            with Horizontal():
                yield self.plot
                with self._listing:
                    yield from (self._heading, self.table)
            yield self._findings
        yield self.search

    def on_resize(self) -> None:
        self.set_class(self.size.height >= _TALL, "-tall")
        self.call_after_refresh(self.show_all)

    def show_all(self) -> None:
        state, costs = self._state, self._state.shown
        self.set_class(costs is None, "-empty")
        self._header.show(*self._title())
        if costs and self.has_class("-tall"):
            lines = [
                *state.findings(_FINDINGS_LISTED),
                *wording.certainty(costs.check, state.limits.place(costs.check)),
            ]
            self._findings.show("Findings", _on_lines(lines))
        self.show_limit()

    def show_limit(self) -> None:
        """All that a change of the limit touches."""
        state, costs = self._state, self._state.shown
        placement = state.limits.place(costs.check) if costs else None
        self.margins.show(self._columns())
        self._headline.show("", self._summary())
        self.plot.show(placement, self._limit_lines(costs, placement) if costs and placement else {})
        self.table.show(costs, placement)
        self._heading.show(*(self.table.heading() if costs else ()))
        self.plot.border_title = content(f"Running cost: {self._source()}")
        self._listing.border_title = content(self.table.title)
        self._limit.show(*(self._about_limit(costs, placement) if costs and placement else ()))
        self._memory.show(*(self._about_costs(costs, placement) if costs and placement else ()))

    @property
    def _has_own_stats(self) -> bool:
        """The costs that are shown are those which the tests make."""
        state = self._state
        tests = state.limits.tests_for(state.opened.plan) if state.opened else ()
        are_alike = [not test.stats and test.node_bytes == state.recipe.node_bytes for test in tests]
        return bool(tests) and all(are_alike) and state.recipe.mode == "uniform" and not state.shows_file

    def _source(self) -> str:
        if self._state.shows_file:
            return "the file"
        return "tests' own" if self._has_own_stats else self._state.recipe.mode

    def _limit_lines(self, costs: Costs, placement: Placement) -> dict[int, Piece]:
        """Those of thresholds that are held against these costs."""
        lines = {} if placement.limit is None else {placement.limit: ("limit", "warn")}
        for margin in self._state.limits.shown(costs.check):
            if margin.test and (margin.test.stats or self._has_own_stats):
                name = margin.name.rpartition(" ")[2] if self._has_own_stats else margin.test.name
                lines[margin.limit] = f"{name}: {wording.distance(margin)}", wording.TONES[margin.standing]
        return lines

    def _about_costs(self, costs: Costs, placement: Placement) -> list[Piece]:
        nodes, total = count(len(costs.check.plan.nodes), "node"), wording.short_bytes(placement.ledger.needed)
        if self._has_own_stats:
            each = self._state.recipe.node_bytes
            return [(f"The tests write {each:,} bytes for each of the {nodes}: {total} in all.", "")]
        return [(f"On CUDA: {wording.memory(costs.check, placement)}", ""), (f" · onnxruntime counts {total}", "dim")]

    def _title(self) -> list[Piece]:
        wanted, opened = self._state.wanted, self._state.opened
        pieces = [("Node stats  ", "note"), (one_line(wanted.model.name) if wanted else "no model", "strong")]
        if opened:
            release = opened.plan.release
            pieces += [
                (f" · {opened.plan.level} graph · onnxruntime {release.version}", ""),
                (f" ({release.source})", "dim"),
            ]
        return pieces

    def _summary(self) -> list[Piece]:
        state = self._state
        if state.opened is None:
            waiting = "Reading the model…" if state.wanted else "Press m to pick a model."
            return [(f"✗ {state.error}", "bad") if state.error else (waiting, "dim")]
        lines: list[Piece] = [(f"✗ {state.file_error}", "bad")] if state.file_error else []
        if state.shown is None:
            return lines or [("Working out the costs…", "dim")]
        check = state.shown.check
        first, self.next_step = answer(check, state.limits)
        if not state.shows_file and self.next_step == "copy" and state.limits.place(check).cuts:
            self.next_step = "write"
        if reason := state.shows_file and why_stale(check, state.fit):
            lines.append((f"{'Why' if first == wording.headline(check) else 'The file is stale'}: {reason}.", "dim"))
        elif state.file and first != wording.headline(state.file.check):
            lines.append(wording.headline(state.file.check))
        if warnings := [*state.warnings, *check.warnings]:
            lines.append((f"! {f'(1 of {len(warnings)}) ' if warnings[1:] else ''}{warnings[0]}", "warn"))
        lead = [(f"{first.text.rstrip('.')}. ", first.tone), *self._press(self.next_step)]
        return [*lead, *((f"\n{text}", tone) for text, tone in lines)]

    def _press(self, step: str) -> list[Piece]:
        """With the key that the user has bound."""
        keys = (active.binding for active in self.screen.active_bindings.values())
        key = next((self.app.get_key_display(binding) for binding in keys if binding.id == f"stats_{step}"), "")
        return [("Press ", "strong"), (key, "key"), (f" to {_NEXT_STEPS[step]}.", "strong")] if key else []

    def _columns(self) -> list[MarginColumn]:
        state = self._state
        sides = [(state.file.check.file.path.name, state.file)] if state.file else []
        sides += [(f"new: {state.recipe.mode}", state.proposal)] if state.proposal else []
        return [MarginColumn(title, state.limits.shown(costs.check), costs is state.shown) for title, costs in sides]

    def _about_limit(self, costs: Costs, placement: Placement) -> list[Piece]:
        limit = "none" if placement.limit_kb is None else f"{placement.limit_kb:,} KiB"
        facts = f"  {placement.cuda_nodes:,} CUDA, {placement.cpu_nodes:,} CPU, {wording.copies(placement.copies)}"
        if total := count_layers(costs.layers):
            within = layers_within(costs.layers, placement.limit_kb)
            facts += f", {within:,} of {count(total, 'layer')}"
        certainty = (" ? guess", "warn") if costs.check.guesses(placement) else ("", "")
        return [(f"← limit {limit} →", "strong"), certainty, (facts, "")]

    def about_row(self) -> str:
        table = self.table
        if row := table.node_at(table.current):
            match = "its row is below its weights" if row.match == "low" else row.match
            return " · ".join(filter(None, [row.op_type, match, row.place, f"{row.cost:,} B", row.key, row.scope]))
        if table.current is None or not table.groups:
            return ""
        group = table.groups[table.current]
        sizes = f"{wording.short_bytes(group.weights)} weights, {wording.short_bytes(group.cost)} cost"
        return f"{sizes}{f' · from {group.limit_kb:,} KiB (space)' if group.limit_kb else ''} · {group.name}"
