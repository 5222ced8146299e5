"""Files that a build copies only when it links, and that so fall behind their sources."""

import filecmp
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.python_source import files_under
from orttui.model.errors import OrttuiError
from orttui.system.files import Stamp, stamp


class Copy(NamedTuple):
    """A file of the build, and the file that it was copied from."""

    path: str
    source: str
    """Empty if it has none."""


def is_stale(copy: Copy, own: Stamp, source: Stamp) -> bool:
    """Whether it differs from a source that has been written since."""
    # A file that is moved into place keeps its time of modification, but not its time of change.
    return bool(own and source) and max(source[0], source[-1]) > own[0] and not _are_alike(copy)


def stale_data(folders: Mapping[str, str], root: Path, binary_folder: Path) -> Iterator[Copy]:
    """`folders` maps each folder of the source tree to its copy beside the programs. A missing copy is stale too."""
    for source_folder, own_folder in folders.items():
        start = (root / source_folder).as_posix()
        for source in files_under(start):
            copy = Copy(f"{binary_folder}/{own_folder}{source.removeprefix(start)}", source)
            own, source_stamp = stamp(copy.path), stamp(source)
            if (source_stamp and not own) or is_stale(copy, own, source_stamp):
                yield copy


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
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(copy.source, partial)
        partial.replace(target)
    except OSError as error:
        raise OrttuiError(f"{copy.path}: cannot renew it from {copy.source}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()
