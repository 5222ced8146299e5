"""Masks what differs when a test fails the same way on another day or machine."""

import re
from collections.abc import Iterable
from functools import cache

from orttui.expect.throw_sites import without_throw_sites

Masks = tuple[tuple[str, str], ...]

_SOURCE_FILE = r"\.(?:cc|cpp|cxx|cu|cuh|c|h|hpp|mm|py)(?::\d+|\(\d+\))"
_FOLDERS = r"[\w.+~-]{0,200}(?:[A-Za-z]:)?(?:[/\\]+[\w.+~@-]+)"
# ONNX's nodes and tensors have names like paths.
_NOT_A_NAME = r"(?<![\w.+~/\\-])(?<![Nn]ame:')(?<![Nn]ame ')(?<![Nn]ode:')(?<![Nn]ode ')(?<![Nn]ode \()"
_IN_MESSAGES: Masks = (
    (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,\d]*Z?", "<time>"),
    (r"\b([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+", r"\1<time>"),
    (rf"{_NOT_A_NAME}{_FOLDERS}{{2,}}(?::\d+)*(?:\(\d+\))?", "<path>"),
    (rf"{_NOT_A_NAME}[\w.+~-]{{0,200}}[/\\]+[\w+~@-]+\.[A-Za-z]\w*(?::\d+)*(?:\(\d+\))?", "<path>"),
    (rf"(?<![\w.-])[\w.-]+{_SOURCE_FILE}", "<path>"),
    (r"\b0x[0-9a-fA-F]{5,}\b|\b0000[0-9A-F]{12}\b", "<address>"),
    (r"(?i)(seed|\b(?:line|pid|tid|thread))(\W{1,3}|\s+(?:is|was|of)\s+)\d[\w-]*", r"\1\2<n>"),
    (r"\b(hostname|GPU)=\S+", r"\1=<n>"),
    (r"==\d+==", "==<n>=="),
    (r"\b\d+(?:\.\d+)? ?(ms|us|ns|s|seconds)\b", r"<n> \1"),
    (r"\s+", " "),
)
# A compared value may be an error's text, with where it was thrown.
_IN_STRINGS: Masks = (
    (r"\\nStacktrace:(?:\\n(?:(?!\\n)[^\"]){0,500}?\[0x[0-9a-f]+\])*", ""),
    (rf"(?<![^\s\"'])[^\s\"']{{1,500}}{_SOURCE_FILE}", "<path>"),
)
_QUOTED = re.compile(r'("(?:\\.|[^"\\])*"?)')
# gtest prints whole numbers in decimal, so outside a string these are pointers: those of 64-bit processes, and a heap
# at low addresses.
_POINTER = re.compile(r"\b(?:0x(?:[0-9a-f]{9,12}|[1-3][0-9a-f]{6}0|[1-9a-f][0-9a-f]{4,5}0)|0000[0-9A-F]{12})\b")
_OBJECT = re.compile(r"(?<=-byte object <)[0-9A-F .-]+")
_WORD = re.compile(r"\w\w-\w\w \w\w-\w\w \w\w-(\w\w) (\w\w-\w\w)")


@cache
def _compiled(masks: Masks) -> Iterable[tuple[re.Pattern[str], str]]:
    return [(re.compile(pattern), replacement) for pattern, replacement in masks]


def masked(text: str, masks: Masks) -> str:
    for pattern, replacement in _compiled(masks):
        text = pattern.sub(replacement, text)
    return text


def _without_pointer(word: re.Match[str]) -> str:
    """Eight bytes of an object, little-endian. User-space addresses fill exactly the low six."""
    return "<address>" if word[2] == "00-00" and word[1] >= "55" else word[0]


def _without_stored_pointers(text: str) -> str:
    return _OBJECT.sub(lambda found: _WORD.sub(_without_pointer, found[0]), text)


def steady_message(text: str) -> str:
    """Without paths, line numbers, functions, addresses, seeds, times and durations."""
    return masked(_without_stored_pointers(without_throw_sites(text)), _IN_MESSAGES).strip()


def steady_value(value: str) -> str:
    """A compared value keeps all but pointers and places in the source."""
    parts = _QUOTED.split(value)
    parts[::2] = [re.sub(r"\s+", " ", _POINTER.sub("<address>", _without_stored_pointers(part))) for part in parts[::2]]
    return masked(without_throw_sites("".join(parts)), _IN_STRINGS)
