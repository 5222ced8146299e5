"""Copies the demo project out of the package and really builds it, once."""

import shutil
from pathlib import Path

from filelock import FileLock

from orttui.demo.googletest import Log, googletest_arguments, run_steps
from orttui.model.errors import OrttuiError
from orttui.system.folders import cache_folder, digest
from orttui.system.process import usable_cores

SOURCE = Path(__file__).with_name("project")
# The last one is the newest, so the screen opens on it.
_VARIANTS = {"cpu": [], "cuda-minimal": ["-DDEMO_USE_CUDA=ON", "-DDEMO_CUDA_MINIMAL=ON"]}


def _build(root: Path, log: Log) -> None:
    if not (root / "copied").exists():
        shutil.copytree(SOURCE, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        (root / "copied").touch()
    arguments = None
    for variant, flags in _VARIANTS.items():
        folder = root / "build" / variant
        if (folder / "built").exists():
            continue
        if arguments is None:
            arguments = googletest_arguments(cache_folder() / "googletest", log)
        log(f"Building the demo's {variant} variant\n".encode())
        (folder / "CMakeCache.txt").unlink(missing_ok=True)
        steps = [
            ["cmake", "-S", str(root), "-B", str(folder), "-DCMAKE_BUILD_TYPE=Debug", *flags, *arguments],
            ["cmake", "--build", str(folder), "--config", "Debug", "--parallel", str(usable_cores())],
        ]
        if not run_steps(steps, root, log):
            raise OrttuiError(f"{folder}: the demo failed to build; the compiler's output is above.")
        (folder / "built").touch()


def prepare_demo(log: Log) -> Path:
    """The demo's source root, which holds a build of each variant."""
    files = [
        (path.relative_to(SOURCE).as_posix(), path.read_bytes()) for path in sorted(SOURCE.rglob("*")) if path.is_file()
    ]
    root = cache_folder() / "demo" / digest(files)[:8] / "orttui-demo"
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root.parent / "lock"):
            _build(root, log)
    except OSError as error:
        raise OrttuiError(f"{root}: cannot set up the demo: {error.strerror or error}") from error
    return root
