"""The tests of a change by rank, the cursor that follows a run, and the ways out of a view."""

import os
import re
import shutil
import subprocess

import pytest

from tests.support.screen import SMALL, is_green, opened


def names(user):
    return [user.view.tests.label(row) for row in user.view.tests.rows]


def cursor(user):
    return user.view.tests.label(user.view.tests.current)


async def test_a_change_is_listed_by_rank_and_each_view_has_a_way_out(workshop):
    shop = workshop(a="A.One\nA.Two fail old\nZ.Three", b="B.One fail elsewhere")
    shop.commit()
    shop.run()
    shop.save("a", "A.One print edited\nA.Two fail old\nZ.Three")
    ranked = shop("list", "--json", "--affected").column("rank")
    async with opened(shop.root, SMALL) as user:
        await user.press("A")
        assert names(user) == sorted(ranked, key=ranked.get) and cursor(user) == "A.Two"
        assert "Affected tests, likeliest first" in user.text and "3 of 4; esc shows all" in user.text
        user.app.clear_notifications()
        await user.press("h")
        assert "number 1: declared in a.cc; it is red" in user.text and re.search(r"1 ✗ A.Two", user.text)
        await user.press("n")
        assert "hides 1 failure" in list(user.app._notifications)[-1].message
        await user.press("S")
        assert names(user) == ["a", "A", "One", "Two", "Z", "Three"] and "Affected tests by name" in user.text
        await user.press("o")
        assert names(user) == ["a", "A", "Two"] and "esc shows all affected" in user.text
        await user.press("escape")
        assert len(names(user)) == 3 and "likeliest first" in user.text
        await user.press("escape")
        assert "b" in names(user) and cursor(user) == "Two" and "; esc" not in user.text
        assert "[3 affected]" in user.status_line
        await user.press("A", "a")
        assert "Tests by name" in user.text and "b" in names(user)


async def test_watching_takes_the_change_and_the_reds_whatever_ran_last(workshop):
    shop = workshop(a="A.One\nA.Two", b="B.Red fail old", c="C.One")
    shop.commit()
    async with opened(shop.root) as user:
        await user.press("a", "W")
        assert names(user) == ["B.Red"]
        shop.save("a", "A.One\nA.Two print edited")
        await user.until("2 pass, 1 fail")
        assert sorted(names(user)) == ["A.One", "A.Two", "B.Red"]
        await user.press("escape")
        shop.save("a", "A.One\nA.Two fail new")
        await user.until("FAILED: 2 unexpected")
        assert "c" in names(user)


async def test_a_search_narrows_a_watch_until_it_is_cleared(workshop):
    shop = workshop(a="A.One\nA.Two")
    shop.commit()
    async with opened(shop.root) as user:
        await user.filter("two")
        await user.press("W")
        shop.save("a", "A.One print edited\nA.Two")
        await user.until(lambda: is_green(user, "1 pass"))
        await user.press("escape")
        shop.save("a", "A.One fail new\nA.Two")
        await user.until("FAILED: 1 unexpected")


async def test_the_cursor_goes_to_the_first_failure_as_it_arrives(workshop):
    shop = workshop(a="A.One\nA.Two fail new\nA.Slow HOLD; fail too")
    shop.hold("tests")
    async with opened(shop.root) as user:
        await user.hit("a")
        await user.until(lambda: cursor(user) == "Two")
        assert "2/3" in user.status_line
        shop.release("tests")
        await user.settle()
        assert cursor(user) == "Two"


async def test_the_cursor_stays_where_the_user_has_moved_it(workshop):
    shop = workshop(a="A.One HOLD\nA.Two fail new")
    shop.hold("tests")
    async with opened(shop.root) as user:
        await user.hit("a")
        await user.until("0/2")
        await user.hit("j")
        shop.release("tests")
        await user.settle()
        assert "FAILED" in user.status_line and cursor(user) == "A"


async def test_the_cursor_leaves_a_failure_only_once_it_is_fixed(workshop):
    shop = workshop(a="A.One fail a\nA.Two unless fixed; fail b")
    async with opened(shop.root) as user:
        await user.press("a", "n", "a")
        assert cursor(user) == "Two"
        (shop.build / "fixed").touch()
        shop.save("a", "A.One fail a\nA.Two")
        await user.press("a")
        assert cursor(user) == "One"


async def test_a_commit_and_only_its_likeliest_tests(workshop):
    shop = workshop(a="A.One\nA.Two\nA.Three", b="B.One")
    shop.commit()
    shop.save("a", "A.One print edited\nA.Two\nA.Three")
    commit = shop.commit()
    async with opened(shop.root) as user:
        await user.press("V", "down", "down")
        await user.type(commit[:10])
        await user.press("enter", "r")
        assert is_green(user, "3 pass") and "(only 3 of 4 tests)" in user.status_line
        await user.press("V", "down", "down", *"HEAD", "down", "2", "enter", "r")
        assert len(names(user)) == 2 and "(only 2 of 4 tests)" in user.status_line
        await user.press("V", "down", "down", *"nowhere", "enter")
        assert "nowhere" in list(user.app._notifications)[-1].message and len(names(user)) == 2
    assert not subprocess.check_output(["git", "status", "--short"], cwd=shop.root)


async def test_a_run_can_stop_at_its_first_failure(workshop):
    shop = workshop(a="A.One fail new\nA.Two HOLD\nA.Three")
    shop.hold("tests")
    async with opened(shop.root) as user:
        await user.press("O", "up", "space", "enter", "a")
        assert user.status_line.startswith(" ✗ FAILED: 1 unexpected, 2 not run")
        assert "[stop at a failure]" in user.status_line and cursor(user) == "One"


async def test_a_large_program_starts_folded_beside_others(workshop):
    shop = workshop(a="\n".join(f"S{n}.T{m}" for n in range(41) for m in range(6)), b="B.One")
    async with opened(shop.root) as user:
        assert names(user) == ["a", "b", "B"]
        await user.filter("binary:a")
        assert len(names(user)) == 42
        await user.press("escape", "g", "l")
        assert len(names(user)) == 44


async def test_a_search_says_what_the_view_hides_and_what_is_not_built(demo):
    async with opened(demo / "build/cpu", SMALL) as user:
        for view in "oc":
            await user.press(view)
            await user.filter("relu")
            assert "finds 1 test that this view hides" in user.text and "0 shown, 1 hidden" in user.text
            await user.press("escape")
            assert "Relu" in names(user) and "/ relu" in user.text
            await user.press("escape")
        for text in ("BiasSoftmax", "CudaOpTest.Bias*"):
            await user.filter(text)
            assert "Not built here" in user.text and "USE_CUDA" in user.text


@pytest.mark.parametrize(("keys", "ran"), [("Ar", {"B.One"}), ("Arx", set())])
async def test_keys_that_are_typed_before_a_change_is_marked_wait_for_it(workshop, tmp_path, monkeypatch, keys, ran):
    shop = workshop(a="A.One", b="B.One")
    shop.commit()
    shop.save("b", "B.One fail new")
    shop("run", "--filter", "None.Such")
    hold, git = tmp_path / "hold-git", tmp_path / "slow/git"
    git.parent.mkdir()
    git.write_text(f'#!/bin/sh\nwhile [ -e {hold} ]; do sleep 0.02; done\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{git.parent}{os.pathsep}{os.environ['PATH']}")
    async with opened(shop.root) as user:
        hold.touch()
        await user.hit(*keys)
        await user.until(lambda: any("will follow" in note.message for note in user.app._notifications))
        hold.unlink()
        await user.settle()
        assert {test.name for test in user.app.screen.status.tree.results} == ran
