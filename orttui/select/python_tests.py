"""What selecting needs to know of Python tests: when a change takes them, and that their rows may be provisional."""

from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.catalog.python_files import files_of_project
from orttui.catalog.python_package import stale_copies
from orttui.catalog.python_source import files_under
from orttui.detect.python_settings import PythonSettings, load_python_settings
from orttui.impact.affected import Affected
from orttui.impact.python_tests import PythonReach, Reached
from orttui.model.binary import Binary
from orttui.model.machine import Problem
from orttui.model.names import is_generated_from
from orttui.model.tests import TestId
from orttui.model.text import count, some_names
from orttui.project.workspace import Workspace
from orttui.select.request import Request

# Each takes a search through all Python test files.
_MOST_SEARCHES = 50


def _merged(parts: Iterable[Reached]) -> Reached:
    merged: Reached = {}
    for part in parts:
        merged |= {file: max(near, merged.get(file, near)) for file, near in part.items()}
    return merged


def _through_the_runtime(reach: PythonReach, affected: Affected, others: list[str]) -> Reached:
    """What the changes to other than Python's side reach."""
    if len(affected.operators) + len(others) > _MOST_SEARCHES:
        return reach.of_any_code("the change is too large to follow")
    parts = [*map(reach.of_operator, affected.operators), *map(reach.of_other_data, others)]
    return _merged([*parts, reach.of_any_code(affected.everything) if affected.everything else {}])


def _untested(file: str, settings: PythonSettings, *, has_bindings: bool) -> Problem:
    if has_bindings:
        return Problem("untested", f"No Python test of this build imports {file}, so it was not tested.", "", file)
    message = f"This build has no Python bindings, so {file} was not tested."
    return Problem("untested", message, f"It needs a build with {settings.when}.", file)


def with_python_tests(
    workspace: Workspace,
    catalog: Catalog,
    files: Sequence[Path],
    asked: Container[str],
    follow: Callable[[Sequence[Path]], Affected],
) -> Affected:
    """`follow` gives the other tests that files reach. A change to C++ takes only the Python files in `asked`."""
    root, settings = workspace.project.root, load_python_settings(workspace.profile)
    if not (root and settings):
        return follow(files)
    paths = {file: (root / file).as_posix() for file in files}
    changed = [inner for path in paths.values() for inner in list(files_under(path)) or [path]]
    binary_folder = workspace.build.binary_folder if workspace.build else None
    reach = PythonReach(files_of_project(root, settings), workspace.flags, binary_folder, changed)
    direct = {path: reach.of_python_side(path) for path in changed}
    python_code = list(filter(reach.is_python_code, changed))
    affected = follow([file for file, path in paths.items() if not (path in python_code and direct[path])])
    binaries = {binary.path: binary for binary in catalog.binaries if binary.package}
    affected.untested += [
        _untested(path.removeprefix(f"{root.as_posix()}/"), settings, has_bindings=bool(binaries))
        for path in python_code
        if not (binaries and direct[path]) and Path(path).exists()
    ]
    if not binaries:
        return affected
    reached = _merged(direct.values())
    if any(direct[path] for path in python_code):
        affected.compiles_nothing = affected.only_kernels = False
    indirect = _through_the_runtime(reach, affected, [path for path in changed if not direct[path]])
    left_out = []
    for path, binary in binaries.items():
        near = reached.get(path)
        if path in indirect and (near or binary.registered or binary.name in asked):
            near = max(indirect[path], near or indirect[path])
        if near:
            tests = [TestId(binary.name, name) for name in binary.names]
            affected.reasons |= dict.fromkeys(tests, near.why)
            affected.near |= dict.fromkeys(tests, near)
        elif path in indirect:
            left_out.append((-indirect[path].score, binary.name))
    if left_out:
        names = [name for _, name in sorted(left_out)]
        message = f"The change may also reach {count(len(names), 'Python test file')}: {some_names(names, 3)}."
        affected.left_out.append(Problem("python-left-out", message, "Add --label python to run them instead."))
    return affected


def _stand_ins(binary: Binary, name: str) -> list[str]:
    rows = [row for row in binary.names if is_generated_from(row, name) or is_generated_from(name, row)]
    # Unless pytest has said that the test is gone, it must not drop out of the run.
    is_unsure = binary.is_provisional or binary.names == [binary.name]
    return rows or (binary.names if is_unsure else [])


def with_renamed_rows(workspace: Workspace, catalog: Catalog, request: Request) -> Request:
    """A test that was named before pytest collected its file stands for its instances, and the other way round."""
    found: list[TestId] = []
    for test in request.tests or ():
        binary = catalog.by_name.get(test.binary)
        if binary and binary.package and test.name not in binary.index_of:
            rows = [TestId(binary.name, row) for row in _stand_ins(binary, test.name)]
            # The result under the old name stays in the history, but these have had their own since.
            have_run = workspace.history.earlier(rows) if request.failed and not binary.is_provisional else {}
            found += [row for row in rows if row not in have_run]
    return request._replace(tests=(*(request.tests or ()), *found)) if found else request


def stale_package(catalog: Catalog, names: Iterable[str]) -> list[Problem]:
    """For a run that did not build. One that does has renewed the copies."""
    stale = [Path(copy.source).name for copy in stale_copies(catalog.by_name[name] for name in names)]
    message = f"The build's Python package has old copies of {some_names(stale)}, and the tests use those."
    return [Problem("stale-package", message, "A run that builds renews them.")] if stale else []
