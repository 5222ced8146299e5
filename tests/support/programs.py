"""Really compiled programs, built once and shared by all tests and benchmarks."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest import mock

from filelock import FileLock

from orttui.demo.googletest import googletest_arguments
from orttui.demo.prepare import prepare_demo
from orttui.system.folders import digest

SOURCE = Path(__file__).parents[1] / "programs"
BUILT = Path(__file__).parents[2] / ".programs_cache"


@cache
def gtest_arguments():
    with FileLock(BUILT / "googletest.lock"):
        return googletest_arguments(BUILT / "cache" / "googletest", sys.stderr.buffer.write)


def cmake(*arguments):
    subprocess.run(["cmake", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


@cache
def programs_build():
    folder = BUILT / digest([path.read_bytes() for path in sorted(SOURCE.iterdir())])
    with FileLock(BUILT / "programs.lock"):
        if not (folder / "done").exists():
            cmake("-S", SOURCE, "-B", folder, *gtest_arguments())
            cmake("--build", folder, "--parallel", 2)
            (folder / "done").touch()
    return folder


@cache
def demo_root():
    gtest_arguments()
    with mock.patch.dict(os.environ, ORTTUI_HOME=str(BUILT)):
        return prepare_demo(sys.stderr.buffer.write)
