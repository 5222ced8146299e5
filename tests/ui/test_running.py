import subprocess

import pytest

from orttui.detect import gpus
from orttui.ui.stats.actions import STATS_ACTIONS
from tests.support import fake_nvml
from tests.support.command import is_alive, wait_until
from tests.support.screen import SMALL, is_green, opened


async def test_the_filter_counts_live_and_enter_runs_it(zoo):
    async with opened(zoo.root, SMALL) as user:
        await user.press("slash")
        await user.type("Basic")
        assert "words: 5 of " in user.text
        await user.press("tab")
        assert "gtest filter: 5 of " in user.text
        await user.press("enter")
        assert "FAILED: 1 unexpected" in user.text
        assert "Basic.Fails" in user.text and "arithmetic: 1 + 1 is 2, not 3" in user.text


async def test_marks_rerun_last_and_rerun_failed(zoo):
    zoo.script(A="fail a")
    async with opened(zoo.root) as user:
        await user.filter("*Script.*:Probe.Env*")
        await user.press("G", "space", "g", "j", "j", "j", "space")
        assert "[2 marked]" in user.text
        await user.press("r", "full_stop")
        assert is_green(user, "2 pass")
        assert len(zoo.notes("seeds")) == 2 and len(set(zoo.notes("seeds"))) == 1
        await user.press("u", "a")
        assert "FAILED: 1 unexpected  3 pass, 1 fail" in user.text
        await user.press("f")
        assert "FAILED: 1 unexpected  1 fail" in user.text
        zoo.script(A="")
        await user.press("f")
        assert "1 flaky" in user.text and "FAILED" not in user.status_line


async def test_a_green_rerun_still_shows_that_other_tests_are_red(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Basic.Fails", "enter")
        await user.filter("Basic.Passes", "enter")
        assert "1 red from earlier runs" in user.text


@pytest.mark.parametrize("key", ["x", "ctrl+c", "q"])
async def test_the_screen_answers_during_a_run_and_stopping_leaves_no_process(zoo, key):
    async with opened(zoo.root) as user:
        await user.filter("Hang.*")
        await user.hit("a")
        await user.until(lambda: len(zoo.notes("pids")) == 3)
        await user.until("1/3")
        assert "▶ Forever" in user.text
        await user.hit(key)
        if key != "q":
            await user.settle()
            assert "Cancelled: 0 unexpected, 2 not run" in user.text
    wait_until(lambda: not any(is_alive(int(pid)) for pid in zoo.notes("pids")))


async def test_output_shows_while_the_test_runs(zoo):
    zoo.script(A="fail so far so good\nsleep 100000")
    async with opened(zoo.root) as user:
        await user.filter("Script.A")
        await user.hit("a")
        await user.until("so far so good")
        await user.press("x")


async def test_next_failure_failures_only_and_by_cause(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Basic.*:Crash.*", "enter")
        seen = []
        for key in "nnnN":
            await user.press(key)
            seen.append(user.view.tests.current.name)
        assert seen == ["Crash.Segfaults", "Crash.ExitsWithZero", "Basic.Fails", "Crash.ExitsWithZero"]
        await user.press("o")
        assert "3 shown, 6 hidden" in user.text and "Passes" not in user.text
        await user.press("o", "c")
        assert "unexpected: crashed, and no rule or baseline explains it 2" in user.text


async def test_names_and_output_stay_text(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Noise.Bytes:Odd.*", "enter")
        assert "[red]é" in user.text and "[bold]markup[/]" in user.text and "[/oops]" in user.text
        assert user.text.replace("\n", "").isprintable()


async def test_search_scroll_and_copy_in_long_output(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Huge.*", "enter")
        assert "at the very end" in user.text
        await user.press("tab", "slash")
        await user.type("LINE 250000 ")
        await user.press("enter", "j", "y")
        assert user.app.clipboard.startswith("line 250001 of a long story\n")
        await user.press("G")
        assert "line 299999 " in user.text


async def test_the_copied_command_reproduces_the_test(zoo):
    zoo.write("config.toml", '[environment]\nZOO_VALUE = "it\'s $(odd)"')
    async with opened(zoo.root) as user:
        await user.filter("Probe.Environment", "enter")
        await user.press("G", "y")
        subprocess.run(["sh", "-c", user.app.clipboard], check=True, capture_output=True)
    for name in ("seeds", "environment"):
        first, second = zoo.notes(name)
        assert first == second


async def test_the_editor_opens_at_the_failure(zoo, monkeypatch):
    monkeypatch.setenv("EDITOR", f"sh -c 'echo $0 $1 > {zoo.scratch}/edited'")
    async with opened(zoo.root) as user:
        await user.filter("Script.A")
        zoo.script(A="fail a")
        await user.press("a", "e", "down", "enter")
    line, path = zoo.notes("edited")[0].split()
    assert "ADD_FAILURE() << text" in subprocess.check_output(["sed", "-n", f"{line[1:]}p", path], text=True)


async def test_it_reopens_on_the_last_run_and_recalls_filters(zoo):
    zoo.run("Odd.*")
    zoo.run("Basic.*")
    async with opened(zoo.root) as user:
        assert "/ Basic.*" in user.text and "FAILED: 1 unexpected" in user.text and "arithmetic" in user.text
        await user.press("slash", "up")
        assert "/ Odd.*" in user.text


async def test_record_and_prune_by_key(zoo):
    zoo.script(A="fail a")
    async with opened(zoo.root) as user:
        await user.filter("Script.*", "enter")
        await user.press("E")
        assert '+name = "Script.A"' in user.text
        await user.press("escape")
        assert not (zoo.root / ".orttui").exists()
        await user.press("E", "y")
        assert is_green(user, "1 xfail, 1 pass")
        zoo.script(A="")
        await user.press("a")
        assert "FAILED: 1 unexpected  1 xpass" in user.text
        await user.press("P", "y")
        assert is_green(user, "2 pass")


async def test_options_and_repeat(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Probe.EvenSeed")
        await user.press("O", "z", "enter")
        assert "Jobs: it must be a whole number" in user.text
        await user.press("backspace", "1", "enter", "R", "4", "enter")
        assert "passed 2 of 4 (50%); failing seeds" in user.text


async def test_history_compare_slowest_and_saved_reports(zoo):
    zoo.run("Script.*")
    zoo.script(A="fail a", B="sleep 200")
    zoo.run("Script.*")
    async with opened(zoo.root) as user:
        await user.press("C", "enter")
        assert "1 newly failing" in user.text and "Script.A: pass" in user.text
        await user.press("escape", "L", "enter")
        assert user.view.tests.current.name == "Script.B"
        await user.press("H", "down", "enter")
        assert "run 1" in user.text and "All as expected" in user.text
        await user.press("escape", "ctrl+s")
        await user.type(str(zoo.root / "saved.json"))
        await user.press("enter", "t")
        await user.type(str(zoo.root / "*.json"))
        await user.press("enter")
        assert "triage of saved.json" in user.text and "FAILED: 1 unexpected" in user.text


async def test_switching_builds_selecting_a_file_and_the_palette(demo):
    async with opened(demo / "build/cuda-minimal") as user:
        await user.press("B", "enter")
        assert "orttui DEMO  cpu" in user.text
        await user.press("p")
        await user.type("op_test")
        await user.press("enter")
        assert "[10 marked]" in user.text
        await user.press("ctrl+p")
        await user.type("flags and GPUs")
        await user.until("Show the build's flags")
        await user.press("enter")
        await user.until("DEMO_USE_CUDA=OFF")


async def test_the_stats_panel_runs_the_partitioning_tests_or_says_why_not(demo):
    (key,) = [action.keys for action in STATS_ACTIONS if action.id == "stats_tests"]
    async with opened(demo / "build/cuda-minimal") as user:
        await user.press("s", key)
        assert is_green(user, "2 pass")
    async with opened(demo / "build/cpu") as user:
        await user.press("s", key)
        assert "This cpu build has no" in user.text and "USE_CUDA" in user.text


async def test_keys_and_theme_come_from_the_config(zoo):
    zoo.write("config.toml", 'theme = "nord"\n[keys]\nrun_all = "f5"')
    async with opened(zoo.root) as user:
        await user.filter("Basic.Passes")
        await user.press("f5")
        assert "1 pass" in user.text and "f5 all" in user.text and user.app.theme == "nord"
    zoo.write("config.toml", '[keys]\nrun_al = "f5"')
    async with opened(zoo.root) as user:
        (warning,) = user.app._notifications
        assert warning.message.endswith("config.toml:2: there is no action 'run_al'. The nearest is run_all.")


async def test_a_failed_listing_shows_its_output(zoo, monkeypatch):
    monkeypatch.setenv("ZOO_MODE", "crash-listing")
    async with opened(zoo.root, SMALL) as user:
        assert "listing failed" in user.text
        await user.press("exclamation_mark")
        assert "SIGABRT" in user.text and "A banner." in user.text


async def test_with_no_build_it_says_what_to_do_and_can_open_one(zoo, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    async with opened(None, SMALL) as user:
        assert "orttui demo" in user.text
        await user.press("o")
        await user.type(str(zoo.build))
        await user.press("enter")
        assert "Basic" in user.text


async def test_the_header_follows_the_gpus_free_memory(zoo, monkeypatch):
    monkeypatch.setattr(gpus, "pynvml", fake_nvml)
    monkeypatch.setattr(fake_nvml, "CAPABILITIES", [(9, 0)])
    monkeypatch.setattr(gpus, "_nvml_started", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    async with opened(zoo.root) as user:
        assert "Pretend GPU 0 (9.0) 3.0/4.0 GiB free, driver 580.1, CUDA 13.0" in user.text
        monkeypatch.setenv("FAKE_FREE_GIB", "1")
        await user.until("1.0/4.0 GiB free")


async def test_a_filter_may_hold_any_of_the_screens_keys(zoo):
    async with opened(zoo.root) as user:
        await user.filter("Some/Numbers.IsOdd/?:q x")
        assert "/ Some/Numbers.IsOdd/?:q x" in user.text and "2 of " in user.text
