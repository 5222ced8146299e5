"""A test gets the process, the output and the threads that CTest would give it."""

import threading
from functools import partial

import pytest

from orttui.project.workspace import Workspace
from orttui.run import warnings
from orttui.run.test_run import TestRun
from orttui.select.request import Request
from orttui.select.selection import select_afresh
from tests.support.command import orttui

SPOILING = ("A.Spoils spoil; make pids", "B.Suffers make pids; cuda left behind")


def one_by_one(shop, program, *filters):
    for text in filters:
        shop.add(text, program, f"--gtest_filter={text}")


def processes(shop):
    found = set(shop.lines("pids"))
    (shop.build / "pids").unlink()
    return len(found)


def test_each_registration_of_a_case_gets_a_process_unless_batched(shop):
    program = shop.program("t", *(f"{name} make pids" for name in ("A.X", "A.Y", "A.P/0", "A.P/1")))
    one_by_one(shop, program, "A.X", "A.Y", "A.P/*")
    assert (shop.run("-j", 2).status, processes(shop)) == (0, 3)
    assert (shop.run("--batch").status, processes(shop)) == (0, 1)
    shop.write(".orttui/config.toml", "batch = true")
    assert (shop.run().status, processes(shop)) == (0, 1)


def test_a_whole_program_is_split_only_on_request(shop):
    shop.gtest("t", *SPOILING)
    assert (shop.run().status, processes(shop)) == (1, 1)
    assert shop.run("-j", 2, "--env", "OTHER=1").status == 0
    assert processes(shop) == 2


def test_a_case_that_is_registered_twice_must_also_pass_alone(shop):
    program = shop.program("t", "A.Opens set open", "A.Needs make pids; given open; remove missing", "A.Z")
    shop.add("t", program)
    one_by_one(shop, program, "A.Opens", "A.Needs")
    assert (shop.run().status, processes(shop)) == (0, 2)


def test_what_batching_would_save_is_said_once(shop, monkeypatch):
    monkeypatch.setattr(warnings, "_LONG_RUN_SECONDS", 0)
    monkeypatch.setattr(warnings, "_SHARE_WORTH_SAVING", 1e-9)
    one_by_one(shop, shop.program("t", "A.X", "A.Y"), "A.X", "A.Y")
    workspace, cancel = Workspace.open(shop.build), threading.Event()

    def advice():
        selection = select_afresh(workspace, Request(), cancel, lambda name: None, lambda selection: False)
        report = TestRun(workspace, selection, cancel, lambda event: None).run(built=True, problems=[])
        return " ".join(problem.message for problem in report.problems)

    assert ["--batch" in advice() for _ in range(2)] == [True, False]


def test_output_goes_to_a_pipe_and_a_crash_still_shows_its_last_prints(shop):
    shop.gtest("t", "A.Piped piped", "A.Dies buffer step seven; crash")
    done = shop.run()
    assert done.column("outcome") == {"A.Piped": "pass", "A.Dies": "crash"}
    assert "step seven" in done.tests["A.Dies"]["last_prints"]
    assert "step seven" in shop("run").err
    shop("expect", "record", "--yes")
    assert shop.run().column("verdict") == {"A.Piped": "ok", "A.Dies": "xfail"}


def test_a_crash_that_does_not_come_again_stays_a_crash(shop):
    shop.gtest("t", "A.Dies buffer early; unless died; make died; crash")
    test = shop.run().tests["A.Dies"]
    assert (test["outcome"], test.get("last_prints")) == ("crash", None)


def test_captured_output_is_no_crash(shop):
    shop.gtest("t", "A.Captures capture; fail wrong", "A.Later")
    assert shop.run().column("outcome") == {"A.Captures": "fail", "A.Later": "pass"}


def test_a_failure_keeps_the_message_that_its_test_captured(shop):
    shop.gtest("t", "A.Captures capture; fail wrong value; release", "A.Later")
    assert "wrong value" in shop.run().tests["A.Captures"]["message"]


def test_a_rerun_keeps_the_thread_limit_of_the_failure(shop):
    shop.write(".orttui/config.toml", "jobs = 1024")
    (shop.root / ".orttui/profiles").mkdir()
    shop.write(".orttui/profiles/generic/profile.toml", 'thread_variables = ["LIMIT"]')
    shop.gtest("t", "A.Unlimited env LIMIT=", "B.Company sleep 200")
    assert shop.run("-f", "A.*").status == 0
    assert shop.run().tests["A.Unlimited"]["threads"] == 2
    assert shop.run("--failed").column("outcome") == {"A.Unlimited": "fail"}


def test_a_pass_after_a_failure_with_the_same_seed_stays_flaky(shop):
    shop.gtest("t", "A.Once unless seen; make seen; fail boom")
    verdicts = [shop.run("--seed", seed).tests["A.Once"]["verdict"] for seed in (7, 7, 7, 8)]
    assert verdicts == ["unexpected", "flaky", "flaky", "ok"]


def test_a_script_that_was_mended_is_not_flaky(shop):
    shop.write("check.sh", "exit 1")
    shop.add("check", "sh", shop.root / "check.sh")
    assert shop.run().status == 1
    shop.write("check.sh", "exit 0")
    assert shop.run("--failed").column("verdict") == {"check": "ok"}


@pytest.mark.parametrize("words", [[], ["-j", 2, "--split-suites"], ["--retries", 1], ["-f", "A.Same"]])
def test_cases_with_one_name_are_two_results(workshop, words):
    run = partial(orttui, cwd=workshop(a="A.Same\nA.Same fail no\nA.Other").root)
    done = run("run", "--json", *words)
    outcomes = [done.tests[name]["outcome"] for name in ("A.Same", "A.Same (2)")]
    assert (done.status, outcomes, done.errors) == (1, ["pass", "fail"], "")
    assert run("run", "--failed").status == 1
    assert list(run("run", "--json", "--filter=-A.Same").tests) == ["A.Other"]
    run("run")
    run("expect", "record", "--yes")
    assert run("run", *words).status == 0


def test_a_case_behind_a_crashing_namesake_is_not_run(workshop):
    done = orttui("run", workshop(a="A.Same exit 3\nA.Same\nA.Other").build, "--json")
    assert done.column("outcome") == {"A.Same": "crash", "A.Same (2)": "not-run", "A.Other": "pass"}
