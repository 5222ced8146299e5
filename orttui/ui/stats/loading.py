"""The panel's base: it opens a model and a stats file, and keeps up with changes to them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event

from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from orttui.model.machine import Gpu
from orttui.stats.candidates import Candidates, find_candidates, stats_beside
from orttui.stats.comparison import Comparison, compare
from orttui.stats.context import StatsContext
from orttui.stats.values import Check, Generated, LevelFit
from orttui.stats.wording import Line, Tone
from orttui.system.file_events import FileWatcher, watch_files
from orttui.ui.stats.jobs import Jobs
from orttui.ui.stats.reader import reader
from orttui.ui.stats.state import PanelState
from orttui.ui.stats.view import StatsView

_SETTLE_SECONDS = 0.2


class LoadingScreen(Screen[None]):
    class FileChanged(Message):
        def __init__(self, is_model: bool) -> None:
            super().__init__()
            self.is_model = is_model

    def __init__(self, context: StatsContext) -> None:
        super().__init__()
        self._stats_context = context
        self.state = PanelState()
        self.view = StatsView(self.state)
        self.jobs = Jobs(self, self._show_progress, self.show_error)
        self.candidates = Candidates([], [])
        self._watcher: FileWatcher | None = None
        self._reload_timer: Timer | None = None
        self._model_changed = False
        self._wants_opening_limit = True

    def on_mount(self) -> None:
        self.jobs.start("discover", "", self._discover, self._discovered)

    def on_unmount(self) -> None:
        self.jobs.cancel()
        if self._watcher:
            self._watcher.stop()

    def _show_progress(self) -> None:
        self.state.busy = self.jobs.labels
        self.view.show_status()

    def tell(self, text: str, tone: Tone = "plain") -> None:
        self.state.notice = Line(text, tone)
        self.view.show_status()

    def show_error(self, message: str) -> None:
        self.tell(f"✗ {message}", "bad")
        self.app.push_screen(reader("That did not work", [Line(message, "bad")]))

    def _discover(self, _: Event) -> tuple[Candidates, Path | None, Gpu | None]:
        context, demo = self._stats_context, None
        if context.demo_folder:
            from orttui.stats.demo import make_demo

            demo = make_demo(context.demo_folder)
        candidates = find_candidates(context)
        return candidates, demo or candidates.opening_model(), context.cuda_gpu()

    def _discovered(self, found: tuple[Candidates, Path | None, Gpu | None]) -> None:
        self.candidates, model, gpu = found
        self.state.limits = replace(self.state.limits, gpu=gpu)
        if self.state.model is None:
            self.open_model(model)

    def open_model(self, path: Path | None) -> None:
        if path:
            self.state.model, self.state.stats = path, stats_beside(path)
            self._wants_opening_limit = True
            self.load_model()

    def open_stats(self, path: Path | None) -> None:
        if path:
            self.state.stats, self.state.prefers_file = path, True
            self.load_stats()

    def _watch(self) -> None:
        if self._watcher:
            self._watcher.stop()
        model = self.state.model
        paths = filter(None, (model, self.state.stats))
        self._watcher = watch_files(paths, lambda changed: self.post_message(self.FileChanged(model in changed)))

    def on_loading_screen_file_changed(self, message: FileChanged) -> None:
        """Waits for the writer to finish."""
        self._model_changed |= message.is_model
        if self._reload_timer:
            self._reload_timer.stop()
        self._reload_timer = self.set_timer(_SETTLE_SECONDS, self._reload)

    def _reload(self) -> None:
        self.load_model() if self._model_changed else self.load_stats()

    def load_model(self) -> None:
        state = self.state
        if (model := state.model) is None:
            return
        # What is on the screen is no longer true.
        self.jobs.cancel("stats", "level", "generate", "verify", "diff")
        state.comparison, state.error, state.notice, self._model_changed = None, "", None, False
        self._watch()
        context = replace(self._stats_context, python=state.options.python or self._stats_context.python)
        level, stats, node_bytes = state.level, state.stats, state.options.recipe.node_bytes
        self.jobs.start(
            "model",
            f"reading the {level} graph",
            lambda cancel: compare(context, model, stats, level, node_bytes, cancel),
            self._model_loaded,
            self.model_failed,
        )
        self.view.show_all()

    def _model_loaded(self, comparison: Comparison) -> None:
        self.state.comparison = comparison
        if self._wants_opening_limit:
            self._wants_opening_limit = False
            self.state.limits = replace(self.state.limits, own_kb=comparison.opening_limit_kb(), own_expect=None)
        self.view.show_all()
        self.find_level()
        if self.state.options.recipe.mode != "uniform":
            self.regenerate()

    def model_failed(self, message: str) -> None:
        self.state.error = message
        self.view.show_all()

    def load_stats(self) -> None:
        if (comparison := self.state.comparison) is None:
            self.load_model()
            return
        stats = self.state.stats

        def loaded(fresh: Comparison) -> None:
            comparison.file, comparison.file_error, comparison.fit = fresh.file, fresh.file_error, fresh.fit
            self.view.show_all()
            self.find_level()

        self.jobs.cancel("level", "verify")
        self._watch()
        self.jobs.start("stats", "reading the stats file", lambda _: comparison.read_file(stats), loaded)

    def find_level(self, *, at_any_cost: bool = False) -> None:
        comparison = self.state.comparison
        if comparison is None or (check := comparison.file) is None or not check.stale:
            return

        def found(fit: LevelFit) -> None:
            comparison.fit = fit
            self.view.show_all()
            if at_any_cost:
                self.tell(fit.note or "No other optimisation level fits the file better.")

        self.jobs.start(
            "level",
            "trying other optimisation levels",
            lambda cancel: comparison.opened.find_level(check, cancel, at_any_cost=at_any_cost),
            found,
        )

    def regenerate(self, then: Callable[[Comparison], None] | None = None) -> None:
        if (comparison := self.state.comparison) is None:
            return
        recipe = self.state.options.recipe

        def work(cancel: Event) -> tuple[Generated, Check]:
            generated = comparison.opened.generate(recipe, cancel)
            return generated, comparison.opened.check_generated(generated)

        def done(result: tuple[Generated, Check]) -> None:
            comparison.generated, comparison.regenerated = result
            comparison.saved_as = None
            self.view.show_all()
            runtime = comparison.generated.runtime
            self.tell(f"New {recipe.mode} stats{runtime and f', by {runtime}'}.")
            if then:
                then(comparison)

        self.jobs.start("generate", f"making {recipe.mode} stats", work, done)
