"""The graph and the mode that the commands and the panel take where the user names none."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from orttui.stats.checkout import TEST_MODEL, PartitionTest
from orttui.stats.context import StatsContext
from orttui.stats.generate.recipe import NODE_BYTES, Recipe, origin_of
from orttui.stats.open_model import Cancel, OpenModel
from orttui.stats.runtime.worker import tolerating_errors
from orttui.stats.session import SessionSetup


class Opening(NamedTuple):
    opened: OpenModel
    recipe: Recipe
    is_for_tests: bool
    tests: list[PartitionTest]
    warnings: list[str]


def open_with_defaults(
    context: StatsContext,
    model: Path,
    stats: Path | None,
    setup: SessionSetup,
    *,
    keep_level: bool,
    cancel: Cancel = None,
) -> Opening:
    """A test's model gets the raw graph and uniform costs, and any other an ordinary session's graph and estimates.

    What the stats file records comes first, but a file that a test reads is judged on that test's graph.
    Without `keep_level`, `setup` only adds options to the recorded ones.
    """
    tests, warnings = context.tests_of(model, stats)
    origin = origin_of(stats, model)
    is_for_tests = bool(tests) or model.name == TEST_MODEL
    node_bytes = tests[0].node_bytes if tests else NODE_BYTES
    recipe = origin.recipe if origin else Recipe("uniform" if is_for_tests else "estimate", node_bytes)
    is_read_by_a_test = stats is not None and any(test.stats == stats.name for test in tests)
    if not keep_level:
        recorded = origin.setup if origin and not is_read_by_a_test else SessionSetup()
        setup = SessionSetup(recorded.level, {**recorded.config, **setup.config}, recorded.free_dims, setup.budgeted)
    opened = OpenModel(context, model, setup, cancel)
    if not (keep_level or origin or is_for_tests):
        with tolerating_errors() as errors:
            opened = opened.reopened(replace(setup, level="basic"), cancel)
        warnings += [f"The basic graph could not be made: {error}" for error in errors]
    if opened.plan.level == "raw" and not (is_for_tests or keep_level):
        warnings.append("This is the raw graph. An ordinary session partitions the basic one, whose keys may differ.")
    if opened.plan.level != "raw" and tests:
        warnings.append("The checkout's tests partition the raw graph, so their limits are not checked here.")
    return Opening(opened, recipe, is_for_tests, tests, warnings)
