"""The exact command and environment for a set of tests."""

import os
from collections.abc import Mapping, Sequence

from orttui.catalog.environment import Invocation, environment_changes, native
from orttui.catalog.gtest_flags import is_gtest_flag, read_flags
from orttui.model.binary import Binary, Launch
from orttui.model.filter import compact_patterns
from orttui.model.names import is_disabled
from orttui.model.options import MAX_SEED, RunOptions
from orttui.read.session_log import Observing
from orttui.read.session_patterns import SessionPatterns
from orttui.run.plan import is_all_of
from orttui.run.workers import free_thread_variables
from orttui.system.programs import FILTER_LIMIT


def _filter(binary: Binary, names: Sequence[str]) -> str:
    launch = binary.launch_of(names[0])
    if launch.reads_output and binary.is_whole_registration(names):
        return binary.filter  # gtest prints its filter, and CTest's patterns may see that
    listed = map(binary.gtest_name, binary.with_namesakes(names)) if binary.namesakes else names
    text = ":".join(dict.fromkeys(compact_patterns(listed, binary.suite_sizes)))
    return binary.filter if len(text.encode(errors="replace")) >= FILTER_LIMIT and is_all_of(binary, names) else text


def _gtest_words(binary: Binary, names: Sequence[str], seed: int, options: RunOptions, run_disabled: bool) -> list[str]:
    launch, given = binary.launch_of(names[0]), read_flags(options.arguments)
    words = list(given.others)
    # Never --gtest_flagfile: a gtest linked with Abseil ignores it and runs everything.
    if text := _filter(binary, names):
        words.append(f"--gtest_filter={text}")
    if not any("gtest_random_seed=" in word for word in (*launch.command, *words)):
        words.append(f"--gtest_random_seed={(seed - 1) % MAX_SEED + 1}")
    if run_disabled and any(map(is_disabled, names)):
        words.append("--gtest_also_run_disabled_tests")
    if (repeat := max(launch.repeat, given.repeat)) > 1:
        words.append(f"--gtest_repeat={repeat}")
    if options.shuffle:
        words.append("--gtest_shuffle")
    return words


def thread_limit(variables: Sequence[str], threads: int, options: RunOptions) -> dict[str, str]:
    """0 is no limit."""
    return dict.fromkeys(free_thread_variables(variables, options), str(threads)) if threads else {}


def observation(
    patterns: SessionPatterns | None, binary: Binary, launch: Launch, options: RunOptions
) -> tuple[Observing | None, dict[str, str]]:
    """How a process is observed, and the variable that makes it log. A level that the user has set stays."""
    if patterns is None or not binary.is_gtest or binary.package:
        return None, {}
    is_set = patterns.variable in {**os.environ, **options.environment, **dict(launch.environment)}
    # CTest's patterns would see the extra lines.
    if is_set or not patterns.variable or any(launch.reads_output for launch in (launch, binary.launch)):
        return Observing(patterns, keeps_lines=True), {}
    return Observing(patterns, keeps_lines=False), {patterns.variable: patterns.value}


def invocation(
    binary: Binary,
    names: Sequence[str],
    seed: int,
    seed_variables: Sequence[str],
    options: RunOptions,
    share: Mapping[str, str],
    *,
    run_disabled: bool = True,
) -> Invocation:
    """The whole command, from the launcher on. `share` holds the variables for its GPU, threads and log level."""
    launch = binary.launch_of(names[0])
    changes = environment_changes(launch, options.environment, is_gtest=binary.is_gtest)
    # What a registration sets for itself stays.
    offered = dict.fromkeys(seed_variables, str(seed)) | dict(share)
    own = dict(launch.environment)
    changes |= {name: value for name, value in offered.items() if name not in own}
    if binary.is_gtest:
        words = _gtest_words(binary, names, seed, options, run_disabled)
    else:
        words = [word for word in options.arguments if binary.note or not is_gtest_flag(word)]
    return Invocation([native(word) for word in (*options.launcher, *launch.command, *words)], launch.folder, changes)
