"""Drives the real app with real keys, and reads what is on the screen."""

import asyncio
import contextlib
import time

from orttui.ui.app import OrttuiApp
from orttui.workspace.workspace import Workspace

SMALL, LARGE = (80, 24), (160, 50)


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def settle(self):
        """Waits until no worker runs, also those that finished ones start."""
        quiet = 0
        while quiet < 3:
            await self.pilot.pause()
            working = [worker for worker in self.app.workers if not worker.is_finished]
            quiet = 0 if working else quiet + 1
            await asyncio.gather(*(worker.wait() for worker in working), return_exceptions=True)

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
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
async def opened(path, size=LARGE, triage=None):
    app = OrttuiApp(Workspace.open_or_empty(path), triage)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(app, pilot)
        await user.settle()
        yield user
