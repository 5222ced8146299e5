"""The build's Python package, and the files that it holds copies of."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.python_source import files_under
from orttui.model.binary import Binary, PythonPackage, program_id
from orttui.model.errors import OrttuiError
from orttui.system.files import Stamp, stamp

_LIBRARY = re.compile(r".*\.(?:so(?:\.[\d.]+)?|dylib|dll|pyd)")


class Copy(NamedTuple):
    """A file of the build, and the file that it was copied from."""

    path: str
    source: str
    """Empty if it has none."""


def _candidates(package: PythonPackage, copies: dict[str, tuple[str, ...]], file: str) -> list[str]:
    if _LIBRARY.fullmatch(file):
        return [f"{package.folder.rpartition('/')[0]}/{file.rpartition('/')[2]}"]
    start = file
    while start and start not in copies:
        start = start.rpartition("/")[0]
    return [source + file.removeprefix(start) for source in copies.get(start, ())]


def _files(package: PythonPackage) -> Iterator[tuple[Copy, Stamp, Stamp]]:
    """Each with its own stamp and that of its source."""
    copies = dict(package.copies)
    outside = [path for path in copies if not path.startswith(f"{package.folder}/")]
    for file in (file for top in (package.folder, *outside) for file in files_under(top)):
        stamps = ((source, stamp(source)) for source in _candidates(package, copies, file))
        source, source_stamp = next((found for found in stamps if found[1]), ("", ()))
        # Tests write files of their own into the build.
        if source or (file.startswith(f"{package.folder}/") and (file.endswith(".py") or _LIBRARY.fullmatch(file))):
            yield Copy(file, source), stamp(file), source_stamp


def package_stamp(package: PythonPackage) -> Stamp:
    """Changes with any file of the package, and with any of their sources."""
    return (program_id(tuple(part for _, *stamps in _files(package) for part in stamps)),)


def stale_copies(binaries: Iterable[Binary]) -> list[Copy]:
    """Those that differ from a source that has been written since. A build copies them only when it links."""
    stale = []
    for package in {binary.package for binary in binaries if binary.package}:
        for copy, own, source in _files(package):
            # A file that is moved into place keeps its time of modification, but not its time of change.
            is_older = bool(own and source) and max(source[0], source[-1]) > own[0]
            if is_older and not _are_alike(copy):
                stale.append(copy)
    return stale


def _are_alike(copy: Copy) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(copy.path, copy.source, shallow=False)
    except OSError:
        return False


def renew(copy: Copy, build_folder: Path) -> None:
    """Replaces it in one step, so that a process which has loaded the old file keeps that."""
    target = Path(copy.path).resolve()
    if not target.is_relative_to(build_folder.resolve()):
        raise OrttuiError(
            f"{copy.path} is older than {copy.source}, and is a link out of the build. Renew it yourself."
        )
    partial = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        shutil.copy(copy.source, partial)
        partial.replace(target)
    except OSError as error:
        raise OrttuiError(f"{copy.path}: cannot renew it from {copy.source}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
