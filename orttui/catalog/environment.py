"""The command and environment with which a test program is listed and run."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from orttui.catalog.gtest_flags import TAKEN_OUT
from orttui.model.binary import Launch

# These change gtest's output or drop tests.
_PREFIXES = ("GTEST_", "TESTBRIDGE_")
_NAMES = ("XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE")
# A project or a config may still ask for these on purpose.
_HARMLESS = ("GTEST_DEATH_TEST_STYLE", "GTEST_CATCH_EXCEPTIONS", "GTEST_STACK_TRACE_DEPTH", "GTEST_SHUFFLE")
# GTEST_FILTER is not among these: orttui's flag overrides it, and a program may read it for a second gtest inside.
_REPLACED = frozenset(
    {f"GTEST_{flag.upper()}" for flag in TAKEN_OUT if flag != "filter"}
    | {"TESTBRIDGE_TEST_ONLY", "TESTBRIDGE_TEST_RUNNER_FAIL_FAST", "XML_OUTPUT_FILE"}
)


class Invocation(NamedTuple):
    """All that it takes to start a process."""

    command: list[str]
    folder: str
    changes: dict[str, str | None]
    """As `environment_changes` gives them."""


def _is_gtests(name: str) -> bool:
    return name.startswith(_PREFIXES) or name in _NAMES


def steers_gtest(name: str) -> bool:
    return _is_gtests(name) and name not in _HARMLESS


def is_replaced(name: str) -> bool:
    """Whether orttui keeps this variable of a registration from a program that it follows case by case."""
    return name in _REPLACED


def environment_changes(launch: Launch, extra: Mapping[str, str], *, is_gtest: bool) -> dict[str, str | None]:
    """How the test's environment differs from orttui's own. None unsets a variable."""
    changes: dict[str, str | None] = dict.fromkeys(filter(_is_gtests, os.environ))
    changes |= {name: value for name, value in launch.environment if not (is_gtest and is_replaced(name))}
    return changes | {name: value for name, value in extra.items() if not (is_gtest and steers_gtest(name))}


def native(text: str) -> str:
    """Text from a UTF-8 file, in a form that can reach a program even if the locale cannot spell it."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="replace"))
    return text


def applied(changes: Mapping[str, str | None]) -> dict[str, str]:
    return {native(name): native(value) for name, value in {**os.environ, **changes}.items() if value is not None}
