"""A build folder whose CTest file a test writes itself, around copies of the scripted program."""

import shutil
import subprocess
from pathlib import Path

from tests.support.command import orttui
from tests.support.programs import programs_build


def quoted(*words):
    return " ".join(f"[=[{word}]=]" for word in words)


class Registered:
    def __init__(self, root: Path):
        self.root, self.build = root, root / "build"
        self.build.mkdir(parents=True)
        (root / "CMakeLists.txt").write_text("project(shop NONE)\n")
        (self.build / "CMakeCache.txt").write_text(
            f"CMAKE_HOME_DIRECTORY:INTERNAL={root}\nCMAKE_CACHEFILE_DIR:INTERNAL={self.build}\n"
        )
        self.testfile = self.build / "CTestTestfile.cmake"
        self.testfile.touch()

    def program(self, name, *lines):
        """Changes its tests without touching a program that is there, as a data file would."""
        path = self.build / name
        if not path.exists():
            shutil.copy(programs_build() / "scripted", path)
        (self.build / f"{name}.tests").write_text(
            "".join(f"{line} \n" if " " not in line else f"{line}\n" for line in lines)
        )
        return path

    def add(self, name, *command, **properties):
        with self.testfile.open("a") as file:
            file.write(f"add_test({quoted(name, *command)})\n")
            for key, value in properties.items():
                file.write(f"set_tests_properties({quoted(name)} PROPERTIES {key} {quoted(value)})\n")

    def gtest(self, name, *lines, **properties):
        self.add(name, self.program(name, *lines), **properties)

    def write(self, name, text):
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(text)

    def lines(self, name):
        return (self.build / name).read_text().splitlines() if (self.build / name).exists() else []

    def ctest(self, *arguments):
        return subprocess.run(["ctest", *arguments], cwd=self.build, capture_output=True, text=True, errors="replace")

    def __call__(self, *arguments, **environment):
        return orttui(*arguments, cwd=self.root, **environment)

    def run(self, *arguments, **environment):
        return self("run", "--json", *arguments, **environment)


def warnings_of(done, kind):
    return " ".join(problem["message"] for problem in done.json["problems"] if problem["kind"] == kind)
