"""Writes stats files. A file that exists is replaced only with a diff to show, and its old contents are kept."""

import os
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.system.files import encoding_of, read_bytes, write_atomic


def _current(path: Path) -> bytes | None:
    return read_bytes(path) if path.is_file() or path.is_dir() else None


def _lines(data: bytes) -> list[str]:
    return [line.replace("\r", "␍").replace("\ufeff", "<BOM>") for line in data.decode(errors="replace").split("\n")]


def _git_holds(path: Path, content: bytes) -> bool:
    """In the last commit or in the index, as a checkout would write it."""
    real = Path(os.path.realpath(path))
    for revision in ("HEAD", ""):
        command = ["git", "-C", str(real.parent), "cat-file", "--filters", f"{revision}:./{real.name}"]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
        except OSError:
            return False
        if done.returncode == 0 and done.stdout == content:
            return True
    return False


@dataclass(frozen=True, eq=False)
class Replacement:
    path: Path
    before: bytes | None
    after: bytes

    @property
    def changes_a_file(self) -> bool:
        return self.before not in (None, self.after)

    def difference(self) -> list[str]:
        """Lines that go (-) and come (+), by key. The order of rows means nothing, so moves are left out."""
        old, new = Counter(_lines(self.before or b"")), Counter(_lines(self.after))
        changes = [(line, "-") for line in (old - new) if line] + [(line, "+") for line in (new - old) if line]
        changes.sort(key=lambda change: change[0].partition(",")[0].rpartition("_")[0])
        return [f"{sign} {line}" for line, sign in changes]

    def apply(self) -> Path | None:
        """Returns the backup, when a file was replaced whose contents git does not hold."""
        if _current(self.path) != self.before:
            raise OrttuiError(f"{self.path}: it changed after the difference was made, and was left as it is.")
        backup = None
        if self.before is not None and self.changes_a_file and not _git_holds(self.path, self.before):
            names = (f"{self.path.name}.bak{number or ''}" for number in count())
            backup = next(path for path in map(self.path.with_name, names) if not os.path.lexists(path))
            write_atomic(backup, self.before)
        if self.before != self.after:
            write_atomic(self.path, self.after)
        return backup


def replacement(path: Path, after: bytes) -> Replacement:
    before = _current(path)
    if before and (path.suffix == ".onnx" or (b"\0" in before and encoding_of(before) != "utf-16")):
        raise OrttuiError(f"{path}: this is not a stats file, so it will not be replaced.")
    return Replacement(path, before, after)


def save_temporary(model: Path, content: bytes) -> Path:
    """A new file of a unique name, so that runs at the same time never share one."""
    stem = "".join(letter if letter.isalnum() else "_" for letter in model.stem[:60])
    try:
        handle, name = tempfile.mkstemp(prefix=f"{stem}_node_stats_", suffix=".csv")
        with os.fdopen(handle, "wb") as file:
            file.write(content)
    except OSError as error:
        raise OrttuiError(f"{tempfile.gettempdir()}: cannot write there: {error.strerror}") from error
    return Path(name).absolute()
