"""Which onnxruntime to run. Optimisers change keys, so the developer's own comes first."""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError


class Interpreter(NamedTuple):
    python: str
    origin: str
    packages: tuple[str, ...] = ()
    """Folders to import from before any other."""


BUNDLED = Interpreter(sys.executable, "bundled")


def _configured_python(build_folder: Path) -> str:
    """The build's extension module fits only the Python that CMake was given."""
    from orttui.detect.cmake_cache import CACHE_NAME, read_cache

    for folder in (build_folder, build_folder.parent):
        if (folder / CACHE_NAME).is_file():
            cache = read_cache(folder)
            for name in (
                "Python_EXECUTABLE",
                "_Python_EXECUTABLE",
                "Python3_EXECUTABLE",
                "PYTHON_EXECUTABLE",
            ):
                if name in cache and (found := shutil.which(cache[name][1])):
                    return found
    return sys.executable


def interpreters(python: Path | None, build_folder: Path | None) -> list[Interpreter]:
    """In order of preference. One that the user named has no substitute."""
    if python is not None:
        if not (found := shutil.which(python)):
            raise OrttuiError(f"{python}: there is no such Python executable.")
        return [Interpreter(str(Path(found).absolute()), f"from {python}")]
    if build_folder and any((build_folder / "onnxruntime" / "capi").glob("onnxruntime_pybind11_state*")):
        own = Interpreter(_configured_python(build_folder), "this build's", (str(build_folder.absolute()),))
        return [own, BUNDLED]
    return [BUNDLED]
