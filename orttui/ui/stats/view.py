"""Lays the panel out, and fills it from its state."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from orttui.model.text import count, one_line
from orttui.stats.check.groups import count_layers, layers_within
from orttui.stats.check.staleness import why_stale
from orttui.stats.partition.placement import Placement
from orttui.stats.report import wording
from orttui.stats.session import KIB
from orttui.ui.looks import Piece, content
from orttui.ui.stats.cost_table import CostTable
from orttui.ui.stats.margins import MarginColumn, Margins
from orttui.ui.stats.plot import CostPlot
from orttui.ui.stats.state import Costs, PanelState
from orttui.ui.widgets.search_bar import SearchBar
from orttui.ui.widgets.text_line import Details, TextLine

_TALL, _FINDINGS_LISTED = 36, 3


def _on_lines(pieces: Iterable[Piece]) -> list[Piece]:
    return [(f"\n{text}" if index else text, tone) for index, (text, tone) in enumerate(pieces)]


class StatsView(Vertical):
    def __init__(self, state: PanelState) -> None:
        super().__init__(classes="-empty")
        self._state = state
        self.margins, self.plot, self.table = Margins(), CostPlot(classes="pane"), CostTable()
        self.search = SearchBar("name, op, missing, orphan, light, cpu, cuda, cut")
        self._header, self._limit, self._memory = TextLine("header"), TextLine(), TextLine()
        self._headline, self._heading = Static(id="headline"), TextLine("heading")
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
        self._headline.update(content(*self._summary()))
        if costs and self.has_class("-tall"):
            lines = [*state.findings(_FINDINGS_LISTED), *wording.certainty(costs.check, costs.check.ledger.place(None))]
            self._findings.show("Findings (i shows all)", _on_lines(lines))
        self.show_limit()

    def show_limit(self) -> None:
        """All that a change of the limit touches."""
        state, costs = self._state, self._state.shown
        placement = state.limits.place(costs.check) if costs else None
        self.margins.show(self._columns())
        self.plot.show(placement)
        self.table.show(costs, placement)
        self._heading.show(*self.table.heading())
        self.plot.border_title = content(f"Running cost: {'file' if state.shows_file else 'new'} (d)")
        self._listing.border_title = content(self.table.title)
        if costs and placement:
            self._limit.show(*self._about_limit(costs, placement))
            self._memory.show(
                f"On CUDA: {wording.memory(costs.check, placement)}",
                (f" · onnxruntime counts {wording.short_bytes(placement.ledger.needed)}", "dim"),
            )
        else:
            self._limit.show()
            self._memory.show()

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
        lines: list[Piece] = [("No stats file: s picks one, w writes the new stats.", "dim")]
        if state.file_error:
            lines = [(f"✗ {state.file_error}", "bad")]
        elif state.file:
            lines = [wording.headline(state.file.check)]
            if reason := why_stale(state.file.check, state.fit):
                lines.append((f"Why: {reason}.", ""))
        warnings = [*state.warnings, *(state.shown.check.warnings if state.shown else ())]
        if (check := state.shown and state.shown.check) and check.lifetimes.missing and not state.limits.tests:
            hint = f"The peak is unknown: press o and give sizes for {check.lifetimes.missing}."
            warnings.insert(len(state.warnings) + len(check.plan.warnings), hint)  # after those about the graph
        if warnings:
            more = f"(1 of {len(warnings)}, i) " if warnings[1:] else ""
            lines.append((f"! {more}{warnings[0]}", "warn"))
        return _on_lines(lines)

    def _columns(self) -> list[MarginColumn]:
        state = self._state
        sides = (
            (state.file.check.file.path.name if state.file else "no stats file", state.file),
            (f"new: {state.recipe.mode}{'' if state.proposal else ' (r)'}", state.proposal),
        )
        return [
            MarginColumn(title, state.limits.shown(costs.check) if costs else (), bool(costs) and costs is state.shown)
            for title, costs in sides
        ]

    def _about_limit(self, costs: Costs, placement: Placement) -> list[Piece]:
        own = self._state.limits.own_kb
        limit = f"{own:,} KiB" if own is not None else "none" if placement.limit is None else "GPU free"
        facts = f"  {placement.cuda_nodes:,} CUDA, {placement.cpu_nodes:,} CPU, {wording.copies(placement.copies)}"
        if total := count_layers(costs.layers):
            within = layers_within(costs.layers, None if placement.limit is None else placement.limit // KIB)
            facts += f", {within:,} of {count(total, 'layer')}"
        certainty = (" ? guess", "warn") if costs.check.guesses(placement) else ("", "")
        return [(f"← limit {limit} →", "strong"), certainty, (facts, "")]

    def about_row(self) -> str:
        table = self.table
        if row := table.node_at(table.current):
            match = "its row is below its weights" if row.match == "light" else row.match
            return " · ".join(filter(None, [row.op_type, match, row.place, f"{row.cost:,} B", row.key, row.scope]))
        if table.current is None or not table.groups:
            return ""
        group = table.groups[table.current]
        sizes = f"{wording.short_bytes(group.weights)} weights, {wording.short_bytes(group.cost)} cost"
        return f"{sizes}{f' · from {group.limit_kb:,} KiB (space)' if group.limit_kb else ''} · {group.name}"
