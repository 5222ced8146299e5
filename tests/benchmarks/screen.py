"""The screen with 50,000 tests, on a real pseudo-terminal: python -m tests.benchmarks.screen"""

import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.benchmarks.timing import side_by_side, wall_seconds
from tests.support.command import ORTTUI
from tests.support.programs import cmake, programs_build
from tests.support.terminal import Terminal

TESTS = 50_000
SIZE = (160, 50)
ONE = "OperatorSuite7.HandlesCase180"
KEYS = ("moving", "expanding", "typing a filter")
BARE_APP = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static("OperatorSuite0")
Bare().run()
"""


def seconds_until(terminal, pattern, keys=""):
    """From the keys to the moment that the terminal has been sent this text."""
    wanted, started = re.compile(pattern.encode()), time.perf_counter()
    terminal.raw.clear()
    terminal.send(keys)
    while not wanted.search(re.sub(rb"\x1b\[[0-9;]*m", b"", terminal.raw)):
        del terminal.raw[:-40_000]
        assert time.perf_counter() - started < 200, pattern
        terminal.read(1)
    return time.perf_counter() - started


def rest(terminal, seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        terminal.read()


def start_up(command):
    with Terminal(command, SIZE) as terminal:
        return seconds_until(terminal, "OperatorSuite0")


def opened(build, **environment):
    terminal = Terminal([*ORTTUI, build], SIZE, **environment)
    seconds_until(terminal, "Ready|All as expected|Cancelled")
    rest(terminal, 1)
    return terminal


def key_latencies(terminal, title, names):
    endings = [f"*{digits}" for digits in ("1", "12", "123", "12", "1", "")]
    typed = [
        (key, f"{sum(str(index).endswith(text[1:]) for index in range(TESTS)):,} of ")
        for key, text in zip("123\x7f\x7f\x7f", endings, strict=True)
    ]
    in_words = [sum(str(index).startswith(text[1:]) for index in range(TESTS)) for text in endings]
    steps = {
        "moving": [("j", rf"▌[^\x1b]*OperatorSuite{index} ") for index in range(70)],
        "expanding": [("l", "▌ +▾"), ("h", "▌ +▸")] * 25,
        "typing words": [(key, f"{count:,} of ") for key, count in zip("123\x7f\x7f\x7f", in_words, strict=True)] * 9,
        "typing a filter": typed * 9,
    }
    for name in names:
        if name == "typing words":
            seconds_until(terminal, "words: 50,000 of ", "/suite case")
        if name == "typing a filter":
            seconds_until(terminal, "50,000 of ", "/*")
        times = []
        for key, pattern in steps[name]:
            rest(terminal, 0.06)
            times.append(seconds_until(terminal, pattern, key) * 1000)
        median, high = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"  {title}, {name}: median {median:.0f} ms, 95th percentile {high:.0f} ms")


def peak_megabytes(terminal):
    status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def whole_runs(build):
    pace = {"SYNTHETIC_TEST_US": "600"}

    def in_screen():
        with opened(build, **pace) as terminal:
            return seconds_until(terminal, "/50,000", "a") + seconds_until(terminal, "All as expected")

    contenders = {"orttui run": lambda: wall_seconds([*ORTTUI, "run", build], **pace), "in the screen": in_screen}
    seconds = side_by_side("Running all", contenders, 3)["in the screen"]
    print(f"  {TESTS / seconds:,.0f} results a second")


def reruns(build):
    bare = [build / "synthetic", f"--gtest_filter={ONE}"]
    command = [*ORTTUI, "run", build, "--filter", ONE]
    wall_seconds(command)
    with opened(build) as terminal:

        def in_screen():
            rest(terminal, 0.3)
            return seconds_until(terminal, r"(?s)(Selecting|0/1).*All as expected", ".")

        contenders = {
            "bare program": lambda: wall_seconds(bare),
            "one key in the screen": in_screen,
            "orttui run --filter": lambda: wall_seconds(command),
        }
        side_by_side("Rerunning one test", contenders, 9)


def main():
    with tempfile.TemporaryDirectory() as folder:
        build = Path(folder, "build")
        os.environ.update(ORTTUI_HOME=f"{folder}/home", SYNTHETIC_TESTS=str(TESTS))
        Path(folder, "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.16)\nproject(big NONE)\nenable_testing()\n"
            "add_test(NAME synthetic COMMAND ${CMAKE_BINARY_DIR}/synthetic)\n"
        )
        Path(folder, ".orttui").mkdir()
        Path(folder, ".orttui/config.toml").write_text("jobs = 2\n")
        cmake("-S", folder, "-B", build)
        shutil.copy(programs_build() / "synthetic", build)
        wall_seconds([*ORTTUI, "run", build])
        contenders = {
            "bare Textual app": lambda: start_up([sys.executable, "-c", BARE_APP]),
            "orttui": lambda: start_up([*ORTTUI, build]),
        }
        side_by_side("Start to suites on screen, listing cached", contenders, 7)
        print("Key to redraw")
        with opened(build) as terminal:
            process = psutil.Process(terminal.process.pid)
            before = sum(process.cpu_times()[:2])
            rest(terminal, 20)
            idle = (sum(process.cpu_times()[:2]) - before) / 20
            key_latencies(terminal, "at rest", KEYS)
        with opened(build) as terminal:
            key_latencies(terminal, "at rest", ["typing words"])
        for names in (KEYS, ["typing words"]):
            with opened(build, SYNTHETIC_TEST_US="600") as terminal:
                seconds_until(terminal, r"\d,\d\d\d/50,000", "a")
                key_latencies(terminal, "during a run", names)
                print(f"  the run went on for {seconds_until(terminal, 'All as expected'):.0f} s after the last key")
                print(f"  peak memory: {peak_megabytes(terminal):.0f} MB")
        print(f"Idle: {idle:.2%} of a core", flush=True)
        whole_runs(build)
        reruns(build)
        os.utime(build / "synthetic")
        with opened(build, SYNTHETIC_PRINT_MB="1024") as terminal:
            seconds_until(terminal, "0/1", "/Loud.*\r")
            seconds = seconds_until(terminal, "All as expected")
            print(f"Peak memory while a test prints 1 GB in {seconds:.0f} s: {peak_megabytes(terminal):.0f} MB")


if __name__ == "__main__":
    main()
