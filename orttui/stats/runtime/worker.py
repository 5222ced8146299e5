"""Chooses an onnxruntime, starts the worker in it for one task, and collects what that leaves behind."""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from orttui.detect.cmake_cache import CACHE_NAME, read_cache
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.text import decode, one_line
from orttui.stats.session import SessionSetup
from orttui.system.process import describe_exit, run_to_end

_SCRIPT = Path(__file__).with_name("worker_script.py")
_SOURCE_PLACE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h):\d+ (?:[\w:<>&*]+ ){0,2}[\w:]+\(.*?\) (?:const )?"
)


class Interpreter(NamedTuple):
    python: str
    origin: str
    packages: tuple[str, ...] = ()
    """Folders to import from before any other."""


BUNDLED = Interpreter(sys.executable, "bundled")


def _configured_python(build_folder: Path) -> str:
    """The build's extension module fits only the Python that CMake was given."""
    for folder in (build_folder, build_folder.parent):
        if (folder / CACHE_NAME).is_file():
            cache = read_cache(folder)
            for name in ("Python_EXECUTABLE", "_Python_EXECUTABLE", "Python3_EXECUTABLE", "PYTHON_EXECUTABLE"):
                if name in cache and (found := shutil.which(cache[name][1])):
                    return found
    return sys.executable


def typed_python(text: str) -> Path:
    """As in a shell, only a bare name is looked up on the PATH. A relative Path would lose its `./`."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111 - Path's raises on ~nobody
    return path if path.name == text else path.absolute()


def interpreters(python: Path | None, build_folder: Path | None) -> list[Interpreter]:
    """In order of preference: optimisers change keys, so the developer's own comes first.

    One that the user named has no substitute.
    """
    if python is not None:
        if not (found := shutil.which(python)):
            raise OrttuiError(f"{python}: there is no such Python executable.")
        return [Interpreter(str(Path(found).absolute()), f"from {python}")]
    if build_folder and any((build_folder / "onnxruntime" / "capi").glob("onnxruntime_pybind11_state*")):
        own = Interpreter(_configured_python(build_folder), "this build's", (str(build_folder.absolute()),))
        return [own, BUNDLED]
    return [BUNDLED]


def plain_cause(message: str) -> str:
    """An onnxruntime error without its C++ file names and signatures."""
    return one_line(_SOURCE_PLACE.sub("", message), 600)


@dataclass(frozen=True)
class Reply:
    values: dict[str, Any]
    log: str
    failure: str
    """Empty when the task was done."""
    origin: str

    @property
    def version(self) -> str:
        return str(self.values.get("version", ""))

    @property
    def provider(self) -> str:
        return str(self.values.get("provider", ""))

    @property
    def description(self) -> str:
        return f"onnxruntime {self.version} ({self.origin})" + (f", {self.provider}" if self.provider else "")


@dataclass(frozen=True)
class Runtime:
    interpreters: Sequence[Interpreter] = (BUNDLED,)
    cancelled: threading.Event = field(default_factory=threading.Event)
    setup: SessionSetup = field(default_factory=SessionSetup)

    def run(self, folder: Path, task: str, model: Path, **arguments: object) -> Reply:
        """Uses the first interpreter that can import onnxruntime."""
        session = {"config": dict(self.setup.config), "free_dims": dict(self.setup.free_dims)}
        job = {"task": task, "model": str(model.absolute()), **session, **arguments}
        passed_over = ""
        for interpreter in self.interpreters:
            reply = self._run(folder, interpreter, job, interpreter.origin + passed_over)
            if reply.version:
                return reply
            passed_over = f"; {interpreter.origin} does not load: {one_line(reply.failure, 160)}"
        raise OrttuiError(f"{self.interpreters[-1].python}: cannot import onnxruntime: {reply.failure}")

    def _run(self, folder: Path, interpreter: Interpreter, job: dict[str, object], origin: str) -> Reply:
        (folder / "job.json").write_text(json.dumps(job | {"packages": interpreter.packages}), encoding="utf-8")
        (folder / "result.json").unlink(missing_ok=True)
        output: list[bytes] = []
        command = [interpreter.python, str(_SCRIPT), str(folder)]
        # onnxruntime's wheels report to an outside host unless this is set before they load.
        environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ}
        try:
            finished = run_to_end(command, str(folder), environment, output.append, self.cancelled.is_set)
        except OSError as error:
            return Reply({}, "", f"it does not start: {error.strerror}", origin)
        if finished.stopped:
            raise CancelledError
        values: dict[str, Any] = {}
        with contextlib.suppress(OSError, ValueError):
            values = json.loads((folder / "result.json").read_bytes())
        # On Windows onnxruntime logs in UTF-16.
        log = decode(b"".join(output).replace(b"\0", b""))
        failure = ""
        if "error" in values:
            failure = plain_cause(values["error"])
        elif not values.get("done"):
            last_words = one_line(log.strip().rpartition("\n")[2], 200)
            failure = f"its process {describe_exit(finished.status)}. {last_words}".strip()
        return Reply(values, log, failure, origin)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="orttui-stats-", ignore_cleanup_errors=True) as name:
        yield Path(name).absolute()


@contextlib.contextmanager
def tolerating_errors() -> Iterator[list[str]]:
    """For a step that the answer can do without. The list gets its error's message. Cancelling is no such error."""
    errors: list[str] = []
    try:
        yield errors
    except CancelledError:
        raise
    except OrttuiError as error:
        errors.append(str(error))
