"""The panel's actions that write a file or hand out a setting."""

from collections.abc import Callable
from pathlib import Path

from orttui.stats import wording
from orttui.stats.candidates import default_target
from orttui.stats.comparison import Comparison
from orttui.stats.values import Replacement, replacement, save_temporary, setting_value
from orttui.stats.wording import Line
from orttui.ui.dialogs.form import Text, ask_one
from orttui.ui.stats.loading import LoadingScreen
from orttui.ui.stats.picker import typed_path
from orttui.ui.stats.reader import reader


class WritingScreen(LoadingScreen):
    def action_stats_generate(self) -> None:
        if self.state.comparison is None:
            self.tell("Open a model first: m picks one.", "warning")
        self.regenerate(self._save_temporary)

    def _save_temporary(self, comparison: Comparison) -> None:
        generated = comparison.generated

        def saved(path: Path) -> None:
            comparison.saved_as = path
            limits = self.state.limits
            self.view.show_all()
            lines = wording.generation(generated, comparison.regenerated, path, limits)
            settings = wording.settings(generated, path, limits)
            name, setting = (
                ("your limit's", settings["own"]) if "own" in settings else ("LargeLimit's", settings["large"])
            )
            dialog = reader("Regenerated stats", lines, f"copy {name} setting")
            self.app.push_screen(dialog, lambda copy: self._copy(setting) if copy else None)

        self.jobs.start("save", "saving", lambda _: save_temporary(generated.plan.model, generated.content), saved)

    def _copy(self, setting: str) -> None:
        self.app.copy_to_clipboard(setting)
        self.tell(f"Copied {setting}")

    def action_stats_copy(self) -> None:
        state = self.state
        path = state.stats if state.shows_file else state.comparison and state.comparison.saved_as
        if path:
            self._copy(setting_value(state.limits.own_kb, path))
        else:
            self.tell("These stats are in no file yet: r or w writes one.", "warning")

    def action_stats_write(self) -> None:
        if (comparison := self.state.comparison) is None:
            return
        generated = comparison.generated

        def chosen(text: str) -> None:
            if text:
                self._offer(typed_path(text), lambda: generated.content)

        target = self.state.stats or default_target(generated.plan.model)
        ask_one(self, f"Write the {generated.mode} stats to", Text("File", str(target)), chosen)

    def action_stats_rewrite(self) -> None:
        self._rewrite(carry_over=False)

    def action_stats_carry_over(self) -> None:
        self._rewrite(carry_over=True)

    def _rewrite(self, *, carry_over: bool) -> None:
        check = self.state.comparison.file if self.state.comparison else None
        if check is None:
            self.tell("Open a stats file first: s picks one.", "warning")
        elif carry_over and not check.renames:
            self.tell("There is no likely rename to carry over.")
        else:
            self._offer(check.file.path, lambda: check.rewritten(carry_over=carry_over))

    def _offer(self, path: Path, content: Callable[[], bytes]) -> None:
        def work(_: object) -> tuple[Replacement, list[str]]:
            change = replacement(path, content())
            return change, change.difference() if change.changes_a_file else []

        def confirm(result: tuple[Replacement, list[str]]) -> None:
            change, difference = result
            if not change.changes_a_file:
                self._apply(change)
                return
            lines = [Line(line, "good" if line[0] == "+" else "bad") for line in difference]
            dialog = reader(
                f"Replace {path.name}?",
                lines or [Line("Only the order of the lines changes.")],
                "replace, with a backup",
            )
            self.app.push_screen(dialog, lambda accepted: self._apply(change) if accepted else None)

        self.jobs.start("diff", "comparing", work, confirm)

    def _apply(self, change: Replacement) -> None:
        def written(backup: Path | None) -> None:
            kept = f"; the old file is {backup.name}" if backup else ""
            same = change.before == change.after
            self.tell(f"✓ {change.path.name} {'needs no change' if same else 'is written'}{kept}.", "good")
            self.open_stats(change.path)

        self.jobs.start("save", "saving", lambda _: change.apply(), written)
