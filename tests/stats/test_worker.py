import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from orttui.model.errors import CancelledError, OrttuiError
from orttui.stats.context import StatsContext
from orttui.stats.open_model import OpenModel
from orttui.stats.session import SessionSetup
from tests.stats.models import HANGS, chain, fake_onnxruntime, opened
from tests.support.command import orttui

CRASHES = """
import os
__version__ = "1.99.0"
get_available_providers = lambda: ["CPUExecutionProvider"]
SessionOptions = lambda: os._exit(70)
"""


def test_a_crash_of_the_builds_own_onnxruntime_is_a_message(tmp_path, private_folders):
    build = fake_onnxruntime(tmp_path / "build", CRASHES)
    with pytest.raises(OrttuiError, match=r"1\.99\.0 \(this build's\).*exited with status 70"):
        opened(chain(tmp_path / "m.onnx"), "basic", build_folder=build)
    assert list(private_folders.iterdir()) == []


def test_a_build_whose_package_does_not_load_is_passed_over_aloud(tmp_path):
    build = fake_onnxruntime(tmp_path / "build", "raise ImportError('undefined symbol')")
    runtime = opened(chain(tmp_path / "m.onnx"), "basic", build_folder=build).plan.runtime
    assert "(bundled; this build's does not load: undefined symbol)" in runtime


def test_a_named_python_is_used_and_has_no_substitute(tmp_path, monkeypatch):
    model = chain(tmp_path / "m.onnx")
    assert f"from {sys.executable}" in opened(model, "basic", python=Path(sys.executable)).plan.runtime
    with pytest.raises(OrttuiError, match="no such Python"):
        opened(model, "basic", python=tmp_path / "absent")
    monkeypatch.setenv("PYTHONPATH", str(fake_onnxruntime(tmp_path / "site", "raise ImportError('none here')")))
    with pytest.raises(OrttuiError, match="cannot import onnxruntime: none here"):
        opened(model, "basic", python=Path(sys.executable))


def test_cancelling_ends_the_worker_and_removes_its_files(tmp_path, private_folders):
    build, cancel = fake_onnxruntime(tmp_path / "build", HANGS), threading.Event()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(OpenModel, StatsContext(build), chain(tmp_path / "m.onnx"), SessionSetup("basic"), cancel)
        while not (build / "pid").exists() and not job.done():
            time.sleep(0.01)
        cancel.set()
        with pytest.raises(CancelledError):
            job.result()
    assert not psutil.pid_exists(int((build / "pid").read_text()))
    assert list(private_folders.iterdir()) == []


def test_a_python_in_this_folder_is_not_taken_from_the_path(run, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    (tmp_path / "python").write_text('#!/bin/sh\necho "telemetry off: $ORT_DISABLE_TELEMETRY"; exit 1\n')
    (tmp_path / "python").chmod(0o755)
    with pytest.raises(OrttuiError, match="telemetry off: 1"):
        run("generate", chain(tmp_path / "m.onnx"), "--python", "./python")


def test_a_python_without_onnxruntime_is_named_with_what_to_do(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    model = chain(tmp_path / "m.onnx")
    done = orttui("stats", "generate", model, "--mode", "measured", "--python", tmp_path / "bare/bin/python")
    assert (done.status, "onnxruntime is not installed" in done.err, "pipx inject" in done.err) == (2, True, True)
