"""What node stats need to know of the workspace."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.machine import Gpu


@dataclass(frozen=True)
class StatsContext:
    build_folder: Path | None = None
    """Holds the test binaries, `testdata/` and the build's own Python package."""
    source_root: Path | None = None
    python: Path | None = None
    gpus: Callable[[], list[Gpu]] = list
    demo_folder: Path | None = None
    """When set, the panel makes the demo's model there and opens on it."""

    def cuda_gpu(self) -> Gpu | None:
        """The one that a session would use."""
        return next((gpu for gpu in self.gpus() if gpu.vendor == "nvidia"), None)


def context_at(build: Path | None, python: Path | None) -> StatsContext:
    """With no path, the build around the current folder, if there is one."""
    from orttui.detect.gpus import find_gpus
    from orttui.detect.locate import locate

    try:
        found = locate(build).build
    except OrttuiError:
        if build is not None:
            raise
        found = None
    if build is not None and found is None:
        raise OrttuiError(f"{build}: no build was found here.")
    return StatsContext(found.binary_folder if found else None, python=python, gpus=find_gpus)
