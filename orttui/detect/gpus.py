"""The GPUs that a test would see. Having none, or no driver, is normal."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import pynvml

from orttui.detect.cuda_order import in_cuda_order
from orttui.model.machine import Gpu

T = TypeVar("T")


@cache
def _nvml_started() -> bool:
    """NVML stays open, since starting it can take seconds and the screen asks again and again."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    return True


def _nvidia_gpus() -> list[Gpu]:
    def ask(query: Callable[..., T], *arguments: object) -> T | None:
        try:
            return query(*arguments)
        except pynvml.NVMLError:  # some devices don't answer every query
            return None

    if not _nvml_started():
        return []
    driver = ask(pynvml.nvmlSystemGetDriverVersion) or ""
    cuda = ask(pynvml.nvmlSystemGetCudaDriverVersion)
    gpus = []
    for index in range(ask(pynvml.nvmlDeviceGetCount) or 0):
        if (handle := ask(pynvml.nvmlDeviceGetHandleByIndex, index)) is None:
            continue
        memory = ask(pynvml.nvmlDeviceGetMemoryInfo, handle)
        capability = ask(pynvml.nvmlDeviceGetCudaComputeCapability, handle)
        gpus.append(
            Gpu(
                index=index,
                name=ask(pynvml.nvmlDeviceGetName, handle) or "NVIDIA GPU",
                uuid=ask(pynvml.nvmlDeviceGetUUID, handle) or "",
                compute_capability=".".join(map(str, capability or ())),
                driver=driver,
                cuda=f"{cuda // 1000}.{cuda % 1000 // 10}" if cuda else "",
                free_bytes=memory.free if memory else None,
                total_bytes=memory.total if memory else None,
            )
        )
    return gpus


def parse_rocm_smi(text: str) -> list[Gpu]:
    document: dict[str, dict[str, Any]] = json.loads(text[text.find("{") :])
    gpus: list[Gpu] = []
    for key, card in document.items():
        if key.startswith("card"):
            fields = {name.lower(): str(value) for name, value in card.items()}
            total, used = (fields.get(f"vram total {part}memory (b)", "") for part in ("", "used "))
            gpus.append(
                Gpu(
                    index=len(gpus),
                    name=fields.get("card series") or fields.get("card model") or "AMD GPU",
                    vendor="amd",
                    compute_capability=fields.get("gfx version", ""),
                    driver=document.get("system", {}).get("Driver version", ""),
                    free_bytes=int(total) - int(used) if total.isdecimal() and used.isdecimal() else None,
                    total_bytes=int(total) if total.isdecimal() else None,
                )
            )
    return gpus


def _amd_gpus() -> list[Gpu]:
    if tool := shutil.which("rocm-smi") or shutil.which("rocm-smi", path="/opt/rocm/bin"):
        command = [tool, "--showproductname", "--showmeminfo", "vram", "--showdriverversion", "--json"]
        with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, AttributeError):
            return parse_rocm_smi(subprocess.run(command, capture_output=True, text=True, timeout=5).stdout)
    return []


def visible(gpus: list[Gpu], setting: str | None) -> list[Gpu]:
    """CUDA's reading of CUDA_VISIBLE_DEVICES: indexes or UUID prefixes, up to the first invalid one."""
    if setting is None:
        return gpus
    chosen: list[Gpu] = []
    for word in map(str.strip, setting.split(",")):
        if word.startswith("MIG-"):
            # NVML lists the card and not its slice; a process sees one slice only.
            return chosen or [
                Gpu(0, gpu.name, uuid=word, compute_capability=gpu.compute_capability) for gpu in gpus[:1]
            ]
        found = [
            gpu for gpu in gpus if word == str(gpu.index) or (word.startswith("GPU-") and gpu.uuid.startswith(word))
        ]
        if len(found) != 1:
            break
        if found[0] in chosen:
            return []
        chosen += found
    return chosen


def find_gpus(environment: Mapping[str, str] = os.environ) -> list[Gpu]:
    cuda = environment.get("CUDA_VISIBLE_DEVICES")
    amd = visible(_amd_gpus(), environment.get("ROCR_VISIBLE_DEVICES"))
    renumbered = [replace(gpu, index=index) for index, gpu in enumerate(amd)]
    nvidia = in_cuda_order(_nvidia_gpus(), environment.get("CUDA_DEVICE_ORDER"))
    return visible(nvidia, cuda) + visible(renumbered, environment.get("HIP_VISIBLE_DEVICES", cuda))


def pinning(gpu: Gpu) -> dict[str, str]:
    """The variables that make this the only GPU a process sees."""
    if gpu.vendor == "amd":
        return {"HIP_VISIBLE_DEVICES": str(gpu.index)}
    return {"CUDA_VISIBLE_DEVICES": gpu.uuid or str(gpu.index)}
