import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from orttui.detect.profile import load_profiles
from orttui.source.tree import SourceTree

HEAD = "cmake_minimum_required(VERSION 3.25)\nproject(sample NONE)\nenable_testing()\n"


class Project:
    """A source tree on disk, read by orttui and configured by the real CMake."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def lists(self, body, **files):
        return self.write({"CMakeLists.txt": HEAD + body, **files})

    def tree(self, profile="generic", path=""):
        return SourceTree(self.root / path, load_profiles(self.root)[profile])

    def listing(self, **flags):
        return self.tree().listing(flags)

    def tests(self, **flags):
        return {test.name: test for test in self.listing(**flags).tests}

    def presences(self, **flags):
        return {name: test.presence for name, test in self.tests(**flags).items()}

    def present(self, **flags):
        return {name for name, presence in self.presences(**flags).items() if presence == "present"}

    def registered_by_cmake(self, **flags):
        if not shutil.which("cmake"):
            pytest.skip("cmake is not installed")
        with tempfile.TemporaryDirectory() as build:
            defines = [f"-D{name}={value}" for name, value in flags.items()]
            done = subprocess.run(["cmake", "-S", self.root, "-B", build, *defines], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            text = "".join(path.read_text() for path in Path(build).rglob("CTestTestfile.cmake"))
        return set(re.findall(r"^add_test\(\[=+\[(.*?)\]=+\] ", text, re.M))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
