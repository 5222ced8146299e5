"""Tells the files that came with a clone from those that the user has made."""

import os
import subprocess
from pathlib import Path


def is_tracked(file: Path) -> bool:
    """Whether git tracks the file that this path leads to."""
    file = Path(os.path.realpath(file.parent), file.name)
    # A clone can hold a folder that looks like a repository, with commands in its config, but it cannot hold a .git.
    top = next((folder for folder in file.parents if os.path.exists(folder / ".git")), None)  # noqa: PTH110
    if top is None:
        return False
    settings = ("-c", "core.fsmonitor=false", "-c", "safe.directory=*", "--literal-pathspecs")
    command = ["git", "-C", str(top), *settings, "ls-files", "--", str(file.relative_to(top))]
    try:
        return bool(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    except OSError:
        return False
