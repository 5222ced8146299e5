"""The application: its first screen, help, the palette, and a clean end however that comes."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

from orttui.model.errors import OrttuiError, near_matches
from orttui.model.standing import INTERRUPTED
from orttui.project.workspace import Workspace
from orttui.system.faults import message_for
from orttui.system.files import read_text, write_atomic
from orttui.system.folders import state_folder
from orttui.system.signals import WAKE_SECONDS, on_stop_signal
from orttui.triage.triage import TriageRequest
from orttui.ui import actions
from orttui.ui.actions import Action, bindings
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.jobs import let_jobs_end, tell
from orttui.ui.key_queue import KeyQueue
from orttui.ui.looks import LEGEND, Piece
from orttui.ui.readable import readable
from orttui.ui.screens.report import triage_screen
from orttui.ui.screens.tests import TestsScreen
from orttui.ui.screens.welcome import first_screens
from orttui.ui.stats.actions import STATS_ACTIONS
from orttui.ui.widgets.build_lines import WIDE_COLUMNS
from orttui.ui.widgets.results_view import ResultsView

_SECONDS_TO_LEAVE = 3


def _actions_on(screen: Screen[object]) -> Iterator[tuple[DOMNode, Action]]:
    """Each action once, with the focused widget where several have it."""
    seen = set()
    for node in filter(None, (screen, screen.focused, *screen.walk_children())):
        for action in getattr(node, "ACTIONS", ()):
            if action.id not in seen:
                seen.add(action.id)
                yield node, action


class OrttuiApp(App[int]):
    """The Textual application. It ends with an exit status."""

    TITLE = "orttui"
    CSS_PATH = "orttui.tcss"
    BINDINGS = bindings(actions.APP_ACTIONS)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_COLUMNS, "-wide")]

    def __init__(self, workspace: Workspace, triage: TriageRequest | None = None, model: Path | None = None) -> None:
        super().__init__()
        self._workspace, self._triage, self._model = workspace, triage, model
        self._keys = workspace.settings.keys
        self._typed = KeyQueue(self, super().on_event)
        self.animation_level = "none"
        self._check_settings()

    def _check_settings(self) -> None:
        settings = self._workspace.settings
        if settings.theme and settings.theme not in self.available_themes:
            hint = near_matches(settings.theme, self.available_themes)
            raise OrttuiError(f"{settings.places['theme']}: there is no theme {settings.theme!r}.{hint}")
        for name, keys in settings.keys.items():
            if not all(key.strip() for key in keys.split(",")):
                raise OrttuiError(f"{settings.places[name]}: give {name} a key, or several with commas between.")

    def get_css_variables(self) -> dict[str, str]:
        self.theme_variables = readable(super().get_css_variables())
        return self.theme_variables

    def on_mount(self) -> None:
        workspace = self._workspace
        self.theme = workspace.settings.theme or self._kept_theme() or self.theme
        self.watch(self, "theme", self._keep_theme, init=False)
        self._set_keys()
        self.set_interval(WAKE_SECONDS, lambda: None)  # or an idle screen could sleep through a signal
        if self._triage:
            self.push_screen(triage_screen(workspace, self._triage))
            return
        for screen in first_screens(workspace, self._model):
            self.push_screen(screen)

    def _kept_theme(self) -> str:
        with contextlib.suppress(OrttuiError):
            if (name := read_text(state_folder() / "theme")) in self.available_themes:
                return name
        return ""

    def _keep_theme(self, name: str) -> None:
        with contextlib.suppress(OrttuiError):
            write_atomic(state_folder() / "theme", name, durable=False)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._typed.put(event)
        else:
            await super().on_event(event)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """A key that fails must not end the screen. Textual's lists fail on some keys while they have no room."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except Exception as error:
            tell(self, message_for(error), bad=True)
            return True

    def _set_keys(self) -> None:
        settings = self._workspace.settings
        known = {action.id for action in (*actions.ALL_BUT_STATS, *STATS_ACTIONS)}
        for name in sorted(settings.keys.keys() - known):
            nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
            tell(self, f"{settings.places[name]}: there is no action {name!r}. The nearest is {nearest}.", bad=True)
        self.set_keymap(settings.keys)

    def _keys_of(self, action: Action) -> str:
        keys = self._keys.get(action.id, action.keys)
        return " ".join(format_key(key.strip()) for key in keys.split(","))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for node, action in _actions_on(screen):
            if action not in actions.MOVE_ACTIONS + actions.TREE_ACTIONS:
                yield SystemCommand(action.help, self._keys_of(action), partial(self.run_action, action.id, node))
        yield SystemCommand("Show the keys", "?", self.action_help)
        yield SystemCommand("Change the theme", "It is kept, unless config.toml names one", self.action_change_theme)
        yield SystemCommand("Quit", "q", self.action_quit)

    def action_help(self) -> None:
        tasks: dict[str, list[list[Piece]]] = {}
        for action in (*(action for _, action in _actions_on(self.screen)), *actions.APP_ACTIONS):
            tasks.setdefault(action.task, []).append([(f"  {self._keys_of(action):<12} ", "key"), (action.help, "")])
        lines: list[list[Piece]] = []
        if self.screen.query(ResultsView):
            lines += [[(f"{text}   ", tone) for text, tone in line] for line in LEGEND] + [[]]
        for task in sorted(tasks, key=lambda task: (task != "Find tests", task in ("Move", "Anywhere"))):
            lines += [[(task, "strong")], *tasks[task], []]
        self.push_screen(TextDialog("Keys", lines))

    def _test_screens(self) -> list[TestsScreen]:
        return [screen for screen in self.screen_stack if isinstance(screen, TestsScreen)]

    def action_interrupt(self) -> None:
        busy = [
            screen
            for screen in self._test_screens()
            if screen.status.activity and screen.status.loaded and not screen.cancelling
        ]
        for screen in busy:
            screen.action_cancel()
        if not busy:
            self.exit(INTERRUPTED)

    def _stop(self) -> None:
        """For a signal. With the terminal gone, Textual may never finish writing to it."""
        controllers = [screen.controller for screen in self._test_screens()]

        def leave() -> None:
            self.call_later(self.exit, INTERRUPTED)
            time.sleep(_SECONDS_TO_LEAVE)
            for controller in controllers:
                controller.close()
            if not os.isatty(1):
                # Its writer thread has died with the terminal, and the drawing thread waits for that for ever.
                os._exit(INTERRUPTED)

        for controller in controllers:
            controller.stop()
        threading.Thread(target=leave, daemon=True).start()

    def run_to_end(self) -> int:
        with on_stop_signal(self._stop):
            status = self.run()
        let_jobs_end(1)
        return status or self.return_code or 0
