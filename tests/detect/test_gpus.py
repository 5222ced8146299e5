import json
import subprocess
import sys
from pathlib import Path

import pytest

from orttui.detect.build import Build
from orttui.detect.cuda_order import in_cuda_order
from orttui.detect.gpus import parse_rocm_smi, visible
from orttui.detect.problems import covers, machine_problems
from orttui.detect.profile import load_profiles
from orttui.model.machine import Gpu

# The part of the driver's interface that orttui calls. It puts the device whose UUID is all 2s first.
DRIVER = """
#include <stdlib.h>
#include <string.h>
int cuInit(unsigned flags) { return getenv("CUDA_VISIBLE_DEVICES") ? 100 : 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int number) { *device = number; return 0; }
int cuDeviceGetUuid(char* uuid, int device) { memset(uuid, device ? 0x11 : 0x22, 16); return 0; }
"""


def kinds(done):
    return [problem["kind"] for problem in done.json["problems"]]


@pytest.mark.parametrize(
    ("built", "gpu", "covered"),
    [
        ("90", "9.0", True),
        ("90", "8.6", False),
        ("80", "9.0", True),
        ("80-real", "9.0", False),
        ("80-real", "8.6", True),
        ("90a", "10.0", False),
        ("75;120", "12.0", True),
        ("native", "7.0", True),
        ("", "7.0", True),
    ],
)
def test_architectures_cover_a_gpu(built, gpu, covered):
    assert covers(built, gpu) is covered


@pytest.mark.parametrize(
    ("setting", "indexes"),
    [(None, [0, 1]), ("", []), ("-1", []), ("1,0", [1, 0]), ("1,7,0", [1]), ("GPU-b", [1])],
)
def test_cuda_visible_devices(setting, indexes):
    gpus = [Gpu(0, "x", uuid="GPU-aa"), Gpu(1, "y", uuid="GPU-bb")]
    assert [gpu.index for gpu in visible(gpus, setting)] == indexes


def test_warns_of_a_gpu_that_the_build_does_not_cover(zoo, fake_gpus):
    fake_gpus((8, 6))
    zoo.configure("", "-Donnxruntime_USE_CUDA=ON", "-DCMAKE_CUDA_ARCHITECTURES=90", project="onnxruntime")
    done = zoo("detect", "--json")
    assert "architecture" in kinds(done)
    assert (done.json["gpus"][0]["compute_capability"], done.json["gpus"][0]["cuda"]) == ("8.6", "13.0")
    assert "no-gpu" in kinds(zoo("detect", "--json", CUDA_VISIBLE_DEVICES=""))


def test_reads_rocm_smi():
    card = {"Card Series": "MI300X", "VRAM Total Memory (B)": "100", "VRAM Total Used Memory (B)": "30"}
    (gpu,) = parse_rocm_smi("WARNING: idle\n" + json.dumps({"card0": card, "system": {"Driver version": "6.8"}}))
    assert (gpu.name, gpu.vendor, gpu.free_bytes, gpu.driver) == ("MI300X", "amd", 70, "6.8")


@pytest.mark.parametrize(
    ("profile", "flags", "gpu", "warned"),
    [
        ("generic", "CMAKE_CUDA_ARCHITECTURES=75", "9.0", False),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=75", "9.0", True),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=80", "8.6", False),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=75;80-virtual", "9.0", False),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=90-virtual", "12.0", False),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=120-real", "12.1", True),
        ("onnxruntime", "CMAKE_CUDA_ARCHITECTURES=native", "9.0", False),
        ("paddle", "CUDA_ARCH_NAME=Manual|CUDA_ARCH_BIN=75", "9.0", True),
        ("paddle", "CUDA_ARCH_BIN=7.5 8.6(8.0)", "8.9", False),
        ("paddle", "CUDA_ARCH_BIN=75 86(80)", "8.0", True),
        ("paddle", "CUDA_ARCH_BIN=75|NEW_RELEASE_JIT=ON", "9.0", False),
        ("paddle", "CUDA_ARCH_NAME=Turing", "8.0", True),
        ("paddle", "CUDA_ARCH_NAME=Auto|CUDA_gpu_detect_output=8.6 ", "9.0", True),
        ("paddle", "CUDA_ARCH_NAME=Auto", "9.0", False),
        ("paddle", "CUDA_ARCH_NAME=Hopper|CMAKE_CUDA_ARCHITECTURES=52", "9.0", False),
    ],
)
def test_each_project_reads_architectures_as_its_cmake_does(profile, flags, gpu, warned):
    chosen = load_profiles()[profile]
    given = dict(flag.split("=") for flag in flags.split("|")) | {chosen.nvidia_flags[0]: "ON"}
    problems = machine_problems(Build(Path(), "", given, frozenset()), chosen, [Gpu(0, "x", compute_capability=gpu)])
    assert ("architecture" in [problem.kind for problem in problems]) is warned


@pytest.mark.parametrize(("order", "first"), [("FASTEST_FIRST", "9.0"), ("PCI_BUS_ID", "7.5")])
def test_a_visible_index_counts_in_cudas_order(zoo, fake_gpus, order, first):
    fake_gpus((7, 5), (9, 0))
    (gpu,) = zoo("detect", "--json", CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER=order).json["gpus"]
    assert (gpu["index"], gpu["compute_capability"]) == (0, first)


@pytest.mark.skipif(sys.platform != "linux", reason="builds a stand-in for libcuda.so.1")
def test_the_drivers_order_wins_over_the_guess(tmp_path, monkeypatch):
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=DRIVER.encode(), check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    one, two = ("GPU-" + "-".join(digit * size for size in (8, 4, 4, 4, 12)) for digit in "12")
    gpus = [Gpu(0, "L4", uuid=one, compute_capability="8.9"), Gpu(1, "A100", uuid=two, compute_capability="8.0")]
    assert [(gpu.index, gpu.name) for gpu in in_cuda_order(gpus, None)] == [(0, "A100"), (1, "L4")]
