"""All that a screen knows of a build. Only the thread that drains the controller's events touches it."""

from dataclasses import replace

from orttui.build.log import BuildOutput
from orttui.catalog.catalog import Catalog
from orttui.controller import events
from orttui.controller.progress import RunProgress
from orttui.controller.result_tree import ResultTree
from orttui.model.events import RunError, RunStarted, TestRequeued, TestStarted
from orttui.model.machine import Gpu, Problem
from orttui.model.report import Report
from orttui.model.standing import Evidence, Standing, standing_of
from orttui.model.tests import Judged
from orttui.model.text import some_names


class TestStatus:
    """The state that the controller's events add up to."""

    def __init__(self) -> None:
        self.catalog, self.tree = Catalog(), ResultTree({})
        self.loaded = self.is_building = False
        self.activity = "Listing tests"
        """Empty when nothing is in progress or waiting."""
        self.progress: RunProgress | None = None
        self.report: Report | None = None
        self.gpus: list[Gpu] | None = None
        self.watching = ""
        self.counts_line = self.places_line = self.build_step = ""
        self._builds = events.BuildsPending()
        self._evidence = Evidence()
        self._earlier_errors: list[RunError] = []
        self._problems: list[Problem] = []

    def apply(self, event: events.Event) -> None:
        if self.progress:
            self.progress.take(event)
        match event:
            case Judged():
                self.tree.add(event)
            case TestStarted(test, output):
                self.tree.start(test, output)
            case TestRequeued(test):
                self.tree.queue([test])
            case events.Busy(activity):
                self.activity = activity
            case events.Idle():
                self.activity = ""
            case events.TestsListed(catalog, tree):
                self.catalog, self.tree = catalog, tree
            case events.Loaded():
                self.catalog, self.tree, self.loaded = event.catalog, event.tree, True
                self._earlier_errors, self._problems = event.earlier_errors, event.problems
                self._take_report(event.report)
            case events.RanElsewhere(results, report, errors):
                for judged in results:
                    self.tree.add(judged)
                self._earlier_errors = errors
                self._take_report(report)
            case events.LoadFailed(message):
                self._earlier_errors = [RunError("", message)]
            case events.GpusRead(gpus):
                self.gpus = gpus
            case events.ProgramsChanged(program_ids):
                self.tree.set_program_ids(program_ids)
            case events.Relisted(catalog):
                self.catalog = catalog
                self.tree.set_program_ids({binary.name: binary.program_id for binary in catalog.binaries})
            case events.WatchChanged(mode):
                self.watching = mode
            case events.BuildsPending():
                self._builds = event
            case events.BuildStarted():
                self.activity, self.is_building = "Building", True
            case events.BuildWaiting(other_build):
                self.activity = f"Waiting for another build in this folder ({other_build})"
            case BuildOutput(step):
                self.activity, self.build_step = "Building", step
            case events.BuildEnded():
                self.is_building, self.build_step = False, ""
            case RunStarted():
                self.progress, self._problems = RunProgress(event), event.problems
                self.tree.queue(event.tests)
                for judged in event.finished:
                    self.tree.add(judged)
            case events.RunWaiting():
                self.progress, self.activity = None, "Building"
            case events.RunEnded(report, earlier_errors):
                # One that never started leaves the last run standing.
                if report.run or self.progress:
                    self._take_report(report)
                self.progress = None
                self._earlier_errors = self._earlier_errors if earlier_errors is None else earlier_errors
                self.tree.unqueue()

    def _take_report(self, report: Report | None) -> None:
        self.report, self._evidence = report, report.evidence if report else Evidence()
        self.counts_line = report.counts_line if report else ""
        self.places_line = report.places_line if report else ""

    @property
    def latest(self) -> Evidence:
        """Of the last run alone, and of a build that has failed since."""
        return self._evidence._replace(build_failed=bool(self._builds.failed))

    def report_to_save(self) -> Report | None:
        """The last run's, with what has put it in doubt since."""
        standing = self.headline()
        if self.report is None or standing is None:
            return self.report
        own = standing_of(self._evidence).caveats
        doubts = [RunError("", caveat.text) for caveat in standing.caveats if caveat not in own]
        return replace(self.report, errors=self.report.errors + doubts)

    @property
    def errors(self) -> list[RunError]:
        """Every error outside tests that still stands."""
        of_the_run = self.progress.errors if self.progress else self.report.errors if self.report else []
        return list(dict.fromkeys([*of_the_run, *self.catalog.errors, *self._earlier_errors]))

    @property
    def problems(self) -> list[Problem]:
        of_the_run = self.report.problems if self.report and not self.progress else []
        failed = [Problem("build-failed", f"The build failed for {some_names(sorted(self._builds.failed))}.")]
        return list(dict.fromkeys((failed if self._builds.failed else []) + self._problems + of_the_run))

    def headline(self) -> Standing | None:
        """None while work is in progress or waiting: until it is done, nothing is shown to be green."""
        if self.activity:
            return None
        run, tree = self._evidence, self.tree
        # A program that may lack a save matters once something is claimed of it.
        unbuilt = sum(top.binary in self._builds.unbuilt and top.counts.total() > 0 for top in tree.groups)
        evidence = run._replace(
            order_dependent=len(tree.passed_only_alone),
            build_failed=bool(self._builds.failed),
            pending_builds=0 if self._builds.failed else unbuilt,
            earlier_reds=max(0, tree.reds - run.unexpected - run.faults),
            earlier_errors=len(self.errors) - run.errors,
            out_of_date=tree.stale,
        )
        return standing_of(evidence)
