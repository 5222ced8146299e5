"""The node-stats panel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from orttui.model.errors import OrttuiError
from orttui.model.machine import Gpu
from orttui.model.text import one_line
from orttui.stats.candidates import find_candidates
from orttui.stats.check.groups import count_layers
from orttui.stats.check.staleness import LevelFit
from orttui.stats.check.thresholds import Safety
from orttui.stats.check.verify import Verification
from orttui.stats.checkout import Expect
from orttui.stats.context import StatsContext
from orttui.stats.demo import DEMO_LIMIT_KB, make_demo
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.recipe import GivenInputs, origin_of
from orttui.stats.open_model import LayerAssignment
from orttui.stats.report import wording
from orttui.stats.report.snippets import snippet
from orttui.system.file_events import FileWatcher, watch_files
from orttui.ui.actions import bindings
from orttui.ui.dialogs.form import ask
from orttui.ui.dialogs.picker import Choices, pick
from orttui.ui.dialogs.text import TextDialog, confirm
from orttui.ui.jobs import cancel_jobs, running_jobs, start_job
from orttui.ui.looks import Piece
from orttui.ui.stats import forms
from orttui.ui.stats.actions import STATS_ACTIONS
from orttui.ui.stats.cost_table import GROUPINGS
from orttui.ui.stats.limit import LimitActions
from orttui.ui.stats.state import Costs, LoadedModel, PanelState, ReadFile, Wanted, load_model, read_file
from orttui.ui.stats.view import StatsView
from orttui.ui.stats.writer import StatsWriter
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.search_bar import SEARCH_KEYS
from orttui.ui.widgets.text_line import TextLine

_SETTLE_SECONDS, _LISTED = 0.2, 200
_ABOUT_THE_MODEL = ("model", "file", "level", "generate", "verify", "review", "assign")
"""The jobs whose answer is worthless once the model changes. A write that has begun is not among them."""


class StatsScreen(LimitActions, Screen[None]):
    """The node-stats panel."""

    ACTIONS = STATS_ACTIONS
    BINDINGS = bindings(STATS_ACTIONS)
    AUTO_FOCUS = "#costs"

    class FileChanged(Message):
        def __init__(self, is_model: bool) -> None:
            super().__init__()
            self.is_model = is_model

    def __init__(
        self, context: StatsContext, run_partitioning_tests: Callable[[], object], model: Path | None = None
    ) -> None:
        super().__init__()
        self._surroundings, self._run_partitioning_tests, self._first_model = context, run_partitioning_tests, model
        self.state = PanelState()
        self.view = StatsView(self.state)
        self._writer = StatsWriter(self, self.state, self._read_file_again, self.tell, self._show_error)
        self._status, self._keys = TextLine("status"), KeyBar()
        self._notice: Piece | None = None
        self._watcher: FileWatcher | None = None
        self._reload_timer: Timer | None = None
        self._model_changed = self._asks_for_sizes = self._needs_first_limit = False

    def compose(self) -> ComposeResult:
        yield from (self.view, self._status, self._keys)

    def on_mount(self) -> None:
        context = self._surroundings

        def discover(_: Event) -> tuple[Path | None, Gpu | None]:
            demo = make_demo(context.demo_folder) if context.demo_folder else None
            return self._first_model or demo or find_candidates(context).opening_model(context), context.cuda_gpu()

        def discovered(found: tuple[Path | None, Gpu | None]) -> None:
            self.state.limits = replace(self.state.limits, gpu=found[1])
            if self.state.wanted is None and found[0]:
                self.open_model(found[0])
            self._show_all()

        start_job(self, "discover", discover, discovered)

    def on_unmount(self) -> None:
        if self._watcher:
            self._watcher.stop()

    # Drawing

    def _show_all(self) -> None:
        self.view.show_all()
        self._show_status()
        if self._asks_for_sizes and (costs := self.state.shown):
            self._asks_for_sizes = False
            if costs.check.lifetimes.missing and not self.state.limits.tests and self.is_active:
                self.action_stats_memory()

    def _show_status(self) -> None:
        busy = ", ".join(filter(None, running_jobs(self).values()))
        text, tone = (f"… {busy}", "note") if busy else self._notice or (self.view.about_row(), "dim")
        self._status.show((one_line(text), tone))
        self._keys.offer(self._offered_keys(is_busy=bool(busy)))

    def _offered_keys(self, *, is_busy: bool) -> list[str]:
        state = self.state
        if self.focused is self.view.search.input:
            return [*SEARCH_KEYS, "stats_leave"]
        names = ["cancel"] if is_busy else []
        if state.opened is None or state.shown is None:
            names += ["model", "leave", "graph", "options"]
        else:
            names += [self.view.next_step, *(["carry_over"] if state.shown.check.renames else [])]
            if state.limits.tests_for(state.opened.plan):
                names += ["tests", "limit", "details", "leave", *(["write"] if state.file else [])]
            else:
                layers = ["layers"] if count_layers(state.shown.layers) else []
                names += ["memory", "limit", *layers, "details", "leave", "copy", "write"]
            names += ["group", "filter", "verify", "model", "file", "options"]
        return [f"stats_{name}" for name in dict.fromkeys(names)]

    def tell(self, text: str, tone: str = "") -> None:
        self._notice = (text, tone) if text else None
        self._show_status()

    def _show_error(self, message: str) -> None:
        self.tell(f"✗ {message}", "bad")
        self.app.push_screen(TextDialog("That did not work", [(message, "bad")]))

    def on_worker_state_changed(self) -> None:
        self._show_status()

    def on_row_list_moved(self) -> None:
        self._show_status()

    def on_key(self) -> None:
        self._notice = None

    def on_descendant_focus(self) -> None:
        self._show_status()

    # Opening, and keeping up with changes

    def open_model(self, path: Path) -> None:
        self.state.prefers_file = self._asks_for_sizes = self._needs_first_limit = True
        self._load(Wanted(path))

    def _set_first_limit(self, model: Path) -> None:
        """Once for a model, also if its first reading failed or was begun again."""
        if self._needs_first_limit:
            self._needs_first_limit = False
            self.state.start_at_the_tests_limit()
            if model.parent == self._surroundings.demo_folder:
                self.state.limits = replace(self.state.limits, own_kb=DEMO_LIMIT_KB, own_expect=Expect.OFFLOADS)

    def _load(self, wanted: Wanted) -> None:
        state = self.state

        def loaded(model: LoadedModel) -> None:
            state.take_model(model)
            self._set_first_limit(wanted.model)
            self._watch()
            self._show_all()
            self._find_level()
            if state.recipe.mode != "measured":  # running the model waits for a key
                self._regenerate(None if wanted.recipe else self._suit_the_tests, quietly=True)

        def failed(message: str) -> None:
            state.error = message
            self._show_all()

        cancel_jobs(self, *_ABOUT_THE_MODEL)
        state.forget_model()  # what is on the screen is no longer true
        state.wanted, self._notice, self._model_changed = wanted, None, False
        self._watch()
        context = replace(self._surroundings, python=state.python or self._surroundings.python)
        label = f"reading the {wanted.setup.level} graph" if wanted.setup else "reading the model"
        start_job(self, "model", lambda cancel: load_model(context, wanted, cancel), loaded, failed, label)
        self._show_all()

    def open_stats(self, path: Path | None) -> None:
        """A file that says how it was made brings its graph and its recipe. None is the setting with no file."""
        if (before := self.state.wanted) is None:
            self.tell("Open a model first: m picks one.", "warn")
            return
        wanted = replace(before, stats=path, without_file=path is None)
        if origin := origin_of(path, before.model):
            keeps_graph = bool(self.state.limits.tests)
            wanted = replace(wanted, setup=before.setup if keeps_graph else origin.setup, recipe=origin.recipe)
        self.state.prefers_file = True
        self._load(wanted)

    def _read_file_again(self) -> None:
        opened, wanted = self.state.opened, self.state.wanted
        if opened is None or wanted is None:
            return

        def read(file: ReadFile) -> None:
            self.state.take_file(file)
            self._show_all()
            self._find_level()

        cancel_jobs(self, "level", "verify")
        self._watch()
        start_job(self, "file", lambda cancel: read_file(opened, wanted, cancel), read, label="reading the stats file")

    def _watch(self) -> None:
        if self._watcher:
            self._watcher.stop()
        if wanted := self.state.wanted:
            paths = filter(None, (wanted.model, wanted.stats))
            self._watcher = watch_files(paths, lambda seen: self.post_message(self.FileChanged(wanted.model in seen)))

    def on_stats_screen_file_changed(self, message: FileChanged) -> None:
        """Waits for the writer to finish."""
        self._model_changed |= message.is_model
        if self._reload_timer:
            self._reload_timer.stop()
        self._reload_timer = self.set_timer(_SETTLE_SECONDS, self._reload)

    def _reload(self) -> None:
        if self.state.wanted and (self._model_changed or self.state.opened is None):
            self._load(self.state.wanted)
        else:
            self._read_file_again()

    def _find_level(self) -> None:
        opened, file = self.state.opened, self.state.file
        if opened is None or file is None or not file.check.stale:
            return

        def found(fit: LevelFit) -> None:
            self.state.fit = fit
            self._show_all()

        start_job(
            self, "level", partial(opened.find_level, file.check), found, label="trying other optimisation levels"
        )

    def action_stats_model(self) -> None:
        def gather() -> Choices[Path]:
            return forms.file_choices(find_candidates(self._surroundings).models)

        pick(self, "Model", gather, self.open_model, "open", forms.typed_file)

    def action_stats_file(self) -> None:
        def gather() -> Choices[Path | None]:
            none: tuple[Piece, None] = ("no file: onnxruntime's own estimate", "dim"), None
            return [*forms.file_choices(find_candidates(self._surroundings).stats), none]

        pick(self, "Stats file", gather, self.open_stats, "open", forms.typed_file)

    def action_stats_graph(self) -> None:
        state = self.state
        level = "basic" if state.setup.level == "raw" else "raw"
        if state.setup.free_dims:
            self.tell("The raw graph ignores free-dimension overrides: remove them in the options (o).", "warn")
        elif state.wanted:
            self._load(replace(state.wanted, setup=replace(state.setup, level=level)))

    def action_stats_options(self) -> None:
        ask(self, "Options", forms.option_fields(self.state), forms.read_options, self._take_options)

    def _take_options(self, options: forms.StatsOptions) -> None:
        state = self.state
        reopen = (options.python, options.setup) != (state.python, state.setup)
        remake = options.recipe != state.recipe
        state.python, state.limits = options.python, replace(state.limits, factors=options.factors)
        if state.wanted:
            state.wanted = replace(state.wanted, setup=options.setup, recipe=options.recipe)
            if reopen or state.opened is None:
                self._load(state.wanted)
            elif remake:
                self._read_file_again()  # the file's peak follows the sizes
                self._regenerate()
        self._show_all()

    def action_stats_memory(self) -> None:
        state = self.state

        def take(given: tuple[GivenInputs, int | None]) -> None:
            sizes, memory_kb = given
            state.limits, recipe = replace(state.limits, memory_kb=memory_kb), state.recipe
            if memory_kb is not None:
                state.limits = replace(state.limits, own_kb=None, own_expect=None)
            if sizes:
                mode = "estimate" if recipe.mode == "uniform" else recipe.mode
                recipe = replace(recipe, mode=mode, inputs=replace(recipe.inputs, shapes=sizes.shapes, dims=sizes.dims))
            self._take_options(forms.StatsOptions(recipe, state.setup, state.limits.factors, state.python))

        if state.opened:
            missing = state.shown.check.lifetimes.missing if state.shown else ()
            fields = forms.memory_fields(state, missing, state.opened.symbols)
            ask(self, "Input sizes and GPU memory", fields, forms.read_memory, take)

    def action_stats_details(self) -> None:
        if self.state.shown:
            self.app.push_screen(TextDialog("Findings", list(self.state.details(_LISTED))))

    def action_stats_cancel(self) -> None:
        running = running_jobs(self).keys() & set(_ABOUT_THE_MODEL)
        if "model" in running:
            self.state.error = "Cancelled. Pick a model (m) or switch the graph (b)."
        if running:
            cancel_jobs(self, *running)
            self._show_all()
            self.tell("Cancelled.", "warn")

    def action_stats_leave(self) -> None:
        if self.view.search.display:
            self.view.search.input.value, self.view.search.display = "", False
            self.set_focus(self.view.table)
        else:
            self.dismiss()

    # New stats

    def _regenerate(self, then: Callable[[Generated], object] | None = None, *, quietly: bool = False) -> None:
        state, recipe = self.state, self.state.recipe
        if (opened := state.opened) is None:
            self.tell("Open a model first: m picks one.", "warn")
            return
        tests = state.limits.tests_for(opened.plan)

        def make(cancel: Event) -> tuple[Generated, Costs]:
            generated = opened.generate(recipe, tests, cancel)
            return generated, Costs.of(opened.check_generated(generated))

        def made(result: tuple[Generated, Costs]) -> None:
            state.take_proposal(*result)
            self._show_all()
            if then:
                then(result[0])

        def failed(message: str) -> None:
            if quietly:
                self.tell(f"✗ {message}", "bad")
            else:
                self._show_error(message)

        state.take_proposal(None, None)
        start_job(self, "generate", make, made, failed, f"making {recipe.mode} stats")
        self._show_all()

    def _suit_the_tests(self, generated: Generated) -> None:
        """A recipe that only the file asks for gives way to uniform costs where it would fail a test."""
        state = self.state
        margins = state.limits.shown(state.proposal.check) if state.proposal else ()
        fails = any(margin.test and margin.standing is Safety.FAILS for margin in margins)
        if fails and state.wanted and generated.recipe.mode != "uniform":
            state.wanted = replace(state.wanted, recipe=replace(generated.recipe, mode="uniform"))
            self._regenerate()
            self.tell(f"New {generated.recipe.mode} stats would fail a test, so uniform ones are proposed.", "warn")

    def action_stats_mode(self) -> None:
        if self.state.wanted:
            self.state.wanted = replace(self.state.wanted, recipe=forms.with_next_mode(self.state.recipe))
        self._regenerate()

    def action_stats_generate(self) -> None:
        self.state.prefers_file = False
        self._regenerate()

    def action_stats_write(self) -> None:
        if self.state.generated:
            self._writer.write_new(self.state.generated)
        else:
            self._regenerate(self._writer.write_new)

    def action_stats_rewrite(self) -> None:
        self._writer.rewrite(carry_over=False)

    def action_stats_carry_over(self) -> None:
        self._writer.rewrite(carry_over=True)

    def action_stats_side(self) -> None:
        self.state.prefers_file = not self.state.shows_file
        self._show_all()

    def action_stats_verify(self) -> None:
        if (opened := self.state.opened) is None or (costs := self.state.shown) is None:
            return
        verify = partial(opened.verify, costs.check, self.state.limits.place(costs.check).limit_kb)

        def verified(result: Verification) -> None:
            self.app.push_screen(
                TextDialog(f"Verify {costs.check.file.path.name}", list(wording.verification(result, _LISTED)))
            )

        start_job(self, "verify", verify, verified, self._show_error, "opening a CUDA session")

    def action_stats_tests(self) -> None:
        self._run_partitioning_tests()

    def action_stats_copy(self) -> None:
        if costs := self.state.shown:
            try:
                code = snippet("python", costs.check, self.state.limits, is_saved=self.state.shows_file)
            except OrttuiError as error:
                self.tell(str(error), "warn")
            else:
                self._copy(code, "the Python that opens this session.")

    def _copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(text)
        self.tell(f"Copied {what}")

    def action_stats_assignment(self) -> None:
        opened, costs = self.state.opened, self.state.shown
        if (found := self.layers_on_gpu()) is None or opened is None or costs is None:
            return

        def assigned(assignment: LayerAssignment | str) -> None:
            lines = list(wording.layer_assignment(assignment))
            if isinstance(assignment, str):
                self.tell(lines[0].text, "warn")
            else:
                confirm(
                    self, "Layers by name", lines, "copy it", lambda: self._copy(assignment.value, assignment.value)
                )

        start_job(self, "assign", lambda _: opened.assign_layers(costs.layers, found[0]), assigned, label="assigning")

    # The table

    def _list_again(self) -> None:
        self.view.show_limit()
        self.view.table.go_to(0)

    def action_stats_group(self) -> None:
        table = self.view.table
        table.grouping = GROUPINGS[(GROUPINGS.index(table.grouping) + 1) % len(GROUPINGS)]
        self._list_again()

    def action_stats_sort(self) -> None:
        table = self.view.table
        table.by_cost, table.grouping = not table.by_cost, "node"
        self._list_again()

    def action_stats_filter(self) -> None:
        self.view.search.display = True
        self.set_focus(self.view.search.input)

    def on_input_changed(self) -> None:
        self.view.table.filter_text = self.view.search.text
        self._list_again()

    def on_input_submitted(self) -> None:
        self.view.search.display = bool(self.view.search.text)
        self.set_focus(self.view.table)

    def action_stats_to_cut(self) -> None:
        placement, table = self.view.plot.placement, self.view.table
        if placement and placement.cuts and (row := table.row_of_node(placement.cuts[0].start)) is not None:
            table.go_to(row)
        else:
            self.tell("No listed node crosses the limit.")
