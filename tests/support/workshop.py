"""A real CMake project whose "sources" are scripts for the scripted program, so that a build takes a moment."""

import os
import shutil
import subprocess

from tests.support.command import orttui
from tests.support.programs import cmake, programs_build

# Like a compiler, it reads its sources first and writes the program last.
_COMPILER = """
cat "$1/src/$2.cc" "$1/src/common.h" > "$2.next"
touch -r "$2.next" "$2.read"
echo "$2" >> compiled
while [ -e "$1/hold-build" ] || [ -e "$1/hold-$2" ]; do sleep 0.01; done
if grep -q '#error' "$2.next"; then echo "$1/src/$2.cc:1:2: error: oops"; exit 1; fi
{ echo "file $1/src/$2.cc"; cat "$2.next"; } > "bin/$2.tests"
cp "$3" "$2.new" && mv "$2.new" "bin/$2"
mv "$2.read" "$2.built"
"""
_PROGRAM = """
add_custom_command(OUTPUT {0}.built DEPENDS src/{0}.cc src/common.h
  COMMAND sh ${{CMAKE_SOURCE_DIR}}/compiler.sh ${{CMAKE_SOURCE_DIR}} {0} {1})
add_custom_target({0} ALL DEPENDS {0}.built)
"""


class Workshop:
    def __init__(self, root, **programs):
        self.root, self.build, self.programs = root, root / "build", list(programs)
        (root / "src").mkdir(parents=True)
        (root / "compiler.sh").write_text(_COMPILER)
        (self.build / "bin").mkdir(parents=True)
        lists = "cmake_minimum_required(VERSION 3.16)\nproject(workshop NONE)\nenable_testing()\n"
        for name, text in programs.items():
            self.save(name, text)
            lists += _PROGRAM.format(name, programs_build() / "scripted")
            lists += f"add_test(NAME {name} COMMAND ${{CMAKE_BINARY_DIR}}/bin/{name})\n"
        self.save("common", "")
        (root / "CMakeLists.txt").write_text(lists)
        (root / ".gitignore").write_text("build\nhold-*\n")
        cmake("-S", root, "-B", self.build, *(["-G", "Ninja"] if shutil.which("ninja") else []))
        self.make()

    def source(self, name):
        return self.root / "src" / ("common.h" if name == "common" else f"{name}.cc")

    def save(self, name, text):
        """`HOLD` is a step that waits while tests are held."""
        self.source(name).write_text(text.replace("HOLD", f"wait {self.root / 'hold-tests'}") + "\n")
        return self.source(name)

    def make(self):
        cmake("--build", self.build)

    def relink(self, name):
        os.utime(self.build / "bin" / name)

    def hold(self, what):
        (self.root / f"hold-{what}").touch()

    def release(self, what):
        (self.root / f"hold-{what}").unlink(missing_ok=True)

    @property
    def compiled(self):
        """Each compilation that has begun."""
        return (self.build / "compiled").read_text().split()

    def is_current(self, name):
        built = (self.build / "bin" / f"{name}.tests").read_text().partition("\n")[2]
        return built == self.source(name).read_text() + self.source("common").read_text()

    def commit(self):
        for command in (
            ["init", "-q"],
            ["add", "-A"],
            ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"],
        ):
            subprocess.run(["git", *command], cwd=self.root, check=True)
        return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=self.root, text=True).strip()

    def __call__(self, *arguments, **environment):
        return orttui(*arguments, cwd=self.root, **environment)

    def run(self, *arguments):
        return self("run", "--json", *arguments)
