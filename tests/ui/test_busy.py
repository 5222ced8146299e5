"""Keys, saves and other orttuis while the screen is busy. Nothing here waits for work to end before the next key."""

import threading

import pytest

from orttui.controller import controller
from orttui.ui.screens import matrix
from tests.support.screen import is_green, opened


def is_open(user, symbol, reason):
    return user.status_line.startswith(f" {symbol} Last run: ") and reason in user.status_line


async def test_a_run_asked_for_after_a_build_does_not_drop_the_build(workshop):
    shop = workshop(a="A.One HOLD")
    shop.hold("tests")
    async with opened(shop.root) as user:
        await user.hit("a")
        await user.until("▶ One")
        shop.save("a", "A.One fail new")
        await user.hit("b", "a")
        shop.release("tests")
        await user.settle()
        assert "✗ FAILED: 1 unexpected" in user.status_line


async def test_a_failed_build_stays_until_one_succeeds_and_a_reopened_screen_is_not_green(workshop):
    shop = workshop(a="A.One", b="B.One")
    async with opened(shop.root) as user:
        await user.press("a")
        shop.save("a", "#error")
        await user.press("a")
        assert "a.cc:1: oops" in user.text and len(shop("history", "--json").json["runs"]) == 1
        await user.press("escape")
        await user.filter("B.One", "enter")
        assert user.status_line.startswith(" ✗ The build failed")
    async with opened(shop.root) as user:
        assert is_open(user, "↺", "1 program not built since a save")
        shop.save("a", "A.One")
        await user.press("escape", "a")
        assert is_green(user, "2 pass")


async def test_a_save_takes_the_green_away_without_any_watching(workshop):
    shop = workshop(a="A.One", b="B.One")
    async with opened(shop.root) as user:
        await user.press("a")
        shop.save("common", "last print edited")
        await user.until(lambda: is_open(user, "↺", "2 programs not built since a save"))
        assert len(shop.compiled) == 2
        await user.press("a")
        assert is_green(user, "2 pass") and len(shop.compiled) == 4


@pytest.mark.parametrize(("key", "runs"), [("x", 1), ("K", 2)])
async def test_a_build_can_be_cancelled_or_skipped_and_the_next_run_builds_again(workshop, key, runs):
    shop = workshop(a="A.One")
    async with opened(shop.root) as user:
        await user.press("a")
        shop.save("a", "A.One fail new")
        shop.hold("build")
        await user.hit("a")
        await user.until(lambda: len(shop.compiled) == 2 and "K run as is" in user.text)
        await user.press(key)
        assert is_open(user, "↺", "1 program not built since a save")
        assert (user.app.screen.status.report.run, "did not build" in user.status_line) == (runs, key == "K")
        shop.release("build")
        await user.press("a")
        assert "✗ FAILED: 1 unexpected" in user.status_line


@pytest.mark.parametrize("then", ["another save", "a key"])
async def test_a_save_is_not_lost_to_what_follows_it(workshop, then):
    shop = workshop(a="A.One", b="B.One", c="C.One")
    async with opened(shop.root) as user:
        await user.press("a", "W")
        shop.hold("build")
        shop.save("a", "A.One print edited")
        await user.until(lambda: len(shop.compiled) == 4)
        shop.save("b", "B.One fail new")
        if then == "a key":
            await user.hit("full_stop")
        else:
            shop.save("c", "C.One print edited")
        shop.release("build")
        await user.until("✗ FAILED: 1 unexpected")


async def test_a_save_during_each_of_two_runs_in_a_row_is_built(workshop):
    shop = workshop(a="A.One print first; HOLD")
    async with opened(shop.root) as user:
        await user.press("W")
        shop.hold("tests")
        await user.hit("a")
        await user.until(lambda: user.view.pager.rows and user.view.pager.rows[0].text == "first")
        shop.save("a", f"A.One print second; wait {shop.root}/hold-second")
        shop.hold("second")
        shop.release("tests")
        await user.until(lambda: user.view.pager.rows and user.view.pager.rows[0].text == "second")
        shop.save("a", "A.One fail third")
        shop.release("second")
        await user.until("✗ FAILED: 1 unexpected")


async def test_keys_during_the_first_listing_lose_nothing(workshop):
    shop = workshop(a="main HOLD\nA.One\nB.Red fail old")
    shop.run()
    shop.relink("a")
    shop.hold("tests")
    async with opened(shop.root, settled=False) as user:
        await user.until("Listing")
        await user.hit("w", "slash", *"A.*", "enter", "a", "x", "a")
        shop.release("tests")
        await user.settle()
        assert "1 red from earlier runs" in user.status_line and "1 result is out of date" in user.status_line
        assert "no GPU" in user.text or "GiB" in user.text
        shop.save("a", "A.One fail new")
        shop.make()
        await user.until("✗ FAILED: 1 unexpected")


async def test_a_cancelled_run_keeps_an_earlier_red_and_reopens_as_cancelled(workshop):
    shop = workshop(a="A.First HOLD\nA.Red fail old\nB.Fine")
    shop.run()
    shop.hold("tests")
    async with opened(shop.root) as user:
        await user.hit("a")
        await user.until("▶ First")
        await user.press("x")
        assert "Cancelled" in user.status_line and "✗ Red" in user.text
    shop.release("tests")
    async with opened(shop.root) as user:
        assert user.status_line.startswith(" ✗ Cancelled")
        await user.filter("B.Fine", "enter")
        assert is_open(user, "✗", "1 red from earlier runs")


async def test_an_error_outside_tests_outlives_a_small_green_run(workshop):
    shop = workshop(a="A.One\nA.Two set leak\nlast given leak; exit 23")
    async with opened(shop.root) as user:
        await user.press("a")
        await user.filter("A.One", "enter")
        assert is_open(user, "✗", "1 error from earlier runs") and "status 23" in user.text
        await user.press("escape", "escape")
        assert "status 23" not in user.text and "1 error" in user.status_line
        await user.press("f")
        assert "1 error outside tests" in user.status_line and "1 pass" in user.status_line


async def test_a_repeat_counts_its_failures_while_it_runs(workshop):
    shop = workshop(a="A.One fail always")
    async with opened(shop.root) as user:
        await user.hit("R")
        await user.until("Times")
        await user.hit(*"100000", "enter")
        await user.until("Round ")
        assert "1 unexpected" in user.status_line
        await user.press("x")
        assert "Cancelled: 1 unexpected" in user.status_line


async def test_another_orttuis_run_and_an_edited_baseline_show_by_themselves(workshop):
    shop = workshop(a="A.One if broken; fail now")
    async with opened(shop.root) as user:
        await user.press("a")
        (shop.build / "broken").touch()
        shop.run()
        await user.until("✗ FAILED: 1 unexpected")
        shop("expect", "record", "--yes")
        await user.until(lambda: is_green(user, "1 xfail"))
        (shop.root / ".orttui" / "rules.toml").write_text("[[rule]")
        await user.until("rules.toml:1: not valid TOML")
        assert "✓" not in user.status_line


async def test_quitting_cancels_the_matrix(workshop, monkeypatch):
    began, cancelled = threading.Event(), threading.Event()

    def read_for_ever(workspace, matrix, columns, cancel, progress):
        began.set()
        cancel.wait()
        cancelled.set()

    monkeypatch.setattr(matrix, "with_next_column", read_for_ever)
    async with opened(workshop(a="A.One").root) as user:
        await user.hit("m")
        await user.until(began.is_set)
        await user.hit("q")
    assert cancelled.wait(60)


@pytest.mark.parametrize(("module", "name", "key"), [(matrix, "with_next_column", "m"), (controller, "TestRun", "a")])
async def test_a_fault_in_background_work_gives_a_message_and_a_log(workshop, monkeypatch, home, module, name, key):
    async with opened(workshop(a="A.One").root) as user:
        with monkeypatch.context() as patch:
            patch.setattr(module, name, lambda *_: 1 / 0)
            await user.press(key)
        assert "fault of its own" in user.text
        (log,) = home.glob("state/logs/*.log")
        assert "Traceback" in log.read_text() and "ZeroDivisionError" in log.read_text()
        await user.press("escape", "a")
        assert user.app.screen.status.headline().green


async def test_saving_a_report_asks_before_it_replaces_a_file(workshop, monkeypatch):
    shop = workshop(a="A.One")
    monkeypatch.chdir(shop.root)
    report = shop.root / "orttui-report.xml"
    report.write_text("mine")
    async with opened(shop.root) as user:
        await user.press("a", "ctrl+s", "enter")
        assert "Replace this file?" in user.text
        await user.press("escape")
        assert report.read_text() == "mine"
        shop.relink("a")
        await user.until("out of date")
        await user.press("ctrl+s", "enter", "y")
        assert "<error" in report.read_text() and "out of date" in report.read_text()


async def test_a_relink_from_outside_reruns_without_starting_a_build_of_its_own(workshop):
    shop = workshop(a="A.One")
    async with opened(shop.root) as user:
        await user.press("a", "w")
        shop.save("a", "#error")
        shop.relink("a")
        await user.until(lambda: user.app.screen.status.report.run == 2)
        await user.settle()
        assert len(shop.compiled) == 1 and "(did not build)" in user.status_line
