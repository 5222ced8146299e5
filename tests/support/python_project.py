"""A real CMake project that is laid out as ONNX Runtime is, with Python bindings and one gtest program."""

import shutil
import subprocess
import sys
import textwrap

from tests.support.command import orttui
from tests.support.programs import cmake, programs_build

TESTS = "onnxruntime/test/python"
PROVIDER = "libonnxruntime_providers_cuda.so"
# As in ONNX Runtime, the package is copied only when the bindings are linked.
_LISTS = """
cmake_minimum_required(VERSION 3.20)
project(onnxruntime NONE)
enable_testing()
set(source ${CMAKE_SOURCE_DIR}/onnxruntime)
add_custom_command(OUTPUT linked DEPENDS ${source}/python/onnxruntime_pybind_state.cc
  COMMAND ${CMAKE_COMMAND} -E make_directory onnxruntime/capi
  COMMAND ${CMAKE_COMMAND} -E copy ${source}/__init__.py onnxruntime
  COMMAND ${CMAKE_COMMAND} -E copy ${source}/python/onnxruntime_pybind_state.cc onnxruntime/capi/bindings.txt
  COMMAND ${CMAKE_COMMAND} -E copy libonnxruntime_providers_cuda.so onnxruntime/capi
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${source}/python/tools/quantization onnxruntime/quantization
  COMMAND ${CMAKE_COMMAND} -E touch linked)
add_custom_target(onnxruntime_pybind11_state ALL DEPENDS linked)
add_custom_target(onnxruntime_test_all ALL)
add_test(NAME onnxruntime_test_all COMMAND ${CMAKE_BINARY_DIR}/bin/onnxruntime_test_all)
"""


class PythonProject:
    def __init__(self, root, files, *, bindings=True, interpreter=sys.executable):
        self.root, self.build = root, root / "build"
        self.write(
            {
                "CMakeLists.txt": _LISTS,
                ".gitignore": "build\n",
                # pytest would take this folder as its root, and then import the source folder as a package.
                "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-x'\n",
                "onnxruntime/__init__.py": "from pathlib import Path\nFOLDER = Path(__file__).parent\n"
                "BINDINGS = (FOLDER / 'capi/bindings.txt').read_text()\n",
                "onnxruntime/python/onnxruntime_pybind_state.cc": "first",
                "onnxruntime/python/tools/quantization/__init__.py": "from .scales import SCALE\n",
                "onnxruntime/python/tools/quantization/scales.py": "SCALE = 1\n",
                f"build/{PROVIDER}": "first",
                "build/bin/onnxruntime_test_all.tests": "Cpp.Passes\n",
            }
        )
        self.write(files, TESTS)
        shutil.copy(programs_build() / "scripted", self.build / "bin/onnxruntime_test_all")
        flags = [
            f"-Donnxruntime_ENABLE_PYTHON={bindings}",
            f"-DPython_EXECUTABLE={interpreter}",
            "--no-warn-unused-cli",
        ]
        cmake("-S", root, "-B", self.build, *flags, *(["-G", "Ninja"] if shutil.which("ninja") else []))

    def write(self, files, folder="."):
        for name, text in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"))

    def git(self, *arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
        return subprocess.check_output(command, cwd=self.root, text=True)

    def commit(self):
        for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "a"]):
            self.git(*arguments)

    def __call__(self, *arguments, **environment):
        # Other plugins of this environment would only slow each start.
        return orttui(*arguments, cwd=self.root, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", **environment)

    def run(self, *arguments, **environment):
        return self("run", "--json", *arguments, **environment)
