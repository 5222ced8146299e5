"""Opens a saved file, however it was packed or encoded, as members in chunks of UTF-8."""

import codecs
import io
import lzma
import shutil
import tarfile
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any, NamedTuple, Self

from xopen import xopen

from orttui.model.errors import CancelledError
from orttui.read.imported import TooLargeError
from orttui.system.files import encoding_of

MOST_UNPACKED_BYTES = 4 << 30
_MOST_LAYERS = 8
_CHUNK = 1 << 20
_SHORTEST_READ, _LONGEST_READ = 16, 1 << 14


class DamagedError(Exception):
    """A file is cut short or corrupt."""


class Member(NamedTuple):
    """A file, or one file inside an archive."""

    path: tuple[str, ...]
    """Its name in each archive around it, the outermost first. Empty for a file that is no archive."""
    chunks: Iterator[bytes]
    """Raises DamagedError after the last chunk that can be read."""


def check_size(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise TooLargeError(f"it holds more than {MOST_UNPACKED_BYTES >> 30} GB")


class _Source(io.RawIOBase):
    """Gives all that comes before any damage. It has no name, so xopen goes by the content."""

    def __init__(self, file: Any, cancel: threading.Event) -> None:
        self._read = getattr(file, "read1", file.read)
        self._cancel = cancel
        self._size = 0
        self._damage: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._cancel.is_set():
            raise CancelledError
        filled = 0
        try:
            while not self._damage and filled < len(buffer):
                # A decompressor that meets damage drops what the read had so far, so each is a small share.
                share = max(_SHORTEST_READ, (self._size + filled) // 100)
                if not (data := self._read(min(len(buffer) - filled, share, _LONGEST_READ))):
                    break
                buffer[filled : filled + len(data)] = data
                filled += len(data)
        except (CancelledError, TooLargeError, MemoryError):
            raise
        except Exception as error:  # each decompressor has error classes of its own
            self._damage = error
        if self._damage and not filled:
            raise DamagedError(str(self._damage)) from self._damage
        self._size += filled
        check_size(self._size)
        return filled


def _failing(cause: Exception) -> Iterator[bytes]:
    yield from ()
    raise DamagedError(str(cause)) from cause


class Unpacker:
    """For one file. The limit on size holds for all of its members together."""

    def __init__(self, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._size = 0

    def members(self, file: IO[bytes], path: tuple[str, ...] = (), layers: int = 0) -> Iterator[Member]:
        """Read each member before asking for the next. Damage to an archive comes as a last member."""
        if layers > _MOST_LAYERS:
            raise TooLargeError(f"it is packed in more than {_MOST_LAYERS} layers")
        stream = io.BufferedReader(_Source(file, self._cancel), _CHUNK)
        try:
            head = stream.peek(tarfile.BLOCKSIZE)
            if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                yield from self._zip_members(stream, path, layers + 1)
            elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
                yield from self._tar_members(stream, path, layers + 1)
            elif (unpacked := xopen(stream, "rb", threads=0)) is not stream:
                yield from self.members(unpacked, path, layers + 1)
            else:
                yield Member(path, self._utf8_chunks(stream, encoding_of(head)))
        except (DamagedError, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, ValueError, RuntimeError) as error:
            yield Member(path, _failing(error))

    def _utf8_chunks(self, stream: io.BufferedIOBase, encoding: str) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        for number, chunk in enumerate(iter(partial(stream.read1, _CHUNK), b"")):
            self._size += len(chunk)
            check_size(self._size)
            if encoding == "utf-16":
                yield decoder.decode(chunk).encode()
            else:
                yield chunk if number else chunk.removeprefix(codecs.BOM_UTF8)

    def _zip_members(self, stream: IO[bytes], path: tuple[str, ...], layers: int) -> Iterator[Member]:
        with tempfile.TemporaryFile() as copy:  # a zip's index is at its end, and a pipe cannot seek
            shutil.copyfileobj(stream, copy)
            archive = zipfile.ZipFile(copy)
            check_size(sum(entry.file_size for entry in archive.infolist()))
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                if entry.is_dir() or entry.filename.startswith("__MACOSX/"):
                    continue
                try:
                    inner = archive.open(entry)
                except (zipfile.BadZipFile, RuntimeError, OSError) as error:  # or encrypted, or an unknown method
                    yield Member((*path, entry.filename), _failing(error))
                else:
                    yield from self.members(inner, (*path, entry.filename), layers)

    def _tar_members(self, stream: IO[bytes], path: tuple[str, ...], layers: int) -> Iterator[Member]:
        class StrictHeader(tarfile.TarInfo):
            """tarfile takes a missing or broken header for the end of the archive."""

            after_end_mark = False

            @classmethod
            def fromtarfile(cls, tarfile_: tarfile.TarFile) -> Self:
                try:
                    header = super().fromtarfile(tarfile_)
                except tarfile.HeaderError as error:
                    if type(error).__name__ == "EOFHeaderError":
                        cls.after_end_mark = True
                    elif not cls.after_end_mark or type(error).__name__ != "EmptyHeaderError":
                        raise DamagedError("the archive has no end mark") from error
                    raise
                cls.after_end_mark = False
                return header

        with tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictHeader, ignore_zeros=True) as archive:
            for entry in archive:
                is_mac_metadata = entry.name.rpartition("/")[2].startswith("._")
                if entry.isfile() and not is_mac_metadata and (inner := archive.extractfile(entry)):
                    yield from self.members(inner, (*path, entry.name), layers)
