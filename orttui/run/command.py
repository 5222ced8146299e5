"""The exact command and environment for a set of tests."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orttui.catalog.environment import environment_changes
from orttui.model.binary import Binary
from orttui.model.filter import compact_patterns
from orttui.model.names import is_disabled
from orttui.model.options import MAX_SEED


class Invocation(NamedTuple):
    command: list[str]
    folder: str
    changes: dict[str, str | None]


def invocation(
    binary: Binary, names: Sequence[str], seed: int, seed_variables: Sequence[str], extra: Mapping[str, str]
) -> Invocation:
    launch = binary.launch_of(names[0])
    changes = environment_changes(launch, extra, is_gtest=binary.is_gtest)
    pinned = dict(launch.environment)
    changes |= {name: str(seed) for name in seed_variables if name not in pinned}
    command = list(launch.command)
    if binary.is_gtest:
        # Never --gtest_flagfile: a gtest linked with Abseil ignores it and runs everything.
        command.append("--gtest_filter=" + ":".join(compact_patterns(names, binary.suite_sizes)))
        command.append(f"--gtest_random_seed={(seed - 1) % MAX_SEED + 1}")
        if any(map(is_disabled, names)):
            command.append("--gtest_also_run_disabled_tests")
    return Invocation(command, launch.folder, changes)
