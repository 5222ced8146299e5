"""What git knows of the source tree."""

import os
import subprocess
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.text import decode, one_line


def _git(root: Path, *arguments: str) -> str:
    # A folder of a clone can look like a bare repository, with commands in its config.
    command = ["git", "-C", str(root), "-c", "safe.bareRepository=explicit", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise OrttuiError(f"{root}: cannot run git: {error.strerror}") from error
    if done.returncode:
        raise OrttuiError(f"{root}: git can't tell what changed: {one_line(decode(done.stderr), 200)}")
    return os.fsdecode(done.stdout)


def changed_files(root: Path, revision: str) -> list[Path]:
    """Files that differ from the revision, untracked ones too, relative to the root. A rename gives both names."""
    names = _git(root, "ls-files", "--others", "--exclude-standard", "-z")
    names += _git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", "--end-of-options", revision, "--")
    files = [Path(name) for name in names.split("\0") if name]
    builds = [file.parent for file in files if file.name == "CMakeCache.txt" and file.parent.parts]
    return [file for file in files if not any(map(file.is_relative_to, builds))]


def commit_of(root: Path) -> str:
    """Empty outside a checkout."""
    try:
        return _git(root, "rev-parse", "--verify", "HEAD").strip()
    except OrttuiError:
        return ""
