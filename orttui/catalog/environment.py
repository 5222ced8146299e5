"""The environment in which a test program is listed and run."""

import os
from collections.abc import Mapping

from orttui.model.binary import Launch

# These change gtest's output or drop tests.
_PREFIXES = ("GTEST_", "TESTBRIDGE_")
_NAMES = ("XML_OUTPUT_FILE", "TEST_PREMATURE_EXIT_FILE")
# A project or a config may still ask for these on purpose.
_HARMLESS = ("GTEST_DEATH_TEST_STYLE", "GTEST_CATCH_EXCEPTIONS", "GTEST_STACK_TRACE_DEPTH", "GTEST_SHUFFLE")


def _steers_gtest(name: str) -> bool:
    return name.startswith(_PREFIXES) or name in _NAMES


def environment_changes(launch: Launch, extra: Mapping[str, str], *, is_gtest: bool) -> dict[str, str | None]:
    """How the test's environment differs from orttui's own. None unsets a variable."""
    changes: dict[str, str | None] = dict.fromkeys(filter(_steers_gtest, os.environ))
    for name, value in (*launch.environment, *extra.items()):
        if not (is_gtest and _steers_gtest(name)) or name in _HARMLESS:
            changes[name] = value
    return changes


def applied(changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
