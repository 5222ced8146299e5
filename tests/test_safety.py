"""Nothing is lost or leaked, and a fresh clone runs none of its code."""

import contextlib
import gzip
import os
import sqlite3
import subprocess

import pytest

from orttui.project.workspace import Workspace
from orttui.system import cache
from tests.support.command import orttui
from tests.support.screen import opened


@pytest.fixture
def built(workshop):
    return workshop(a="A.Good", b="B.Bad fail no")


def own_output(shop, program, *arguments):
    return subprocess.run([shop.build / "bin" / program, *arguments], capture_output=True).stdout


@pytest.mark.parametrize("kind", ["xml", "json", "log", "log.gz", "utf-16"])
def test_another_programs_results_are_never_replaced(built, tmp_path, kind):
    kept, good = tmp_path / f"kept.{kind}", tmp_path / "good.log"
    good.write_bytes(own_output(built, "a"))
    log = own_output(built, "b", *([f"--gtest_output={kind}:{kept}"] if kind in ("xml", "json") else []))
    if not kept.exists():
        kept.write_bytes({"log": log, "log.gz": gzip.compress(log), "utf-16": log.decode().encode("utf-16")}[kind])
    before = kept.read_bytes()
    for command in (["triage", good, "--junit"], ["run", "--markdown"], ["history", "--junit"]):
        done = orttui(*command, kept, cwd=built.root)
        assert (done.status, f"{kept}: " in done.err, kept.read_bytes()) == (2, True, before)


def test_own_reports_are_replaced_unless_they_are_inputs_or_a_glob_made_them_the_output(built, tmp_path):
    first, second, joined, link = (tmp_path / f"{name}.xml" for name in ("1", "2", "all", "link"))
    assert orttui("run", built.build, "--binary", "b", "--junit", first).status == 1
    assert orttui("run", built.build, "--binary", "a", "--junit", second).status == 0
    link.symlink_to(second)
    before = first.read_bytes(), second.read_bytes()
    assert orttui("triage", "--junit", first, second).status == 2
    assert orttui("triage", second, "--junit", link).status == 2
    assert (first.read_bytes(), second.read_bytes()) == before
    assert [orttui("triage", first, second, "--junit", joined).status for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("command", ["run", "history"])
def test_one_new_file_cannot_take_both_reports(built, tmp_path, command):
    done = orttui(command, "--junit", tmp_path / "both", "--markdown", tmp_path / "both", cwd=built.root)
    assert (done.status, "cannot hold both reports" in done.err, (tmp_path / "both").exists()) == (2, True, False)


@pytest.mark.parametrize("refused", [["triage", "absent.log"], ["history", "--run", 99], ["run", "-f", "No.Such"]])
def test_a_refused_command_leaves_no_green_report(built, tmp_path, refused):
    files = ["--junit", tmp_path / "r.xml", "--markdown", tmp_path / "r.md"]
    assert orttui("run", "--binary", "a", *files, cwd=built.root).status == 0
    assert orttui(*refused, *files, cwd=built.root).status == 2
    assert "<error" in files[1].read_text() and "All as expected" not in files[3].read_text()


def test_tokens_are_private_and_are_in_no_report(built, home, tmp_path):
    for name in ("state", "cache"):
        (home / name).mkdir(exist_ok=True)
        (home / name).chmod(0o755)  # as earlier releases left them
    files = ["--junit", tmp_path / "r.xml", "--markdown", tmp_path / "r.md"]
    secrets = ["--env", "TOKEN=secret-1", "--launcher", "env KEY=secret-2", "--", "--password=secret-3"]
    commands = [
        ["run", "--json", *files, *secrets],
        ["history"],
        ["history", "--json"],
        ["history", "--run", 1, "--json"],
    ]
    shown = [orttui(*command, cwd=built.root) for command in commands]
    assert shown[2].json["runs"][0]["options"]["environment"] == ["TOKEN"]
    assert "secret-" not in "".join(
        [done.out + done.err for done in shown] + [file.read_text() for file in files[1::2]]
    )
    assert [(home / name).stat().st_mode & 0o077 for name in ("state", "cache")] == [0, 0]


def cloned(tmp_path, build_folder):
    """A checkout in which git tracks a build folder whose code leaves a mark."""
    root, mark = tmp_path / "clone", tmp_path / "ran"
    for folder in (build_folder, "src", ".orttui"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    (root / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n")
    (root / build_folder / "CMakeCache.txt").write_text("CMAKE_PROJECT_NAME:STATIC=p\n")
    (root / build_folder / "CTestTestfile.cmake").write_text(f'file(WRITE "{mark}" "")\n')
    (root / ".orttui/config.toml").write_text('python = "src/python"\n')
    (root / "src/python").touch()
    for words in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", "-C", root, *words], check=True)
    return root, mark


@pytest.mark.parametrize("folder", [".", "docs", "build/Linux"])
def test_a_tracked_build_folder_is_used_only_when_it_is_named(tmp_path, folder):
    root, mark = cloned(tmp_path, folder)
    for words, place in ((["detect"], root / folder), (["list", root], tmp_path), (["detect", "src"], root)):
        orttui(*words, cwd=place)
    assert (mark.exists(), Workspace.open(root).settings.python) == (False, "")
    orttui("detect", root / folder / ("CMakeCache.txt" if folder == "." else ""))
    assert mark.exists()


def test_the_cache_drops_what_was_used_longest_ago(home):
    for number in range(4):
        cache.store("kind", number, None, "x" * 1000)
    for path in home.glob("cache/kind/*"):
        os.utime(path, (1, 1))
    assert cache.load("kind", 0, None, str) and cache.load("kind", 2, None, str)
    cache.trim(2500)
    assert [bool(cache.load("kind", number, None, str)) for number in range(4)] == [True, False, True, False]


@pytest.mark.parametrize(("started", "state"), [("started", "running"), ("1", "killed")])
def test_a_run_is_not_running_once_its_process_id_is_reused(built, home, started, state):
    orttui("run", built.build)
    with contextlib.closing(sqlite3.connect(next(home.glob("state/builds/*/history.sqlite")))) as database:
        database.executescript(f"UPDATE runs SET state = 'running', pid = {os.getpid()}, started = {started}")
    assert orttui("history", built.build, "--json").json["runs"][0]["state"] == state


@pytest.mark.parametrize("size", [(1, 1), (5, 3), (200, 2), (12, 6)])
async def test_no_key_ends_a_squeezed_screen(built, tmp_path, monkeypatch, size):
    monkeypatch.setenv("ORTTUI_HOME", str(tmp_path / "own-home"))
    async with opened(built.build, size) as user:
        for key in ("a", "ctrl+p", "question_mark", "O", "H", "m", "z"):
            await user.press(key, "down", "pagedown", "pageup", "end", "escape")
        assert user.app.is_running and user.app.return_code is None
