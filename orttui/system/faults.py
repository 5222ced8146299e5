"""Turns what background work raises into a message. A fault of orttui's own also gets a log file."""

import contextlib
import os
import time
import traceback

from orttui import __version__
from orttui.model.errors import OrttuiError
from orttui.model.text import one_line
from orttui.system.files import write_atomic
from orttui.system.folders import state_folder


def message_for(error: Exception) -> str:
    if isinstance(error, OrttuiError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "Out of memory."
    message = f"orttui met a fault of its own: {type(error).__name__}: {one_line(str(error), 200)}"
    path = state_folder() / "logs" / f"fault-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.log"
    with contextlib.suppress(OrttuiError):
        write_atomic(path, f"orttui {__version__}\n{''.join(traceback.format_exception(error))}")
        return f"{message}. The details are in {path}"
    return message
