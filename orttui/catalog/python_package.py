"""The build's Python package, and the files that it holds copies of."""

import re
from collections.abc import Iterable, Iterator

from orttui.catalog.copies import Copy, is_stale
from orttui.catalog.python_source import files_under
from orttui.model.binary import Binary, PythonPackage, program_id
from orttui.system.files import Stamp, stamp

_LIBRARY = re.compile(r".*\.(?:so(?:\.[\d.]+)?|dylib|dll|pyd)")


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
    packages = {binary.package for binary in binaries if binary.package}
    return [copy for package in packages for copy, own, source in _files(package) if is_stale(copy, own, source)]
