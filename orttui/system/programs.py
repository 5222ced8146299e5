"""Executables, libraries and command lines on each operating system."""

import contextlib
import errno
import mmap
import os
import re
import shlex
import shutil
import signal
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

WINDOWS = sys.platform == "win32"
# Linux allows one argument 128 KiB; Windows allows a whole command line 32 K characters.
FILTER_LIMIT = 24_000 if WINDOWS else 120_000
LIBRARY_PATH_VARIABLE = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}.get(sys.platform, "LD_LIBRARY_PATH")
DEBUGGERS = ("lldb", "gdb") if sys.platform == "darwin" else ("gdb", "lldb")
DEFAULT_EDITOR = "notepad" if WINDOWS else "vi"
LIBRARY_SUFFIXES = (".so", ".dylib", ".dll")

_BATCH_FILES = (".bat", ".cmd")
_WINDOWS_PROGRAMS = (".exe", ".com", *_BATCH_FILES)
_NATIVE_MAGIC = (b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def library_names(stem: str) -> list[str]:
    """A build may have come from another system, so every spelling counts."""
    return [f"lib{stem}.so", f"lib{stem}.dylib", f"{stem}.dll"]


def with_library_folders(search_path: str, folders: Sequence[str]) -> str:
    """Adds them where ORT's build.py does: first in the crowded PATH of Windows, else after the user's own."""
    parts = [*folders, search_path] if WINDOWS else [search_path, *folders]
    return os.pathsep.join(filter(None, parts))


def is_executable(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in _WINDOWS_PROGRAMS if WINDOWS else os.access(path, os.X_OK))


def is_script(path: Path) -> bool:
    return path.suffix.lower() in _BATCH_FILES if WINDOWS else head_of(path).startswith(b"#!")


def head_of(path: Path, size: int = 64) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def is_native(path: Path) -> bool:
    return head_of(path).startswith(_NATIVE_MAGIC)


def holds_any(path: Path, needles: Sequence[bytes]) -> bool:
    """Searches a file of any size in little memory."""
    overlap = max(map(len, needles))
    with contextlib.suppress(OSError), path.open("rb") as file:
        block = b""
        while more := file.read(256 * mmap.PAGESIZE):
            block = block[-overlap:] + more
            if any(needle in block for needle in needles):
                return True
    return False


def is_being_written(path: Path) -> bool:
    """Whether a linker still has the file open, or has not yet reached its end."""
    head = head_of(path)
    if head.startswith(b"\x7fELF\x02\x01") and len(head) == 64:
        table_offset, entry_size, entries = struct.unpack_from("<Q10xHH", head, 0x28)
        with contextlib.suppress(OSError):
            if path.stat().st_size < table_offset + entry_size * entries:
                return True
    if sys.platform == "linux":
        import fcntl

        try:
            with path.open("rb") as file:
                # A read lease is refused while any process has the file open for writing.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would end us
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
        except OSError:
            return False
    return False


def split_command(text: str) -> list[str]:
    return [word.strip('"') for word in shlex.split(text, posix=False)] if WINDOWS else shlex.split(text)


def join_command(command: Sequence[str]) -> str:
    return subprocess.list2cmdline(command) if WINDOWS else shlex.join(command)


def batch_line(command: Sequence[str]) -> str:
    """Windows starts a batch file through cmd.exe, which obeys `&` and the like unless they are quoted."""
    if any(re.search(r"%.*%|[\r\n]", word) for word in command):
        raise OSError(errno.EINVAL, "a batch file cannot be given a line break or a pair of % as text", command[0])
    return " ".join(
        word if re.fullmatch(r"[\w.:/\\*?+=@-]+", word) else '"' + word.replace('"', '""') + '"' for word in command
    )


def startable(command: Sequence[str]) -> Sequence[str] | str:
    """The command as `subprocess` needs it. By itself Windows looks only for an `.exe`, and `code` is `code.cmd`."""
    if not WINDOWS:
        return command
    name = command[0]
    if not Path(name).suffix:
        name = shutil.which(name) or name
    program = os.path.normpath(name)
    return batch_line([program, *command[1:]]) if is_script(Path(program)) else [name, *command[1:]]


def shell_line(command: Sequence[str], folder: str, changes: Mapping[str, str | None]) -> str:
    """One line for the user's shell (PowerShell on Windows). None unsets a variable."""
    if WINDOWS:

        def quote(text: str) -> str:
            return "'" + text.replace("'", "''") + "'"

        settings = "".join(f"${{env:{name}}}={quote(value or '')}; " for name, value in changes.items())
        return f"cd {quote(folder)}; {settings}& {' '.join(map(quote, command))}"
    words = [word for name, value in changes.items() if value is None for word in ("-u", name)]
    words += [f"{name}={value}" for name, value in changes.items() if value is not None]
    return f"(cd {shlex.quote(folder)} && {shlex.join(['env', *words, *command])})"


def libraries_in(folder: str) -> list[str]:
    try:
        return sorted(entry.path for entry in os.scandir(folder) if entry.name.endswith(LIBRARY_SUFFIXES))
    except OSError:
        return []
