"""Project profiles: TOML data that names a project's variants and habits."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from orttui.detect.sanitizers import SANITIZER_FLAGS, sanitizer_flags
from orttui.detect.source_facts import FactSources, Library, SourceFacts
from orttui.detect.variant_names import JOINER, Variant, flags_match, joined_name
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.flags import Flags, flag_values
from orttui.system.folders import config_folder
from orttui.system.programs import LIBRARY_PATH_VARIABLE, with_library_folders
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts

SHIPPED = Path(__file__).with_name("profiles")
PROJECT_FOLDER = ".orttui"
GENERIC = "generic"

_FlagTable = dict[str, str | bool | int | float]
SHIPPED_LAYER = 1
_NO_VARIANT = Variant("default", {}, {}, 0)


def expand_flags(text: str, flags: Flags) -> str | None:
    """Fills in each `${FLAG}`; None if one of them is not set."""
    parts = re.split(r"\$\{([^}]*)\}", text)
    parts[1::2] = [flags.get(name, "") for name in parts[1::2]]
    return "".join(parts) if all(parts[1::2]) else None


class Architectures(NamedTuple):
    """What the project's CMake makes of a list of CUDA architectures."""

    ptx: bool = True
    """Whether a bare number is built with PTX too, as CMake itself does."""
    ptx_flag: str = ""
    """A flag that turns PTX on."""
    exact: tuple[str, ...] = ()
    """Numbers that get the suffix `a`, and so run on that one architecture."""
    names: Mapping[str, str] = {}


class BuildScriptEnvironment(NamedTuple):
    """What a project's build script gives the tests of builds with these flags."""

    flags: Flags
    variables: Mapping[str, str]
    library_folders: tuple[str, ...]


@dataclass
class Profile:
    """What orttui knows of one kind of project."""

    name: str
    folders: list[Path] = field(default_factory=list)
    """Every folder that adds to this profile, the lowest precedence first."""
    title: str = ""
    cmake_folder: str = "."
    flag_prefix: str = ""
    projects: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    key_flags: tuple[str, ...] = ()
    usually_on: tuple[str, ...] = ()
    usually_off: tuple[str, ...] = ()
    quiet_flags: tuple[str, ...] = ()
    nvidia_flags: tuple[str, ...] = ()
    amd_flags: tuple[str, ...] = ()
    arch_flags: tuple[str, ...] = ()
    architectures: Architectures = field(default_factory=Architectures)
    seed_variables: tuple[str, ...] = ("ORT_TEST_RANDOM_SEED_VALUE",)
    thread_variables: tuple[str, ...] = ()
    thread_variables_since: str = ""
    """The first version of the project that reads them."""
    gpu_memory_per_worker_mb: int = 0
    """With it, several workers share a GPU."""
    split_programs: bool = False
    """Whether the suites of a program that is registered whole may run in several processes."""
    link_together: bool = False
    """Whether programs that only need linking are built in one go, and not the likeliest first."""
    splittable: tuple[str, ...] = ()
    """Patterns for the suites whose tests may run in several processes at once."""
    not_loaded: tuple[str, ...] = ()
    """Patterns for the file names of libraries that no C++ test loads, such as bindings for other languages."""
    copied: dict[str, str] = field(default_factory=dict)
    """Folders of the source tree, each with its copy beside the programs."""
    defaults: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, tuple[str, ...]] = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    features: list[Variant] = field(default_factory=list)
    common_variants: tuple[str, ...] = ()
    """Those to offer first."""
    environments: list[BuildScriptEnvironment] = field(default_factory=list)
    fact_sources: FactSources = field(default_factory=FactSources)
    facts: SourceFacts = field(default_factory=SourceFacts)

    def adopt(self, facts: SourceFacts) -> None:
        """Takes what a checkout says in place of what the profile knows of other versions."""
        self.facts = facts
        if facts.exact_architectures is not None:
            self.architectures = self.architectures._replace(exact=facts.exact_architectures)
        known = self.naming_flags
        place = sum(feature.layer <= SHIPPED_LAYER for feature in self.features)
        for flag, provider in sorted(facts.providers.items(), reverse=True):
            names = (re.sub(r"[\W_]+", "-", text).lower() for text in (provider, flag.removeprefix(self.flag_prefix)))
            if flag not in known and (name := next((name for name in names if name not in self._words), "")):
                self.features.insert(place, Variant(name, {flag: "ON"}, {}, SHIPPED_LAYER))

    def needed_libraries(self, flags: Flags) -> list[Library]:
        """Those that the tests of such a build load at run time."""
        listed = [Library(stem, stem, flag) for flag, stems in self.libraries.items() for stem in stems]
        if self.facts.libraries:
            listed = [library for library in listed if not library.stem.startswith(self.fact_sources.provider_prefix)]
        needed = (library for library in (*self.facts.libraries, *listed) if library.is_built_with(flags))
        return list({library.stem: library for library in needed}.values())

    def files(self, name: str) -> list[Path]:
        """The profile's files of this name, the lowest precedence first."""
        return [folder / name for folder in self.folders if (folder / name).is_file()]

    def _base(self, flags: Flags) -> Variant:
        return next((variant for variant in self.variants if flags_match(variant.flags, flags)), _NO_VARIANT)

    def variant_of(self, flags: Flags) -> str:
        return joined_name(self._base(flags), self.features, {**flags, **sanitizer_flags(flags)})

    def plainer_variants(self, flags: Flags) -> list[str]:
        """The names that this build would have without one or two of its features, and then without all."""
        base, own, flags = self._base(flags), self.variant_of(flags), {**flags, **sanitizer_flags(flags)}
        present = [feature for feature in self.features if flags_match(feature.flags, flags)]
        names = [
            joined_name(base, [feature for feature in present if feature not in dropped], flags)
            for dropped in (*combinations(present, 1), *combinations(present, 2), present)
        ]
        return [name for name in dict.fromkeys(names) if name != own]

    @property
    def _words(self) -> dict[str, Variant]:
        return {variant.name: variant for variant in (*self.features, *self.variants)}

    def has_variant(self, name: str) -> bool:
        """Whether the name is made of this profile's variants and features."""
        return self._words.keys() >= set(name.split(JOINER))

    def parts_of(self, name: str) -> list[Variant]:
        return [self._words[word] for word in name.split(JOINER)]

    @property
    def naming_flags(self) -> set[str]:
        """The flags that a build's name depends on."""
        return {name for variant in (*self.variants, *self.features) for name in variant.flags}

    def flags_of(self, name: str) -> dict[str, str]:
        """The flags of a variant that is not built here."""
        words = self._words
        if unknown := [word for word in name.split(JOINER) if word not in words]:
            known = f"It has: {', '.join(variant.name for variant in self.variants)}."
            if self.features:
                features = ", ".join(feature.name for feature in self.features)
                known += f" These stand alone or join on with {JOINER}: {features}."
            raise OrttuiError(f"{self.title} has no variant {name!r}.{near_matches(unknown[0], words)} {known}")
        parts = self.parts_of(name)
        flags = dict(self.defaults)
        for given in (*(part.also for part in parts), *(part.flags for part in parts)):
            flags |= given
        # A second spelling would look for its baseline in another file.
        if all(name != variant.name for variant in self.variants) and (proper := self.variant_of(flags)) != name:
            raise OrttuiError(f"{self.title} has no variant {name!r}. A build with those flags is called {proper}.")
        return flags

    def test_environment(
        self, flags: Flags, binary_folder: Path, inherited: Mapping[str, str] = os.environ
    ) -> dict[str, str]:
        """What the project's build script adds to the environment of tests. A variable that is inherited stays."""
        variables: dict[str, str] = {}
        folders: list[str] = []
        for environment in self.environments:
            if flags_match(environment.flags, flags):
                values = {name: expand_flags(text, flags) for name, text in environment.variables.items()}
                variables |= {name: text for name, text in values.items() if text is not None and name not in inherited}
                named = (expand_flags(text, flags) for text in environment.library_folders)
                folders += [str(binary_folder / folder) for folder in named if folder]
        if folders:
            variables[LIBRARY_PATH_VARIABLE] = with_library_folders(inherited.get(LIBRARY_PATH_VARIABLE, ""), folders)
        return variables


class _ArchitecturesTable(Table):
    ptx: bool | None = None
    ptx_flag: str | None = None
    exact: tuple[str, ...] = ()
    names: _FlagTable = {}


class _VariantTable(Table):
    name: str
    flags: _FlagTable = {}
    also: _FlagTable = {}
    instead_of: str = ""


class _EnvironmentTable(Table):
    flags: _FlagTable = {}
    variables: dict[str, str | int] = {}
    library_folders: tuple[str, ...] = ()


class _ProfileFile(Table):
    """A text or a switch replaces that of an earlier file, and a list adds to it."""

    title: str = ""
    cmake_folder: str = ""
    flag_prefix: str = ""
    projects: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    key_flags: tuple[str, ...] = ()
    usually_on: tuple[str, ...] = ()
    usually_off: tuple[str, ...] = ()
    quiet_flags: tuple[str, ...] = ()
    nvidia_flags: tuple[str, ...] = ()
    amd_flags: tuple[str, ...] = ()
    arch_flags: tuple[str, ...] = ()
    seed_variables: tuple[str, ...] = ()
    thread_variables: tuple[str, ...] = ()
    thread_variables_since: str = ""
    gpu_memory_per_worker_mb: Annotated[int, msgspec.Meta(ge=0)] = 0
    split_programs: bool = False
    link_together: bool = False
    splittable: tuple[str, ...] = ()
    not_loaded: tuple[str, ...] = ()
    common_variants: tuple[str, ...] = ()
    checkout: FactSources = msgspec.field(default_factory=FactSources)
    copied: dict[str, str] = {}
    defaults: _FlagTable = {}
    libraries: dict[str, Texts] = {}
    architectures: _ArchitecturesTable = msgspec.field(default_factory=_ArchitecturesTable)
    variant: Tables = []
    feature: Tables = []
    environment: Tables = []


def _named_flags(file: TomlFile, key: str, earlier: list[Variant], layer: int) -> tuple[list[Variant], list[Variant]]:
    """The file's variants or features, and the earlier ones that it does not replace."""
    layers = {variant.name: variant.layer for variant in earlier}
    added = []
    for table, line in file.tables(key, _VariantTable):
        if not table.name.replace("-", "").replace("_", "").isalnum():
            raise file.error(line, f"a {key}'s name may hold only letters, digits, - and _")
        if key == "feature" and not table.flags:
            raise file.error(line, "a feature needs flags")
        flags, also = flag_values(table.flags), flag_values(table.also)
        added.append(Variant(table.name, flags, also, layers.get(table.name, layer), table.instead_of))
    names = {variant.name for variant in added}
    return added, [variant for variant in earlier if variant.name not in names]


def _environments(file: TomlFile) -> Iterator[BuildScriptEnvironment]:
    for table, line in file.tables("environment", _EnvironmentTable):
        variables = {name: str(value) for name, value in table.variables.items()}
        all_text = "".join((*variables, *variables.values(), *table.library_folders))
        if any(not name or "=" in name for name in variables) or "\0" in all_text:
            raise file.error(line, "a variable needs a name without =, and nothing here may hold a NUL")
        yield BuildScriptEnvironment(flag_values(table.flags), variables, table.library_folders)


def _architectures(table: _ArchitecturesTable, earlier: Architectures) -> Architectures:
    return Architectures(
        earlier.ptx if table.ptx is None else table.ptx,
        earlier.ptx_flag if table.ptx_flag is None else table.ptx_flag,
        earlier.exact + table.exact,
        {**earlier.names, **flag_values(table.names)},
    )


def _extend(profile: Profile, file: TomlFile) -> None:
    table = file.read(_ProfileFile)
    for key in file.data:
        value = getattr(table, key)
        if isinstance(value, str | int):
            setattr(profile, key, value)
        elif isinstance(value, tuple):
            setattr(profile, key, tuple(dict.fromkeys(getattr(profile, key) + value)))
    if any(not pattern or Path(pattern).anchor or "**" in pattern for pattern in table.checkout.files):
        raise file.error(file.line_of("files"), "files must be relative patterns, without **")
    given = {key: getattr(table.checkout, key) for key in file.data.get("checkout", ())}
    profile.fact_sources = msgspec.structs.replace(profile.fact_sources, **given)
    profile.copied |= table.copied
    profile.defaults |= flag_values(table.defaults)
    profile.libraries |= {flag: texts(names) for flag, names in table.libraries.items()}
    profile.architectures = _architectures(table.architectures, profile.architectures)
    profile.environments += _environments(file)
    # The first match names a build, so users' variants go before the shipped ones. Their features go last in a name.
    added, kept = _named_flags(file, "variant", profile.variants, len(profile.folders))
    profile.variants = added + kept
    added, kept = _named_flags(file, "feature", profile.features, len(profile.folders))
    profile.features = kept + added
    for feature in added:
        if feature.instead_of and not profile.has_variant(name := feature.instead_of):
            known = [part.name for part in (*profile.variants, *profile.features)]
            raise file.error(file.line_of("instead_of"), f"there is no variant {name!r}.{near_matches(name, known)}")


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
    for profile in profiles.values():
        # Any project can be built with sanitizers. They come last in a name, whoever named the rest.
        missing = [(name, flag) for name, flag in SANITIZER_FLAGS.items() if not profile.has_variant(name)]
        profile.features += [Variant(name, {flag: "ON"}, {}, sys.maxsize) for name, flag in missing]
    return profiles
