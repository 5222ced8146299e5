"""gtest's filter grammar: `*`, `?`, `:` and the first `-`, with no escapes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import filterfalse

from orttui.model.names import suite_of

Matcher = Callable[[str], object]


def _as_bytes(text: str) -> str:
    # gtest compares bytes, so `?` is one byte of a UTF-8 name.
    return text if text.isascii() else text.encode("utf-8", "replace").decode("latin-1")


def _regex(pattern: str) -> str:
    first, *rest = (re.escape(piece).replace(r"\?", ".") for piece in pattern.split("*"))
    if not rest:
        return first
    # Atomic groups keep `*a*a*a*` from backtracking without end.
    return first + "".join(f"(?>.*?{piece})" for piece in rest[:-1] if piece) + f".*{rest[-1]}"


def _matcher(patterns: list[str], *, ascii_names: bool) -> Matcher:
    if "*" in patterns:
        return lambda name: True
    exact = {pattern for pattern in patterns if "*" not in pattern and "?" not in pattern}
    globs = [_regex(_as_bytes(pattern)) for pattern in patterns if pattern not in exact]
    if not globs:
        return exact.__contains__
    match = re.compile("|".join(globs), re.DOTALL).fullmatch
    if ascii_names and not exact:
        return match
    return lambda name: name in exact or match(_as_bytes(name))


class Filter:
    """An empty filter selects everything, as having no filter does."""

    def __init__(self, text: str) -> None:
        self.text = text
        positive, _, negative = text.partition("-")
        parts = ((positive or "*").split(":"), negative.split(":"))
        self.selects_all = "*" in parts[0] and not negative
        self._has_negative = bool(negative)
        self._needed_text = max(re.split(r"[*?]", positive), key=len) if ":" not in positive else ""
        self._include, self._exclude = (_matcher(part, ascii_names=False) for part in parts)
        self._include_ascii, self._exclude_ascii = (_matcher(part, ascii_names=True) for part in parts)

    def matches(self, name: str) -> bool:
        return bool(self._include(name)) and not self._exclude(name)

    def count_in(self, lines: str) -> int | None:
        """How many names match, given with a newline before and after each. None if `select` has to tell."""
        needed = self._needed_text
        if not needed or "\n" in needed:
            return None
        if self.text == f"{needed}*":
            return lines.count(f"\n{needed}")
        if self.text == f"*{needed}":
            return lines.count(f"{needed}\n")
        return None if needed in lines else 0

    def select(self, names: list[str]) -> list[str]:
        """As `matches`, but quick enough to run on each key press."""
        if self.selects_all:
            return names
        if needed := self._needed_text:
            names = [name for name in names if needed in name]
        if not names or self.text == f"*{needed}*":
            return names
        if self.text == f"{needed}*":
            return [name for name in names if name.startswith(needed)]
        if self.text == f"*{needed}":
            return [name for name in names if name.endswith(needed)]
        if not "".join(names).isascii():
            return list(filter(self.matches, names))
        names = list(filter(self._include_ascii, names))
        return list(filterfalse(self._exclude_ascii, names)) if self._has_negative else names


def literal(name: str) -> str:
    """The closest a filter comes to this exact name. It can match more, so check what ran."""
    return name.replace("-", "?").replace(":", "?").replace("*", "?")


def compact_patterns(names: Iterable[str], suite_sizes: Mapping[str, int]) -> list[str]:
    """Patterns for these names, with `Suite.*` for each suite that is there whole."""
    by_suite: dict[str, list[str]] = {}
    for name in names:
        by_suite.setdefault(suite_of(name), []).append(name)
    patterns: list[str] = []
    for suite, members in by_suite.items():
        whole = suite and len(members) > 1 and len(members) == suite_sizes.get(suite)
        patterns += [f"{literal(suite)}.*"] if whole else map(literal, members)
    return patterns


def suite_sizes(names: Collection[str]) -> dict[str, int]:
    return Counter(map(suite_of, names))
