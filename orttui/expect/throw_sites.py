"""The `file:line function` that ORT puts before an error, which each compiler spells differently."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

_PLACE = re.compile(r"(?<![^\s\"'])([^\s\"']{1,500}\.(?:cc|cpp|cxx|cu|cuh|c|h|hpp|mm)):(\d{1,9}) ")
_BRACKET_OR_SPACE = re.compile(r"operator(?:\(\)|\[\]|[<>=-]+)|->|[(<\[\])> \n]")
_TYPE = re.compile(r"[\w:]+(?:<.*>[\w:]*)?[*&]*")
_SURELY_A_TYPE = re.compile(r"void|bool|int|auto|float|double|char|\w+_t|.*(?:::.*|[*&>]|Status)")
_CALLED = re.compile(r"[*&]*(?:[\w:~{}]|\(anonymous namespace\))+(?:<.*>[\w:~{}]*)?[^\s\w(.]{0,3}\(.*")
_QUALIFIER = re.compile(r"(?:const|volatile|mutable|noexcept|&&?)(?:::.*)?|\[(?:with )?.* = .*\]")
_BARE_NAME = re.compile(r"\w+(?:<.*>)?::\S+|[A-Z]\w*[a-z][A-Z]\w*|Compute|operator\(\)")
_LONGEST_SIGNATURE = 3000
_MOST_TYPE_WORDS = 6


class ThrowSite(NamedTuple):
    """A place in the source that an exception's message names."""

    file: str
    line: int
    start: int
    end: int


def _words(text: str, start: int) -> Iterator[tuple[str, int]]:
    """Each word, with its brackets whole, and where the next one starts."""
    depth, stop = 0, min(len(text), start + _LONGEST_SIGNATURE)
    for found in _BRACKET_OR_SPACE.finditer(text, start, stop):
        if found[0] == "\n" or (found[0] == " " and depth <= 0):
            yield text[start : found.start()], found.end()
            if found[0] == "\n":
                return
            start, depth = found.end(), 0
        elif len(found[0]) == 1:
            depth += (found[0] in "(<[") - (found[0] in ")>]")
    if stop == len(text):
        yield text[start:], stop


def _function_end(text: str, start: int) -> int:
    words = list(islice(_words(text, start), 2 * _MOST_TYPE_WORDS))
    for index, (word, end) in enumerate(words[:_MOST_TYPE_WORDS]):
        if "(" in word and _CALLED.fullmatch(word):
            named = "::" in word.partition("(")[0] or (index and _SURELY_A_TYPE.fullmatch(words[index - 1][0]))
            if not named or text.startswith("was false", end):
                break
            for qualifier, after in words[index + 1 :]:
                if not _QUALIFIER.fullmatch(qualifier):
                    break
                end = after
            return end
        if not _TYPE.fullmatch(word):
            break
    return words[0][1] if words and _BARE_NAME.fullmatch(words[0][0]) else start


def throw_sites(text: str) -> list[ThrowSite]:
    sites: list[ThrowSite] = []
    while place := _PLACE.search(text, sites[-1].end if sites else 0):
        sites.append(ThrowSite(place[1], int(place[2]), place.start(), _function_end(text, place.end())))
    return sites


def without_throw_sites(text: str) -> str:
    sites = throw_sites(text)
    starts, ends = [0, *(site.end for site in sites)], [*(site.start for site in sites), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))
