"""What a typed text selects in a tree: by words and terms, or as a gtest filter."""

import re
import threading
from collections.abc import Callable

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import Group
from orttui.model.filter import Filter, literal
from orttui.model.search import Search
from orttui.project.variant_view import tests_not_built
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts


class TreeSearch:
    """Applies one search to a tree, suite by suite."""

    def __init__(self, text: str = "", facts: TestFacts | None = None, is_name: Callable[[str], bool] = bool) -> None:
        self.text, self.search = text, Search.parse(text)
        exact = bool(text) and is_name(text)
        self.filter = Filter(literal(text) if exact else text) if exact or self.search.looks_like_a_filter else None
        wants_operators = not self.filter and any(kind == "op" and value for kind, value in self.search.terms)
        self.awaits_operators = bool(wants_operators and facts and facts.operators is None)
        self._allowed: dict[str, set[str]] | None = None
        self._words = self.search
        if self.awaits_operators:
            self._allowed = {}
        elif facts and not self.filter:
            words, allowed = facts.find(self.search)
            self._words = Search(words)
            if allowed is not None:
                self._allowed = {}
                for binary, name in allowed:
                    self._allowed.setdefault(binary, set()).add(name)
        self.selects_all = self.filter.selects_all if self.filter else not self.search.words and self._allowed is None
        self._lines_with = {word: re.compile(f"{re.escape(word)}.*").findall for word in self._words.words}

    def count_in(self, leaf: Group) -> int | None:
        """Far quicker than listing, and most suites stay closed. None if `names_in` has to tell."""
        if self.selects_all:
            return leaf.size
        if self.filter:
            return self.filter.count_in(leaf.lines)
        lowered, fewest, narrowing = leaf.lowered_lines, leaf.size, 0
        for word, lines_with in self._lines_with.items():
            if word not in lowered:
                return 0
            if word not in leaf.lowered_start and (found := len(lines_with(lowered))) < leaf.size:
                fewest, narrowing = found, narrowing + 1
        return fewest if narrowing < 2 and self._allowed is None else None

    def matches_name(self, name: str) -> bool:
        """For a test that is not in the tree, of which only the name is known."""
        if self.filter:
            return self.filter.matches(name)
        return not self.search.terms and bool(self.search.with_words([name]))

    def names_in(self, leaf: Group) -> list[str]:
        if self.filter:
            return self.filter.select(leaf.names)
        names = self._words.with_words(leaf.names)
        return names if self._allowed is None else list(filter(self._allowed.get(leaf.binary, ()).__contains__, names))


def why_not_built(workspace: Workspace, catalog: Catalog, search: TreeSearch, cancel: threading.Event) -> str:
    """For a search that finds nothing in a build. Empty if the source has no such test either."""
    found = tests_not_built(workspace, catalog, search.matches_name, cancel)
    if not found:
        return ""
    case, expectation = found[0]
    others = f" and {len(found) - 1:,} more" if found[1:] else ""
    return f"Not built here: {expectation.reason}. m shows {case.name}{others} in the matrix."
