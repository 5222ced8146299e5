"""Lays the panel out and fills it."""

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static

from orttui.model.text import count, one_line
from orttui.stats import wording
from orttui.stats.values import Placement
from orttui.stats.wording import Line
from orttui.ui.stats.margins import Margins, Side
from orttui.ui.stats.node_table import NodeTable
from orttui.ui.stats.plot import CostPlot
from orttui.ui.stats.state import PanelState
from orttui.ui.stats.styled import STYLES, paragraphs, styled

_TALL, _FINDINGS_LISTED = 36, 3


class StatsView(Vertical):
    DEFAULT_CSS = """
    StatsView { height: 1fr; }
    StatsView > Static { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    StatsView > #title { background: $panel; }
    StatsView > #headline { height: auto; max-height: 4; text-wrap: wrap; }
    StatsView > #status { background: $boost; }
    StatsView > Margins { padding-left: 1; }
    StatsView > #middle { height: 1fr; }
    StatsView CostPlot, StatsView NodeTable, StatsView #findings {
        height: 1fr; border-top: solid $primary 50%; border-title-color: $text-primary;
    }
    StatsView CostPlot { width: 2fr; min-width: 34; padding: 0 1; }
    StatsView NodeTable { width: 3fr; }
    StatsView > #findings { display: none; height: 13; padding: 0 1; scrollbar-size-vertical: 1; }
    StatsView.tall > #findings { display: block; }
    StatsView.tall > Margins { padding: 1; }
    StatsView.empty > Margins, StatsView.empty > #middle, StatsView.empty > #limit { visibility: hidden; }
    StatsView.empty > #findings { display: none; }
    StatsView > #filter { display: none; padding: 0 1; }
    """

    def __init__(self, state: PanelState) -> None:
        super().__init__(classes="empty")
        self._state = state
        self.margins, self.plot, self.table = Margins(), CostPlot(), NodeTable()
        self.filter = Input(placeholder="name, op, missing, orphan, cpu, cuda, cut", id="filter", compact=True)
        self._lines = {name: Static(id=name) for name in ("title", "headline", "limit", "status", "found")}

    def compose(self) -> ComposeResult:
        yield from (self._lines["title"], self._lines["headline"], self.margins, self._lines["limit"])
        yield Horizontal(self.plot, self.table, id="middle")
        with VerticalScroll(self._lines["found"], id="findings", can_focus=False) as findings:
            findings.border_title = "Findings (i shows all)"
        yield from (self.filter, self._lines["status"])

    def on_resize(self) -> None:
        self.set_class(self.size.height >= _TALL, "tall")
        self.show_all()

    def show_all(self) -> None:
        state = self._state
        self.set_class(state.comparison is None, "empty")
        self._lines["title"].update(self._title())
        self._lines["headline"].update(self._headline())
        self._lines["found"].update(paragraphs(state.findings(_FINDINGS_LISTED)) if self.has_class("tall") else "")
        self.show_limit()

    def show_limit(self) -> None:
        """All that a change of the limit touches. Nothing here lays the screen out again."""
        state, check = self._state, self._state.shown
        placement = check.ledger.place(state.limits.in_force) if check else None
        self.margins.show(self._sides())
        self.plot.show(placement)
        self.table.show(check, placement)
        self.plot.border_title = f"Cumulative cost: {'file' if state.shows_file else 'regenerated'} (d)"
        wanted = f" /{one_line(self.table.filter_text)}" if self.table.filter_text else ""
        self.table.border_title = Content(f"{count(len(self.table.rows), 'row')} by {self.table.sort}{wanted}")
        self._lines["limit"].update(self._limit(placement) if placement else "", layout=False)
        self.show_status()

    def show_status(self) -> None:
        state, row = self._state, self.table.row_at(self.table.cursor)
        if state.busy:
            line = Line(f"… {', '.join(state.busy)} (x cancels)", "warning")
        elif state.notice:
            line = state.notice
        elif row:
            line = Line(" · ".join(filter(None, [row.op_type, row.match, row.place, row.key, row.scope])), "muted")
        else:
            line = Line("")
        self._lines["status"].update(styled(line._replace(text=one_line(line.text))), layout=False)

    def _title(self) -> Content:
        state = self._state
        plan = state.comparison.opened.plan if state.comparison else None
        return Content.assemble(
            ("Node stats ", "bold $text-primary"),
            (one_line(state.model.name) if state.model else "no model", "bold"),
            " · " + (one_line(wording.source_of(plan)) if plan else f"{state.level} graph"),
        )

    def _headline(self) -> Content:
        state, comparison = self._state, self._state.comparison
        if comparison is None:
            if state.error:
                return styled(Line(f"✗ {state.error}", "bad"))
            return styled(Line("Reading the model…" if state.model else "Press m to pick a model.", "muted"))
        if comparison.file_error:
            return styled(Line(f"✗ {comparison.file_error}", "bad"))
        if comparison.file is None:
            return styled(Line("No stats file: s picks one, r makes one.", "muted"))
        check = comparison.file
        offers = [
            *(["clean it (c)"] if check.file.problems else []),
            *([f"{count(len(check.renames), 'rename')} (a)"] if check.renames else []),
            *([f"closer to optimisation level {comparison.fit.level} (i)"] if comparison.fit.level else []),
            *([f"{count(len(check.warnings), 'warning')} (i)"] if check.warnings else []),
        ]
        return (
            styled(wording.headline(check))
            + " "
            + Content.styled("".join(f"· {one} " for one in offers), STYLES["muted"])
        )

    def _sides(self) -> list[Side]:
        state, comparison = self._state, self._state.comparison
        if comparison is None:
            return []
        file, new = comparison.file, comparison.regenerated
        return [
            Side(
                state.stats.name if state.stats else "no stats file",
                state.limits.margins(file.ledger, file.file_bytes) if file else [],
                state.shows_file,
            ),
            Side(
                f"regenerated: {comparison.generated.mode}",
                state.limits.margins(new.ledger, new.file_bytes),
                not state.shows_file,
            ),
        ]

    def _limit(self, placement: Placement) -> Content:
        own, check = self._state.limits.own_kb, self._state.shown
        limit = f"{own:,} KiB" if own is not None else "none" if placement.limit is None else "GPU free"
        is_guess = bool(check and check.guesses(placement))
        return Content.assemble(
            (f"← limit {limit} →", "bold"),
            f"  {placement.cuda_nodes:,} CUDA, {placement.cpu_nodes:,} CPU",
            (" ? a guess (i)" if is_guess else " predicted", STYLES["warning" if is_guess else "muted"]),
            f" · all fit from {placement.ledger.smallest_limit_kb:,} KiB",
            (" (z)", STYLES["muted"]),
        )
