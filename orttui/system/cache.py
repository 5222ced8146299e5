"""A JSON cache that can always be thrown away: a damaged or unwritable entry is a miss."""

import contextlib
import json
import os
import zlib
from typing import TypeVar

import msgspec

from orttui import __version__
from orttui.model.errors import OrttuiError
from orttui.system.files import write_atomic
from orttui.system.folders import cache_folder, digest

T = TypeVar("T")
MOST_BYTES = 512 << 20
_FOLDERS_WITHOUT_ENTRIES = ("demo", "googletest", "locks")
_BYTES_BETWEEN_TRIMS = 16 << 20
_bytes_since_trim = _BYTES_BETWEEN_TRIMS


def _header(freshness: object, body: bytes) -> bytes:
    return f"{digest(__version__, freshness)} {zlib.crc32(body)}".encode()


def load(kind: str, subject: object, freshness: object, shape: type[T]) -> T | None:
    """What was stored for the subject with the same freshness value, as a value of this type. Else None."""
    try:
        path = cache_folder() / kind / digest(subject)
        header, _, body = path.read_bytes().partition(b"\n")
        with contextlib.suppress(OSError):
            os.utime(path)  # its time says when it was last used
        return msgspec.convert(json.loads(body), shape) if header == _header(freshness, body) else None
    except (OSError, msgspec.ValidationError):
        return None


def trim(most_bytes: int = MOST_BYTES) -> None:
    """Deletes the entries that were used longest ago, until the rest fit."""
    entries = []
    for path in cache_folder().glob("*/*"):
        if path.parent.name not in _FOLDERS_WITHOUT_ENTRIES:
            with contextlib.suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        most_bytes -= size
        if most_bytes < 0:
            with contextlib.suppress(OSError):
                path.unlink()


def store(kind: str, subject: object, freshness: object, value: object) -> None:
    global _bytes_since_trim
    # msgspec's own encoder refuses the surrogates that stand for undecodable bytes in file names.
    body = json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()
    with contextlib.suppress(OrttuiError):
        path = cache_folder() / kind / digest(subject)
        write_atomic(path, _header(freshness, body) + b"\n" + body, durable=False)
    _bytes_since_trim += len(body)
    if _bytes_since_trim >= _BYTES_BETWEEN_TRIMS:
        _bytes_since_trim = 0
        trim()
