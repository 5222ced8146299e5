"""Writes a stats file, once the user has seen its margins and the difference."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event

from textual.widget import Widget

from orttui.stats.candidates import default_target
from orttui.stats.generate.generated import Generated
from orttui.stats.open_model import PlannedWrite
from orttui.stats.report import wording
from orttui.ui.dialogs.form import Text, ask_one
from orttui.ui.dialogs.text import confirm
from orttui.ui.jobs import start_job
from orttui.ui.looks import Piece
from orttui.ui.stats import forms
from orttui.ui.stats.state import PanelState


class StatsWriter:
    def __init__(
        self,
        owner: Widget,
        state: PanelState,
        written: Callable[[], object],
        tell: Callable[[str, str], object],
        failed: Callable[[str], object],
    ) -> None:
        self._owner, self._state, self._written, self._tell, self._failed = owner, state, written, tell, failed

    def write_new(self, generated: Generated) -> None:
        stats = self._state.wanted.stats if self._state.wanted else None
        target = self._tracked(stats or default_target(generated.plan.model, self._state.limits.tests))
        field = Text("File", str(target), parse=forms.named_path)
        title = f"Write the {generated.recipe.mode} stats to"
        ask_one(self._owner, title, field, lambda path: self._offer(path, lambda: generated.content))

    def rewrite(self, *, carry_over: bool) -> None:
        check = self._state.file.check if self._state.file else None
        if check is None or check.file.is_absent:
            self._tell("Open a stats file first: s picks one.", "warn")
        elif carry_over and not check.renames:
            self._tell("There is no likely rename to carry over.", "")
        else:
            self._offer(self._tracked(check.file.path), lambda: check.rewritten(carry_over=carry_over))

    def _tracked(self, path: Path) -> Path:
        return (self._state.opened and self._state.opened.context.tracked_file(path)) or path

    def _offer(self, path: Path, content: Callable[[], bytes]) -> None:
        if (opened := self._state.opened) is None:
            return
        limits = self._state.limits

        def review(cancel: Event) -> tuple[PlannedWrite, list[str]]:
            write = opened.plan_write(path, content(), limits, cancel)
            return write, write.change.difference() if write.change.changes_a_file else []

        def reviewed(result: tuple[PlannedWrite, list[str]]) -> None:
            write, difference = result
            if not (write.change.changes_a_file or write.failing or write.warnings):
                self._write(write)
                return
            lines: list[Piece] = [*wording.write_review(write), (str(path), "dim"), ("", "")]
            lines += [(line, "good" if line[0] == "+" else "bad") for line in difference]
            if write.change.changes_a_file and not difference:
                lines.append(("Only the order of the lines changes.", ""))
            verb = "Replace" if write.change.changes_a_file else "Write"
            question = f"{verb.lower()}{' anyway' if write.failing else ''}"
            confirm(self._owner, f"{verb} {path.name}?", lines, question, lambda: self._write(write))

        start_job(self._owner, "review", review, reviewed, self._failed, "comparing")

    def _write(self, write: PlannedWrite) -> None:
        state, change = self._state, write.change

        def written(backup: Path | None) -> None:
            if state.wanted:
                state.wanted, state.prefers_file = replace(state.wanted, stats=change.path, without_file=False), True
            self._written()
            facts = [f"{change.path.name} {'needs no change' if change.before == change.after else 'is written'}"]
            facts += ["so is the build's copy"] if write.build_copy else []
            facts += [f"the old file is {backup.name}"] if backup else []
            symbol, tone = ("!", "warn") if write.failing else ("✓", "good")
            self._tell(f"{symbol} {'; '.join(facts)}.", tone)

        start_job(self._owner, "write", lambda _: write.apply(), written, self._failed, "saving")
