"""Opens a saved file, however it was compressed or encoded, as chunks of UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from orttui.system.files import encoding_of

_CHUNK = 1 << 20


class CutShortError(Exception):
    pass


def _zstandard(file: IO[bytes]) -> Any:
    import zstandard

    return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)


_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    b"BZh": bz2.open,
    b"\x28\xb5\x2f\xfd": _zstandard,
}


def _raw_chunks(file: Any) -> Iterator[bytes]:
    import zstandard

    chunk = bytearray()
    try:
        # Small reads, since a decompressor that meets damage drops what the read had so far.
        while data := file.read1(1 << 16):
            chunk += data
            if len(chunk) >= _CHUNK:
                yield bytes(chunk)
                chunk.clear()
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, zstandard.ZstdError) as error:
        yield bytes(chunk)
        raise CutShortError(str(error)) from error
    yield bytes(chunk)


def _utf8_chunks(file: Any) -> Iterator[bytes]:
    chunks = _raw_chunks(file)
    first = next(chunks)
    if encoding_of(first) == "utf-16":
        decoder = codecs.getincrementaldecoder("utf-16")("replace")
        yield decoder.decode(first).encode()
        yield from (decoder.decode(chunk).encode() for chunk in chunks)
    else:
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from chunks


def members(name: str, file: io.BufferedReader) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Each file inside with its name: several for a zip archive, else one."""
    head = file.peek(8)
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read())) as archive:
            for member in sorted(archive.namelist()):
                if not member.endswith("/") and not member.startswith("__MACOSX"):
                    with archive.open(member) as inner:
                        yield member, _utf8_chunks(inner)
    else:
        opener = next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)
        yield name, _utf8_chunks(opener(file) if opener else file)
