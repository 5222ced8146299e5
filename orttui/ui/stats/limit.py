"""The ways to set the user's own limit: by steps, by typing, by a row or by layers."""

from dataclasses import replace
from functools import partialmethod

from orttui.model.text import count
from orttui.stats.check.groups import count_layers, layers_within, limit_for_layers
from orttui.stats.checkout import Expect
from orttui.ui.dialogs.form import ask_one, whole_number
from orttui.ui.stats import forms
from orttui.ui.stats.state import PanelState
from orttui.ui.stats.view import StatsView


class LimitActions:
    """The panel's actions on the limit. The screen supplies what is declared here."""

    state: PanelState
    view: StatsView

    def tell(self, text: str, tone: str = "") -> None:
        raise NotImplementedError

    def _set_limit(self, limit_kb: int | None, expect: Expect | None) -> None:
        self.state.limits = replace(self.state.limits, own_kb=limit_kb, own_expect=expect)
        self.view.show_limit()
        self.tell("")

    def _cut_at(self, limit_kb: int) -> None:
        """A limit that is chosen for where it cuts is expected to cut."""
        if costs := self.state.shown:
            fits = limit_kb >= costs.check.ledger.smallest_limit_kb
            self._set_limit(limit_kb, Expect.FITS if fits else Expect.OFFLOADS)

    def _step(self, steps: int) -> None:
        if costs := self.state.shown:
            limits = self.state.limits.stepped(costs.check, steps)
            self._set_limit(limits.own_kb, limits.own_expect)

    action_stats_lower, action_stats_lower_much = partialmethod(_step, -1), partialmethod(_step, -10)
    action_stats_raise, action_stats_raise_much = partialmethod(_step, 1), partialmethod(_step, 10)

    def action_stats_limit(self) -> None:
        field = forms.size_field("Limit", self.state.limits.own_kb)
        ask_one(self.view, "Your limit", field, lambda limit_kb: self._set_limit(limit_kb, None))

    def action_stats_smallest(self) -> None:
        if costs := self.state.shown:
            self._cut_at(costs.check.ledger.smallest_limit_kb)

    def action_stats_through_row(self) -> None:
        costs, table = self.state.shown, self.view.table
        if costs is None or (row := table.current) is None:
            return
        if table.groups and (limit_kb := table.groups[row].limit_kb):
            self._cut_at(limit_kb)
        elif not table.groups and row < len(costs.check.plan.nodes):
            self._cut_at(costs.check.ledger.limit_kb_through(row))

    def action_stats_expect(self) -> None:
        if opened := self.state.opened:
            fits = self.state.limits.expect(opened.plan) is Expect.FITS
            self._set_limit(self.state.limits.own_kb, Expect.OFFLOADS if fits else Expect.FITS)
            self.tell(f"Your limit should {'offload some nodes' if fits else 'keep all on CUDA'}.", "")

    def layers_on_gpu(self) -> tuple[int, int] | None:
        """And of how many. None, with a notice, where there are none."""
        if (costs := self.state.shown) is None or not (total := count_layers(costs.layers)):
            self.tell("The names of the nodes show no layers, such as /model/layers.0/.", "warn")
            return None
        return layers_within(costs.layers, self.state.limits.place(costs.check).limit_kb), total

    def _set_layers(self, layers: int | None) -> None:
        if layers is not None and (costs := self.state.shown) and layers <= count_layers(costs.layers):
            self._cut_at(limit_for_layers(costs.layers, layers))

    def action_stats_layers(self) -> None:
        if found := self.layers_on_gpu():
            field = whole_number("Layers on the GPU", found[0], 0, found[1])
            ask_one(self.view, f"The first N of {count(found[1], 'layer')}", field, self._set_layers)

    def action_stats_fewer_layers(self) -> None:
        if (found := self.layers_on_gpu()) and (costs := self.state.shown):
            # Layers that cost next to nothing share a limit with the one before.
            below = layers_within(costs.layers, limit_for_layers(costs.layers, found[0]) - 1)
            self._set_layers(below)

    def action_stats_more_layers(self) -> None:
        if found := self.layers_on_gpu():
            if found[0] < found[1]:
                self._set_layers(found[0] + 1)
            else:
                self.action_stats_smallest()
