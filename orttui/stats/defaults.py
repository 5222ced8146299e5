"""The graph and the mode that the commands and the panel take where the user names none."""

from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import CancelledError, OrttuiError
from orttui.stats.checkout import TEST_MODEL, PartitionTest
from orttui.stats.context import StatsContext
from orttui.stats.generate.recipe import Recipe, origin_of
from orttui.stats.open_model import Cancel, OpenModel
from orttui.stats.session import SessionSetup

_PATIENCE = 10
"""Up to this many times a quick load, a model is optimised unasked."""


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
    recipe = origin.recipe if origin else Recipe("uniform" if is_for_tests else "estimate")
    is_read_by_a_test = stats is not None and any(test.stats == stats.name for test in tests)
    if not keep_level:
        recorded = origin.setup if origin and not is_read_by_a_test else SessionSetup()
        setup = SessionSetup(recorded.level, {**recorded.config, **setup.config}, recorded.free_dims, setup.budgeted)
    opened = OpenModel(context, model, setup, cancel)
    if not (keep_level or origin or is_for_tests) and opened.is_quick_to_load(_PATIENCE):
        try:
            opened = opened.reopened(SessionSetup("basic", setup.config, budgeted=setup.budgeted), cancel)
        except CancelledError:
            raise
        except OrttuiError as error:
            warnings.append(f"The basic graph could not be made: {error}")
    return Opening(opened, recipe, is_for_tests, tests, warnings)
