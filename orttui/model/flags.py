"""CMake flags and their truth values."""

from collections.abc import Mapping

Flags = Mapping[str, str]

_FALSE = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"})


def is_on(value: str | None) -> bool:
    """What `if(VARIABLE)` makes of a variable's value: true unless it is a false constant."""
    return value is not None and value.upper() not in _FALSE and not value.endswith("-NOTFOUND")
