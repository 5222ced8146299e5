import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.command import ORTTUI, is_alive, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a process")
PROBE = "Probe.Environment"


@pytest.fixture(autouse=True)
def nothing_printed_before_gtest(monkeypatch):
    monkeypatch.setenv("ZOO_MODE", "no-banner")


class Stalled:
    """A run that is kept from loading, since its config is a pipe with nothing in it yet."""

    def __init__(self, zoo, text=PROBE, *arguments, **environment):
        self.config = zoo.write("config.toml", "")
        self.config.unlink()
        os.mkfifo(self.config)
        command = [*ORTTUI, "run", "--json", "--filter", text, *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=zoo.root, env={**os.environ, **environment}, **streams)
        self.pipe = self.config.open("w")
        self.config.unlink()
        self.held = [child.pid for child in psutil.Process(self.process.pid).children() if child.name() != "sh"]
        for pid in self.held:
            wait_until(lambda pid=pid: psutil.Process(pid).status() == psutil.STATUS_SLEEPING)

    def go_on(self, config=""):
        with self.pipe:
            self.pipe.write(config)
        out, self.err = self.process.communicate()
        assert not any(map(is_alive, self.held))
        return json.loads(out) if out else None


def test_a_repeated_run_takes_over_the_process_that_waited_for_it(zoo):
    first = zoo.run(PROBE).json
    run = Stalled(zoo)
    assert (len(run.held), len(zoo.notes("probes"))) == (1, 1)
    second = run.go_on()
    assert (second["exit_status"], second["counts"]) == (0, {"pass": 1})
    assert zoo.notes("probes")[1:] == [str(run.held[0])]
    assert zoo.notes("seeds") == [str(first["seed"]), str(second["seed"])]
    assert len(zoo.notes("starts")) == 2


def test_each_repeat_has_a_fresh_seed_unless_one_is_asked_for(zoo):
    assert len({zoo.run(PROBE).json["seed"] for _ in range(4)}) > 2
    for arguments in (["--seed", 7], ["--last"]):
        zoo.run(PROBE, *arguments)
        run = Stalled(zoo, PROBE, *arguments)
        assert run.go_on()["seed"] == 7
        assert (zoo.notes("probes")[-1], zoo.notes("seeds")[-1]) == (str(run.held[0]), "7")


def test_every_workers_first_process_is_taken_over(zoo):
    zoo.script(A="sleep 300", C="sleep 300\nfail as before")
    text = "Script.A:OtherScript.C"
    zoo.run(text, "-j", 2)
    starts, run = len(zoo.notes("starts")), Stalled(zoo, text, "-j", 2)
    assert len(run.held) == 2
    assert run.go_on()["counts"] == {"pass": 1, "fail": 1}
    assert len(zoo.notes("starts")) == starts + 2


def test_so_is_the_process_for_another_test_or_suite_if_the_program_has_it(zoo):
    zoo.run("Basic.Passes")
    for text, counts in ((PROBE, {"pass": 1}), ("Script.*", {"pass": 2}), ("Basic.DISABLED_Off", {"disabled": 1})):
        starts, run = len(zoo.notes("starts")), Stalled(zoo, text)
        assert (len(run.held), run.go_on()["counts"]) == (1, counts)
        assert len(zoo.notes("starts")) <= starts + 1
    for text, held in (("No.Such", 1), ("Probe.Env*", 0)):
        zoo.run("Basic.Passes")
        run = Stalled(zoo, text)
        assert (len(run.held), run.go_on()["exit_status"]) == (held, 2 if held else 0)


def test_a_relinked_program_has_a_head_start_too(zoo):
    zoo.run(PROBE)
    os.utime(zoo.program)
    run = Stalled(zoo)
    assert run.go_on()["counts"] == {"pass": 1}
    assert zoo.notes("probes")[1:] == [str(run.held[0])]


def relink(zoo):
    shutil.copy(zoo.program, zoo.build / "new")
    (zoo.build / "new").replace(zoo.program)


def add_library(zoo):
    (zoo.build / "libnew.so").touch()


def add_variable(zoo):
    zoo.configure("add_test(NAME zoo COMMAND ${ZOO})\nset_tests_properties(zoo PROPERTIES ENVIRONMENT ZOO_VALUE=a)")


def add_fixture(zoo):
    zoo.configure(
        "add_test(NAME zoo COMMAND ${ZOO})\nadd_test(NAME up COMMAND true)\n"
        "set_tests_properties(zoo PROPERTIES FIXTURES_REQUIRED f)\nset_tests_properties(up PROPERTIES FIXTURES_SETUP f)"
    )


def add_command_before(zoo):
    (zoo.build / "CTestCustom.cmake").write_text('set(CTEST_CUSTOM_PRE_TEST "true")')


def add_lock(zoo):
    zoo.configure("add_test(NAME zoo COMMAND ${ZOO})\nset_tests_properties(zoo PROPERTIES RESOURCE_LOCK gpu)")


@pytest.mark.parametrize("change", [relink, add_library, add_variable, add_fixture, add_command_before, add_lock])
def test_a_process_that_the_plan_does_not_confirm_runs_no_test(zoo, change):
    zoo.run(PROBE)
    run = Stalled(zoo)
    change(zoo)
    assert run.go_on()["exit_status"] == 0
    (_, ran) = zoo.notes("probes")
    assert int(ran) != run.held[0]


@pytest.mark.parametrize(("config", "status"), [("launcher = 'env'", 0), ("labels = ['none']", 2), ("jobs = ", 2)])
def test_a_changed_config_counts_at_once(zoo, config, status):
    zoo.run(PROBE)
    run = Stalled(zoo)
    run.go_on(config)
    assert (run.process.returncode, len(zoo.notes("probes"))) == (status, 2 if status == 0 else 1)
    assert str(run.held[0]) not in zoo.notes("probes")


@pytest.mark.parametrize("change", [add_fixture, add_command_before, add_lock])
def test_a_program_that_must_wait_its_turn_gets_no_head_start(zoo, change):
    change(zoo)
    zoo.run(PROBE)
    run = Stalled(zoo)
    assert (run.held, run.go_on()["exit_status"]) == ([], 0)


def test_nor_does_another_command_or_environment_or_a_program_that_is_no_longer_gtest(zoo):
    for arguments, environment in ((["-j", 3], {}), ([], {"GTEST_BRIEF": "1"})):
        zoo.run(PROBE)
        run = Stalled(zoo, PROBE, *arguments, **environment)
        assert (run.held, run.go_on()["exit_status"]) == ([], 0)
    zoo.run(PROBE)
    zoo.program.write_text(f"#!/bin/sh\necho >> {zoo.scratch}/script\n")
    run = Stalled(zoo)
    run.go_on()
    assert (run.held, zoo.notes("script")) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_stopped_while_it_loads_leaves_nothing_and_its_plan_is_spent(zoo, number):
    zoo.run(PROBE)
    run = Stalled(zoo)
    run.process.send_signal(number)
    assert (run.process.wait(), is_alive(run.held[0]), len(zoo.notes("probes"))) == (130, False, 1)
    run.go_on()
    again = Stalled(zoo)
    assert (again.held, again.go_on()["exit_status"]) == ([], 0)


def test_a_taken_over_process_crashes_times_out_and_is_cleaned_up_like_any_other(zoo):
    zoo.script(A="sleep 1")
    text = "Script.*:Orphan.*"
    for step, outcome in (("signal 11", "crash"), ("sleep 600000", "timeout")):
        zoo.run(text, "-j", 1, "--timeout", 2)
        zoo.script(A=f"once\nprint last words\n{step}")
        run = Stalled(zoo, text, "-j", 1, "--timeout", 2)
        assert (len(run.held), run.go_on()["counts"]) == (1, {"pass": 2, outcome: 1})
        assert not any(is_alive(int(pid)) for pid in zoo.notes("pids"))
