"""The one error that users see as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class OrttuiError(Exception):
    """Bad input or a refused request. The message names the file and the cause."""


class CancelledError(OrttuiError):
    """The user has cancelled the work in progress."""

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class BuildFailedError(Exception):
    """The build tool failed. Its output has been reported."""


def near_matches(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about a misspelt name; empty when nothing is close."""
    by_lower = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower, n=3)
    close += sorted(name for name in by_lower if word.lower() in name and name not in close)[:3]
    return f" Did you mean {', '.join(by_lower[name] for name in close[:3])}?" if close else ""
