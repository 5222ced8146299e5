"""Runs one Python test file under pytest, with the flags and the output of a GoogleTest program.

The build's interpreter starts this file. That may be Python 3.10 with pytest 7, and has no orttui to import.
"""

from __future__ import annotations

import argparse
import contextlib
import inspect
import io
import json
import os
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pytest

SET_UP_TRACE = "in its set-up"
_PHASE_TRACES = {"setup": SET_UP_TRACE, "teardown": "in its tear-down"}
_MOST_FRAMES = 6
_IMPORT_FRAME = re.compile(r'  File "(?:<frozen importlib|.*[/\\]_pytest[/\\])')
_NO_TESTS_COLLECTED = 5
_SEEDING_FUNCTIONS = {"numpy.random": "seed", "torch": "manual_seed"}


def parse_arguments(words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """The flags of this program, and the words that are left for pytest."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("file", type=Path)
    parser.add_argument("--package", type=Path, required=True, help="the folder of the package under test")
    parser.add_argument("--tests", type=Path, required=True, help="the top folder of the Python tests")
    parser.add_argument("--copy", help="what the test module's __file__ is while its tests run")
    parser.add_argument("--import-folder", action="append", default=[], help="it is put last on the path")
    parser.add_argument("--gtest_filter", default="*")
    parser.add_argument("--gtest_output", default="")
    parser.add_argument("--gtest_random_seed", type=int, default=0)
    parser.add_argument("--gtest_repeat", type=int, default=1)
    for switch in ("list_tests", "shuffle", "break_on_failure"):
        parser.add_argument(f"--gtest_{switch}", action="store_true")
    flags, others = parser.parse_known_args(words)
    return flags, [word for word in others if not re.match("--?gtest[_-]", word)]


def name_matcher(text: str) -> Callable[[str], bool]:
    """gtest's filter, in which `?` is one byte."""

    def matcher(patterns: list[str]) -> Callable[[str], bool]:
        exact = set(patterns)
        globs = [re.escape(pattern.encode()) for pattern in patterns if "*" in pattern or "?" in pattern]
        regex = re.compile(b"|".join(globs).replace(rb"\*", b".*").replace(rb"\?", b"."), re.DOTALL)
        return lambda name: name in exact or bool(globs and regex.fullmatch(name.encode()))

    positive, _, negative = text.partition("-")
    included, excluded = matcher((positive or "*").split(":")), matcher(negative.split(":"))
    return lambda name: included(name) and not excluded(name)


class Imports:
    """Takes the package from the build, whatever else has its name, and seeds numpy and torch as they load."""

    def __init__(self, package: Path, seed: int) -> None:
        self._package, self._seed = package, seed

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == self._package.name:
            return PathFinder.find_spec(name, [str(self._package.parent)])
        spec = PathFinder.find_spec(name, path) if name in _SEEDING_FUNCTIONS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            execute(module)
            if seed := getattr(module, _SEEDING_FUNCTIONS[name], None):
                seed(self._seed)

        spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


def prepare_imports(flags: argparse.Namespace) -> None:
    sys.dont_write_bytecode = True
    # The build folder stays off the path, since it holds old copies of the tests' helpers.
    own_folder = Path(__file__).resolve().parent
    sys.path[:] = [str(flags.tests), *(folder for folder in sys.path if Path(folder).resolve() != own_folder)]
    sys.path += flags.import_folder
    sys.meta_path.insert(0, Imports(flags.package, flags.gtest_random_seed))


def causes_of(error: BaseException) -> list[BaseException]:
    """The error itself, and those that led to it."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def missing_package(error: BaseException, under_test: str) -> str:
    for cause in causes_of(error):
        name, dot, _ = ((isinstance(cause, ImportError) and cause.name) or "").partition(".")
        if not name or name == under_test:
            continue
        # A folder of tests, such as `transformers`, is imported as an empty package if the real one is missing.
        is_just_a_folder = name in sys.modules and getattr(sys.modules[name], "__file__", "") is None
        if (isinstance(cause, ModuleNotFoundError) and not dot) or is_just_a_folder:
            return name
    return ""


def described(error: BaseException, under_test: str) -> str:
    if name := missing_package(error, under_test):
        return f"the Python package {name} is not installed for {sys.executable}"
    try:
        return f"{type(error).__name__}: {error}".strip().removesuffix(":")
    except Exception:  # its __str__ is the test's own code
        return type(error).__name__


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"marked as an expected failure, and it failed: {report.wasxfail}".removesuffix(": ")
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return reason.removeprefix("Skipped: ") or "skipped"


class Plugin:
    """Gives pytest's events in gtest's words."""

    def __init__(self, flags: argparse.Namespace) -> None:
        self._flags = flags
        # A test may redirect the standard output, which must not hide the markers.
        self._output = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
        self._stdout = sys.stdout
        self._has_own_seed = False
        self._exception: BaseException | None = None
        self._place = ""
        self._failed = False
        self._skipped = ""
        self._subtest_skips: list[str] = []
        """For each subtest, why it was skipped. Empty if it ran."""
        self._tests_ended = 0
        self.items: list[pytest.Item] | None = None
        self.collection_error = self.collection_skipped = ""
        self.any_failed = False

    def say(self, text: str) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):  # a test may have closed or replaced it
                stream.flush()
        self._output.write(f"{text}\n")
        self._output.flush()

    def name_of(self, item: pytest.Item) -> str:
        classes = [node.name for node in item.listchain()[:-1] if inspect.isclass(getattr(node, "obj", None))]
        return ".".join([*(classes or [self._flags.file.stem.replace(".", "_")]), item.name])

    def line_of(self, item: pytest.Item) -> int:
        """In the test file, also for a test that its class inherits from elsewhere."""
        for node in reversed(item.listchain()):
            with contextlib.suppress(Exception):
                path, line, _ = node.reportinfo()  # type: ignore[attr-defined]
                if Path(path) == self._flags.file and line >= 0:
                    return int(line) + 1
        return 1

    def note_collection_error(self, error: BaseException) -> None:
        # pytest wraps the error of an import in one of its own.
        own = (cause for cause in causes_of(error) if not type(cause).__module__.startswith(("_pytest", "pytest")))
        error = next(own, error)
        if not self.collection_error:
            self.collection_error = described(error, self._flags.package.name)
            parts = traceback.format_exception(error, limit=-_MOST_FRAMES)
            self.say("".join(part for part in parts if not _IMPORT_FRAME.match(part)))
            if not self._flags.gtest_list_tests:  # a listing has it in its report
                self.say(self.collection_error)

    def _noting_errors(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self.note_collection_error(outcome.excinfo[1])

    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        yield from self._noting_errors()

    def pytest_configure(self) -> None:
        # pytest's own reporter keeps the stream that it finds now.
        if not self._flags.gtest_break_on_failure:
            sys.stdout = io.StringIO()

    def pytest_collection(self) -> Generator[None, Any, None]:
        sys.stdout = self._stdout
        # Listing and running must find the same names, also where they are drawn at random.
        seed = random.seed
        seed(0)

        def seed_and_note(*arguments: Any, **named: Any) -> None:
            self._has_own_seed = True
            seed(*arguments, **named)

        random.seed = seed_and_note
        yield from self._noting_errors()
        random.seed = seed

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self.note_collection_error(call.excinfo.value)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self.collection_skipped = skip_reason(report)
        elif report.failed:
            self.collection_error = self.collection_error or report.longreprtext

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        matches = name_matcher(self._flags.gtest_filter)
        items[:] = [item for item in items if matches(self.name_of(item))]
        if self._flags.gtest_shuffle:
            random.Random(self._flags.gtest_random_seed).shuffle(items)
            parents = list(dict.fromkeys(item.parent for item in items))
            items.sort(key=lambda item: parents.index(item.parent))
        self.items = items

    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        if self._flags.gtest_list_tests or self.collection_error:
            yield
            return
        if not self._has_own_seed:
            random.seed(self._flags.gtest_random_seed)
        for item in session.items[:1] if self._flags.copy else ():
            item.module.__file__ = self._flags.copy  # type: ignore[attr-defined]
        tests = f"{len(session.items)} tests from {len({item.parent for item in session.items})} test suites"
        self.say(f"[==========] Running {tests}.")
        yield
        if self._tests_ended == len(session.items):
            self.say(f"[==========] {tests} ran.")
        for item in session.items[:1] if self._flags.copy else ():
            item.module.__file__ = str(self._flags.file)  # type: ignore[attr-defined]

    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        name, started = self.name_of(item), time.monotonic()
        self._place = f"{self._flags.file}:{self.line_of(item)}"
        self._failed, self._skipped, self._exception, self._subtest_skips = False, "", None, []
        self.say(f"[ RUN      ] {name}")
        outcome = yield
        if outcome.excinfo:  # the session ends here, as by pytest.exit(), and the test gets the blame
            self.say(described(outcome.excinfo[1], self._flags.package.name))
            return
        if self._subtest_skips and all(self._subtest_skips):
            self._skipped = self._skipped or f"every subtest was skipped: {self._subtest_skips[0]}"
        marker = "       OK "
        if self._failed:
            marker, self.any_failed = "  FAILED  ", True
        elif self._skipped:
            marker = "  SKIPPED "
            self.say(f"\n{self._place}: Skipped\n{self._skipped}\n")
        self.say(f"[{marker}] {name} ({round((time.monotonic() - started) * 1000)} ms)")
        self._tests_ended += 1

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        yield
        self._exception = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            # pytest adds a report that only counts the subtests that have failed.
            if self._exception or not self._failed:
                self.say("\n".join(self._failure_lines(report)))
            self._failed = True
        elif hasattr(report, "context"):
            self._subtest_skips.append(skip_reason(report) if report.skipped else "")
        elif report.skipped:
            self._skipped = skip_reason(report)
        elif report.outcome == "rerun":  # type: ignore[comparison-overlap]
            self.say(f"It failed, and a plugin of pytest runs it again:\n{report.longreprtext}")

    def _own_frames(self) -> list[tuple[str, str]]:
        """The place and the statement of each frame in the tests' own files, the innermost first."""
        frames = traceback.extract_tb(self._exception.__traceback__) if self._exception else []
        own = [frame for frame in reversed(frames) if Path(frame.filename).is_relative_to(self._flags.tests)]
        return [(f"{frame.filename}:{frame.lineno}", f"{frame.name}: {frame.line}") for frame in own[:_MOST_FRAMES]]

    def _failure_lines(self, report: pytest.TestReport) -> Iterator[str]:
        traces = self._own_frames()
        if subtest := getattr(report, "context", None):
            words = [subtest.msg or "", *(f"{name}={value}" for name, value in subtest.kwargs.items())]
            traces.append((self._place, " ".join(f"subtest {' '.join(words)}".split())))
        if report.when in _PHASE_TRACES:
            traces.append((self._place, _PHASE_TRACES[report.when]))
        yield f"\n{traces[0][0] if traces else self._place}: Failure"
        yield described(self._exception, self._flags.package.name) if self._exception else report.longreprtext
        if traces:
            yield "Google Test trace:"
            yield from (f"{place}: {text}" for place, text in traces)
        yield f"Stack trace:\n{report.longreprtext}"
        if report.caplog:
            yield f"Logged:\n{report.caplog}"

    def listing(self, status: int) -> dict[str, Any]:
        if self.collection_error or self.items is None or status not in (0, _NO_TESTS_COLLECTED):
            return {"error": self.collection_error or f"pytest ended with status {status}"}
        tests = [(self.name_of(item), self.line_of(item)) for item in self.items]
        return {"tests": tests, "skipped": "" if tests else self.collection_skipped}


def run_pytest(flags: argparse.Namespace, others: list[str]) -> tuple[int, dict[str, Any]]:
    """Its exit status, and what it collected."""
    try:
        if not (flags.package / "__init__.py").is_file():
            raise FileNotFoundError(f"the build has no Python package in {flags.package}. Build its bindings first")
        if flags.package.name in sys.modules:
            raise RuntimeError(f"{sys.executable} imports another {flags.package.name} as it starts")
        import pytest
    except Exception as error:
        message = described(error, flags.package.name) if isinstance(error, ImportError) else str(error)
        print(message)
        return 1, {"error": message}

    for name, method in vars(Plugin).items():
        if name.startswith("pytest_"):
            is_last = name == "pytest_collection_modifyitems"
            pytest.hookimpl(hookwrapper=inspect.isgeneratorfunction(method), tryfirst=not is_last, trylast=is_last)(
                method
            )
    # With a higher root, pytest would import the source folder that has the package's name.
    words = [str(flags.file), f"--rootdir={flags.tests}", f"--confcutdir={flags.tests}"]
    words += ["--capture=no", "--tb=short", "--color=no", "-p", "no:cacheprovider", "-o", "addopts=", *others]
    if flags.gtest_list_tests:
        words.append("--collect-only")
    if flags.gtest_break_on_failure:
        words.append("--pdb")
    plugin, stdout = Plugin(flags), sys.stdout
    try:
        status = int(pytest.main(words, [plugin]))
    finally:
        sys.stdout = stdout
    return status or plugin.any_failed, plugin.listing(status) if flags.gtest_list_tests else {}


def main() -> int:
    flags, others = parse_arguments(sys.argv[1:])
    prepare_imports(flags)
    os.environ.pop("PYTEST_ADDOPTS", None)  # it can drop tests
    # These two are for the Python processes that a test starts.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(flags.package.parent), os.environ.get("PYTHONPATH")]))
    if flags.gtest_list_tests:
        _, listing = run_pytest(flags, others)
        if flags.gtest_output:
            Path(flags.gtest_output.removeprefix("json:")).write_text(json.dumps(listing))
        else:
            print(json.dumps(listing, indent=1))
        return 0
    return max(run_pytest(flags, others)[0] for _ in range(max(flags.gtest_repeat, 1)))


if __name__ == "__main__":
    sys.exit(main())
elif __name__ == "__mp_main__":  # a worker that multiprocessing has spawned
    prepare_imports(parse_arguments(sys.argv[1:])[0])
