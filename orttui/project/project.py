"""A project on disk: its profile, its settings and its expectations."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orttui.detect.locate import Location
from orttui.detect.profile import GENERIC, PROJECT_FOLDER, SHIPPED, Profile, load_profiles
from orttui.detect.settings import Settings, load_settings
from orttui.detect.tracked import is_tracked
from orttui.expect.baseline import Baseline
from orttui.expect.reference import Reference
from orttui.expect.rules import Rules, load_rules
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.text import one_line
from orttui.project.checkout_facts import facts_of
from orttui.source.tree import SourceTree, guess_profile_name
from orttui.system.files import read_text
from orttui.system.folders import config_folder


@dataclass
class Project:
    """A source tree, or whatever of it is here, with the files that configure orttui for it."""

    root: Path | None
    home: Path
    """The folder that holds `.orttui`: the source root, where there is one."""
    profile: Profile
    settings: Settings
    lists_file: Path | None = None

    def relative(self, file: Path) -> Path:
        """Programs know their sources by the path at compile time, so only the part below the root is sure."""
        full = file.resolve()
        return full.relative_to(self.home) if full.exists() and full.is_relative_to(self.home) else file

    @property
    def version(self) -> str:
        """As ORT's source tree states it; else empty."""
        file = self.home / "VERSION_NUMBER"
        return one_line(read_text(file), 40) if file.is_file() else ""

    def rules(self) -> Rules:
        own = (config_folder() / "rules.toml", self.home / PROJECT_FOLDER / "rules.toml")
        paths = [
            SHIPPED / GENERIC / "rules.toml",
            *self.profile.files("rules.toml"),
            *filter(Path.exists, own),
        ]
        return load_rules(dict.fromkeys(paths), self._recorded_runs, self.root)

    def baseline_path(self, variant: str) -> Path:
        return self.home / PROJECT_FOLDER / "baselines" / f"{variant}.toml"

    def baseline(self, variant: str, path: Path | None = None) -> Baseline:
        return Baseline(path or self.baseline_path(variant), variant, self.version)

    def reference(self, variant: str) -> Reference:
        return Reference(variant, self.profile.folders, self.version)

    def _recorded_runs(self, variant: str) -> list[Baseline]:
        own = self.baseline(variant)
        return [own] if own.whole_run else [own, *self.reference(variant).predicting]

    @cached_property
    def source(self) -> SourceTree | None:
        path = self.lists_file or self.root
        return SourceTree(path, self.profile) if path else None


def _recognise(location: Location, profiles: Mapping[str, Profile]) -> str | None:
    flags = location.build.flags if location.build else {}
    for profile in reversed(list(profiles.values())):
        if flags.get("CMAKE_PROJECT_NAME", "").lower() in map(str.lower, profile.projects):
            return profile.name
        if location.root and any((location.root / marker).exists() for marker in profile.markers):
            return profile.name
        if location.executable and not flags and location.executable.name.startswith(profile.projects):
            return profile.name
    if location.root and not location.build:
        lists = location.lists_file or location.root / "CMakeLists.txt"
        return guess_profile_name(lists, profiles) if lists.is_file() else None
    return None


def open_project(location: Location, profile_name: str = "", variant: str = "") -> Project:
    """Where nothing else tells the profile, the name of a variant may."""
    home = (
        location.root
        or (location.build and location.build.folder)
        or (location.executable and location.executable.parent)
        or Path.cwd()
    )
    settings, profiles = load_settings(home), load_profiles(home)
    if settings.python and not location.build and is_tracked((home / settings.python).resolve()):
        settings = settings._replace(python="")  # opening a model in a fresh clone must not run the clone's code
    name = profile_name or settings.profile or _recognise(location, profiles)
    if not name and variant and not location.build:
        name = next((profile.name for profile in profiles.values() if profile.has_variant(variant)), None)
        if not name:
            known = [
                known_variant.name
                for profile in profiles.values()
                for known_variant in (*profile.variants, *profile.features)
            ]
            raise OrttuiError(f"No profile has a variant {variant!r}.{near_matches(variant, known)}")
    if name and name not in profiles:
        raise OrttuiError(f"There is no profile {name!r}.{near_matches(name, profiles)}")
    profile = profiles[name or GENERIC]
    if location.root:
        profile.adopt(facts_of(location.root, profile))
    return Project(location.root, home, profile, settings, location.lists_file)
