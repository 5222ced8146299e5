"""What would spoil a run of this build on this machine."""

import os
import re
from pathlib import Path

from orttui.detect.build import Build
from orttui.detect.profile import Profile
from orttui.model.flags import Flags, is_on
from orttui.model.machine import Gpu, Problem
from orttui.system.programs import LIBRARY_PATH_VARIABLE, library_names

_ARCHITECTURE = re.compile(r"(\d+)(\d)([af]?)(-real|-virtual)?")


def gpu_vendor(profile: Profile, flags: Flags) -> str:
    """The maker of the GPUs that this build needs; empty for a CPU build."""
    for vendor, names in (("nvidia", profile.nvidia_flags), ("amd", profile.amd_flags)):
        if any(is_on(flags.get(name)) for name in names):
            return vendor
    return ""


def covers(architectures: str, capability: str) -> bool:
    """Whether code built for CMAKE_CUDA_ARCHITECTURES runs on a GPU. `native` and `all` count as yes."""
    words = [word for word in re.split(r"[;,\s]+", architectures.replace(".", "")) if word]
    if not words or not re.fullmatch(r"\d+\.\d+", capability):
        return True
    gpu = tuple(map(int, capability.split(".")))
    for word in words:
        if not (match := _ARCHITECTURE.fullmatch(word)):
            return True
        built = (int(match[1]), int(match[2]))
        if match[3] == "a":
            fits = gpu == built
        elif match[3] == "f" or match[4] == "-real":
            fits = gpu[0] == built[0] and gpu >= built
        else:
            fits = gpu >= built  # the driver compiles PTX for any later GPU
        if fits:
            return True
    return False


def _gpu_problems(build: Build, profile: Profile, gpus: list[Gpu]) -> list[Problem]:
    vendor = gpu_vendor(profile, build.flags)
    usable = [gpu for gpu in gpus if gpu.vendor == vendor]
    if vendor and not usable:
        hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
        kind, maker, tool = ("CUDA", "NVIDIA", "nvidia-smi") if vendor == "nvidia" else ("ROCm", "AMD", "rocm-smi")
        hint = f"Check the driver with {tool}." if hidden is None else f"CUDA_VISIBLE_DEVICES is {hidden!r}."
        return [Problem("no-gpu", f"This is a {kind} build, but no {maker} GPU is visible.", hint)]
    flag = next((name for name in profile.arch_flags if build.flags.get(name)), None)
    return [
        Problem(
            "architecture",
            f"{gpu.name} has compute capability {gpu.compute_capability}, "
            f"which {flag}={build.flags[flag]} does not cover.",
            f"Add the architecture {gpu.compute_capability.replace('.', '')} and rebuild.",
        )
        for gpu in usable
        if flag and vendor == "nvidia" and not covers(build.flags[flag], gpu.compute_capability)
    ]


def _library_problems(build: Build, profile: Profile) -> list[Problem]:
    folders = [
        build.binary_folder,
        *map(Path, filter(None, os.environ.get(LIBRARY_PATH_VARIABLE, "").split(os.pathsep))),
    ]
    needed = {stem: flag for flag, stems in profile.libraries.items() if is_on(build.flags.get(flag)) for stem in stems}
    return [
        Problem(
            "missing-library",
            f"The provider library {stem}, which {flag} needs, is missing from {build.binary_folder}.",
            f"Build the target {stem}.",
        )
        for stem, flag in needed.items()
        if not any(os.access(folder / name, os.R_OK) for folder in folders for name in library_names(stem))
    ]


def machine_problems(build: Build, profile: Profile, gpus: list[Gpu]) -> list[Problem]:
    return _gpu_problems(build, profile, gpus) + _library_problems(build, profile)
