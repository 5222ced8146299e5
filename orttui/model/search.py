"""Finding tests by plain words, narrowed by `op:`, `file:`, `label:`, `binary:` and `ran:`."""

import re
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from orttui.model.tests import TestId

KINDS = ("op", "file", "label", "binary", "ran")
_GTEST_SPECIALS = frozenset("*?:-")
_NAME_PARTS = re.compile(r"[A-Z]+[a-z\d]*|[a-z\d]+")
Facts = Callable[[str], Mapping[str, Iterable[TestId]]]
"""For one of KINDS: each value that tests have, with those tests."""


class Search(NamedTuple):
    """What the user typed to find tests."""

    words: tuple[str, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    """Each is one of KINDS and a value. Like the words, they are in lower case."""

    @classmethod
    def parse(cls, text: str) -> "Search":
        split = [(word, *word.partition(":")) for word in text.lower().split()]
        words = [word for word, kind, colon, _ in split if not (colon and kind in KINDS)]
        return cls(tuple(words), tuple((kind, value) for _, kind, colon, value in split if colon and kind in KINDS))

    @property
    def looks_like_a_filter(self) -> bool:
        return not self.terms and any(not _GTEST_SPECIALS.isdisjoint(word) for word in self.words)

    def with_words(self, names: list[str]) -> list[str]:
        for word in self.words:
            names = [name for name in names if word in name.lower()]
        return names

    def allowed(self, facts: Facts) -> set[TestId] | None:
        """The tests that fit all terms. None if there is no term to narrow by."""
        sets = [_having(facts(kind), value, whole_first=kind != "file") for kind, value in self.terms if value]
        return set.intersection(*sets) if sets else None

    def near_names(self, names: Iterable[str], facts: Facts) -> list[str]:
        """What the user may have meant by a word or a term that nothing has."""
        for kind, value in self.terms:
            known = {text.lower().rpartition("/")[2]: text.rpartition("/")[2] for text in facts(kind)}
            if not _having(facts(kind), value, whole_first=False):
                return [f"{kind}:{known[match]}" for match in get_close_matches(value, known)]
        names = list(names)
        everything = "\n".join(names).lower()
        for word in self.words:
            if word not in everything:
                known = {text.lower(): text for text in (names if "." in word else _words_in(names))}
                return [known[match] for match in get_close_matches(word, known, cutoff=0.7)]
        return []


def _having(values: Mapping[str, Iterable[TestId]], wanted: str, *, whole_first: bool) -> set[TestId]:
    """`op:Softmax` is not LogSoftmax, but `op:soft` is both."""
    lowered = {value: value.lower().replace("\\", "/") for value in values}
    wanted = wanted.replace("\\", "/")
    whole = [value for value, text in lowered.items() if whole_first and text == wanted]
    chosen = whole or [value for value, text in lowered.items() if wanted in text]
    return {test for value in chosen for test in values[value]}


def _words_in(names: list[str]) -> set[str]:
    """`LayerNormTest.Fp16` gives its two halves, their parts, and pairs of neighbours such as `LayerNorm`."""
    words = set()
    for half in set(re.split(r"[./_]", ".".join(names))):
        parts = _NAME_PARTS.findall(half)
        words |= {half, *parts, *map(str.__add__, parts, parts[1:])}
    return words
