"""Makes a debugger show the user's code when a test stops, and not the inside of abort() or GoogleTest."""

import re
from pathlib import Path, PureWindowsPath

from orttui.read.frames import LIBRARY_FILES, RESERVED_FUNCTION

_DEBUGGER = re.compile(r"(?:.*-|roc|c)?(gdb|lldb)(?:[-.].*)?")
# To a test, exit() is a crash too. With LeakSanitizer, a debugged program never gets from there to _exit().
GDB_STOPS_AT_EXIT = ("set breakpoint pending on", "break _exit", "break -qualified exit")
LLDB_STOPS_AT_EXIT = ("breakpoint set --name _exit", "breakpoint set --fullname exit")
# These run in the debugger's own Python, which may be old. They choose as `frame_to_show` does.
_CHOOSE = """
import os, re

def orttui_choose(frames):
    own = [
        (os.path.basename(file) != {preferred!r}, depth)
        for depth, (file, function) in enumerate(frames)
        if file and not re.search({files!r}, file) and not re.match({functions!r}, function or "")
    ]
    return min(own)[1] if own else 0
"""
_IN_GDB = """
def orttui_go_up(event):
    frame, frames = gdb.newest_frame(), []
    while frame is not None and len(frames) < 200:
        table = frame.find_sal().symtab
        frames.append((table and table.filename, frame.name()))
        frame = frame.older()
    # gdb tells of GoogleTest's trap as it does of a step.
    names = " ".join(name or "" for _, name in frames[:5])
    has_ended = isinstance(event, gdb.SignalEvent) or re.search(r"^(?:\\w*_)?exit\\b|::AddTestPartResult", names)
    if has_ended and orttui_choose(frames):
        gdb.execute("frame %d" % orttui_choose(frames))

gdb.events.stop.connect(orttui_go_up)
"""
_IN_LLDB = """
orttui_thread = lldb.debugger.GetSelectedTarget().GetProcess().GetSelectedThread()
if orttui_thread.IsValid():
    orttui_frames = map(orttui_thread.GetFrameAtIndex, range(200))
    orttui_depth = orttui_choose([(frame.line_entry.file.fullpath, frame.name) for frame in orttui_frames])
    lldb.debugger.HandleCommand("frame select %d" % orttui_depth)
"""


def landing_in_own_frame(command: list[str], preferred_file: str, *, start: bool) -> list[str]:
    """`start` also runs the program, and stops it if it exits. Another debugger's command stays as it is."""
    kind = _DEBUGGER.fullmatch(Path(command[0]).name)
    separator = "--args" if kind and kind[1] == "gdb" else "--"
    if not kind or separator not in command:
        return command
    choose = _CHOOSE.format(
        files="|".join(LIBRARY_FILES.values()),
        functions=RESERVED_FUNCTION,
        preferred=PureWindowsPath(preferred_file).name,
    )
    if kind[1] == "gdb":
        quiet, flag, steps = "-q", "-ex", [f"python exec({choose + _IN_GDB!r})"]
        steps += [*GDB_STOPS_AT_EXIT, "run"] if start else []
    else:
        quiet, flag = "--source-quietly", "-o"
        steps = [*LLDB_STOPS_AT_EXIT, "run", f"script exec({choose + _IN_LLDB!r})"] if start else []
    at = command.index(separator)
    return [*command[:at], quiet, *(word for step in steps for word in (flag, step)), *command[at:]]
