"""The ways to set the user's own limit: by steps, by typing, by a row or by layers."""

from collections.abc import Callable
from dataclasses import replace

from orttui.model.text import count
from orttui.stats.check.groups import count_layers, layers_within, limit_for_layers
from orttui.stats.checkout import Expect
from orttui.stats.session import KIB
from orttui.ui.dialogs.form import ask_one, whole_number
from orttui.ui.stats import forms
from orttui.ui.stats.state import PanelState
from orttui.ui.stats.view import StatsView


class LimitSetter:
    def __init__(
        self, state: PanelState, view: StatsView, changed: Callable[[], object], tell: Callable[[str, str], object]
    ) -> None:
        self._state, self._view, self._changed, self._tell = state, view, changed, tell

    def _set_limit(self, limit_kb: int | None, expect: Expect | None) -> None:
        self._state.limits = replace(self._state.limits, own_kb=limit_kb, own_expect=expect)
        self._view.show_limit()
        self._changed()

    def _cut_at(self, limit_kb: int) -> None:
        """A limit that is chosen for where it cuts is expected to cut."""
        if costs := self._state.shown:
            fits = limit_kb >= costs.check.ledger.smallest_limit_kb
            self._set_limit(limit_kb, Expect.FITS if fits else Expect.OFFLOADS)

    def step(self, steps: int) -> None:
        if costs := self._state.shown:
            limits = self._state.limits.stepped(costs.check, steps)
            self._set_limit(limits.own_kb, limits.own_expect)

    def ask(self) -> None:
        field = forms.limit_field(self._state.limits.own_kb)
        ask_one(self._view, "Your limit", field, lambda limit_kb: self._set_limit(limit_kb, None))

    def hold_all(self) -> None:
        if costs := self._state.shown:
            self._cut_at(costs.check.ledger.smallest_limit_kb)

    def hold_row(self) -> None:
        costs, table = self._state.shown, self._view.table
        if costs is None or (row := table.current) is None:
            return
        if table.groups and (limit_kb := table.groups[row].limit_kb):
            self._cut_at(limit_kb)
        elif not table.groups and row < len(costs.check.plan.nodes):
            self._cut_at(costs.check.ledger.limit_kb_through(row))

    def switch_expectation(self) -> None:
        if opened := self._state.opened:
            fits = self._state.limits.expect(opened.plan) is Expect.FITS
            self._set_limit(self._state.limits.own_kb, Expect.OFFLOADS if fits else Expect.FITS)
            self._tell(f"Your limit should {'offload some nodes' if fits else 'keep all on CUDA'}.", "")

    def layers_on_gpu(self) -> tuple[int, int] | None:
        """And of how many. None, with a notice, where there are none."""
        if (costs := self._state.shown) is None or not (total := count_layers(costs.layers)):
            self._tell("The names of the nodes show no layers, such as /model/layers.0/.", "warn")
            return None
        limit = self._state.limits.in_force(costs.check.plan)
        return layers_within(costs.layers, None if limit is None else limit // KIB), total

    def _set_layers(self, layers: int | None) -> None:
        if layers is not None and (costs := self._state.shown) and layers <= count_layers(costs.layers):
            self._cut_at(limit_for_layers(costs.layers, layers))

    def ask_layers(self) -> None:
        if found := self.layers_on_gpu():
            field = whole_number("Layers on the GPU", found[0], 0, found[1])
            ask_one(self._view, f"The first N of {count(found[1], 'layer')}", field, self._set_layers)

    def one_layer_fewer(self) -> None:
        if (found := self.layers_on_gpu()) and (costs := self._state.shown):
            # Layers that cost next to nothing share a limit with the one before.
            below = layers_within(costs.layers, limit_for_layers(costs.layers, found[0]) - 1)
            self._set_layers(below)

    def one_layer_more(self) -> None:
        if found := self.layers_on_gpu():
            if found[0] < found[1]:
                self._set_layers(found[0] + 1)
            else:
                self.hold_all()
