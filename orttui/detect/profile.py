"""Project profiles: TOML data that names a project's variants and habits."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orttui.model.errors import OrttuiError, near_matches
from orttui.model.flags import Flags, is_on
from orttui.system.folders import config_folder
from orttui.system.toml_file import Kinds, TomlFile

SHIPPED = Path(__file__).with_name("profiles")
PROJECT_FOLDER = ".orttui"
GENERIC = "generic"

_TEXTS = ("title", "cmake_folder", "flag_prefix")
_LISTS = ("projects", "markers", "key_flags", "nvidia_flags", "amd_flags", "seed_variables", "arch_flags")
_KEYS: Kinds = {
    **dict.fromkeys(_TEXTS, str),
    **dict.fromkeys(_LISTS, list),
    "defaults": dict,
    "libraries": dict,
    "variant": list,
}


@dataclass(frozen=True)
class Variant:
    name: str
    flags: Flags
    """What a build must have set to get this name."""
    also: Flags = field(default_factory=dict)
    """What the project's build script usually sets with them."""

    def matches(self, flags: Flags) -> bool:
        return all(
            is_on(flags.get(name)) == (wanted == "ON") if wanted in ("ON", "OFF") else flags.get(name) == wanted
            for name, wanted in self.flags.items()
        )


@dataclass
class Profile:
    name: str
    folders: list[Path] = field(default_factory=list)
    """Every folder that adds to this profile, the lowest precedence first."""
    title: str = ""
    cmake_folder: str = "."
    flag_prefix: str = ""
    projects: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    key_flags: tuple[str, ...] = ()
    nvidia_flags: tuple[str, ...] = ()
    amd_flags: tuple[str, ...] = ()
    arch_flags: tuple[str, ...] = ("CMAKE_CUDA_ARCHITECTURES",)
    seed_variables: tuple[str, ...] = ("ORT_TEST_RANDOM_SEED_VALUE",)
    defaults: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, tuple[str, ...]] = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)

    def files(self, name: str) -> list[Path]:
        """The profile's files of this name, the lowest precedence first."""
        return [folder / name for folder in self.folders if (folder / name).is_file()]

    def variant_of(self, flags: Flags) -> str:
        return next((variant.name for variant in self.variants if variant.matches(flags)), "default")

    def flags_of(self, name: str) -> dict[str, str]:
        """The flags of a variant that is not built here."""
        for variant in self.variants:
            if variant.name == name:
                return {**self.defaults, **variant.also, **variant.flags}
        known = [variant.name for variant in self.variants]
        raise OrttuiError(
            f"{self.title} has no variant {name!r}.{near_matches(name, known)} It has: {', '.join(known)}."
        )


def _flag_values(table: dict[str, Any]) -> dict[str, str]:
    return {
        name: ("ON" if value else "OFF") if isinstance(value, bool) else str(value) for name, value in table.items()
    }


def _extend(profile: Profile, file: TomlFile) -> None:
    file.check(file.data, _KEYS)
    for key in _TEXTS:
        setattr(profile, key, file.data.get(key, getattr(profile, key)))
    for key in _LISTS:
        setattr(profile, key, tuple(dict.fromkeys(getattr(profile, key) + file.strings(file.data, key))))
    profile.defaults |= _flag_values(file.data.get("defaults", {}))
    libraries = file.data.get("libraries", {})
    profile.libraries |= {flag: file.strings(libraries, flag) for flag in libraries}
    added = []
    for table, line in file.tables("variant"):
        file.check(table, {"name": str, "flags": dict, "also": dict}, line, required=("name",))
        if not table["name"].replace("-", "").replace("_", "").isalnum():
            raise file.error(line, "a variant's name may hold only letters, digits, - and _")
        added.append(Variant(table["name"], _flag_values(table.get("flags", {})), _flag_values(table.get("also", {}))))
    # The first match names a build, so users' variants go before the shipped ones.
    names = {variant.name for variant in added}
    profile.variants = added + [variant for variant in profile.variants if variant.name not in names]


def load_profiles(root: Path | None = None) -> dict[str, Profile]:
    """The shipped profiles, extended by the user's and then by those of the project at `root`."""
    parents = [SHIPPED, config_folder() / "profiles"]
    if root:
        parents.append(root / PROJECT_FOLDER / "profiles")
    profiles: dict[str, Profile] = {}
    for parent in parents:
        for folder in sorted(path for path in parent.glob("*") if path.is_dir()):
            profile = profiles.setdefault(folder.name, Profile(folder.name, title=folder.name))
            profile.folders.append(folder)
            if (folder / "profile.toml").is_file():
                _extend(profile, TomlFile(folder / "profile.toml"))
    return profiles
