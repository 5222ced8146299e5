"""Reads reports of any supported kind and merges them into one set of results."""

import contextlib
import io
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import cast

from orttui.model.errors import OrttuiError
from orttui.model.events import RunError
from orttui.model.options import Shard
from orttui.model.tests import FAILING, UNRUN, Outcome, Result, TestId
from orttui.report.readers.console import ConsoleLog
from orttui.report.readers.imported import Imported
from orttui.report.readers.json_reader import read_json
from orttui.report.readers.streams import CutShortError, members
from orttui.report.readers.xml_reader import read_xml
from orttui.run.capture import Notices
from orttui.run.output_store import OutputStore

STANDARD_INPUT = "-"
_WORST_FIRST = (
    Outcome.CRASH, Outcome.TIMEOUT, Outcome.ERROR, Outcome.FAIL,
    Outcome.PASS, Outcome.SKIP, Outcome.NOT_RUN, Outcome.DISABLED,
)  # fmt: skip


def _read_document(label: str, binary: str, data: bytes) -> Imported:
    from defusedxml import ElementTree

    text = data.decode(errors="replace").lstrip()
    kind = "JSON" if text[0] == "{" else "XML"
    try:
        if kind == "JSON":
            return read_json(text, binary)
        return read_xml(ElementTree.fromstring(re.sub(r"^<\?xml[^>]*>", "", text)), binary)
    except (ValueError, SyntaxError, OverflowError, RecursionError) as error:
        raise OrttuiError(f"{label}: this {kind} report is cut short or damaged: {error}") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise OrttuiError(f"{label}: this {kind} is not a test report from gtest, CTest or orttui") from error


def _read_member(label: str, name: str, chunks: Iterator[bytes], store: OutputStore, notices: Notices) -> Imported:
    binary = PurePosixPath(name).name.partition(".")[0] or "log"
    first = next(chunks)
    if re.match(rb'\s*(\{\s*"|<\?xml|<!DOCTYPE test|<!--|<testsuite)', first):
        try:
            return _read_document(label, binary, first + b"".join(chunks))
        except CutShortError as error:
            raise OrttuiError(f"{label}: the file is cut short or damaged: {error}") from error
    log = ConsoleLog(binary, store, notices)
    errors = []
    try:
        log.feed(first)
        for chunk in chunks:
            log.feed(chunk)
    except CutShortError as error:
        errors.append(RunError(binary, f"{label} is cut short or damaged: {error}"))
    imported = log.finish()
    imported.errors += errors
    return imported


def _read_file(path: Path, store: OutputStore, notices: Notices) -> list[Imported]:
    piped = str(path) == STANDARD_INPUT
    label = "standard input" if piped else str(path)
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            parts = [
                _read_member(label, name, chunks, store, notices)
                for name, chunks in members("stdin" if piped else path.name, cast(io.BufferedReader, file))
            ]
    except (OSError, zipfile.BadZipFile, RuntimeError) as error:
        raise OrttuiError(f"{label}: cannot read it: {getattr(error, 'strerror', None) or error}") from error
    has_tests = any(result.outcome not in UNRUN for part in parts for result in part.results)
    if not has_tests and not any(part.errors or part.shards or part.variant for part in parts):
        raise OrttuiError(f"{label}: it holds no test results")
    return parts


def _worse(first: Result, second: Result) -> Result:
    """The same test in two places: its worst outcome stands, with all of its failures."""
    worse, better = sorted((first, second), key=lambda result: (_WORST_FIRST.index(result.outcome), not result.flaked))
    if worse.outcome in FAILING:
        worse = replace(worse, failures=tuple(dict.fromkeys(worse.failures + better.failures)))
    return replace(worse, notices=worse.notices or better.notices, excerpt=worse.excerpt or better.excerpt)


def _missing_shards(shards: Sequence[Shard]) -> list[RunError]:
    errors = []
    for total in sorted({shard.total for shard in shards}):
        missing = [f"{number}/{total}" for number in range(1, total + 1) if Shard(number, total) not in shards]
        if missing:
            errors.append(RunError("", f"a shard is missing: no report for {', '.join(missing[:20])}"))
    return errors


def read_reports(paths: Sequence[Path], store: OutputStore, notices: Notices) -> Imported:
    parts = [part for path in paths for part in _read_file(path, store, notices)]
    results: dict[TestId, Result] = {}
    for result in (result for part in parts for result in part.results):
        results[result.id] = _worse(results[result.id], result) if result.id in results else result
    merged = Imported(list(results.values()), [error for part in parts for error in part.errors])
    merged.errors += _missing_shards([shard for part in parts for shard in part.shards])
    variants = sorted({(part.project, part.variant) for part in parts if part.variant})
    if len(variants) > 1:
        names = ", ".join(variant for _, variant in variants)
        raise OrttuiError(f"{paths[0]}: the reports are of different variants ({names}). Triage each on its own.")
    merged.project, merged.variant = variants[0] if variants else ("", "")
    return merged
