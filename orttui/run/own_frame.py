"""Makes gdb stop in the user's code, and not inside abort() or GoogleTest."""

import re
from pathlib import Path, PureWindowsPath

from orttui.read.frames import LIBRARY_FILES, RESERVED_FUNCTION

_GDB = re.compile(r"(?:.*-|roc|c)?gdb(?:[-.].*)?")
# It runs in gdb's own Python, which may be old. It chooses as `frame_to_show` does.
_SCRIPT = """
import os, re

def orttui_go_up(event):
    frame, own = gdb.newest_frame(), []
    if not isinstance(event, gdb.SignalEvent) and not (frame.name() or "").endswith("_exit"):
        return
    for _ in range(200):
        if frame is None:
            break
        table = frame.find_sal().symtab
        if table and not re.search({files!r}, table.filename) and not re.match({functions!r}, frame.name() or ""):
            own.append((os.path.basename(table.filename) != {preferred!r}, frame))
        frame = frame.older()
    chosen = min(own, key=lambda pair: pair[0])[1] if own else gdb.newest_frame()
    if chosen != gdb.newest_frame():
        chosen.select()
        gdb.execute("frame")

gdb.events.stop.connect(orttui_go_up)
"""


def landing_in_own_frame(command: list[str], preferred_file: str, *, start: bool) -> list[str]:
    """`start` also runs the program, and stops it if it exits. Another debugger's command stays as it is."""
    if not (_GDB.fullmatch(Path(command[0]).name) and "--args" in command):
        return command
    script = _SCRIPT.format(
        files="|".join(LIBRARY_FILES.values()),
        functions=RESERVED_FUNCTION,
        preferred=PureWindowsPath(preferred_file).name,
    )
    steps = [f"python exec({script!r})"]
    if start:
        steps += ["set breakpoint pending on", "break _exit", "run"]
    at = command.index("--args")
    return [*command[:at], "-q", *(word for step in steps for word in ("-ex", step)), *command[at:]]
