"""For work that makes millions of long-lived objects."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """The cycle collector would scan them again and again and free nothing, for a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # Files them under the oldest generation, without the scan that would now be due.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
