"""The part of pynvml that orttui calls, for machines with no GPU."""

import os
from types import SimpleNamespace

CAPABILITIES = []


class NVMLError(Exception):
    pass


_ANSWERS = {
    "nvmlInit": lambda: None,
    "nvmlSystemGetDriverVersion": lambda: "580.1",
    "nvmlSystemGetCudaDriverVersion": lambda: 13000,
    "nvmlDeviceGetCount": lambda: len(CAPABILITIES),
    "nvmlDeviceGetHandleByIndex": lambda index: index,
    "nvmlDeviceGetName": lambda index: f"Pretend GPU {index}",
    "nvmlDeviceGetUUID": lambda index: f"GPU-{index}abc",
    "nvmlDeviceGetCudaComputeCapability": lambda index: CAPABILITIES[index],
    "nvmlDeviceGetMemoryInfo": lambda index: SimpleNamespace(
        free=int(os.environ.get("FAKE_FREE_GIB", 3)) << 30, total=4 << 30
    ),
}
globals().update(_ANSWERS)
