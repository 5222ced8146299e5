"""A JSON cache that can always be thrown away: a damaged or unwritable entry is a miss."""

import contextlib
import json
import zlib
from typing import TypeVar

import msgspec

from orttui import __version__
from orttui.model.errors import OrttuiError
from orttui.system.files import write_atomic
from orttui.system.folders import cache_folder, digest

T = TypeVar("T")


def _header(freshness: object, body: bytes) -> bytes:
    return f"{digest(__version__, freshness)} {zlib.crc32(body)}".encode()


def load(kind: str, subject: object, freshness: object, shape: type[T]) -> T | None:
    """What was stored for the subject with the same freshness value, as a value of this type. Else None."""
    try:
        header, _, body = (cache_folder() / kind / digest(subject)).read_bytes().partition(b"\n")
        return msgspec.convert(json.loads(body), shape) if header == _header(freshness, body) else None
    except (OSError, msgspec.ValidationError):
        return None


def store(kind: str, subject: object, freshness: object, value: object) -> None:
    # msgspec's own encoder refuses the surrogates that stand for undecodable bytes in file names.
    body = json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()
    with contextlib.suppress(OrttuiError):
        path = cache_folder() / kind / digest(subject)
        write_atomic(path, _header(freshness, body) + b"\n" + body, durable=False)
