"""Where orttui keeps its own files. ORTTUI_HOME moves all of them."""

import contextlib
import hashlib
import os
from functools import cache
from pathlib import Path

import platformdirs


def _folder(kind: str, default: Path) -> Path:
    home = os.environ.get("ORTTUI_HOME")
    return Path(home).absolute() / kind if home else default


@cache
def _private(folder: Path) -> Path:
    """Tests' variables, arguments and output can hold tokens. Closing the top folder covers older files too."""
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (mode := folder.stat().st_mode) & 0o077:
            folder.chmod(mode & 0o700)
    return folder


def config_folder() -> Path:
    return _folder("config", platformdirs.user_config_path("orttui", appauthor=False))


def cache_folder() -> Path:
    """Holds only what can be made again."""
    return _private(_folder("cache", platformdirs.user_cache_path("orttui", appauthor=False)))


def state_folder() -> Path:
    return _private(_folder("state", platformdirs.user_state_path("orttui", appauthor=False)))


def digest(*parts: object) -> str:
    """A short name that is safe in any file system."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
