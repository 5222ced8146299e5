"""One build of one project on this machine: what both front ends open."""

import os
import threading
from collections.abc import Container
from functools import cache
from pathlib import Path

from orttui.build.tool import build_command
from orttui.catalog.catalog import Catalog
from orttui.catalog.finder import preset_named
from orttui.catalog.gtest_flags import check_arguments
from orttui.catalog.lister import Freshness, Lister, Progress
from orttui.detect.build import Build
from orttui.detect.gpus import find_gpus
from orttui.detect.locate import (
    NO_BUILD_HELP,
    Location,
    NothingFoundError,
    builds_near,
    locate,
    locate_for_preset,
    remember_use,
)
from orttui.detect.presets import presets_trouble
from orttui.detect.problems import gpu_vendor, machine_problems
from orttui.expect.judge import Judge
from orttui.expect.place import Sources
from orttui.model.errors import OrttuiError
from orttui.model.flags import Flags
from orttui.model.machine import Gpu, Problem
from orttui.model.options import RunOptions
from orttui.model.text import some_names
from orttui.project.project import open_project
from orttui.project.variants import baseline_problems, history_folder, shown_flags
from orttui.report.history import History
from orttui.system.files import modified_ns
from orttui.system.programs import join_command

UNKNOWN_VARIANT = "unknown"


class Workspace:
    """An open project with the build that is in use, if it has one."""

    def __init__(self, location: Location, profile: str = "", variant_hint: str = "") -> None:
        self.location = location
        self.build = location.build
        self.project = open_project(location, profile, variant_hint)
        self.profile, self.settings = self.project.profile, self.project.settings
        self.flags: Flags = self.build.flags if self.build else self.profile.defaults
        flags_are_unknown = location.executable and not self.build and len(self.profile.variants) > 1
        self.variant = UNKNOWN_VARIANT if flags_are_unknown else self.profile.variant_of(self.flags)
        self._lister = Lister(location, self.profile, self.settings.list_timeout)
        self._histories: dict[str, History] = {}

    @classmethod
    def open(
        cls, path: Path | None, config: str | None = None, profile: str = "", variant_hint: str = "", preset: str = ""
    ) -> "Workspace":
        """A test preset, given or configured, chooses the build unless the path does."""
        workspace = cls(locate(path, config), profile, variant_hint)
        try:
            chosen = preset_named(workspace.location, preset or workspace.settings.run.preset)
            location = locate_for_preset(workspace.location, path, config, chosen) if chosen else workspace.location
        except OrttuiError:
            if preset:
                raise
            return workspace  # the commands that need the configured preset say what is wrong with it
        if location is not workspace.location:
            workspace = cls(location, profile, variant_hint)
        if preset:
            workspace.settings = workspace.settings._replace(run=workspace.settings.run._replace(preset=preset))
        return workspace

    @classmethod
    def open_or_empty(cls, path: Path | None, config: str | None = None, profile: str = "") -> "Workspace":
        try:
            return cls.open(path, config, profile)
        except NothingFoundError:
            return cls(Location(), profile)

    @property
    def can_run(self) -> bool:
        return bool(self.build or self.location.executable)

    def require_build(self) -> None:
        if not self.can_run:
            raise OrttuiError(f"{self.project.home}: no build was found here. {self._no_build_help()}")

    def _no_build_help(self) -> str:
        trouble = presets_trouble(self.location.root)
        return f"Its presets may name one, but cannot be read: {trouble}" if trouble else NO_BUILD_HELP

    @property
    def title(self) -> str:
        named = self.flags.get("CMAKE_PROJECT_NAME") if self.profile.name == "generic" else ""
        return named or self.profile.title

    @property
    def config(self) -> str:
        return self.build.config if self.build else ""

    @property
    def place(self) -> Path:
        return self.location.executable or (self.build.binary_folder if self.build else self.project.home)

    @property
    def key_flags(self) -> list[str]:
        """The profile's key flags that are set, shortened for a header."""
        return shown_flags(self.profile, self.flags, self.build)

    def gpus(self, options: RunOptions | None = None) -> list[Gpu]:
        """As a test would see them now."""
        return find_gpus({**os.environ, **(options or self.settings.run).environment})

    @property
    def gpu_vendor(self) -> str:
        return gpu_vendor(self.profile, self.flags)

    def usable_gpus(self, options: RunOptions | None = None) -> list[Gpu]:
        return [gpu for gpu in self.gpus(options) if gpu.vendor == self.gpu_vendor] if self.gpu_vendor else []

    def nearby(self) -> list[tuple[Build, str]]:
        """The builds to switch to, each with its variant."""
        return [(build, self.profile.variant_of(build.flags)) for build in builds_near(self.location)]

    def switched_to(self, build: Build) -> "Workspace":
        return Workspace(Location(build, self.location.builds, self.location.root), self.profile.name)

    def remember_use(self) -> None:
        if self.build:
            remember_use(self.build)

    def run_options(self, options: RunOptions) -> RunOptions:
        """Checks the options, and fills in what their test preset says where they leave it open."""
        if preset := preset_named(self.location, options.preset):
            repeats = preset.until_failure > 1 and options.repeat == 1 and not options.until_failure
            given = options.arguments[: len(preset.arguments)] == preset.arguments
            options = options._replace(
                jobs=options.jobs or preset.jobs,
                retries=options.retries or preset.retries,
                repeat=preset.until_failure if repeats else options.repeat,
                until_failure=options.until_failure or repeats,
                arguments=options.arguments if given else (*preset.arguments, *options.arguments),
            )
        check_arguments(options.arguments)
        return options

    def find_binaries(self) -> Catalog:
        """Runs no test program."""
        return self._lister.find(self.settings.run)

    def catalog(
        self,
        cancel: threading.Event | None = None,
        progress: Progress = lambda name: None,
        options: RunOptions | None = None,
        freshness: Freshness | None = None,
    ) -> Catalog:
        """Every test, listed again if a program, the configuration or the options that bear on it have changed."""
        options = self.run_options(options or self.settings.run)
        catalog = self._lister.catalog(options, cancel or threading.Event(), progress, freshness)
        if self.location.build and self.location.build is not self.build:
            self.build = self.location.build
            self.flags = self.build.flags
            self.variant = self.profile.variant_of(self.flags)
        return catalog

    def problems(self, catalog: Catalog, gpus: list[Gpu], involved: Container[str] | None = None) -> list[Problem]:
        """`involved` holds the binaries of a run, and keeps warnings about the others out."""
        if not self.can_run:
            return [Problem("no-build", f"{self.project.home} has no build.", self._no_build_help())]
        problems = machine_problems(self.build, self.profile, gpus) if self.build else []
        problems += baseline_problems(self.project, self.flags, self.variant)
        if catalog.ctest_failure:
            problems.append(Problem("ctest", catalog.ctest_failure, "Configure the build again."))
        if not catalog.binaries:
            problems.append(Problem("no-tests", f"{self.place} has no tests.", "Enable its tests and build them."))
        if unbuilt := [binary.name for binary in catalog.binaries if not binary.built]:
            hint = f"Build with: {join_command(build_command(self.build))}" if self.build else ""
            problems.append(Problem("not-built", f"Not built: {some_names(unbuilt)}.", hint))
        return problems + catalog.warnings(involved)

    def judge(
        self,
        variant: str | None = None,
        flags: Flags | None = None,
        *,
        options: RunOptions | None = None,
        imported: bool = False,
        baseline: Path | None = None,
    ) -> Judge:
        """Reads the rules and baselines afresh. By default it is for this build."""
        variant = variant or self.variant
        if flags is None:
            flags = self.flags if variant == self.variant else self.profile.flags_of(variant)
        options = options or self.settings.run
        rules = self.project.rules()
        hardware = _hardware(self.gpus()) if rules.need_hardware and not imported else {}
        return Judge(
            rules.holding({**flags, **hardware}),
            self.project.baseline(variant, baseline),
            self.project.reference(variant),
            options.allow_xpass,
            options.fail_flaky,
            imported,
            Sources(self._source_folders()) if imported else Sources(self._source_folders(), cache(self._built_ns)),
        )

    def _source_folders(self) -> list[Path]:
        """Those that a compiler's relative path may start from."""
        built = [self.build.folder, self.build.binary_folder] if self.build else []
        return list(dict.fromkeys([*built, self.project.root or self.project.home, self.project.home]))

    def _built_ns(self, name: str) -> int:
        binary = self.find_binaries().by_name.get(name)
        return max(map(modified_ns, (binary.path, *binary.libraries))) if binary else 0

    @property
    def history(self) -> History:
        """A folder that is configured as another variant gets a history of its own."""
        place = self.build.key if self.build else str(self.place)
        if self.variant not in self._histories:
            self._histories[self.variant] = History(history_folder(place, self.profile, self.flags, self.variant))
        return self._histories[self.variant]


def _hardware(gpus: list[Gpu]) -> dict[str, str]:
    first = gpus[0] if gpus else Gpu(0, "")
    return {
        "gpu_count": str(len(gpus)),
        "gpu_name": first.name,
        "gpu_compute_capability": first.compute_capability,
        "gpu_memory_mb": str((first.total_bytes or 0) >> 20),
    }
