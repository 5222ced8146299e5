"""CMake flags and their truth values."""

from collections.abc import Iterable, Mapping

from orttui.model.errors import OrttuiError

Flags = Mapping[str, str]

_FALSE = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"})


def is_on(value: str | None) -> bool:
    """What `if(VARIABLE)` makes of a variable's value: true unless it is a false constant."""
    return value is not None and value.upper() not in _FALSE and not value.endswith("-NOTFOUND")


def parse_defines(words: Iterable[str]) -> dict[str, str]:
    """From `NAME=VALUE` or `NAME:TYPE=VALUE`, as after CMake's -D."""
    defines = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise OrttuiError(f"-D{word}: write it as -DNAME=VALUE.")
        defines[name.partition(":")[0]] = value
    return defines
