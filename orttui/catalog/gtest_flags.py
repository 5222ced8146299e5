"""Sorts a gtest program's flags and variables into those that orttui acts on itself and those that it passes on."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orttui.model.errors import OrttuiError

_FLAG = re.compile(r"--?gtest[_-]([a-z_]+)(?:=(.*))?", re.DOTALL)
# They would hide the markers, or drop or overwrite results.
TAKEN_OUT = (
    *("filter", "output", "color", "brief", "print_time", "fail_fast", "also_run_disabled_tests", "repeat"),
    *("shard_index", "total_shards"),
)
_INSTEAD = {
    "filter": "Use --filter.",
    "shard_index": "Use --shard.",
    "total_shards": "Use --shard.",
    "output": "Use --junit or --json.",
    "list_tests": "Use `orttui list`.",
    "flagfile": "Give the flags themselves.",
    "brief": "orttui needs each test's markers.",
    "fail_fast": "orttui needs each test's result.",
}


def _is_on(value: str | None) -> bool:
    return value is not None and not value.startswith(("0", "f", "F"))


class GtestFlags(NamedTuple):
    """The gtest flags and variables of one command."""

    values: dict[str, str]
    """By name without `gtest_`. A flag overrides a variable, and a later flag an earlier one."""
    others: tuple[str, ...]
    """The words to pass on."""

    @property
    def run_disabled(self) -> bool:
        return _is_on(self.values.get("also_run_disabled_tests"))

    @property
    def repeat(self) -> int:
        text = self.values.get("repeat", "1")
        return int(text) if re.fullmatch(r"-?\d{1,9}", text) else 1

    @property
    def shortens_output(self) -> bool:
        return any(_is_on(self.values.get(name)) for name in ("brief", "fail_fast")) or "print_time" in self.values

    @property
    def unfollowable(self) -> str:
        """The flag, if there is one, that keeps orttui from knowing which cases will run."""
        if _is_on(self.values.get("list_tests")):
            return "--gtest_list_tests"
        if self.values.get("flagfile"):
            return "--gtest_flagfile"
        return f"--gtest_repeat={self.repeat}" if self.repeat < 1 else ""


def is_gtest_flag(word: str) -> bool:
    return bool(_FLAG.fullmatch(word))


def read_flags(words: Sequence[str], environment: Mapping[str, str | None] | None = None) -> GtestFlags:
    values = {}
    if default_filter := (environment or {}).get("TESTBRIDGE_TEST_ONLY"):
        values["filter"] = default_filter
    for name, value in (environment or {}).items():
        if name.startswith("GTEST_") and value is not None:
            key = name.removeprefix("GTEST_").lower()
            # In a variable, all but 0 is true.
            values[key] = "1" if key in ("brief", "fail_fast", "also_run_disabled_tests") and value != "0" else value
    values.pop("list_tests", None)
    others = []
    for word in words:
        if flag := _FLAG.fullmatch(word):
            values[flag[1]] = flag[2] or ""
        if not flag or flag[1] not in TAKEN_OUT:
            others.append(word)
    return GtestFlags(values, tuple(others))


def check_arguments(arguments: Sequence[str]) -> None:
    """Refuses those of the user's arguments that would have no effect."""
    flags = read_flags(arguments)
    for name in flags.values:
        if name in _INSTEAD:
            raise OrttuiError(f"--gtest_{name} cannot be passed to tests. {_INSTEAD[name]}")
    if flags.unfollowable:
        raise OrttuiError(f"{flags.unfollowable} cannot be passed to tests. Use --repeat or --until-failure.")
