"""A real CMake project of small C files, which compile in a moment."""

import shutil

import pytest

from tests.support.command import orttui
from tests.support.programs import cmake

GENERATORS = [
    "Unix Makefiles",
    pytest.param("Ninja", marks=pytest.mark.skipif(not shutil.which("ninja"), reason="Ninja is not installed")),
]


class CProject:
    def __init__(self, root, lists, files, generator="Unix Makefiles", *, built=True):
        self.root, self.build = root, root / "build"
        self.save("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n{lists}\n")
        for name, text in files.items():
            self.save(name, text)
        cmake("-S", root, "-B", self.build, "-G", generator)
        if built:
            cmake("--build", self.build)

    def save(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def __call__(self, *arguments, **environment):
        return orttui(*arguments, cwd=self.root, **environment)

    def run(self, *arguments):
        return self("run", "--json", *arguments)
