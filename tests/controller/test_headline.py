"""The real controller on a real build, under any order of keys, saves, relinks, failed builds and cancels."""

import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from orttui.controller import controller as controller_module
from orttui.controller.controller import Controller
from orttui.controller.status import TestStatus
from orttui.model.binary import program_id
from orttui.model.options import RunOptions
from orttui.project.workspace import Workspace
from orttui.select.request import Request
from orttui.system.files import stamp
from tests.support.command import wait_until
from tests.support.workshop import Workshop

PROGRAMS = ("a", "b")
REQUESTS = [Request(), Request(filter="A.One"), Request(filter="B.*"), Request(failed=True), Request(last=True)]


class Day(RuleBasedStateMachine):
    """What is true is read from the disk, never from orttui."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.shop = Workshop(self.folder / "shop", a="A.One HOLD", b="B.One HOLD")
        self.workspace, self.status = Workspace.open(self.shop.root), TestStatus()
        self.controller = Controller(self.workspace, lambda: None)
        self.controller.load(self.workspace.settings.run)
        self.controller.rerun_on_change(Request())
        self.controller.run(Request())
        self.saves = 0

    def teardown(self):
        self.let_it_finish()
        self.green_is_true()
        # Whatever went before, mending the sources, building and running all is green: no red is left over.
        for name in (*PROGRAMS, "common"):
            self.save(name, "")
        self.controller.run(Request())
        self.let_it_finish()
        assert self.status.headline().green, self.status.headline()
        self.controller.close()
        shutil.rmtree(self.folder)

    def drain(self):
        for event in self.controller.drain():
            self.status.apply(event)
        return self.status.headline()

    @rule(name=st.sampled_from((*PROGRAMS, "common")), text=st.sampled_from(["", "fail wrong", "#error"]))
    def save(self, name, text):
        self.saves += 1
        if name == "common":
            text = f"{text if text == '#error' else 'last'} print {self.saves}"
        else:
            text = f"{name.upper()}.One HOLD; print {self.saves}; {text}"
        self.controller.saved(self.shop.save(name, text))
        wait_until(lambda: not ((standing := self.drain()) and standing.green) or not self.untrue())

    @rule(request=st.sampled_from(REQUESTS), build=st.booleans())
    def run(self, request, build):
        self.controller.run(request._replace(options=RunOptions(build=build)))

    @rule()
    def skip_build(self):
        self.controller.skip_build()

    @rule()
    def cancel(self):
        self.controller.cancel()

    @rule(mode=st.sampled_from(["", "programs", "sources"]))
    def watch(self, mode):
        self.controller.watch(mode)

    @rule(name=st.sampled_from(PROGRAMS))
    def relink(self, name):
        """Nothing tells orttui, so it has until its next look around."""
        self.let_it_finish()
        self.shop.relink(name)
        wait_until(lambda: not ((standing := self.drain()) and standing.green) or not self.untrue())

    @rule(what=st.sampled_from(["build", "tests"]))
    def hold(self, what):
        self.shop.hold(what)

    @rule()
    def let_it_get_going(self):
        compiled = len(self.shop.compiled)
        wait_until(
            lambda: self.drain() or self.status.tree.running or len(self.shop.compiled) > compiled or self.is_building
        )

    @property
    def is_building(self):
        return self.status.activity == "Building" and (self.shop.root / "hold-build").exists()

    @rule()
    def let_it_finish(self):
        self.shop.release("build")
        self.shop.release("tests")
        wait_until(self.drain)

    def untrue(self):
        """Each reason why the build is not green."""
        reasons = []
        for test, result in self.workspace.history.latest().items():
            program = self.shop.build / "bin" / test.binary
            if not self.shop.is_current(test.binary):
                reasons.append(f"{test.binary} lacks a save, or its build has failed")
            if result.program_id != program_id((stamp(program),)):
                reasons.append(f"{test.name} is stale")
            if "fail wrong" in program.with_suffix(".tests").read_text():
                reasons.append(f"{test.name} is red")
        return reasons

    @invariant()
    def green_is_true(self):
        # Watching may start work between the two looks, so the headline must have been green at both.
        before, reasons, after = self.drain(), self.untrue(), self.drain()
        assert not (reasons and before and before.green and after and after.green), reasons


def test_the_headline_is_never_green_without_cause(monkeypatch):
    monkeypatch.setattr(controller_module, "_SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(controller_module, "_LOOK_SECONDS", 0.01)
    examples = int(os.environ.get("HEADLINE_EXAMPLES", 20))
    run_state_machine_as_test(Day, settings=settings(max_examples=examples, stateful_step_count=20))
