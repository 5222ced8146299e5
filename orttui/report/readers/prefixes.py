"""Strips what a CI system puts before each line. The shape is learnt from gtest's own markers."""

import re

_ESCAPES = re.compile(rb"\x1b\[[0-9;]*[mK]|\xef\xbb\xbf")
_ANCHOR = re.compile(rb"\[(?:==========|----------| RUN      )\] ")
_CTEST_ANCHOR = re.compile(rb"/\d+ Test +#\d+: ")
_CTEST_NUMBER = re.compile(rb"(?:^|(?<=[\s\]|]))\d+: $")
_MOST_SHAPES = 8
_LONGEST_PREFIX = 200


class PrefixStripper:
    def __init__(self) -> None:
        self.has_ctest_numbers = False
        self._shapes: set[bytes] = set()
        self._seen: set[bytes] = {b""}
        self._pattern: re.Pattern[bytes] | None = None

    def _learn(self, prefix: bytes) -> None:
        prefix = re.sub(rb"\d+", b"0", prefix) if prefix else prefix
        if prefix in self._seen or len(self._shapes) >= _MOST_SHAPES or len(prefix) > _LONGEST_PREFIX:
            return
        self._seen.add(prefix)
        if number := _CTEST_NUMBER.search(prefix):
            self.has_ctest_numbers, prefix = True, prefix[: number.start()]
        if prefix[-1:] in (b" ", b"\t", b"]", b"|", b">"):
            body = prefix.rstrip(b" \t")
            gap = len(prefix) - len(body)
            shape = re.escape(body).replace(b"0", rb"\d+")
            self._shapes.add(shape + rb"(?:[ \t]{%d}|[ \t]*$)" % gap)
            self._pattern = re.compile(b"(?m)^(?:%s)" % b"|".join(sorted(self._shapes, key=lambda one: -len(one))))

    def strip(self, lines: bytes) -> bytes:
        if b"\x1b" in lines or b"\xef\xbb\xbf" in lines:
            lines = _ESCAPES.sub(b"", lines)
        lines = lines.replace("\xa0".encode(), b" ")  # a log copied from a web page
        if b"\r" in lines:
            lines = re.sub(rb"\r+\n?", b"\n", lines)
        for anchor in (_ANCHOR, _CTEST_ANCHOR):
            for match in anchor.finditer(lines):
                window = max(0, match.start() - 2 * _LONGEST_PREFIX)
                prefix = lines[max(lines.rfind(b"\n", window, match.start()) + 1, window) : match.start()]
                if anchor is _CTEST_ANCHOR:
                    prefix = re.sub(rb"(?<= ) *\d+$|^\d+$", b"", prefix)
                self._learn(prefix)
        return self._pattern.sub(b"", lines) if self._pattern else lines
