"""The demo in a fixed state, and the keys that lead to each screen. Snapshots and screenshots share them."""

import contextlib
import sqlite3
import time

from tests.support.command import orttui

STEADY_ENVIRONMENT = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": "", "TZ": "UTC"}
SCENES = {
    "tests": [],
    "suite": ["g", "j"],
    "source": ["slash", *"disabled", "escape", "G"],
    "causes": ["c"],
    "output": ["z"],
    "help": ["question_mark"],
    "flags": ["F", *"DEMO_USE"],
    "options": ["O"],
    "builds": ["B"],
    "history": ["H"],
    "compare": ["C", "enter"],
    "record": ["slash", *"Session*", "escape", "E"],
    "report": ["H", "enter"],
    "matrix": ["m", "d", "j", "j"],
    "stats": ["s"],
}


def run_the_demo(demo, home, *, steady_times):
    """Two real runs. For snapshots, their clock readings are then replaced with fixed ones."""
    build = demo / "build/cuda-minimal"
    for text in ("Activation*", ""):
        orttui("run", build, "--seed", 42, "--filter", text)
    time.tzset()
    for path in home.glob("state/builds/*/history.sqlite") if steady_times else ():
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript("UPDATE runs SET started = 0; UPDATE results SET ms = 1; UPDATE latest SET ms = 1;")
    return build
