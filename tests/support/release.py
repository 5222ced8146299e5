"""Runs orttui 1.0 from the project's git history, to write the files that its users have."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

RELEASE = "857a43f"


def run_release(folder, *arguments, cwd):
    """Unpacks it under `folder` and gives its exit status."""
    if not (folder / "orttui").exists():
        command = ["git", "archive", RELEASE, "orttui"]
        archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
        if archive.returncode:
            pytest.skip(f"this clone's history has no commit {RELEASE}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder)
    command = [sys.executable, "-m", "orttui", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env={**os.environ, "PYTHONPATH": str(folder)}, capture_output=True
    ).returncode
