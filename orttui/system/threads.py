"""Runs work on several threads, and stays ready for Ctrl-C meanwhile."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from orttui.system.signals import WAKE_SECONDS

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, name: str, cancel: threading.Event
) -> list[_Result]:
    """If the wait is interrupted, it sets `cancel`, on which the work must end."""
    with ThreadPoolExecutor(threads, name) as pool:
        try:
            futures = [pool.submit(work, item) for item in items]
            while wait(futures, WAKE_SECONDS).not_done:
                pass
        except BaseException:
            cancel.set()
            raise
    return [future.result() for future in futures]
