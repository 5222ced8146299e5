"""What stays the same when a test fails the same way on another day or machine."""

import re
import zlib
from functools import lru_cache

from orttui.model.assertion import TOLERANCE_FAILURE
from orttui.model.tests import Ending, Outcome, Result

LAST_OUTPUT = "last output: "
_LONGEST = 240
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_NOISE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*Z?", "<time>"),
        # ORT_ENFORCE names its function, which each compiler spells differently.
        (
            r"(?<![^\s\"'])\S+\.(?:cc|cpp|cu|h):\d+ [^\n]{0,600}?"
            r"onnxruntime::[\w:~]+\([^\n]{0,400}?\)(?: const)? (?=\S)",
            "",
        ),
        (r"(?<![\w.+~-])[\w.+~-]*(?:[A-Za-z]:)?(?:[/\\]+[\w.+~@-]+){2,}(?::\d+)*(?:\(\d+\))?", "<path>"),
        (r"(?<![\w.+~-])[\w.+~-]*[/\\]+[\w+~@-]+\.[A-Za-z]\w*(?::\d+)*(?:\(\d+\))?", "<path>"),
        (r"(?<![\w.-])[\w.-]+\.(?:cc|cpp|cxx|cu|cuh|c|h|hpp|py)(?::\d+|\(\d+\))", "<path>"),
        (r"\b0x[0-9a-fA-F]{5,}\b|\b0000[0-9A-F]{12}\b", "<address>"),
        (r"\b(\d{2,}|[89])-byte object <[0-9A-F .-]+>", r"\1-byte object"),
        (r"(?i)\b(\w*seed|line|pid|tid|thread|hostname)(\W{1,3}|\s+(?:is|was|of)\s+)\d[\w-]*", r"\1\2<n>"),
        (r"==\d+==", "==<n>=="),
        (r"\b\d+(?:\.\d+)? ?(ms|us|ns|s|seconds)\b", r"<n> \1"),
        (r"\s+", " "),
    )
]


@lru_cache(maxsize=4096)
def normalise(text: str) -> str:
    if text.startswith(TOLERANCE_FAILURE):
        text = re.sub(_NUMBER, "<n>", text)  # these come from random inputs
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    text = text.strip()
    if len(text) <= _LONGEST:
        return text
    # The checksum keeps the part left out from changing unnoticed.
    return f"{text[:50]} … {text[-170:]} #{zlib.crc32(text.encode(errors='replace')):08x}"


def last_lines(result: Result, most: int) -> list[str]:
    lines = [line for line in result.excerpt.split("\n") if line.strip()]
    return [LAST_OUTPUT + normalise(line) for line in lines[-most:]]


def signatures_of(result: Result) -> set[str]:
    signatures = {normalise(failure.text) for failure in result.failures}
    outcome = result.flaked or result.outcome
    if outcome is Outcome.CRASH and not signatures:
        signatures = set(last_lines(result, 1))
    if result.ending is Ending.EXITED:
        signatures.add(normalise(result.note.partition("\n")[0]))
    return signatures
