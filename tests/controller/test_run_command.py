"""`orttui run` is green only for what it has shown."""

import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.command import ORTTUI, wait_until


def is_red(junit):
    return bool(ElementTree.parse(junit).findall(".//error"))


def test_a_failed_build_is_reported_everywhere(workshop):
    shop = workshop(a="A.One")
    files = ("--junit", "r.xml", "--markdown", "r.md")
    shop.run(*files)
    shop.save("a", "#error")
    done = shop.run(*files)
    assert (done.status, done.json["exit_status"], done.json["tests"]) == (1, 1, [])
    assert "build failed" in done.errors and "build failed" in (shop.root / "r.md").read_text()
    assert is_red(shop.root / "r.xml") and "a.cc:1:2: error: oops" in done.err


@pytest.mark.parametrize("bad", [["--filter", "Nothing"], ["--binary", "none"], ["--shard", "9/2"], ["--failed"]])
def test_a_run_that_never_starts_leaves_no_earlier_green_report(workshop, bad):
    shop = workshop(a="A.One")
    shop.run("--junit", "r.xml")
    assert not is_red(shop.root / "r.xml")
    assert shop("run", "--junit", "r.xml", *bad).status == 2
    assert is_red(shop.root / "r.xml")


def test_build_finds_a_new_test_in_another_program_but_builds_no_more_than_a_name_needs(workshop):
    shop = workshop(a="Conv.Old", b="B.One")
    shop.save("b", "B.One\nConv.New fail new")
    assert shop.run("--build", "--filter", "Conv.Old").status == 0
    assert not shop.is_current("b")
    assert shop.run("--build", "--filter", "Conv*").column("outcome") == {"Conv.Old": "pass", "Conv.New": "fail"}


def test_changed_runs_the_change_and_notes_its_commit(workshop):
    shop = workshop(a="A.One", b="B.One")
    commit = shop.commit()
    shop.save("a", "A.One fail edited")
    done = shop.run("--changed")
    assert (done.status, done.column("outcome")) == (1, {"A.One": "fail"})
    assert shop("history", "--json").json["runs"][0]["commit"] == commit


def test_changed_is_red_when_a_changed_files_program_is_not_built(workshop):
    shop = workshop(a="A.One", b="B.One")
    shop.commit()
    shop.save("a", "A.One print edited")
    shop.make()
    shop.save("b", "TEST(B, One) {}")
    (shop.build / "bin" / "b").unlink()
    done = shop.run("--changed", "--no-build")
    assert (done.status, done.column("outcome")) == (1, {"A.One": "pass", "b": "not-run"})


def test_failed_reruns_what_ran_with_an_error_until_that_is_gone(workshop):
    shop = workshop(a="A.Red fail old\nA.Leaks set leak\nlast given leak; exit 23", b="B.One")
    shop.run()
    shop.save("a", "A.Red\nA.Leaks set leak\nlast given leak; exit 23")
    shop.make()
    shop.run("--filter", "B.One")
    done = shop.run("--failed")
    assert (done.status, set(done.tests)) == (1, {"A.Red", "A.Leaks"})
    shop.save("a", "A.Red\nA.Leaks")
    assert [shop.run("--failed", "--build").status, shop.run("--failed").status] == [0, 2]


def test_tests_that_begin_to_skip_or_vanish_are_named_once(workshop):
    shop = workshop(a="A.Stays\nA.Skips\nA.Goes\nA.Always skip no")
    shop.run()
    shop.save("a", "A.Stays\nA.Skips skip no GPU\nA.Always skip no")
    done = shop.run("--build")
    said = {one["kind"]: one["message"].rpartition(": ")[2] for one in done.json["problems"]}
    assert said == {"newly-skipped": "A.Skips.", "vanished": "A.Goes."} and "warning: 1 test" in done.err
    compared = shop("compare", "--json").json
    assert [[one["name"] for one in compared[key]] for key in ("newly_skipped", "vanished")] == [
        ["A.Skips"],
        ["A.Goes"],
    ]
    assert "A.Goes" in shop("compare").out
    assert shop.run().json["problems"] == []


def test_a_part_is_called_a_part(workshop):
    shop = workshop(a="A.One\nA.Two")
    assert shop("run", "--find", "one").out.endswith("All as expected: 0 unexpected (only 1 of 2 tests)\n")
    assert shop("run").out.endswith("All as expected: 0 unexpected\n")


def test_history_gives_a_run_back_with_its_options(workshop):
    shop = workshop(a="A.Flaky unless tried; make tried; fail once")
    ran = shop.run("--retries", 1, "--fail-flaky", "--shard", "1/1")
    again = shop("history", "--run", 1, "--json")
    assert (ran.status, again.status, again.json["shard"]) == (1, 1, "1/1")
    assert again.json == ran.json


@pytest.mark.parametrize(("signal", "status", "state"), [(2, 130, "cancelled"), (9, 1, "killed")])
def test_a_stopped_repeat_keeps_its_rounds(workshop, signal, status, state):
    shop = workshop(a="A.One fail always")
    (shop.root / "old.xml").write_text('<testsuite name="a"><testcase classname="A" name="One"/></testsuite>')
    assert shop("triage", "old.xml", "--junit", "r.xml").status == 0
    command = [*ORTTUI, "run", "--repeat", "1000000", "--junit", "r.xml"]
    with subprocess.Popen(command, cwd=shop.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (done := shop("history", "--run", 1, "--json")).out and done.tests["A.One"].get("attempts"))
        process.send_signal(signal)
    done = shop("history", "--run", 1, "--json")
    assert (done.status, done.json["interrupted"], done.tests["A.One"]["outcome"]) == (status, signal == 2, "fail")
    assert shop("history", "--json").json["runs"][0]["state"] == state
    assert "<error" in (shop.root / "r.xml").read_text() or "<failure" in (shop.root / "r.xml").read_text()
