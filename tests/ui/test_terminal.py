import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.command import ORTTUI, is_alive, signal_another_thread
from tests.support.terminal import Terminal


def start(terminal, text):
    terminal.until("Ready")
    terminal.send(f"/{text}\r")  # in one burst, as over a slow link


@pytest.mark.parametrize("ending", ["quit", "terminate", "hang up"])
def test_every_ending_leaves_no_process_and_restores_the_terminal(zoo, ending):
    with Terminal([*ORTTUI, zoo.root]) as terminal:
        start(terminal, "Hang.*")
        terminal.until(lambda: len(zoo.notes("pids")) == 3)
        if ending == "hang up":
            terminal.hang_up()
            assert terminal.process.wait(60)
        else:
            terminal.send("q") if ending == "quit" else terminal.process.send_signal(signal.SIGTERM)
            assert terminal.finish() == (0 if ending == "quit" else 130)
            assert terminal.restored and b"Traceback" not in terminal.raw
    assert not any(is_alive(int(pid)) for pid in zoo.notes("pids"))
    assert list(zoo("history", "--run", 1, "--json").column("outcome").values()) == [
        "pass",
        "not-run",
        "not-run",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="it names a thread")
def test_a_signal_ends_an_idle_screen_whichever_thread_gets_it(zoo):
    with Terminal([*ORTTUI, zoo.root]) as terminal:
        terminal.until("Ready")
        signal_another_thread(terminal.process.pid, signal.SIGTERM)
        assert terminal.finish() == 130 and terminal.restored


def test_closing_the_terminal_of_a_plain_run(zoo):
    with Terminal([*ORTTUI, "run", zoo.root, "-f", "Hang.*", "--junit", zoo.root / "r.xml"]) as terminal:
        terminal.until("1/3 tests")
        terminal.until(lambda: len(zoo.notes("pids")) == 3)
        terminal.hang_up()
        assert terminal.process.wait(60) == 130
    assert not any(is_alive(int(pid)) for pid in zoo.notes("pids"))
    assert (zoo.root / "r.xml").exists()


def test_no_color_leaves_symbols_and_no_colour(zoo):
    with Terminal([*ORTTUI, zoo.root], (80, 24), NO_COLOR="1", COLORTERM="truecolor") as terminal:
        start(terminal, "Basic.*")
        terminal.until("FAILED: 1 unexpected")
        terminal.until("✗ Fails")
        assert "✓ Passes" in terminal.text
        assert all(len(set(colour)) == 1 for colour in re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.raw))


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_the_debugger_gets_the_same_folder_and_seed_and_gives_the_screen_back(zoo):
    zoo.run("Probe.Environment")
    with Terminal([*ORTTUI, zoo.root]) as terminal:
        terminal.until("Source, zoo.cc")
        terminal.send("d")
        terminal.until("(gdb)")
        terminal.send("run\r")
        terminal.until("exited normally")
        terminal.raw.clear()
        terminal.send("quit\r")
        terminal.until(lambda: b"All as expected" in terminal.raw)
        terminal.send("q")
        assert terminal.finish() == 0
    for name in ("seeds", "environment"):
        first, second = zoo.notes(name)
        assert first == second


def test_a_burst_of_keys_does_what_the_same_keys_do_one_by_one(zoo):
    down = "\x1b[B"
    options = f"O{down * 3}4711{down * 2}quit=xyz\r"  # as commands, these letters would quit
    with Terminal([*ORTTUI, zoo.root]) as terminal:
        terminal.until("Ready")
        terminal.send(f"{options}/Basic.Passes\r")
        terminal.until("All as expected")
        terminal.send("HBasic\r")
        terminal.until("default  run 1")
        terminal.send("q")
        assert terminal.finish() == 0
    assert zoo("history", "--run", 1, "--json").column("seed") == {"Basic.Passes": 4711}


def test_a_log_as_the_path_opens_triage(zoo, tmp_path):
    log = tmp_path / "ci.log"
    log.write_bytes(subprocess.run([zoo.build / "zoo", "--gtest_filter=Basic.*"], capture_output=True).stdout)
    with Terminal([*ORTTUI, log]) as terminal:
        terminal.until("FAILED: 1 unexpected")
        terminal.send("q")
        assert terminal.finish() == 0
