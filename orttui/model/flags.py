"""CMake flags and their truth values."""

from collections.abc import Iterable, Mapping

from orttui.model.errors import OrttuiError

Flags = Mapping[str, str]

_TRUE_CONSTANTS = frozenset({"1", "ON", "YES", "TRUE", "Y"})
_FALSE_CONSTANTS = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE"})


def is_true_constant(text: str) -> bool:
    return text.upper() in _TRUE_CONSTANTS


def is_false_constant(text: str) -> bool:
    # The length is checked first because a value can be megabytes long.
    return (len(text) < 7 and text.upper() in _FALSE_CONSTANTS) or text == "NOTFOUND" or text.endswith("-NOTFOUND")


def is_on(value: str | None) -> bool:
    """What `if(VARIABLE)` makes of a variable's value: true unless it is a false constant."""
    return value is not None and not is_false_constant(value)


def flag_values(table: Mapping[str, object]) -> dict[str, str]:
    """TOML's values, as CMake spells them."""
    spelt = {name: "ON" if value else "OFF" for name, value in table.items() if isinstance(value, bool)}
    return {name: spelt.get(name, str(value)) for name, value in table.items()}


def parse_defines(words: Iterable[str]) -> dict[str, str]:
    """From `NAME=VALUE` or `NAME:TYPE=VALUE`, as after CMake's -D."""
    defines = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not (name and equals):
            raise OrttuiError(f"-D{word}: write it as -DNAME=VALUE.")
        defines[name.partition(":")[0]] = value
    return defines
