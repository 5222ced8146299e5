"""Runs an earlier release of orttui from the project's git history, to write the files that its users have."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

FIRST, SECOND = "857a43f", "93c2db5"


def run_release(folder, *arguments, cwd, release=FIRST):
    """Unpacks it under `folder`, and gives the finished process."""
    if not (folder / "orttui").exists():
        command = ["git", "archive", release, "orttui"]
        archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
        if archive.returncode:
            pytest.skip(f"this clone's history has no commit {release}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder)
    command = [sys.executable, "-m", "orttui", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env={**os.environ, "PYTHONPATH": str(folder)}, capture_output=True)
