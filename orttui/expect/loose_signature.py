"""The signatures of baseline format 1: one masked line a failure. Users' files hold them, so they cannot change."""

import zlib
from functools import lru_cache

from orttui.expect.noise import Masks, masked
from orttui.model.assertion import TOLERANCE_FAILURE, without_numbers
from orttui.model.tests import Ending, Outcome, Result

_LAST_OUTPUT = "last output: "
_LONGEST = 240
# A shell or CI adds its own lines after a crash.
_LINES_AFTER_A_LOGGED_CRASH = 5
_PATH_START = r"(?<![\w.+~-])(?!(?<=[/\\])[/\\])[\w.+~-]*"
_NOISE: Masks = (
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*Z?", "<time>"),
    # ORT_ENFORCE names its function, which each compiler spells differently.
    (
        r"(?<![^\s\"'])\S+\.(?:cc|cpp|cu|h):\d+ [^\n]{0,600}?"
        r"onnxruntime::[\w:~]+\([^\n]{0,400}?\)(?: const)? (?=\S)",
        "",
    ),
    (rf"{_PATH_START}(?:[A-Za-z]:)?(?:[/\\]+[\w.+~@-]+){{2,}}(?::\d+)*(?:\(\d+\))?", "<path>"),
    (rf"{_PATH_START}[/\\]+[\w+~@-]+\.[A-Za-z]\w*(?::\d+)*(?:\(\d+\))?", "<path>"),
    (r"(?<![\w.-])[\w.-]+\.(?:cc|cpp|cxx|cu|cuh|c|h|hpp|py)(?::\d+|\(\d+\))", "<path>"),
    (r"\b0x[0-9a-fA-F]{5,}\b|\b0000[0-9A-F]{12}\b", "<address>"),
    (r"\b(\d{2,}|[89])-byte object <[0-9A-F .-]+>", r"\1-byte object"),
    (r"(?i)\b(\w*seed|line|pid|tid|thread|hostname)(\W{1,3}|\s+(?:is|was|of)\s+)\d[\w-]*", r"\1\2<n>"),
    (r"==\d+==", "==<n>=="),
    (r"\b\d+(?:\.\d+)? ?(ms|us|ns|s|seconds)\b", r"<n> \1"),
    (r"\s+", " "),
)


@lru_cache(maxsize=4096)
def _normalise(text: str) -> str:
    if text.startswith(TOLERANCE_FAILURE):
        text = without_numbers(text)  # these come from random inputs
    text = masked(text, _NOISE).strip()
    if len(text) <= _LONGEST:
        return text
    # The checksum keeps the part left out from changing unnoticed.
    return f"{text[:50]} … {text[-170:]} #{zlib.crc32(text.encode(errors='replace')):08x}"


def _last_lines(result: Result, most: int) -> list[str]:
    lines = [line for line in result.excerpt.split("\n") if line.strip()]
    return [_LAST_OUTPUT + _normalise(line) for line in lines[-most:]]


def loose_signatures_of(result: Result) -> set[str]:
    texts: dict[object, str] = {}
    for failure in result.failures:
        # Only the first failure of each tolerance check was recorded.
        is_miss = failure.text.startswith(TOLERANCE_FAILURE)
        texts.setdefault((failure.file, failure.line) if is_miss else failure.text, failure.text)
    signatures = set(map(_normalise, texts.values()))
    outcome = result.flaked or result.outcome
    if outcome is Outcome.CRASH and not signatures:
        signatures = set(_last_lines(result, 1))
    if result.ending is Ending.EXITED:
        signatures.add(_normalise(result.note.partition("\n")[0]))
    return signatures


def loose_difference(known: frozenset[str], result: Result, *, from_log: bool) -> str:
    now = loose_signatures_of(result)
    new = now - known
    if from_log and not known.isdisjoint(_last_lines(result, _LINES_AFTER_A_LOGGED_CRASH)):
        new = {signature for signature in new if not signature.startswith(_LAST_OUTPUT)}
    if not now:
        return "its recorded message is gone"
    return f"new failure: {min(new)}" if new else ""
