import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

from orttui.model.tests import TestId
from orttui.project.workspace import Workspace
from tests.support.command import ORTTUI, wait_until
from tests.support.release import run_release


def names(changes):
    return [change["name"] for change in changes]


def test_compares_two_runs_and_shows_the_slowest(zoo):
    zoo.script(A="fail a")
    zoo.run("*Script.*")
    zoo.script(A="", B="fail b", C="sleep 1500")
    zoo.run("*Script.*")
    done = zoo("compare", "--json")
    assert [names(done.json[key]) for key in ("fixed", "newly_failing", "slower")] == [
        ["Script.A"],
        ["Script.B"],
        ["OtherScript.C"],
    ]
    assert done.status == 1
    assert list(zoo("slowest", "-n", 1, "--json").tests) == ["OtherScript.C"]


def test_compares_two_builds(zoo):
    other = shutil.copytree(zoo.build, zoo.root / "build-other")
    zoo("run", other, "-f", "Script.*")
    zoo.script(A="fail a")
    zoo("run", zoo.build, "-f", "Script.*")
    assert names(zoo("compare", zoo.build, "--with", other, "--json").json["newly_failing"]) == ["Script.A"]


def test_old_runs_are_pruned_but_each_tests_latest_output_stays(zoo, home):
    zoo.write("config.toml", "keep_runs = 2")
    zoo.script(A="print hello")
    for text in ["Basic.Fails", *["Script.A"] * 4]:
        zoo.run(text)
    assert [run["id"] for run in zoo("history", "--json").json["runs"]] == [5, 4]
    assert len(list(home.glob("state/builds/*/output/*"))) == 3
    assert list(zoo("run", "--failed", "--json").tests) == ["Basic.Fails"]


def test_output_is_pruned_by_size(zoo, home):
    zoo.write("config.toml", "keep_output_mb = 10")
    for _ in range(2):
        zoo.run("Huge.*")
    assert len(list(home.glob("state/builds/*/output/*"))) == 1


def test_a_damaged_history_is_set_aside(zoo, home):
    zoo.run("Basic.Passes")
    (path,) = home.glob("state/builds/*/history.sqlite")
    path.write_bytes(b"garbage" * 999)
    done = zoo.run("Basic.Passes")
    assert done.status == 0
    assert "history was damaged" in done.err
    assert len(list(path.parent.glob("*.damaged-*"))) == 1


def test_a_newer_history_is_left_alone(zoo, home):
    zoo.run("Basic.Passes")
    (path,) = home.glob("state/builds/*/history.sqlite")
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    before = path.read_bytes()
    assert "newer orttui" in zoo.run("Basic.Passes").err
    assert path.read_bytes() == before


def test_a_full_disk_costs_output_but_not_results(zoo):
    zoo("list")
    tests = "Huge.Prints:Basic.Passes"  # a pattern would need room for a new listing
    done = subprocess.run(
        # A write to a full disk fails, but sends no signal.
        [*ORTTUI, "run", zoo.build, "-f", tests, "--launcher", 'sh -c \'trap "" XFSZ; "$@"\' sh'],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert (done.returncode, "1 pass, 1 fail" in done.stdout) == (1, True), done.stdout + done.stderr
    assert "some output was not kept" in done.stderr
    assert "results are not saved" in done.stderr


def test_the_first_releases_history_opens_whole(workshop, tmp_path, home):
    started = tmp_path / "started"
    shop = workshop(a=f"A.First make {started}; HOLD\nA.Red print kept; fail old\nB.Exits exit 3\nB.Fine")
    release = tmp_path / "release"
    assert run_release(release, "run", "-j", 1, "--seed", 7, "--filter", "*.*", cwd=shop.root).returncode == 1
    shop.hold("tests")
    started.unlink()
    command = [*ORTTUI, "run", "-j", "1", "--filter", "A.*"]
    with subprocess.Popen(command, cwd=shop.root, env={**os.environ, "PYTHONPATH": str(release)}) as process:
        try:
            wait_until(started.exists)
        finally:
            # That release can miss a signal, so Ctrl-C is pressed until it has ended.
            wait_until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    shop.release("tests")
    (path,) = home.glob("state/builds/*/history.sqlite")
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        assert database.execute("SELECT outcome FROM latest WHERE name = 'A.Red'").fetchone() == ("not-run",)

    runs = shop("history", "--json").json["runs"]
    assert [(one["id"], one["state"], one["filter"]) for one in runs] == [
        (2, "cancelled", "A.*"),
        (1, "finished", "*.*"),
    ]
    first = shop("history", "--run", 1, "--json")
    assert first.column("outcome") == {"A.First": "pass", "A.Red": "fail", "B.Exits": "crash", "B.Fine": "pass"}
    assert (first.json["seed"], first.tests["B.Exits"]["ending"]) == (7, "exited")
    assert "kept" in Path(first.tests["A.Red"]["output"]["path"]).read_text()
    assert shop("history", "--run", 2).status == 130
    history = Workspace.open(shop.root).history
    assert history.latest()[TestId("a", "A.Red")].outcome == "fail" and history.filters() == ["A.*", "*.*"]
    assert shop.run("--failed").json["run"] == 3
