"""What would spoil a run of this build on this machine."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from orttui.detect.build import Build
from orttui.detect.profile import Profile, expand_flags
from orttui.model.flags import Flags, is_on
from orttui.model.machine import Gpu, Problem
from orttui.system.programs import LIBRARY_PATH_VARIABLE, library_names

_ARCHITECTURE = re.compile(r"(\d+)(\d)([af]?)(-real|-virtual)?")
_CMAKES_FLAG = "CMAKE_CUDA_ARCHITECTURES"


def gpu_vendor(profile: Profile, flags: Flags) -> str:
    """The maker of the GPUs that this build needs; empty for a CPU build."""
    for vendor, names in (("nvidia", profile.nvidia_flags), ("amd", profile.amd_flags)):
        if any(is_on(flags.get(name)) for name in names):
            return vendor
    return ""


def covers(architectures: str, capability: str, *, ptx: bool = True, exact: Collection[str] = ()) -> bool:
    """Whether code built for a list like CMAKE_CUDA_ARCHITECTURES runs on a GPU. `native` and `all` count as yes."""
    # In Paddle's 86(80), the second number is only what the first is compiled from.
    words = re.findall(r"[^;,\s]+", re.sub(r"\.|\([\d.]*\)", "", architectures))
    if not words or not re.fullmatch(r"\d+\.\d+", capability):
        return True
    gpu = tuple(map(int, capability.split(".")))
    for word in words:
        if not (match := _ARCHITECTURE.fullmatch(word)):
            return True
        major, minor, suffix, kind = match.groups()
        built = (int(major), int(minor))
        if suffix == "a" or (not suffix and kind != "-virtual" and major + minor in exact):
            fits = gpu == built
        elif suffix == "f" or kind == "-real" or not (kind or ptx):
            fits = gpu[0] == built[0] and gpu >= built
        else:
            fits = gpu >= built  # the driver compiles PTX for any later GPU
        if fits:
            return True
    return False


def _architecture_problems(flags: Flags, profile: Profile, gpus: list[Gpu]) -> list[Problem]:
    flag = next((name for name in profile.arch_flags or (_CMAKES_FLAG,) if flags.get(name)), None)
    if flag is None:
        return []
    habit = profile.architectures
    built = expand_flags(habit.names.get(flags[flag], flags[flag]), flags) or ""
    ptx = habit.ptx or is_on(flags.get(habit.ptx_flag))
    setting = f"{flag}={flags[flag]}" if built == flags[flag] else f"{flag}={flags[flag]} ({built.strip()})"
    problems = []
    for gpu in gpus:
        if not covers(built, gpu.compute_capability, ptx=ptx, exact=habit.exact):
            message = f"{gpu.name} has compute capability {gpu.compute_capability}, which {setting} does not cover"
            if covers(built, gpu.compute_capability):
                message += f": {profile.title} builds it without PTX"
            hint = f"Add the architecture {gpu.compute_capability.replace('.', '')} and rebuild."
            problems.append(Problem("architecture", f"{message}.", hint))
    return list(dict.fromkeys(problems))


def _gpu_problems(build: Build, profile: Profile, gpus: list[Gpu]) -> list[Problem]:
    vendor = gpu_vendor(profile, build.flags)
    usable = [gpu for gpu in gpus if gpu.vendor == vendor]
    if vendor and not usable:
        hidden = os.environ.get("CUDA_VISIBLE_DEVICES")
        kind, maker, tool = ("CUDA", "NVIDIA", "nvidia-smi") if vendor == "nvidia" else ("ROCm", "AMD", "rocm-smi")
        hint = f"Check the driver with {tool}." if hidden is None else f"CUDA_VISIBLE_DEVICES is {hidden!r}."
        return [Problem("no-gpu", f"This is a {kind} build, but no {maker} GPU is visible.", hint)]
    return _architecture_problems(build.flags, profile, usable) if vendor == "nvidia" else []


def _library_problems(build: Build, profile: Profile) -> list[Problem]:
    environment = {**os.environ, **profile.test_environment(build.flags, build.binary_folder)}
    search_path = environment.get(LIBRARY_PATH_VARIABLE, "")
    folders = [build.binary_folder, *map(Path, filter(None, search_path.split(os.pathsep)))]
    return [
        Problem(
            "missing-library",
            f"The provider library {stem}, which {flag} needs, is missing from {build.binary_folder}.",
            f"Build the target {target}.",
        )
        for target, stem, flag, _ in profile.needed_libraries(build.flags)
        if not any(os.access(folder / name, os.R_OK) for folder in folders for name in library_names(stem))
    ]


def machine_problems(build: Build, profile: Profile, gpus: list[Gpu]) -> list[Problem]:
    return _gpu_problems(build, profile, gpus) + _library_problems(build, profile)
