"""Runs the commands of docs/ci.md, with a small project and a stand-in for build.sh in place of ONNX Runtime."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from tests.support.command import ORTTUI

PAGE = (Path(__file__).parents[2] / "docs/ci.md").read_text()
BUILD_SCRIPT = """#!/bin/sh
case "$*" in
*--update*) cmake -S . -B build/Linux/Release -Donnxruntime_USE_CUDA=ON -Donnxruntime_CUDA_MINIMAL=ON ;;
*--test*) python3 -c 'from subprocess import run; run(["ctest", "-V"], cwd="build/Linux/Release", check=True)' ;;
esac
"""


def executable(path, text):
    path.write_text(text)
    path.chmod(0o755)


def test_the_pipeline_is_green_for_a_known_failure_and_red_for_a_new_one(zoo, fake_gpus, tmp_path):
    fake_gpus((9, 0))
    root = tmp_path / "onnxruntime"
    (root / ".orttui").mkdir(parents=True)
    (root / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(onnxruntime NONE)\nenable_testing()\n"
        f"add_test(NAME zoo COMMAND {zoo.program} --gtest_filter=*Script.*:Basic.Passes)\n"
    )
    (root / ".orttui/rules.toml").write_text('version = 1\n[[rule]]\nreason = "known"\nsignature = "no kernel"\n')
    executable(root / "build.sh", BUILD_SCRIPT)
    executable(tmp_path / "orttui", f'#!/bin/sh\nexec {shlex.join(ORTTUI)} "$@"\n')
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GITHUB_STEP_SUMMARY": "page.md"}

    def status(script):
        done = subprocess.run(["sh", "-ec", script], cwd=root, env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.returncode

    build, gate, shards, by_log, accept, strict = re.findall(r"(?s)```sh\n(.*?)```", PAGE)
    workflow = "\n".join(re.findall(r"(?m)^  run: (.*)", PAGE))
    zoo.script(A="fail no kernel")
    assert [status(script) for script in (build, gate, workflow, shards, strict, by_log)] == [0] * 6
    assert "CalledProcessError" in (root / "test.log").read_text()
    assert "1 xfail: known" in (root / "page.md").read_text()
    assert 'name="verdict"' not in (root / "strict.xml").read_text()

    zoo.script(B="value 41")
    assert status(gate) == 1
    assert json.loads((root / "report.json").read_text())["variant"] == "cuda-minimal"
    assert re.search(r"Script\.B.*is 41, not 0", (root / "report.md").read_text())
    assert status(accept) == 1  # the comparison shows the new failure
    assert [status(gate), status(by_log)] == [0, 0]
