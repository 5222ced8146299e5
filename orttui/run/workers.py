"""How many processes run at once, and how many threads each gets."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from orttui.detect.profile import Profile
from orttui.model.machine import Gpu
from orttui.model.options import RunOptions

_MOST_WORKERS = 8
# Each process then starts a thread for every core, and more processes only get in each other's way.
_MOST_WORKERS_WITHOUT_LIMIT = 4
# With one thread ORT has no pool, and its threaded code would go untested.
_FEWEST_THREADS = 2


class Workers(NamedTuple):
    """The share of the machine that a run takes."""

    gpus: tuple[Gpu | None, ...]
    """One entry a worker, with the GPU that it is held to, if any."""
    threads: int = 0
    """The thread limit of a process that runs beside others; 0 for none."""

    @property
    def number(self) -> int:
        return len(self.gpus)


def free_thread_variables(variables: Sequence[str], options: RunOptions) -> list[str]:
    """A variable that the user has set stays."""
    return [name for name in variables if name not in os.environ and name not in options.environment]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


def _ignores_thread_limit(profile: Profile, version: str) -> bool:
    return bool(version) and _numbers(version) < _numbers(profile.thread_variables_since)


def _places_on(gpus: Sequence[Gpu], mebibytes: int) -> list[Gpu]:
    """As many on each GPU as fit, and those of different GPUs in turn. One that is full is used only if all are."""
    if not mebibytes:
        return list(gpus)
    room = {gpu: 1 if gpu.free_bytes is None else gpu.free_bytes // (mebibytes << 20) for gpu in gpus}
    places = [gpu for turn in range(max(room.values(), default=0)) for gpu in gpus if turn < room[gpu]]
    return places or sorted(gpus, key=lambda gpu: gpu.free_bytes or 0)[-1:]


def choose_workers(
    profile: Profile, version: str, options: RunOptions, cores: int, gpus: Sequence[Gpu] | None
) -> Workers:
    """`version` is the project's, and `gpus` is None for a build that needs none."""
    ignores_limit = _ignores_thread_limit(profile, version)
    places = _places_on(gpus or (), profile.gpu_memory_per_worker_mb)
    if options.jobs:
        number = options.jobs
    elif gpus is None:
        number = min(cores, _MOST_WORKERS_WITHOUT_LIMIT if ignores_limit else _MOST_WORKERS)
    elif not profile.gpu_memory_per_worker_mb:
        number = max(len(places), 1)
    else:
        number = min(max(len(places), 1), cores, _MOST_WORKERS_WITHOUT_LIMIT if ignores_limit else cores)
    is_limited = number > 1 and not ignores_limit and free_thread_variables(profile.thread_variables, options)
    threads = max(cores // number, _FEWEST_THREADS) if is_limited else 0
    if len(gpus or ()) < 2:
        return Workers((None,) * number, threads)
    return Workers(tuple(places[worker % len(places)] for worker in range(number)), threads)
