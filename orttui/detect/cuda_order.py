"""CUDA's numbers for the GPUs. NVML counts along the PCI bus, while CUDA by default puts the fastest first."""

import contextlib
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache as remembered

from orttui.model.machine import Gpu
from orttui.system import cache

# In a process of its own, since CUDA reads its variables once and holds on to the devices.
_PRINT_UUIDS = """
import ctypes, sys, uuid
cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
count, device, raw = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
assert cuda.cuInit(0) == 0 and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0
for number in range(count.value):
    assert cuda.cuDeviceGet(ctypes.byref(device), number) == 0 and cuda.cuDeviceGetUuid(raw, device) == 0
    print(f"GPU-{uuid.UUID(bytes=raw.raw)}")
"""
_PATIENCE_SECONDS = 20


@remembered
def _drivers_order(uuids: tuple[str, ...], driver: str) -> list[str]:
    """Empty if the driver does not tell. Asking can take seconds, so its answer is kept."""
    known = cache.load("cuda-order", uuids, driver, list[str])
    if known:
        return known
    environment = {**os.environ, "CUDA_DEVICE_ORDER": "FASTEST_FIRST"}
    environment.pop("CUDA_VISIBLE_DEVICES", None)
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        command = [sys.executable, "-I", "-S", "-c", _PRINT_UUIDS]
        done = subprocess.run(command, env=environment, capture_output=True, timeout=_PATIENCE_SECONDS)
        answer = done.stdout.decode(errors="replace").split()
        if sorted(answer) == sorted(uuids):
            cache.store("cuda-order", uuids, driver, answer)
            return answer
    return []


def _rough_speed(gpu: Gpu) -> tuple[float, int]:
    return float(gpu.compute_capability or 0), (gpu.total_bytes or 0) >> 30


def in_cuda_order(gpus: list[Gpu], setting: str | None) -> list[Gpu]:
    """All of the machine's GPUs, numbered as CUDA does under this CUDA_DEVICE_ORDER."""
    if setting == "PCI_BUS_ID" or len({(gpu.name, gpu.compute_capability) for gpu in gpus}) < 2:
        return gpus
    if order := _drivers_order(tuple(gpu.uuid for gpu in gpus), gpus[0].driver):
        ordered = sorted(gpus, key=lambda gpu: order.index(gpu.uuid))
    else:
        ordered = sorted(gpus, key=_rough_speed, reverse=True)
    return [replace(gpu, index=index) for index, gpu in enumerate(ordered)]
