"""What node stats need to know of the build, the checkout and the machine around a model."""

import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path

from orttui.detect.cmake_cache import CACHE_NAME, read_cache
from orttui.detect.gpus import find_gpus
from orttui.detect.locate import Location, locate
from orttui.model.errors import OrttuiError
from orttui.model.flags import is_on
from orttui.model.machine import Gpu
from orttui.stats.checkout import TEST_MODEL, OrtCheckout, PartitionTest, assumed_tests, checkout_around
from orttui.stats.partition.operators import listed_versions
from orttui.stats.partition.releases import Release
from orttui.stats.runtime.worker import Runtime, scratch_folder
from orttui.system.files import read_text

_FEWER_KERNELS = ("onnxruntime_CUDA_MINIMAL", "onnxruntime_DISABLE_CONTRIB_OPS", "onnxruntime_REDUCED_OPS_BUILD")


def _moved(path: Path, source: Path, target: Path) -> Path | None:
    """The same place under `target`, for a path under `source`."""
    real, folder = Path(os.path.realpath(path)), os.path.realpath(source)
    if not real.is_relative_to(folder):
        return None
    moved = target / real.relative_to(folder)
    return moved if moved.parent.is_dir() and moved.resolve() != real else None


@dataclass(frozen=True)
class StatsContext:
    build_folder: Path | None = None
    """Holds the test binaries, a copy of `testdata/` and the build's own Python package."""
    source_root: Path | None = None
    python: Path | None = None
    gpus: Callable[[], list[Gpu]] = list
    demo_folder: Path | None = None
    """When set, the panel makes the demo's model there and opens on it."""

    def cuda_gpu(self) -> Gpu | None:
        """The one that a session would use."""
        return next((gpu for gpu in self.gpus() if gpu.vendor == "nvidia"), None)

    @cached_property
    def checkout(self) -> OrtCheckout | None:
        return checkout_around(self.source_root, self.build_folder)

    def around(self, model: Path) -> "StatsContext":
        """With the checkout and the build that hold the model, where there is no other checkout."""
        if self.checkout or not _home_of(model):
            return self
        found = context_at(None, self.python, model)
        return replace(found, gpus=self.gpus) if found.checkout else self

    def tests_of(self, model: Path, stats: Path | None) -> tuple[list[PartitionTest], list[str]]:
        """The partitioning tests that load this model, and warnings about reading them."""
        tests, warnings = self.checkout.read_tests() if self.checkout else (assumed_tests(stats), [])
        return [test for test in tests if test.model == model.name], warnings if model.name == TEST_MODEL else []

    def tracked_file(self, path: Path) -> Path | None:
        """The source tree's file, for the build's copy of it."""
        if self.checkout is None or self.build_folder is None:
            return None
        return _moved(path, self.build_folder / "testdata", self.checkout.testdata)

    def build_copy(self, path: Path) -> Path | None:
        """What the tests read, for a file of the source tree's test data."""
        if self.checkout is None or self.build_folder is None:
            return None
        return _moved(path, self.checkout.testdata, self.build_folder / "testdata")

    def release(self, runtime: Runtime) -> Release:
        """The onnxruntime to predict for: the named Python's, the build's, the checkout's or the bundled one."""
        if self.python:
            with scratch_folder() as folder:
                reply = runtime.run(folder, "version", folder)
            return Release(reply.version, reply.origin)
        package = self.build_folder and self.build_folder / "onnxruntime" / "__init__.py"
        if (
            package
            and package.is_file()
            and (found := re.search(r"__version__ = ['\"](\d\S*)['\"]", read_text(package)))
        ):
            return Release(found[1], "this build's", self._fewer_kernels())
        if self.checkout and self.checkout.version:
            return Release(self.checkout.version, f"checkout {self.checkout.root.name}", self._fewer_kernels())
        for name in ("onnxruntime-gpu", "onnxruntime"):
            with contextlib.suppress(metadata.PackageNotFoundError):
                return Release(metadata.version(name), "bundled")
        return Release(listed_versions()[0], "the newest known")

    def _fewer_kernels(self) -> str:
        for folder in (self.build_folder, self.build_folder.parent) if self.build_folder else ():
            if (folder / CACHE_NAME).is_file():
                cache = read_cache(folder)
                return next((name for name in _FEWER_KERNELS if name in cache and is_on(cache[name][1])), "")
        return ""


def _home_of(model: Path) -> Path | None:
    """The build or the checkout that holds this model."""
    build = next((folder for folder in model.absolute().parents if os.path.isfile(folder / CACHE_NAME)), None)  # noqa: PTH113
    checkout = checkout_around(model)
    return build or (checkout.root if checkout else None)


def context_at(build: Path | None, python: Path | None, model: Path) -> StatsContext:
    """With no path: the build or checkout around the model, else the one around the current folder."""
    here, home = checkout_around(Path()), _home_of(model)
    # Within one checkout, the current folder says which of its builds is meant.
    start = build or (None if here and home == here.root else home)
    location = Location()
    try:
        location = locate(start)
    except OrttuiError:
        if build and not (build.exists() and checkout_around(build)):
            raise
    checkout = checkout_around(location.root, start or Path())
    if build and not location.build and not checkout:
        raise OrttuiError(f"{build}: no build and no ONNX Runtime checkout was found here.")
    folder = location.build.binary_folder if location.build else None
    return StatsContext(folder, checkout.root if checkout else None, python, find_gpus)
