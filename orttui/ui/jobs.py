"""Keeps slow work off the thread that draws. Every screen uses this for all but runs and builds."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.dom import DOMNode
from textual.widget import Widget

from orttui.model.errors import CancelledError
from orttui.model.text import printable
from orttui.system.faults import message_for

T = TypeVar("T")
OPENS_A_DIALOG = "dialog"
"""The kind of job that keys typed ahead wait for."""
_THREAD_NAME = "job"


def tell(node: DOMNode, message: str, *, bad: bool = False) -> None:
    severity, seconds = ("error", 12) if bad else ("information", 5)
    node.app.notify(printable(message), severity=severity, markup=False, timeout=seconds)  # type: ignore[arg-type]


def copy(node: DOMNode, text: str, *remarks: str) -> None:
    node.app.copy_to_clipboard(text)
    tell(node, "\n".join([f"Copied: {text[:600]}", *remarks[:3]]))


def start_job(
    owner: Widget,
    kind: str,
    work: Callable[[threading.Event], T],
    done: Callable[[T], object],
    failed: Callable[[str], object] | None = None,
    label: str = "",
) -> None:
    """`work` gets an event that is set when the job is cancelled, replaced by one of its kind, or its owner goes.

    After that nothing is called. Otherwise `done` gets the value, or `failed` the message; by default that is a toast.
    """
    cancel = threading.Event()

    def answer() -> Callable[[], object]:
        try:
            return partial(done, work(cancel))
        except CancelledError:
            return lambda: None
        except Exception as error:
            return partial(failed or partial(tell, owner, bad=True), message_for(error))

    async def wait() -> None:
        loop, finished = asyncio.get_running_loop(), asyncio.Event()
        answers = []

        def in_thread() -> None:
            answers.append(answer())
            with contextlib.suppress(RuntimeError):  # the app has ended
                loop.call_soon_threadsafe(finished.set)

        # Not one of Textual's threads: quitting would wait for those, however long they take.
        threading.Thread(target=in_thread, name=_THREAD_NAME, daemon=True).start()
        try:
            await finished.wait()
        except asyncio.CancelledError:
            cancel.set()
            raise

        def deliver() -> None:  # Textual would await what it returns, such as the removal of its own screen
            answers[0]()

        owner.call_next(deliver)

    owner.run_worker(wait, name=label, group=kind, exclusive=True)  # type: ignore[arg-type]


def running_jobs(owner: Widget) -> dict[str, str]:
    """Each one's label, by its kind. Textual sends the owner `Worker.StateChanged` whenever this changes."""
    mine = (worker for worker in owner.workers if worker.node is owner)
    return {worker.group: worker.name for worker in mine if not (worker.is_finished or worker.is_cancelled)}


def cancel_jobs(owner: Widget, *kinds: str) -> None:
    for kind in kinds:
        owner.workers.cancel_group(owner, kind)


def let_jobs_end(seconds: float) -> None:
    """Gives cancelled jobs a moment to end their processes and remove their files."""
    deadline = time.monotonic() + seconds
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join(max(0.0, deadline - time.monotonic()))
