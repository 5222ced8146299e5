"""Programs that CTest does not register, that cannot be followed case by case, or whose tests change by themselves."""

import contextlib
import shutil
import subprocess

import pytest

from orttui.controller.controller import Controller
from orttui.controller.status import TestStatus
from orttui.project.workspace import Workspace
from orttui.select.request import Request
from tests.support.command import orttui, wait_until
from tests.support.registered import warnings_of


@pytest.mark.parametrize("way", ["printer dots", "printer banners", "printer starts", "brief"])
def test_a_program_with_its_own_printer_is_read_from_gtests_report(shop, way):
    shop.gtest("good", f"main {way}", "A.One make ran", "A.Two")
    shop.gtest("bad", f"main {way}", "B.One", "B.Two fail wrong")
    done = shop.run()
    assert done.column("outcome") == {"A.One": "pass", "A.Two": "pass", "B.One": "pass", "B.Two": "fail"}
    assert (done.status, done.errors, len(shop.lines("ran"))) == (1, "", 1)
    assert "wrong" in done.tests["B.Two"]["message"]


def test_a_program_that_cannot_be_listed_is_one_row_judged_as_ctest_would(shop):
    shop.gtest("good", "main output xml:own.xml", "A.One", "A.Two")
    shop.gtest("bad", "main output xml:own.xml", "B.One", "B.Two fail wrong")
    done = shop.run()
    assert (done.status, done.column("outcome"), done.errors) == (1, {"good": "pass", "bad": "fail"}, "")
    assert "good" in warnings_of(done, "one-row")
    assert shop.run("-f", "A.Two").column("outcome") == {"good": "pass"}


def test_a_case_that_cannot_start_is_red_in_a_program_with_its_own_printer(shop):
    path = shop.program("t", "main printer dots", "A.One", "A.Two")
    shop.add("t.A.One", path, "--gtest_filter=A.One", REQUIRED_FILES="nothing.onnx")
    shop.add("t.A.Two", path, "--gtest_filter=A.Two")
    for _ in range(2):
        done = shop.run()
        assert done.status == 1 and set(done.column("outcome").values()) == {"error", "pass"}


def test_a_case_that_leaves_early_does_not_hide_the_next_in_a_program_with_its_own_printer(shop):
    path = shop.program("t", "main printer dots", "A.Leaves exit 77", "B.Passes")
    shop.add("t.A.Leaves", path, "--gtest_filter=A.Leaves", SKIP_RETURN_CODE="77")
    shop.add("t.B.Passes", path, "--gtest_filter=B.Passes", DEPENDS="t.A.Leaves")
    done = shop.run("-j", 1)
    assert (done.status, done.column("outcome")["B.Passes"]) == (0, "pass")


@pytest.mark.parametrize("arguments", [(), ("--gtest_filter=A.DISABLED_Off",)])
@pytest.mark.parametrize("status", [0, 5])
def test_a_registration_with_only_disabled_tests_is_still_started(shop, arguments, status):
    shop.add("t", shop.program("t", f"last make ended; exit {status}", "A.DISABLED_Off make ran"), *arguments)
    shop.gtest("other", "B.One", "B.DISABLED_Off", "last make other-ended")
    done = shop.run()
    assert (done.status, done.tests["A.DISABLED_Off"]["outcome"]) == (int(bool(status)), "disabled")
    assert ("with only disabled tests, the process exited with status 5" in done.errors) == bool(status)
    assert [len(shop.lines(name)) for name in ("ran", "ended", "other-ended")] == [0, 1, 1]
    assert bool(shop.ctest().returncode) == bool(status)


def test_a_program_that_leaves_before_its_tests_passes_no_case_and_says_so(shop):
    shop.gtest("t", "main if gone; exit 0", "A.T")
    shop("list")
    shop.write("build/gone", "")
    assert shop.run("-f", "A.T").status == 1
    done = shop.run()
    assert list(done.tests) == ["t"] and "exited with status 0" in warnings_of(done, "one-row")
    (shop.build / "gone").unlink()
    assert shop.run().column("outcome") == {"A.T": "pass"}


def test_a_program_that_refuses_to_list_is_in_every_selection_until_it_lists(shop):
    shop.gtest("t", "main unless config; print no config; exit 2", "A.T")
    shop.gtest("other", "B.T")
    done = shop.run("-f", "B.T")
    assert (done.status, done.column("outcome")) == (1, {"t": "fail", "B.T": "pass"})
    assert "no config" in warnings_of(done, "one-row")
    shop.write("build/config", "")
    assert shop.run().column("outcome") == {"A.T": "pass", "B.T": "pass"}


def test_a_named_program_is_tried_though_its_bytes_show_no_gtest(shop, tmp_path):
    real = shop.program("t", "A.T")
    (tmp_path / "launcher.c").write_text(
        f'#include <unistd.h>\nint main(int n, char** v) {{ execv(v[0] = "{real}", v); }}'
    )
    subprocess.run(["cc", "launcher.c", "-o", "launcher"], cwd=tmp_path, check=True)
    assert orttui("run", tmp_path / "launcher", "--json").column("outcome") == {"A.T": "pass"}


def test_an_unregistered_program_is_shown_named_and_run_only_on_request(shop):
    shop.gtest("core", "Core.Conv")
    shop.program("mlas", "Mlas.Conv fail wrong")
    shop.program("crashes", "main crash")
    shop.program("tool", "main print usage; exit 1")
    shop.add("wrapped", "sh", "-c", f"{shop.program('inner', 'Inner.T')} --gtest_color=no")
    listed = shop("list", "--json")
    assert (listed.status, listed.column("registered")) == (
        0,
        {"Core.Conv": True, "wrapped": True, "Mlas.Conv": False, "crashes": False},
    )
    whole = shop.run()
    assert (whole.status, set(whole.tests)) == (0, {"Core.Conv", "wrapped"})
    assert "crashes, mlas." in warnings_of(whole, "unregistered")
    assert set(shop.run("-f", "*Conv").tests) == {"Core.Conv"}
    for asking in (["-f", "Mlas.*"], ["--binary", "mlas"], ["--failed"], ["--last"]):
        assert shop.run(*asking).column("outcome") == {"Mlas.Conv": "fail"}
    assert shop.run("--binary", "crashes").status == 1


def test_a_run_of_registered_tests_does_not_wait_for_unregistered_programs(shop):
    shop.gtest("core", "Core.Conv")
    shop.program("mlas", "main make started", "Mlas.Conv")
    assert (shop.run("-f", "Core.*").status, shop.lines("started")) == (0, [])
    assert set(shop.run("-f", "Core.*:Mlas.*").tests) == {"Core.Conv", "Mlas.Conv"}


def test_a_case_that_no_registration_runs_is_left_out_and_named(shop):
    shop.add("A.One", shop.program("t", "A.One", "A.Two fail wrong"), "--gtest_filter=A.One")
    done = shop.run()
    assert (done.status, list(done.tests)) == (0, ["A.One"])
    assert "1 case of t" in warnings_of(done, "unregistered")
    assert shop.run("-f", "A.Two").status == 1


@pytest.mark.parametrize("selection", [[], ["-f", "Zoo/*"], ["--binary", "t"], ["--last"], ["--shard", "1/1"]])
def test_a_run_follows_the_data_files_though_its_listing_is_cached(shop, selection):
    shop.gtest("t", "Zoo/Model.Loads/kept", "Zoo/Model.Loads/gone")
    shop.run()
    shop.program("t", "Zoo/Model.Loads/kept", "Zoo/Model.Loads/new fail wrong")
    done = shop.run(*selection)
    assert done.column("outcome") == {"Zoo/Model.Loads/kept": "pass", "Zoo/Model.Loads/new": "fail"}
    assert (done.status, done.errors) == (1, "")
    assert shop("history", "--run", done.json["run"], "--json").column("outcome") == done.column("outcome")
    assert list(shop.run("--failed").tests) == ["Zoo/Model.Loads/new"]


def test_an_open_screen_takes_in_the_tests_that_a_run_finds(shop):
    shop.gtest("t", "A.Gone", "A.Kept")
    workspace, status = Workspace.open(shop.build), TestStatus()

    def has_settled():
        for event in controller.drain():
            status.apply(event)
        return not status.activity

    with contextlib.closing(Controller(workspace, lambda: None)) as controller:
        controller.load(workspace.settings.run)
        wait_until(has_settled)
        shop.program("t", "A.Kept", "A.New fail wrong")
        controller.run(Request())
        wait_until(has_settled)
    assert status.catalog.by_name["t"].names == ["A.Kept", "A.New"]
    assert (status.tree.reds, status.headline().exit_status) == (1, 1)


def test_a_filter_for_a_test_that_only_a_fresh_listing_has(shop):
    shop.gtest("t", "A.Old")
    shop.run()
    shop.program("t", "A.Old", "A.New")
    assert shop.run("-f", "A.New").column("outcome") == {"A.New": "pass"}
    shop.program("t", "A.Old")
    assert shop.run("-f", "A.New").status != 0


def test_a_listing_that_has_begun_to_crash_is_red(shop):
    shop.gtest("t", "A.T")
    shop.gtest("models", "B.T")
    shop.run()
    shop.program("models", "main crash")
    assert "listing its tests failed" in shop.run("-f", "A.*").errors


def test_no_second_copy_of_a_program_runs_beside_its_tests(shop):
    shop.gtest("t", "main make starts; if busy; make overlapped", "A.T make busy; sleep 500; remove busy")
    assert [shop.run("-j", 1).status for _ in range(2)] == [0, 0]
    assert (len(shop.lines("starts")), shop.lines("overlapped")) == (4, [])


def test_a_named_test_that_has_gone_with_its_data_is_red_once_and_then_forgotten(shop):
    shop.gtest("t", "A.Kept", "A.Gone")
    shop.run()
    shop.program("t", "A.Kept")
    assert [shop.run("-f", "A.Gone").status for _ in range(2)] == [1, 2]


def test_a_script_is_not_taken_for_gtest(shop):
    script = shop.build / "check"
    script.write_text("#!/bin/sh\ntest $# = 0\n")
    script.chmod(0o755)
    shop.add("check", script)
    shop.add("tool", shutil.copy(shutil.which("true"), shop.build))
    assert shop.run("--", "--gtest_shuffle").column("outcome") == {"check": "pass", "tool": "pass"}
