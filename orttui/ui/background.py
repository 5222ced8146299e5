"""Keeps slow work off the thread that draws."""

from collections.abc import Callable
from typing import TypeVar

from textual.dom import DOMNode
from textual.widget import Widget

from orttui.model.errors import OrttuiError
from orttui.model.text import printable

T = TypeVar("T")


def tell(node: DOMNode, message: str, *, bad: bool = False) -> None:
    node.app.notify(
        printable(message), severity="error" if bad else "information", markup=False, timeout=12 if bad else 5
    )


def in_background(
    owner: Widget,
    work: Callable[[], T],
    then: Callable[[T], object],
    failed: Callable[[str], object] | None = None,
) -> None:
    """Calls `then` with the result, or `failed` with the message; by default a failure is shown as a toast."""

    def run() -> None:
        try:
            value = work()
        except (OrttuiError, OSError) as error:
            owner.call_later(failed or (lambda message: tell(owner, message, bad=True)), str(error))
        else:
            owner.call_later(lambda: then(value))

    owner.run_worker(run, thread=True)
