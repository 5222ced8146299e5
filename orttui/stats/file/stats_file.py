"""A stats file, read both ways, with each place where ONNX Runtime departs from its author's intent."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from orttui.model.errors import OrttuiError
from orttui.stats.file.lenient_reading import LenientReading, read_leniently
from orttui.stats.file.ort_reading import OrtReading, read_as_ort
from orttui.stats.file.rows import Rows
from orttui.system.files import encoding_of, read_bytes


class FileProblem(NamedTuple):
    line: int
    kind: Literal["rejects", "misreads"]
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: onnxruntime {self.kind} it: {self.cause}"


@dataclass(frozen=True, eq=False)
class StatsFile:
    path: Path
    data: bytes
    rows: Rows
    """As meant."""
    ort_rows: Rows | None
    """As onnxruntime reads them; None when it rejects the file."""
    problems: Sequence[FileProblem] = ()
    repeated: Sequence[str] = ()
    comments: Sequence[str] = ()
    unreadable: Sequence[tuple[int, str]] = ()
    """Lines whose meaning is not clear, with the cause."""
    is_absent: bool = False
    """The setting names no file, and these rows are onnxruntime's own estimate."""


def _why_key_is_lost(line: int, text: str, data: bytes) -> str:
    if (line == 1 and data.startswith(b"\xef\xbb\xbf")) or text.startswith("\ufeff"):
        return "the byte order mark (BOM) becomes part of the key"
    if b"\r" in data and b"\n" not in data.rstrip():
        return "lines end in a carriage return alone, which makes one line of the file"
    if '"' in text.partition(",")[0]:
        return "the quotes become part of the key"
    return "the spaces or separators around the key become part of it"


def _problems(meant: LenientReading, ort: OrtReading, data: bytes) -> Iterator[FileProblem]:
    for line, cause in ort.rejections.items():
        yield FileProblem(line, "rejects", cause)
    if ort.rejections and (encoding_of(data) == "utf-16" or b"\n" not in data.rstrip()):
        return
    for line, cause in meant.unreadable.items():
        if line not in ort.rejections:
            sizes = ort.rows.get(meant.text_lines[line - 1].partition(",")[0])
            yield FileProblem(line, "misreads", cause + (f"; it takes {sum(sizes):,} bytes" if sizes else ""))
    for key, sizes in meant.rows.items():
        if (taken := ort.rows.get(key)) != sizes and (line := meant.lines[key]) not in ort.rejections:
            if taken is None:
                cause = _why_key_is_lost(line, meant.text_lines[line - 1], data) + ", so its node costs 0"
            else:
                cause = f"it reads only a number's leading digits, and takes {sum(taken):,} bytes for {sum(sizes):,}"
            yield FileProblem(line, "misreads", cause)


def parse_stats(path: Path, data: bytes, known: Container[str] = ()) -> StatsFile:
    if data.startswith(b"version https://git-lfs"):
        raise OrttuiError(f"{path}: this is a Git LFS pointer, not the stats file. Run `git lfs pull`.")
    if b"\0" in data and encoding_of(data) != "utf-16":
        raise OrttuiError(f"{path}: this is a binary file, not a stats file.")
    meant = read_leniently(data, known)
    is_plain = b"\r" not in data and not data.startswith((b"\xef\xbb\xbf", b"\xff", b"\xfe"))
    if is_plain and meant.clean_rows == sum(line[:1] not in ("", "#") for line in meant.text_lines):
        return StatsFile(path, data, meant.rows, meant.rows, [], meant.repeated, meant.comments)
    ort = read_as_ort(data)
    if not meant.rows and ort.rejections and (meant.unreadable or meant.comments):
        line, cause = next(iter(ort.rejections.items()))
        raise OrttuiError(
            f"{path}:{line}: onnxruntime rejects this line: {cause}. No line of the file is a key and four sizes."
        )
    return StatsFile(
        path,
        data,
        meant.rows,
        None if ort.rejections else ort.rows,
        sorted(_problems(meant, ort, data)),
        meant.repeated,
        meant.comments,
        list(meant.unreadable.items()),
    )


def read_stats(path: Path, known: Container[str] = ()) -> StatsFile:
    return parse_stats(path, read_bytes(path), known)
