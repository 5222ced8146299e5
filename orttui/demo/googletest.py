"""Makes GoogleTest available to the demo, without root and without touching the system."""

import hashlib
import io
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.request import urlopen

from orttui.model.errors import OrttuiError
from orttui.system.process import run_tool, usable_cores

RELEASE_URL = "https://github.com/google/googletest/archive/refs/tags/v1.17.0.zip"
RELEASE_SHA1 = "f638fa0e724760e2ba07ff8cfba32cd644e1ce28"
_PROBE = "cmake_minimum_required(VERSION 3.16)\nproject(probe CXX)\nfind_package(GTest)\n"
Log = Callable[[bytes], object]


def run_steps(steps: Sequence[Sequence[str]], folder: Path, log: Log) -> bool:
    return all(run_tool(step, folder, log, threading.Event()) for step in steps)


def _is_installed(scratch: Path) -> bool:
    (scratch / "CMakeLists.txt").write_text(_PROBE + "if(GTest_FOUND)\n  file(TOUCH found)\nendif()\n")
    output = bytearray()
    if not run_steps([["cmake", "-S", ".", "-B", "probe"]], scratch, output.extend):
        raise OrttuiError(f"CMake can't set up a C++ project here:\n{output.decode(errors='replace')[-2000:]}")
    return (scratch / "found").exists()


def _source_from_apt(scratch: Path, log: Log) -> Path | None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        return None
    (scratch / "lists" / "partial").mkdir(parents=True)
    apt = [
        "apt-get",
        "-q",
        f"-oDir::State::Lists={scratch / 'lists'}",
        f"-oDir::Cache={scratch}",
        "-oAPT::Sandbox::User=root",
    ]
    run_steps([[*apt, "update"]], scratch, log)  # one unreachable source among several is no obstacle
    if run_steps([[*apt, "download", "googletest"]], scratch, log):
        run_steps([["dpkg-deb", "-x", str(package), "unpacked"] for package in scratch.glob("*.deb")], scratch, log)
    source = scratch / "unpacked/usr/src/googletest"
    return source if source.is_dir() else None


def _source_from_release(scratch: Path) -> Path:
    try:
        with urlopen(RELEASE_URL, timeout=60) as response:
            data = response.read()
        if hashlib.sha1(data).hexdigest() != RELEASE_SHA1:
            raise OSError("the download has the wrong checksum")
    except OSError as error:
        raise OrttuiError(
            f"GoogleTest is not installed, and {RELEASE_URL} failed: {error}. Install GoogleTest."
        ) from error
    zipfile.ZipFile(io.BytesIO(data)).extractall(scratch / "release")
    return next((scratch / "release").iterdir())


def googletest_arguments(prefix: Path, log: Log) -> list[str]:
    """CMake arguments with which `find_package(GTest)` succeeds. If need be, it is built into `prefix`."""
    if not shutil.which("cmake"):
        raise OrttuiError("The demo needs CMake and a C++ compiler, and cmake is not on the PATH.")
    if not (prefix / "ready").exists():
        with tempfile.TemporaryDirectory(prefix="orttui-") as name:
            scratch = Path(name)
            if _is_installed(scratch):
                return []
            log(b"GoogleTest is not installed; fetching and building it\n")
            source = _source_from_apt(scratch, log) or _source_from_release(scratch)
            options = [
                "-DBUILD_GMOCK=OFF",
                "-DCMAKE_CXX_STANDARD=17",
                "-Dgtest_force_shared_crt=ON",
                "-DCMAKE_BUILD_TYPE=Debug",
            ]
            steps = [
                ["cmake", "-S", str(source), "-B", "build", f"-DCMAKE_INSTALL_PREFIX={prefix}", *options],
                [
                    "cmake",
                    "--build",
                    "build",
                    "--config",
                    "Debug",
                    "--target",
                    "install",
                    "--parallel",
                    str(usable_cores()),
                ],
            ]
            if not run_steps(steps, scratch, log):
                raise OrttuiError(f"{source}: GoogleTest failed to build; its output is above.")
            (prefix / "ready").touch()
    return [f"-DCMAKE_PREFIX_PATH={prefix}"]
