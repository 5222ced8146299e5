"""Runs orttui as a user does."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property

import psutil

ORTTUI = [sys.executable, "-m", "orttui"]


@dataclass
class Done:
    status: int
    out: str
    err: str

    @cached_property
    def json(self):
        return json.loads(self.out)

    @cached_property
    def tests(self):
        return {test["name"]: test for test in self.json["tests"]}

    def column(self, key):
        return {name: test[key] for name, test in self.tests.items()}

    @property
    def errors(self):
        return " ".join(error["message"] for error in self.json["errors"])


def orttui(*arguments, cwd=None, stdin=b"", timeout=240, **environment):
    done = subprocess.run(
        [*ORTTUI, *map(str, arguments)],
        cwd=cwd,
        input=stdin,
        capture_output=True,
        env={**os.environ, **environment},
        timeout=timeout,
    )
    result = Done(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in result.err, result.err
    return result


def wait_until(condition, seconds=60):
    """The limit only ends a test that would hang; nothing is being timed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def signal_another_thread(pid, number):
    """The system may give a signal to any thread. Linux gives it to the one that is named, here not the main one."""
    process = psutil.Process(pid)
    wait_until(lambda: process.cpu_percent(0.3) < 10)  # until the main thread is asleep
    os.kill(min(thread.id for thread in process.threads() if thread.id != pid), number)
