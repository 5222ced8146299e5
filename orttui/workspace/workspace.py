"""One build of one project on this machine: what both front ends open."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from orttui.catalog.binaries import find_binaries, lone_binary
from orttui.catalog.catalog import Catalog, list_all
from orttui.detect.build import Build
from orttui.detect.gpus import find_gpus
from orttui.detect.locate import NO_BUILD_HELP, Location, NothingFoundError, builds_near, locate, remember_use
from orttui.detect.problems import gpu_vendor, machine_problems
from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.flags import Flags
from orttui.model.machine import Gpu, Problem
from orttui.model.options import RunOptions
from orttui.system.files import Stamp, stamp
from orttui.workspace.project import open_project
from orttui.workspace.variants import baseline_problems, history_folder, shown_flags

# The screen shows its suites before it needs these.
if TYPE_CHECKING:
    from orttui.expect.judge import Judge
    from orttui.report.history import History

UNKNOWN_VARIANT = "unknown"
Progress = Callable[[str], object]


class Workspace:
    def __init__(self, location: Location, profile: str = "", variant_hint: str = "") -> None:
        self.location = location
        self.build = location.build
        self.project = open_project(location, profile, variant_hint)
        self.profile, self.settings = self.project.profile, self.project.settings
        self.flags: Flags = self.build.flags if self.build else self.profile.defaults
        flags_are_unknown = location.executable and not self.build and len(self.profile.variants) > 1
        self.variant = UNKNOWN_VARIANT if flags_are_unknown else self.profile.variant_of(self.flags)
        self._catalog: Catalog | None = None
        self._configured: Stamp = ()
        self._listing = threading.Lock()
        self._ahead: tuple[threading.Thread, threading.Event] | None = None
        self._histories: dict[str, History] = {}

    @classmethod
    def open(
        cls, path: Path | None, config: str | None = None, profile: str = "", variant_hint: str = ""
    ) -> "Workspace":
        return cls(locate(path, config), profile, variant_hint)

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
            raise OrttuiError(f"{self.project.home}: no build was found here. {NO_BUILD_HELP}")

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

    def gpus(self) -> list[Gpu]:
        """As a test would see them now."""
        return find_gpus({**os.environ, **self.settings.run.environment})

    @property
    def gpu_vendor(self) -> str:
        return gpu_vendor(self.profile, self.flags)

    def usable_gpus(self) -> list[Gpu]:
        return [gpu for gpu in self.gpus() if gpu.vendor == self.gpu_vendor] if self.gpu_vendor else []

    def nearby(self) -> list[tuple[Build, str]]:
        """The builds to switch to, each with its variant."""
        return [(build, self.profile.variant_of(build.flags)) for build in builds_near(self.location)]

    def switched_to(self, build: Build) -> "Workspace":
        return Workspace(Location(build, self.location.builds, self.location.root), self.profile.name)

    def remember_use(self) -> None:
        if self.build:
            remember_use(self.build)

    def find_binaries(self) -> Catalog:
        """Runs no test program."""
        if self.location.executable:
            return Catalog([lone_binary(self.location.executable, self.build)])
        return Catalog(*find_binaries(self.build)) if self.build else Catalog()

    def _configuration_stamp(self) -> Stamp:
        if not (self.build and stamp(self.build.folder / "CMakeCache.txt")):
            return ()
        # CMake rewrites the last of these whenever it runs, also for a change deep in the tree.
        names = ("CMakeCache.txt", "CTestTestfile.cmake", "CMakeFiles/cmake.check_cache")
        return tuple(part for name in names for part in stamp(self.build.folder / name))

    def _reread_flags(self) -> None:
        if self.build and self._catalog and self._configuration_stamp() not in (self._configured, ()):
            self.build = self.location.build = locate(
                self.build.folder, self.build.config if self.build.multi_config else None
            ).build
            self.flags = self.build.flags if self.build else self.flags
            self.variant = self.profile.variant_of(self.flags)

    def catalog(self, cancel: threading.Event | None = None, progress: Progress = lambda name: None) -> Catalog:
        """Every test, listed again if a program or the configuration has changed."""
        cancel = cancel or threading.Event()
        with self._listing:
            if self._ahead:
                (thread, stop), self._ahead = self._ahead, None
                while thread.is_alive():
                    if cancel.is_set():
                        stop.set()
                    thread.join(0.05)
                if self._catalog:
                    return self._catalog
            return self._list_if_changed(cancel, progress)

    def list_ahead(self) -> None:
        """Starts what the next call of `catalog` will return, so that it overlaps with start-up."""

        def list_quietly() -> None:
            with contextlib.suppress(OrttuiError, OSError):  # that call meets the error again, and reports it
                self._list_if_changed(stop, lambda name: None)

        thread, stop = self._ahead = (
            threading.Thread(target=list_quietly, name="lister", daemon=True),
            threading.Event(),
        )
        thread.start()

    def _list_if_changed(self, cancel: threading.Event, progress: Progress) -> Catalog:
        catalog = self._catalog
        if (
            catalog is None
            or not catalog.binaries
            or catalog.errors
            or self._configuration_stamp() != self._configured
            or catalog.stamps_now() != {binary.name: binary.stamps for binary in catalog.binaries}
        ):
            self._reread_flags()
            configured = self._configuration_stamp()
            catalog = self.find_binaries()
            list_all(catalog.binaries, self.settings, cancel, progress)
            if not cancel.is_set():
                self._catalog, self._configured = catalog, configured
        return catalog

    def problems(self, catalog: Catalog, gpus: list[Gpu]) -> list[Problem]:
        if not self.can_run:
            return [Problem("no-build", f"{self.project.home} has no build.", NO_BUILD_HELP)]
        problems = machine_problems(self.build, self.profile, gpus) if self.build else []
        problems += baseline_problems(self.project, self.flags, self.variant)
        if catalog.ctest_failure:
            problems.append(Problem("ctest", catalog.ctest_failure, "Configure the build again."))
        if not catalog.binaries:
            problems.append(Problem("no-tests", f"{self.place} has no tests.", "Enable its tests and build them."))
        return problems + _not_built([binary for binary in catalog.binaries if not binary.built], self.place)

    def judge(
        self,
        variant: str | None = None,
        flags: Flags | None = None,
        *,
        options: RunOptions | None = None,
        imported: bool = False,
        baseline: Path | None = None,
    ) -> "Judge":
        """Reads the rules and baselines afresh. By default it is for this build."""
        from orttui.expect.judge import Judge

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
        )

    @property
    def history(self) -> "History":
        """A folder that is configured as another variant gets a history of its own."""
        from orttui.report.history import History

        place = self.build.key if self.build else str(self.place)
        folder = history_folder(place, self.profile, self.flags, self.variant)
        return self._histories.setdefault(str(folder), History(folder))


def _hardware(gpus: list[Gpu]) -> dict[str, str]:
    first = gpus[0] if gpus else Gpu(0, "")
    return {
        "gpu_count": str(len(gpus)),
        "gpu_name": first.name,
        "gpu_compute_capability": first.compute_capability,
        "gpu_memory_mb": str((first.total_bytes or 0) >> 20),
    }


def _not_built(binaries: list[Binary], folder: Path) -> list[Problem]:
    if not binaries:
        return []
    names = ", ".join(binary.name for binary in binaries[:6]) + f" and {len(binaries) - 6} more" * (len(binaries) > 6)
    return [Problem("not-built", f"Not built: {names}.", f"Build with: cmake --build {folder}")]
