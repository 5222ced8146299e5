"""One configured build: a folder and, for multi-config generators, one of its configurations."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from orttui.detect.cmake_cache import CACHE_NAME, read_cache
from orttui.detect.sanitizers import sanitizer_flags
from orttui.system.files import modified_ns


@dataclass(frozen=True, eq=False)
class Build:
    """A build folder, with the flags of its CMake cache."""

    folder: Path
    config: str
    flags: dict[str, str]
    options: frozenset[str]
    """The flags that are switches, or that the user gave with -D."""

    @property
    def multi_config(self) -> bool:
        return bool(_configurations(self.flags))

    @property
    def other_configs(self) -> list[str]:
        return [name for name in _configurations(self.flags) if name != self.config]

    @property
    def binary_folder(self) -> Path:
        return self.folder / self.config if self.multi_config else self.folder

    @property
    def configured_in(self) -> Path:
        """Differs from `folder` once the build has been moved or copied."""
        return Path(self.flags.get("CMAKE_CACHEFILE_DIR") or self.folder)

    @property
    def key(self) -> str:
        return str(self.binary_folder)

    @property
    def modified(self) -> int:
        paths = [self.folder / CACHE_NAME, self.folder / ".ninja_log", self.binary_folder]
        return max(modified_ns(path) for path in paths)

    def tool(self, name: str) -> str | None:
        """The cmake or ctest that configured this build, else the one on the PATH."""
        recorded = self.flags.get({"cmake": "CMAKE_COMMAND", "ctest": "CMAKE_CTEST_COMMAND"}[name])
        return (recorded and shutil.which(recorded)) or shutil.which(name)


def _configurations(flags: dict[str, str]) -> list[str]:
    generator = flags.get("CMAKE_GENERATOR", "")
    if generator.endswith("Makefiles") or generator == "Ninja":
        return []  # some projects set the list whatever the generator
    return [name for name in flags.get("CMAKE_CONFIGURATION_TYPES", "").split(";") if name]


def builds_in(folder: Path, config: str | None = None) -> list[Build]:
    """One build, or one for each configuration that has been built."""
    entries = read_cache(folder)
    flags = {name: value for name, (_, value) in entries.items()}
    options = frozenset(name for name, (kind, _) in entries.items() if kind in ("BOOL", "UNINITIALIZED"))
    configs = _configurations(flags)
    if not configs:
        return [Build(folder, flags.get("CMAKE_BUILD_TYPE", ""), flags, options)]
    chosen = (
        [name for name in configs if config and name.lower() == config.lower()]
        or [name for name in configs if any(_has_files(place) for place in _config_folders(folder, name))]
        or [name for name in configs if name == folder.name]
        or configs[:1]
    )
    # No flag says which configuration is meant, and each has compiler flags of its own.
    return [Build(folder, name, flags | sanitizer_flags(flags, name), options) for name in chosen]


def _config_folders(folder: Path, config: str) -> list[Path]:
    return [folder / config, *folder.glob(f"*/{config}")]


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and any(path.is_file() for path in folder.iterdir())
