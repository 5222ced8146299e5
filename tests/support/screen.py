"""Drives the real app with real keys, and reads what is on the screen."""

import contextlib
import time

from orttui.project.workspace import Workspace
from orttui.ui.app import OrttuiApp
from orttui.ui.screens.tests import TestsScreen
from orttui.ui.widgets.headline import Headline

SMALL, LARGE = (80, 24), (160, 50)


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def colours(self):
        """A letter for each cell's colour, under a key of them: a red drawn green reads differently."""
        letters, lines = {}, []
        for strip in self.app.screen._compositor.render_strips():
            line = ""
            for text, style, _ in strip:
                colour = style.color.get_truecolor().hex if style and style.color else "none"
                if text.strip():
                    letters.setdefault(colour, chr(ord("a") + len(letters)))
                line += "".join(" " if character == " " else letters[colour] for character in text)
            lines.append(line.rstrip())
        return "\n".join([" ".join(f"{letter}={colour}" for colour, letter in letters.items()), *lines])

    @property
    def status_line(self):
        """All of its rows, where it needs several."""
        rows = max((line.size.height for line in self.app.screen.query(Headline)), default=1)
        return "".join(self.text.split("\n")[-1 - rows : -1])

    @property
    def view(self):
        return self.app.screen.view

    def _is_busy(self):
        statuses = [screen.status for screen in self.app.screen_stack if isinstance(screen, TestsScreen)]
        return any(status.activity for status in statuses) or any(not one.is_finished for one in self.app.workers)

    async def settle(self):
        """Waits until nothing is in progress, also what finished work starts."""
        quiet, deadline = 0, time.monotonic() + 120
        while quiet < 3:
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(None if quiet else 0.01)
            quiet = 0 if self._is_busy() else quiet + 1

    async def hit(self, *keys):
        """As a quick user does: without waiting for what the keys start."""
        await self.pilot.press(*keys)

    async def press(self, *keys):
        for key in keys:
            await self.hit(key)
            await self.settle()

    async def click_on(self, text):
        y, line = next((y, line) for y, line in reversed(list(enumerate(self.text.split("\n")))) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def filter(self, text, then="escape"):
        await self.press("slash", "ctrl+u")
        await self.type(text)
        await self.press(then)

    async def until(self, condition):
        """For what happens outside workers. The limit only ends a test that would hang."""
        deadline = time.monotonic() + 120
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.05)


@contextlib.asynccontextmanager
async def opened(path, size=LARGE, triage=None, *, settled=True):
    app = OrttuiApp(Workspace.open_or_empty(path), triage)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(app, pilot)
        if settled:
            await user.settle()
        yield user


def is_green(user, counts):
    return "✓ All as expected: 0 unexpected" in user.status_line and f"  {counts}  " in f"{user.status_line}  "
