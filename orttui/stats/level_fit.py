"""The optimisation level that a stale file was made for."""

from typing import NamedTuple


class LevelFit(NamedTuple):
    level: str = ""
    """Empty when no other level fits better."""
    note: str = ""
