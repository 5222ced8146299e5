import json
import signal
import subprocess
import sys

import pytest

from tests.support.command import ORTTUI, is_alive, signal_another_thread, wait_until


def hanging(zoo):
    process = subprocess.Popen([*ORTTUI, "run", zoo.build, "--json", "-f", "Hang.*"], stdout=subprocess.PIPE)
    wait_until(lambda: len(zoo.notes("pids")) == 3)
    return process, list(map(int, zoo.notes("pids")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_process_and_keeps_the_results(zoo, number):
    process, pids = hanging(zoo)
    process.send_signal(number)
    report = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert [test["outcome"] for test in report["tests"]] == ["pass", "not-run", "not-run"]
    assert not any(map(is_alive, pids))
    assert zoo("run", "--failed", "--json", "--filter=-*Forever").column("outcome") == {"Hang.After": "pass"}


@pytest.mark.skipif(sys.platform != "linux", reason="it names a thread")
@pytest.mark.parametrize(
    ("command", "held"),
    [("list", "main"), ("run", "main"), ("run", "A.Red"), ("bisect A.Red", "main"), ("bisect A.Red", "A.Red")],
)
def test_a_signal_stops_a_command_whichever_thread_gets_it(workshop, tmp_path, command, held):
    started = tmp_path / "started"
    steps = {"main": "", "A.Red": ""} | {held: f"make {started}; HOLD;"}
    shop = workshop(a=f"main {steps['main']}\nA.Red {steps['A.Red']} fail no")
    shop.run()
    shop.hold("tests")
    started.unlink()
    if held == "main":
        shop.relink("a")  # so that it is listed again
    with subprocess.Popen([*ORTTUI, *command.split()], cwd=shop.root) as process:
        try:
            pid = int(wait_until(lambda: started.exists() and started.read_text()))
            signal_another_thread(process.pid, signal.SIGINT)
            assert process.wait(20) == 130  # a listing would time out by itself after 30 s
            assert not is_alive(pid)
        finally:
            shop.release("tests")


def test_even_sigkill_ends_the_test_and_leaves_the_rest_to_rerun(zoo):
    process, pids = hanging(zoo)
    wait_until(lambda: zoo("history", "--run", 1, "--json").column("outcome")["Hang.Before"] == "pass")
    process.kill()
    process.communicate()
    try:
        wait_until(lambda: sum(map(is_alive, pids)) <= 1)  # the daemon is beyond a process group's reach
    finally:
        subprocess.run(["kill", "-9", *map(str, filter(is_alive, pids))])
    assert zoo("history", "--run", 1).status == 1
    assert zoo("run", "--failed", "--json", "--filter=-*Forever").column("outcome") == {"Hang.After": "pass"}


def test_a_child_left_by_a_passing_test_neither_blocks_nor_survives(zoo):
    assert zoo.run("Orphan.*").status == 0
    assert not is_alive(int(zoo.notes("pids")[0]))
