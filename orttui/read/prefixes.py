"""Undoes what CI systems, terminals and web pages do to a log's lines, and tells its jobs apart."""

import codecs
import itertools
import re
from collections.abc import Iterator

from orttui.model.text import without_escapes

_TIME = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
# GitHub Actions and Azure Pipelines; GitLab; Jenkins. Their failed steps may come before any test.
_STAMP = re.compile(
    rb"\n(?:%s(?:\.\d{7}Z|\.\d{6}Z [0-9a-f]{2}[OE]\+?)|\[%s\.\d{3}Z\])(?: |(?=\n)|(?<=\+))" % (_TIME, _TIME)
)
_CONTINUED = re.compile(rb"\n%s\.\d{6}Z [0-9a-f]{2}[OE]\+" % _TIME)
# `gh run view --log`: the job, the step, the time.
_JOB_LINE = re.compile(rb"([^\t]{1,300})\t([^\t]{0,300})\t%s(?:\.\d+)?Z ?" % _TIME)
_HAS_JOB_LINES = re.compile(rb"\t%s" % _TIME)
# A problem matcher marks lines of a test's own output.
_ANNOTATION = re.compile(rb"##\[(?:error|warning)\](?=\d+: |\[|\S+(?:\(\d+\): error: |:\d+: Failure))")
# mpirun --tag-output and torchrun. It stands after CTest's number for the test, if there is one.
_RANK = re.compile(rb"\[[\w@.-]{1,80},\d{1,9}\]<std(?:out|err)>: ?|\[(?:rank|default)\d{1,9}\]: ?")

_RESPACED = re.compile(
    rb"\[(?! RUN {6}\] \S| {7}OK \] \S|  FAILED  \] \S|  SKIPPED \] \S)"
    rb"(?:[ \t]{1,12}(RUN|OK|SKIPPED)|[ \t]{0,12}(FAILED))[ \t]{0,12}\][ \t]*"
    rb"(?=\d+ +tests?, +listed|[\w/]+\.[\w/]+(?:[ \t]*\n|, +where | +\(\d+ +ms\)))"
)
_MARKERS = {
    b"RUN": b"[ RUN      ] ",
    b"OK": b"[       OK ] ",
    b"FAILED": b"[  FAILED  ] ",
    b"SKIPPED": b"[  SKIPPED ] ",
}
_PADDED = [re.compile(rb"\[(?: RUN      |==========)\] .{1,300}+(?<=[ \t])\n"), re.compile(rb" sec[ \t]+\n")]

_GTEST_ANCHOR = re.compile(rb"\[(?:==========|----------| RUN      |  FAILED  )\] ")
_CTEST_ANCHOR = re.compile(rb"Test(?: +#\d+: | project |ing: )|The following tests FAILED:")
_CTEST_COUNTER = re.compile(rb"(?:(?<= ) *)?0/0 $")
_CTEST_NUMBER = re.compile(rb"(?:^|(?<=[\s\]|]))0: $")
_DIGITS = re.compile(rb"\d+")
# Docker Compose, act and Jenkins's parallel branches put a name before each line.
_JOB_NAME = re.compile(rb"[A-Za-z][\w.-]* *\| |\[[A-Za-z][^\]]*\] ")
_LONGEST_PREFIX = 200


def _plain(lines: bytes) -> bytes:
    lines = without_escapes(lines).replace(codecs.BOM_UTF8, b"")
    lines = lines.replace("\xa0".encode(), b" ")  # a log copied from a web page
    if b"]<std" in lines or b"[rank" in lines or b"[default" in lines:
        lines = _RANK.sub(b"", lines)
    if b"\r" in lines:
        lines = re.sub(rb"\r+\n?", b"\n", lines)
    return _RESPACED.sub(lambda marker: _MARKERS[marker[1] or marker[2]], lines)


class PrefixStripper:
    """Other prefixes than the well-known ones are learnt from what stands before gtest's and CTest's own lines."""

    def __init__(self) -> None:
        self._shapes: dict[bytes, re.Pattern[bytes]] = {}
        """By the prefix with 0 for each number."""
        self._lengths: list[int] = []
        self._naming: set[bytes] = set()
        """The shapes that stood before a program's first line. Others may be the end of a test's print."""
        self._padded = False
        self._job = b""
        self._steps: dict[bytes, bytes] = {}

    def split(self, lines: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Takes whole lines, and gives runs of them, each with the name of its job."""
        lines = _plain(lines)
        for job, text in self._by_job_column(lines) if _HAS_JOB_LINES.search(lines) else [(b"", lines)]:
            text = b"\n" + text
            if b"O+" in text or b"E+" in text:
                text = _CONTINUED.sub(b"", text)
            text = _STAMP.sub(b"\n", text).removeprefix(b"\n")
            if b"##[" in text:
                text = _ANNOTATION.sub(b"", text)
            self._learn_from(text)
            for name, part in self._by_learnt_prefix(text) if self._shapes else [(b"", text)]:
                self._job = job + name or self._job
                self._padded = self._padded or any(pattern.search(part) for pattern in _PADDED)
                yield self._job, b"\n".join(map(bytes.rstrip, part.split(b"\n"))) if self._padded else part

    def _by_job_column(self, lines: bytes) -> Iterator[tuple[bytes, bytes]]:
        def parts() -> Iterator[tuple[bytes, bytes]]:
            job = b""
            for line in lines.splitlines(keepends=True):
                if columns := _JOB_LINE.match(line):
                    job, step, line = columns[1], columns[2], line[columns.end() :]
                    if self._steps.setdefault(job, step) != step:
                        self._steps[job] = step
                        yield job, b"##[section]Starting: %s\n" % step
                yield job, line

        return _joined(parts())

    def _by_learnt_prefix(self, lines: bytes) -> Iterator[tuple[bytes, bytes]]:
        def parts() -> Iterator[tuple[bytes, bytes]]:
            job = b""
            for line, masked in zip(
                lines.splitlines(keepends=True), _DIGITS.sub(b"0", lines).splitlines(), strict=True
            ):
                masked = masked[:_LONGEST_PREFIX] + b"    "  # an empty line may have lost the spaces after its prefix
                for length in self._lengths:
                    if (shape := self._shapes.get(masked[:length])) and (prefix := shape.match(line)):
                        named = masked[:length] in self._naming and _JOB_NAME.search(prefix[0])
                        job, line = named[0] if named else job, line[prefix.end() :]
                        break
                yield job, line

        return _joined(parts())

    def _learn_from(self, lines: bytes) -> None:
        for anchor in (_GTEST_ANCHOR, _CTEST_ANCHOR):
            for match in anchor.finditer(lines):
                window = max(0, match.start() - _LONGEST_PREFIX)
                start = lines.rfind(b"\n", window, match.start()) + 1
                if start == match.start() or (window and not start):
                    continue
                prefix = _DIGITS.sub(b"0", lines[start : match.start()])
                if match[0] == b"[  FAILED  ] " and not re.match(
                    rb"\d+ tests?, ", lines[match.end() : match.end() + 20]
                ):
                    continue  # a test's last print may stand before its end marker
                if match[0].endswith(b": "):
                    prefix, counters = _CTEST_COUNTER.subn(b"", prefix)
                    if not counters:
                        continue
                prefix = _CTEST_NUMBER.sub(b"", prefix)
                self._learn(prefix)
                if anchor is _CTEST_ANCHOR or lines.startswith(b"Running ", match.end()):
                    self._naming.add(prefix)

    def _learn(self, prefix: bytes) -> None:
        if prefix not in self._shapes and prefix[-1:] in (b" ", b"\t", b"]", b"|", b">"):
            body = prefix.rstrip(b" \t")
            gap = rb"(?:[ \t]{%d}|[ \t]*$)" % (len(prefix) - len(body))
            self._shapes[prefix] = re.compile(re.escape(body).replace(b"0", rb"\d+") + gap)
            self._lengths = sorted({*self._lengths, len(prefix)}, reverse=True)


def _joined(lines: Iterator[tuple[bytes, bytes]]) -> Iterator[tuple[bytes, bytes]]:
    for job, run in itertools.groupby(lines, key=lambda line: line[0]):
        yield job, b"".join(line for _, line in run)
