"""Searches text as CTest does."""

import contextlib
from collections.abc import Iterable

from orttui.condition.regex import regex_for
from orttui.model.errors import OrttuiError


def _as_bytes(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


def first_match(patterns: Iterable[str], text: str | bytes | bytearray) -> str:
    """The first pattern that is found. One that is not valid is never found."""
    subject = _as_bytes(text) if isinstance(text, str) else text.decode("latin-1")
    for pattern in patterns:
        with contextlib.suppress(ValueError):
            # A leading `.*` changes nothing but the time, which it makes quadratic.
            if regex_for(_as_bytes(pattern.removeprefix(".*")), "").search(subject):
                return pattern
    return ""


def check_pattern(pattern: str, origin: str) -> None:
    try:
        regex_for(pattern, "")
    except ValueError as error:
        raise OrttuiError(f"{origin}: {error}") from error
