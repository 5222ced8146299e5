"""Reads text as people save it, and writes files whole or not at all."""

import codecs
import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from orttui.model.errors import OrttuiError

Stamp = tuple[int, ...]


def stamp(path: Path | str) -> Stamp:
    """Changes whenever the file does; empty when there is no such file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ()
    return (status.st_mtime_ns, status.st_size, status.st_ino, status.st_ctime_ns)


def are_unchanged(stamps: Mapping[str, Stamp]) -> bool:
    return all(stamp(path) == earlier for path, earlier in stamps.items())


def modified_ns(path: Path | str) -> int:
    """0 when there is no such file."""
    return (stamp(path) or (0,))[0]


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts with these bytes. PowerShell writes UTF-16."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return "utf-8-sig"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise OrttuiError(f"{path}: cannot read it: {error.strerror}") from error


def read_text(path: Path, errors: str = "replace") -> str:
    data = read_bytes(path)
    try:
        return data.decode(encoding_of(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise OrttuiError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def write_atomic(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replaces the file in one step. A symlink is followed and the file's mode is kept."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{target.name[:100]}.{os.urandom(4).hex()}.tmp"
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a device or a pipe must not be replaced
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OrttuiError(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()
