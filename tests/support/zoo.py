"""A CMake project around the zoo program, configured by real CMake."""

import shutil
from pathlib import Path

from tests.support.command import orttui
from tests.support.programs import cmake, programs_build


class Zoo:
    def __init__(self, root: Path):
        self.root, self.build, self.scratch = root, root / "build", root / "scratch"
        self.program = self.build / "zoo"
        self.scratch.mkdir(parents=True)
        self.build.mkdir()
        shutil.copy(programs_build() / "zoo", self.program)

    def configure(self, tests="add_test(NAME zoo COMMAND ${ZOO})", *flags, project="zoo"):
        (self.root / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.16)\nproject({project} NONE)\nenable_testing()\n"
            f"set(ZOO ${{CMAKE_BINARY_DIR}}/zoo)\n{tests}\n"
        )
        cmake("-S", self.root, "-B", self.build, *flags)
        return self

    def as_ort(self, *flags):
        return self.configure(
            "add_test(NAME zoo COMMAND ${ZOO})",
            *(f"-Donnxruntime_{flag}=ON" for flag in flags),
            project="onnxruntime",
        )

    def write(self, name, text):
        path = self.root / ".orttui" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def script(self, **steps):
        for name, text in steps.items():
            (self.scratch / name).write_text(text)

    def notes(self, name):
        path = self.scratch / name
        return path.read_text().splitlines() if path.exists() else []

    def __call__(self, *arguments, **environment):
        return orttui(*arguments, cwd=self.root, **environment)

    def run(self, text, *arguments, **environment):
        return self("run", "--json", "--filter", text, *arguments, **environment)
