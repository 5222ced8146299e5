"""Reads files of any supported kind, each member of an archive included."""

import contextlib
import itertools
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from defusedxml import ElementTree

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.tests import Ending, Outcome
from orttui.model.text import count, one_line, some_names
from orttui.read.console import ConsoleLog
from orttui.read.gtest_report import read_gtest_json
from orttui.read.imported import Imported, Reading, TooLargeError
from orttui.read.output_store import MEBIBYTE
from orttui.triage.junit_report import read_xml
from orttui.triage.own_report import read_own_json
from orttui.triage.streams import DamagedError, Member, Unpacker, check_size

STANDARD_INPUT = "-"
MOST_DOCUMENT_BYTES = 256 * MEBIBYTE
_DOCUMENT = re.compile(rb'\s*(?:(\{\s*")|<\?xml|<!DOCTYPE test|<!--|<testsuite)')
_LOGGED_TEST = re.compile(rb"(?m)^(?:\d+: )?\[(?:==========| RUN      )\] |^Test project ")
_MAY_HOLD_RESULTS = re.compile(r"(?i)\.(?:log|txt|out|xml|json|7z|rar|lz4|lzma|br|z|cab)(?:\.|$)")
# A folder's placeholder, and the standard error of a healthy run.
_MAY_BE_EMPTY = re.compile(r"(?i)^\.|(?:^|[._-])(?:std)?err(?:ors?)?(?:\.|$)")


class _NoReportError(Exception):
    """Well formed, but something else."""


class _DamagedReportError(DamagedError):
    """Its message is a whole sentence about the report."""


def _read_document(binary: str, kind: str, chunks: Iterator[bytes], reading: Reading) -> Imported:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MOST_DOCUMENT_BYTES:
            raise TooLargeError(f"this {kind} report is larger than {MOST_DOCUMENT_BYTES // MEBIBYTE} MB")
    text = data.decode(errors="replace").lstrip()
    data.clear()
    try:
        if kind == "XML":
            root = ElementTree.fromstring(re.sub(r"^<\?xml[^>]*>", "", text))
            if root.find(".//testcase") is None and not root.tag.startswith("testsuite"):
                raise _NoReportError(kind)
            found = read_xml(root, binary, reading)
        elif '"orttui_report":' in text:
            found = Imported(reports=[read_own_json(json.loads(text))])
        else:
            found = read_gtest_json(text, binary)
            for result in found.results:
                reading.keep_result(result)
    except (ValueError, SyntaxError, OverflowError, RecursionError, OrttuiError) as error:
        raise _DamagedReportError(f"this {kind} report is cut short or damaged: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        if re.search(r'"(?:testsuites|orttui_report)"\s*:|<testsuite', text):
            raise _DamagedReportError(f"this {kind} report is damaged: it lacks a part that each one has") from error
        raise _NoReportError(kind) from error
    for result in (result for report in found.reports for result in report.results):
        reading.keep_result(result)
    return found


class _File:
    """Reads one file that the user named."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self._path = path
        self._reading = reading
        self._is_piped = str(path) == STANDARD_INPUT
        self.label = "standard input" if self._is_piped else str(path)
        self._found = Imported()
        self._unread: list[str] = []

    def _read_log(self, binary: str, label: str, chunks: Iterator[bytes]) -> Imported:
        log, errors = ConsoleLog(binary, self._reading), []
        try:
            for chunk in chunks:
                log.feed(chunk)
        except DamagedError as error:
            errors.append(RunError(binary, f"{label} is cut short or damaged: {error}"))
        found = log.finish()
        found.errors += errors
        return found

    def _read_member(self, member: Member) -> None:
        name = PurePosixPath(member.path[-1]).name if member.path else "stdin" if self._is_piped else self._path.name
        binary, label = name.partition(".")[0] or "log", one_line(": ".join((self.label, *member.path)))
        try:
            first = next(member.chunks, b"")
            chunks, document = itertools.chain([first], member.chunks), _DOCUMENT.match(first)
            if document and not (document[1] and _LOGGED_TEST.search(first)):
                self._found.extend(_read_document(binary, "JSON" if document[1] else "XML", chunks, self._reading))
                return
        except _NoReportError as kind:
            if not member.path:
                raise OrttuiError(f"{label}: this {kind} is not a test report from gtest, CTest or orttui") from kind
            self._unread.append(member.path[-1])
            return
        except DamagedError as error:
            cause = str(error) if isinstance(error, _DamagedReportError) else f"it is cut short or damaged: {error}"
            if not (member.path or _has_anything(self._found)):
                raise OrttuiError(f"{label}: {cause}") from error
            self._found.errors.append(RunError(binary, f"{label}: {cause}"))
            return
        found = self._read_log(binary, label, chunks)
        self._found.extend(found)
        if member.path and not _has_anything(found):
            if b"\0" in first[:8192] and _MAY_HOLD_RESULTS.search(name):
                self._found.errors.append(RunError(binary, f"{label} is not text, nor packed in a known way"))
            elif not (first.strip() or _MAY_BE_EMPTY.search(name)):
                self._found.errors.append(RunError(binary, f"{label} is empty, so its tests have no result"))
            elif b"\0" in first[:8192] or not first:
                self._unread.append(member.path[-1])

    def read(self) -> Imported:
        try:
            if not self._is_piped:
                check_size(self._path.stat().st_size)
            with contextlib.nullcontext(sys.stdin.buffer) if self._is_piped else self._path.open("rb") as file:
                for member in Unpacker(self._reading.cancel).members(file):
                    self._read_member(member)
        except OSError as error:
            raise OrttuiError(f"{self.label}: cannot read it: {error.strerror or error}") from error
        except TooLargeError as error:
            raise OrttuiError(f"{self.label}: {error}, which is more than triage reads.") from error
        except MemoryError as error:
            self._found = Imported()
            raise OrttuiError(f"{self.label}: there is not enough memory to read it.") from error
        if not _has_anything(self._found):
            raise OrttuiError(f"{self.label}: it holds no test results")
        if self._unread:
            names = some_names(self._unread)
            message = f"{self.label}: no log or test report in {count(len(self._unread), 'member')}: {names}"
            self._found.problems.append(Problem("unread", message))
        return self._found


def _has_anything(found: Imported) -> bool:
    has_tests = any(
        result.ending is not Ending.ONLY_LISTED and result.outcome is not Outcome.DISABLED for result in found.results
    )
    return has_tests or bool(found.errors or found.shards or found.reports)


def read_reports(paths: Sequence[Path], reading: Reading) -> Imported:
    found = Imported()
    for path in paths:
        found.extend(_File(path, reading).read())
    variants = sorted({(report.project, report.variant) for report in found.reports if report.variant})
    if len(variants) > 1:
        names = ", ".join(variant for _, variant in variants)
        raise OrttuiError(f"{paths[0]}: the reports are of different variants ({names}). Triage each on its own.")
    return found
