"""Times commands side by side, taking turns so that a slow moment hits all of them."""

import os
import statistics
import subprocess
import time


def wall_seconds(*commands, cwd=None, **environment):
    """Until all of the commands, started together, have ended."""
    started = time.perf_counter()
    options = {
        "cwd": cwd,
        "env": {**os.environ, **environment},
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    statuses = [
        process.wait() for process in [subprocess.Popen(list(map(str, command)), **options) for command in commands]
    ]
    assert max(statuses) < 2, statuses
    return time.perf_counter() - started


def side_by_side(title, contenders, rounds):
    """Prints each contender's median, and its ratio to the first one's."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, measure in contenders.items():
            times[name].append(measure())
    medians = {name: statistics.median(values) for name, values in times.items()}
    print(f"{title} (median of {rounds})")
    for name, median in medians.items():
        spread = f"{min(times[name]):.3f} to {max(times[name]):.3f}"
        print(f"  {name:<34}{median:8.3f} s  {median / next(iter(medians.values())):6.2f}x  ({spread})", flush=True)
    return medians
