"""A JSON cache that can always be thrown away: a damaged or unwritable entry is a miss."""

import contextlib
import json
import zlib
from typing import Any

from orttui import __version__
from orttui.model.errors import OrttuiError
from orttui.system.files import write_atomic
from orttui.system.folders import cache_folder, digest


def _header(freshness: object, body: bytes) -> bytes:
    return f"{digest(__version__, freshness)} {zlib.crc32(body)}".encode()


def load(kind: str, subject: object, freshness: object) -> Any:
    """What was stored for the subject with the same freshness value, else None."""
    try:
        header, _, body = (cache_folder() / kind / digest(subject)).read_bytes().partition(b"\n")
    except OSError:
        return None
    return json.loads(body) if header == _header(freshness, body) else None


def take(kind: str, subject: object, freshness: object) -> Any:
    """As `load`, and removes it. Of several that ask at once, all but one get an OSError."""
    if (value := load(kind, subject, freshness)) is not None:
        (cache_folder() / kind / digest(subject)).unlink()
    return value


def store(kind: str, subject: object, freshness: object, value: object) -> None:
    body = json.dumps(value, separators=(",", ":")).encode()
    with contextlib.suppress(OrttuiError):
        path = cache_folder() / kind / digest(subject)
        write_atomic(path, _header(freshness, body) + b"\n" + body, durable=False)
