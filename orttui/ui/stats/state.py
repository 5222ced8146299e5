"""What the panel has open and what the user has chosen. The functions that read files run in jobs."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

from orttui.stats.candidates import stats_beside
from orttui.stats.check.check import Check
from orttui.stats.check.groups import CostGroup, by_layer, by_operator
from orttui.stats.check.staleness import LevelFit
from orttui.stats.check.thresholds import Limits, limit_kb_of
from orttui.stats.checkout import Expect, PartitionTest
from orttui.stats.context import StatsContext
from orttui.stats.defaults import open_with_defaults
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.recipe import Recipe
from orttui.stats.open_model import OpenModel, collector_paused
from orttui.stats.report import wording
from orttui.stats.report.answer import answer
from orttui.stats.report.wording import Line
from orttui.stats.runtime.worker import tolerating_errors
from orttui.stats.session import SessionSetup


class Costs(NamedTuple):
    """A check, with all that would be too slow to work out on a key press."""

    check: Check
    layers: list[CostGroup]
    operators: list[CostGroup]

    @classmethod
    def of(cls, check: Check) -> "Costs":
        with collector_paused():
            check.plan.copies()
            _ = check.renames, check.warnings, check.light_rows, check.lifetimes
            return cls(check, by_layer(check.ledger), by_operator(check.ledger))


class ReadFile(NamedTuple):
    costs: Costs | None = None
    error: str = ""


@dataclass(frozen=True)
class Wanted:
    """What to open. What is None is taken from the stats file's comment, or chosen to suit the model."""

    model: Path
    stats: Path | None = None
    without_file: bool = False
    """The setting names no file, so onnxruntime estimates."""
    setup: SessionSetup | None = None
    recipe: Recipe | None = None


class LoadedModel(NamedTuple):
    wanted: Wanted
    """With nothing left open."""
    opened: OpenModel
    file: ReadFile
    tests: Sequence[PartitionTest]
    warnings: Sequence[str]


def read_file(opened: OpenModel, wanted: Wanted, cancel: Event) -> ReadFile:
    if wanted.stats is None and not wanted.without_file:
        return ReadFile()
    with tolerating_errors() as errors:
        return ReadFile(Costs.of(opened.check(wanted.stats, cancel, (wanted.recipe or Recipe()).used_inputs)))
    # A long path would push the cause out of the headline.
    return ReadFile(error=errors[0].replace(str(wanted.stats), wanted.stats.name) if wanted.stats else errors[0])


def load_model(context: StatsContext, wanted: Wanted, cancel: Event) -> LoadedModel:
    model, context = wanted.model, context.around(wanted.model)
    stats = wanted.stats
    if stats is None and not wanted.without_file:
        stats = stats_beside(model, context.tests_of(model, None)[0])
    opened, recipe, _, tests, warnings = open_with_defaults(
        context, model, stats, wanted.setup or SessionSetup(), keep_level=wanted.setup is not None, cancel=cancel
    )
    wanted = replace(wanted, stats=stats, setup=opened.plan.setup, recipe=wanted.recipe or recipe)
    loaded = LoadedModel(wanted, opened, read_file(opened, wanted, cancel), tests, warnings)
    gc.collect()  # a full collection is due after a large model: better now than on a key press
    return loaded


@dataclass
class PanelState:
    """Only the drawing thread changes it."""

    wanted: Wanted | None = None
    python: Path | None = None
    limits: Limits = field(default_factory=Limits)
    opened: OpenModel | None = None
    error: str = ""
    """Why the model is not open."""
    warnings: Sequence[str] = ()
    file: Costs | None = None
    file_error: str = ""
    fit: LevelFit = field(default_factory=LevelFit)
    generated: Generated | None = None
    proposal: Costs | None = None
    prefers_file: bool = True

    @property
    def recipe(self) -> Recipe:
        return (self.wanted and self.wanted.recipe) or Recipe()

    @property
    def setup(self) -> SessionSetup:
        return (self.wanted and self.wanted.setup) or SessionSetup()

    @property
    def shown(self) -> Costs | None:
        return (self.file or self.proposal) if self.prefers_file else (self.proposal or self.file)

    @property
    def shows_file(self) -> bool:
        return self.file is not None and self.shown is self.file

    def forget_model(self) -> None:
        self.opened, self.error, self.warnings = None, "", ()
        self.take_file(ReadFile())
        self.take_proposal(None, None)

    def take_model(self, loaded: LoadedModel) -> None:
        self.wanted, self.opened, self.warnings = loaded.wanted, loaded.opened, loaded.warnings
        self.limits = replace(self.limits, tests=tuple(loaded.tests))
        self.take_file(loaded.file)

    def take_file(self, file: ReadFile) -> None:
        self.file, self.file_error, self.fit = file.costs, file.error, LevelFit()

    def take_proposal(self, generated: Generated | None, costs: Costs | None) -> None:
        self.generated, self.proposal = generated, costs

    def start_at_the_tests_limit(self) -> None:
        """That of a test which offloads, so that the plot shows its cut."""
        tests = (test for test in self.limits.tests if test.expect is Expect.OFFLOADS)
        own_kb = next((limit_kb_of(test, self.opened.plan) for test in tests if self.opened), None)
        self.limits = replace(self.limits, own_kb=own_kb, own_expect=None)

    def findings(self, most: int) -> Iterator[Line]:
        if (costs := self.shown) is None:
            return
        yield from wording.findings(costs.check, self.fit if self.shows_file else LevelFit(), most)
        notes = self.generated.notes if self.generated and not self.shows_file else ()
        yield from (Line(f"! {warning}", "warn") for warning in (*notes, *self.warnings))

    def details(self, most: int) -> Iterator[Line]:
        if (costs := self.shown) is None:
            return
        check = costs.check
        yield Line(f"{check.plan.model}: {wording.source_of(check.plan)}.")
        yield from (
            answer(check, self.limits).line,
            wording.headline(check),
            *wording.prediction(check, self.limits),
            Line(""),
        )
        yield from (*map(wording.verdict, self.limits.shown(check)), Line(""), *self.findings(most))
