"""Lets a key in only when the one before has had its effect.

Textual gives a whole burst of keys, as from a slow link, to the widget that has the focus when they arrive. Text
typed after a key that opens a form would then be taken as commands.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from textual.app import App
from textual.dom import DOMNode
from textual.events import Event
from textual.worker import Worker, WorkerError

from orttui.ui.jobs import OPENS_A_DIALOG

_LONGEST_WAIT_SECONDS = 2


async def _catch_up(node: DOMNode) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        await done.wait()


class KeyQueue:
    """Lets each key in only when the one before it has had its effect."""

    def __init__(self, app: App[Any], deliver: Callable[[Event], Awaitable[None]]) -> None:
        self._app, self._deliver = app, deliver
        self._waiting: asyncio.Queue[Event] = asyncio.Queue()
        self._task: asyncio.Task[None] | None = None

    def put(self, event: Event) -> None:
        self._waiting.put_nowait(event)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._let_in())

    def _way_up(self) -> list[DOMNode]:
        """The nodes that a key passes, in its order."""
        return (self._app.focused or self._app.screen).ancestors_with_self if self._app.screen_stack else []

    def _opening(self) -> set[Worker[Any]]:
        return {worker for worker in self._app.workers if worker.group == OPENS_A_DIALOG}

    async def _let_in(self) -> None:
        while not self._waiting.empty():
            way, opening = self._way_up(), self._opening()
            self._app.call_later(partial(self._deliver, self._waiting.get_nowait()))
            with contextlib.suppress(TimeoutError, WorkerError):
                async with asyncio.timeout(_LONGEST_WAIT_SECONDS):
                    for node in (self._app, *way):
                        await _catch_up(node)
                    for worker in self._opening() - opening:
                        await worker.wait()
                    await self._follow_the_focus()

    async def _follow_the_focus(self) -> None:
        """What a key sets off, such as a field's submitting, may close a dialog or open another."""
        passed: list[DOMNode] = []
        while (way := self._way_up()) != passed:
            for node in way:
                await _catch_up(node)
            passed = way
