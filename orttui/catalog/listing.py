"""Lists a gtest program's cases, cached until the program changes."""

import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from orttui.catalog.environment import applied, environment_changes
from orttui.catalog.gtest_json import load_gtest_json
from orttui.model.binary import Binary
from orttui.model.filter import Filter
from orttui.model.text import decode
from orttui.system import cache
from orttui.system.files import stamp
from orttui.system.process import describe_exit, run_to_end
from orttui.system.programs import is_being_written, is_native

_OUTPUT_KEPT = 8000


class _ListingError(Exception):
    pass


def parse_listing(text: str) -> dict[str, Any]:
    names, lines, file_numbers = [], [], []
    files: dict[str, int] = {}
    for suite in load_gtest_json(text)["testsuites"]:
        for case in suite["testsuite"]:
            names.append(f"{suite['name']}.{case['name']}")
            file_numbers.append(files.setdefault(case.get("file", ""), len(files)))
            lines.append(case.get("line", 0))
    return {"names": names, "files": list(files), "file_numbers": file_numbers, "lines": lines}


def _ask(binary: Binary, environment: dict[str, str], timeout: float, cancel: threading.Event) -> dict[str, Any]:
    if is_being_written(Path(binary.path)):
        raise _ListingError("it is still being written, or was cut short")
    output = bytearray()

    def keep(data: bytes) -> None:
        output.extend(data)
        del output[:-_OUTPUT_KEPT]

    started = time.monotonic()
    try:
        with tempfile.TemporaryDirectory(prefix="orttui-") as scratch:
            report = Path(scratch, "list.json")
            status, stopped = run_to_end(
                [*binary.launch.command, "--gtest_list_tests", f"--gtest_output=json:{report}"],
                binary.launch.folder,
                environment,
                keep,
                lambda: cancel.is_set() or time.monotonic() - started > timeout,
            )
            binary.error_output = decode(bytes(output))
            if stopped:
                raise _ListingError("cancelled" if cancel.is_set() else f"it hung for {timeout:g} s and timed out")
            if status:
                raise _ListingError(f"it {describe_exit(status)}")
            if not report.exists():
                raise _ListingError("it ended without writing a list")
            listing = parse_listing(report.read_text(encoding="utf-8", errors="replace"))
    except OSError as error:
        raise _ListingError(f"{error.filename or binary.path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise _ListingError(f"its list is not valid JSON ({error})") from error
    binary.error_output = ""
    return listing | {"seconds": time.monotonic() - started}


def _per_case_launches(binary: Binary) -> None:
    for text in [text for text in binary.case_launches if "*" in text]:
        launch = binary.case_launches.pop(text)
        binary.case_launches |= dict.fromkeys(Filter(text).select(binary.names), launch)


def list_cases(binary: Binary, extra: Mapping[str, str], timeout: float, cancel: threading.Event) -> None:
    """Fills in the binary's cases, or its error."""
    if not binary.is_gtest or not binary.built:
        return
    changes = environment_changes(binary.launch, extra, is_gtest=True)
    settings = sorted((name, value) for name, value in changes.items() if value is not None)
    subject = (binary.launch.command, binary.launch.folder, settings)
    # A wrapper script stays the same while the program behind it changes.
    listing = cache.load("listings", subject, binary.stamps) if is_native(Path(binary.path)) else None
    if listing is None:
        try:
            listing = _ask(binary, applied(changes), timeout, cancel)
        except _ListingError as error:
            binary.error = f"listing its tests failed: {error}"
            return
        if stamp(binary.path) == binary.stamps[0]:
            cache.store("listings", subject, binary.stamps, listing)
    binary.start_seconds = listing["seconds"]
    names = listing["names"]
    places = list(zip(map(listing["files"].__getitem__, listing["file_numbers"]), listing["lines"], strict=True))
    if binary.filter or len(set(names)) != len(names):
        matches = Filter(binary.filter).matches
        chosen = {name: place for name, place in zip(names, places, strict=True) if matches(name)}
        binary.unlisted = [name for name in names if name not in chosen]
        names, places = list(chosen), list(chosen.values())
    if names:
        binary.names, binary.places = names, places
        _per_case_launches(binary)
    elif binary.unlisted:
        binary.error = f"it is registered with the filter {binary.filter}, which matches no test"
    else:
        binary.is_gtest = False
        binary.launch = replace(binary.launch, skip_patterns=(r"Running 0 tests from 0 test",))
