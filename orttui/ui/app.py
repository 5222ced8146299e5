"""The application: its first screen, help, the palette, and a clean end however that comes."""

import os
import threading
import time
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from textual.app import App, SystemCommand
from textual.keys import format_key
from textual.screen import Screen

from orttui.model.errors import OrttuiError, near_matches
from orttui.model.report import INTERRUPTED
from orttui.system.signals import on_stop_signal
from orttui.ui import actions
from orttui.ui.action import Action, bindings
from orttui.ui.board_screen import BoardScreen
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.looks import LEGEND
from orttui.ui.tests_screen import TestsScreen
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.workspace.triage import TriageRequest

_SECONDS_TO_LEAVE = 3


class OrttuiApp(App[int]):
    TITLE = "orttui"
    BINDINGS = bindings(actions.APP_ACTIONS)

    def __init__(self, workspace: Workspace, triage: "TriageRequest | None" = None) -> None:
        super().__init__()
        self._workspace, self._triage = workspace, triage
        self.animation_level = "none"
        self._check_settings()

    def _check_settings(self) -> None:
        settings = self._workspace.settings
        if settings.theme and settings.theme not in self.available_themes:
            hint = near_matches(settings.theme, self.available_themes)
            raise OrttuiError(f"{settings.places['theme']}: there is no theme {settings.theme!r}.{hint}")
        known = {action.id for action in actions.all_actions()} if settings.keys else set()
        for name, keys in settings.keys.items():
            if name not in known:
                raise OrttuiError(f"{settings.places[name]}: there is no action {name!r}.{near_matches(name, known)}")
            if not all(key.strip() for key in keys.split(",")):
                raise OrttuiError(f"{settings.places[name]}: give {name} a key, or several with commas between.")

    def on_mount(self) -> None:
        workspace = self._workspace
        self.theme = workspace.settings.theme or self.theme
        if workspace.settings.keys:
            self.set_keymap(workspace.settings.keys)
        if self._triage:
            from orttui.ui.commands.lookups import triage_screen

            self.push_screen(triage_screen(workspace, self._triage))
        elif workspace.can_run:
            self.push_screen(TestsScreen(workspace))
        else:
            from orttui.ui.welcome_screen import WelcomeScreen

            self.push_screen(WelcomeScreen(workspace))

    def _keys_of(self, action: Action) -> str:
        keys = self._workspace.settings.keys.get(action.id, action.keys)
        return " ".join(format_key(key.strip()) for key in keys.split(","))

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for action in getattr(screen, "ACTIONS", ()):
            yield SystemCommand(action.help, self._keys_of(action), partial(self.run_action, action.id, screen))
        yield SystemCommand("Show the keys", "?", self.action_help)
        yield SystemCommand(
            "Change the theme", "For now; set theme in config.toml to keep it", self.action_change_theme
        )
        yield SystemCommand("Quit", "q", self.action_quit)

    def action_help(self) -> None:
        listed = [*getattr(self.screen, "ACTIONS", ()), *actions.APP_ACTIONS]
        lines = []
        if isinstance(self.screen, BoardScreen):
            listed += actions.OUTPUT_ACTIONS
            lines = [(f"{LEGEND}\n", "dim")]
        if hasattr(self.screen, "rows"):
            listed += actions.MOVE_ACTIONS + actions.TREE_ACTIONS
        self.push_screen(TextDialog("Keys", lines + [(f"{self._keys_of(one):<14} {one.help}", "") for one in listed]))

    def _test_screens(self) -> list[TestsScreen]:
        return [screen for screen in self.screen_stack if isinstance(screen, TestsScreen)]

    def action_interrupt(self) -> None:
        busy = [screen for screen in self._test_screens() if screen.busy and not screen.desk.cancel.is_set()]
        for screen in busy:
            screen.cancel()
        if not busy:
            self.exit(INTERRUPTED)

    def _stop(self) -> None:
        """For a signal. With the terminal gone, Textual may never finish writing to it."""
        desks = [screen.desk for screen in self._test_screens()]

        def leave() -> None:
            self.call_later(self.exit, INTERRUPTED)
            time.sleep(_SECONDS_TO_LEAVE)
            while any(desk.session for desk in desks):
                time.sleep(0.1)
            if not os.isatty(1):
                os._exit(INTERRUPTED)

        for desk in desks:
            desk.close()
        threading.Thread(target=leave, daemon=True).start()

    def run_to_end(self) -> int:
        with on_stop_signal(self._stop):
            status = self.run()
        return status or self.return_code or 0
