"""The files of a change, and the tests that they declare."""

import re
from collections.abc import Iterable
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.model.errors import OrttuiError
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.project.git import changed_files, files_of_commit
from orttui.project.workspace import Workspace
from orttui.select.criteria import binaries_declaring
from orttui.system.files import read_bytes

_DECLARES_A_TEST = re.compile(rb"^[ \t]*(?:TYPED_)?TEST(?:_[FP])?\(", re.MULTILINE)


def files_of_change(
    workspace: Workspace, since: str | None, named: Iterable[Path], commit: str | None = None
) -> list[Path]:
    """A named file is looked for from the current folder, then from the source root."""
    home, files = workspace.project.home, []
    for file in named:
        if not (found := next(filter(Path.exists, (file.absolute(), home / file)), None)):
            raise OrttuiError(f"{file}: there is no such file, here or in {home}.")
        files.append(workspace.project.relative(found))
    files += files_of_commit(home, commit) if commit else []
    return list(dict.fromkeys(files + (changed_files(home, since) if since else [])))


def has_unlisted_tests(workspace: Workspace, catalog: Catalog, file: Path) -> bool:
    """Whether the file declares tests that no built program has."""
    path = workspace.project.home / file
    if not (file.name.endswith(SOURCES + HEADERS) and path.is_file()) or binaries_declaring(catalog, file):
        return False
    return bool(_DECLARES_A_TEST.search(read_bytes(path)))
