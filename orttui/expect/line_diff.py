"""A unified diff in about linear time. difflib alone is quadratic on a baseline, whose lines repeat."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

_CONTEXT = 3
_MOST_PAIRS_SEARCHED = 40_000


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The positions of the most lines that occur once in each text, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    new_index = {line: index for index, line in enumerate(new)}
    pairs = [(index, new_index[line]) for index, line in enumerate(old) if in_old[line] == in_new[line] == 1]
    ends: list[tuple[int, int]] = []  # the last pair of the best chain of each length
    before = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]


def _marked_stretch(old: list[str], new: list[str]) -> Iterator[str]:
    if old == new:
        yield from (f" {line}" for line in old)
        return
    searched = len(old) * len(new) <= _MOST_PAIRS_SEARCHED
    whole = ("replace", 0, len(old), 0, len(new))
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes() if searched else [whole]:
        yield from (f"{' ' if kind == 'equal' else '-'}{line}" for line in old[start:end])
        if kind != "equal":
            yield from (f"+{line}" for line in new[new_start:new_end])


def _range(before: int, length: int) -> str:
    return str(before + 1) if length == 1 else f"{before + bool(length)},{length}"


def unified_diff(old: list[str], new: list[str], name: str) -> str:
    """The lines have no line ends."""
    marked: list[str] = []
    for (start, new_start), (end, new_end) in pairwise([(-1, -1), *_anchors(old, new), (len(old), len(new))]):
        marked += _marked_stretch(old[start + 1 : end], new[new_start + 1 : new_end])
        marked += (f" {line}" for line in old[end : end + 1])
    hunks: list[list[int]] = []
    for index in (index for index, line in enumerate(marked) if line[0] != " "):
        if not hunks or index - _CONTEXT > hunks[-1][1]:
            hunks.append([max(index - _CONTEXT, 0), 0])
        hunks[-1][1] = index + _CONTEXT + 1
    lines, added, removed = [f"--- {name}", f"+++ {name}"], 0, 0
    for start, end in hunks:
        signs = Counter(line[0] for line in marked[start:end])
        ranges = _range(start - added, signs[" "] + signs["-"]), _range(start - removed, signs[" "] + signs["+"])
        lines += [f"@@ -{ranges[0]} +{ranges[1]} @@", *marked[start:end]]
        added, removed = added + signs["+"], removed + signs["-"]
    return "\n".join(lines) + "\n" if hunks else ""
