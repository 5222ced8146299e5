"""The likeliest tests come first, in a list and in a run."""

import subprocess
from types import SimpleNamespace

import pytest

from orttui.controller.progress import RunProgress
from orttui.model.events import RunStarted, TestStarted
from orttui.model.tests import TestId
from orttui.project.git import edited_tests
from tests.support.command import orttui
from tests.support.screen import opened


def git(root, *words):
    subprocess.run(["git", "-C", root, "-c", "user.name=a", "-c", "user.email=a@example.invalid", *words], check=True)


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "step")


@pytest.fixture
def project(workshop):
    others = "\n".join(f"Other{number}.Works" for number in range(60))
    shop = workshop(a=f"{others}\nRed.Stays fail no\nPool.Grows\nMemoryPool.Shrinks")
    git(shop.root, "init", "-q")
    commit(shop.root)
    (shop.root / "memory_pool.cc").write_text("int Size();\n")
    return shop


def order(project, *words):
    tests = orttui("list", "--json", *words, cwd=project.root).json["tests"]
    assert [test["rank"] for test in tests] == list(range(1, len(tests) + 1))
    return [test["name"] for test in tests]


def test_near_names_lead_and_red_tests_lead_those(project):
    assert order(project, "--affected")[:2] == ["MemoryPool.Shrinks", "Pool.Grows"]
    orttui("run", cwd=project.root)
    assert order(project, "--affected", "--top", 2) == ["Red.Stays", "MemoryPool.Shrinks"]


def test_a_run_counts_the_tests_of_each_reason_with_the_likeliest_first(project):
    lines = [line for line in orttui("run", "--affected", cwd=project.root).err.splitlines() if " chosen: " in line]
    assert "memory_pool.cc" in lines[0].partition(";")[2]
    assert sum(int(line.split()[0]) for line in lines) == 63 and len(lines) <= 3


def test_a_commit_stands_for_its_files(project):
    commit(project.root)
    assert order(project, "--commit", "HEAD", "--top", 1) == ["MemoryPool.Shrinks"]
    assert len(order(project, "--commit", "HEAD~")) == 63
    assert orttui("list", "--commit", "no-such", cwd=project.root).status == 2


def test_a_run_follows_the_order_and_a_top_run_says_that_it_is_a_part(project):
    held = [f"Other{number}.Works{' HOLD' * (number > 20)}" for number in range(60)]
    project.save("a", "\n".join([*held, "Zoo.Stays", "Pool.Grows fail no", "MemoryPool.Shrinks"]))
    project.hold("tests")  # in the listed order, the run would never get to the failure
    done = orttui("run", "--affected", "-j", 2, "--fail-fast", "--json", cwd=project.root, timeout=60)
    assert (done.status, done.tests["Other59.Works"]["outcome"]) == (1, "not-run")
    (project.root / "hold-tests").unlink()
    top = orttui("run", "--affected", "--top", 2, "--json", cwd=project.root).json
    assert (top["part"], len(top["tests"])) == ("2 of 63 tests", 2)


def test_fail_fast_is_red_and_leaves_the_rest_not_run(workshop):
    shop = workshop(a="A.Good\nA.Bad fail no\nA.Later HOLD\nA.Last")
    shop.hold("tests")
    done = orttui("run", "--fail-fast", "--json", cwd=shop.root)
    assert (done.status, list(done.column("outcome").values())) == (1, ["pass", "fail", "not-run", "not-run"])


def test_only_the_tests_whose_lines_differ_count_as_edited(tmp_path):
    def body(name, value):
        return f"TEST(S, {name}) {{\n  EXPECT_EQ(1, {value});\n}}\n"

    git(tmp_path, "init", "-q")
    file = tmp_path / "t.cc"
    file.write_text(body("Same", 1) + "int a;\n" + body("Edited", 1))
    commit(tmp_path)
    file.write_text(body("Same", 1) + "int b;\n" + body("Edited", 2) + body("New", 1))
    wanted = {("S", "Edited"), ("S", "New")}
    assert edited_tests(tmp_path, [file], "HEAD", None) == wanted
    commit(tmp_path)
    assert edited_tests(tmp_path, [file], None, "HEAD") == wanted


def test_the_edits_within_a_file_tell_which_tests_are_near(project):
    file = project.root / "all.cc"
    file.write_text("int Grow() { return 1; }\nint Shrink() { return 1; }\n")
    commit(project.root)
    file.write_text("int Grow() { return 1; }\nint Shrink() { return 2; }\n")
    assert order(project, "--affected")[0] == "MemoryPool.Shrinks"


def test_brief_json_keeps_the_reds_and_all_counts(project, tmp_path):
    (tmp_path / "run.json").write_text(orttui("run", "--json", cwd=project.root).out)
    for command in (["run"], ["triage", tmp_path / "run.json"]):
        done = orttui(*command, "--json", "--brief", cwd=project.root)
        assert (done.status, list(done.tests), done.json["counts"]) == (1, ["Red.Stays"], {"pass": 62, "fail": 1})


async def test_watching_a_fresh_screen_runs_what_a_save_reaches_and_an_undo_turns_green(workshop):
    shop = workshop(a="A.One", b="B.Other")
    git(shop.root, "init", "-q")
    commit(shop.root)
    async with opened(shop.root) as user:
        await user.press("W")
        shop.save("a", "A.One fail no")
        await user.until(lambda: "FAILED" in user.status_line)
        shop.save("a", "A.One")
        await user.until(lambda: "All as expected" in user.status_line)


def test_progress_names_a_slow_test_and_then_promises_no_end(monkeypatch):
    now, slow = [0.0], TestId("a", "A.Slow")
    monkeypatch.setattr("orttui.controller.progress.time", SimpleNamespace(monotonic=lambda: now[0]))
    progress = RunProgress(RunStarted([slow], 1, 1, {slow: 2000}, [], {}, {}))
    progress.take(TestStarted(slow, None))
    assert (progress.slow_test, progress.seconds_left > 0) == ("", True)
    now[0] = 30
    assert (progress.slow_test.startswith("A.Slow has run for 30"), progress.seconds_left) == (True, 0)
