"""From a kernel's file to its operators, and from an operator to the tests that may run it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from orttui.build.paths import name_of
from orttui.impact.call_graph import pieces_of
from orttui.impact.checkout import Checkout, FileFacts
from orttui.impact.links import Links, Symbols
from orttui.impact.operators import Operators, Usage
from orttui.impact.settings import ANY_OPERATOR, ImpactSettings, matching
from orttui.model.graphs import reachable
from orttui.model.tests import TestCase

# A header that more files include is shared code, and no kernel's own.
_MOST_INCLUDERS = 30


class Kernels:
    """Leads from a file's kernels to their operators, and from those to tests."""

    def __init__(self, checkout: Checkout, settings: ImpactSettings, cases: Sequence[TestCase]) -> None:
        self._checkout, self._settings, self._cases = checkout, settings, cases

    @cached_property
    def _operators(self) -> Operators:
        return Operators(self._checkout, self._settings, self._cases)

    @cached_property
    def _usages(self) -> dict[Usage, list[TestCase]]:
        found: dict[Usage, list[TestCase]] = {}
        for case in self._cases:
            found.setdefault(self._operators.usage(case), []).append(case)
        return found

    def registered_in(self, symbols: Symbols) -> list[str]:
        """A registration inside a macro takes its name, or a part of it, from that macro's arguments."""
        if not self._settings.registers or not (symbols.registers or symbols.arguments):
            return []
        known = self._operators.known
        found = set(known.intersection([*symbols.registers, *symbols.arguments]))
        any_argument = "|".join(symbols.arguments)
        for pasted in (name for name in symbols.registers if "##" in name):
            shape = "".join(f"(?:{re.escape(part.strip())}|{any_argument})" for part in pasted.split("##"))
            found.update(filter(re.compile(shape).fullmatch, known))
        return sorted(found)

    def known_among(self, names: Iterable[str]) -> list[str]:
        return sorted(self._operators.known.intersection(names)) if self._settings.knows_operators else []

    def files_served_by(self, path: str, links: Links) -> list[str]:
        """The file itself if it registers kernels. Else those that do, among the files that see what it defines."""
        if not self._settings.registers:
            return []
        if self.registered_in(links.symbols(path)):
            return [path]
        starts = [path, *links.own_headers(path), *links.declaring(path)]
        users = list(reachable(starts, lambda held: links.includers.get(held, ())))
        if len(users) > _MOST_INCLUDERS:
            return []
        return [user for user in users if self.registered_in(links.symbols(user))]

    def _rewrite_in(self, path: str) -> tuple[list[str], list[str]]:
        pieces = list(pieces_of(self._checkout.text(path), self._settings))
        made = {name for piece in pieces for name in piece.built.split()}
        if ANY_OPERATOR in made:
            made.update(name for piece in pieces for name in piece.quoted.split())
        return sorted(made), sorted({name for piece in pieces for name in piece.mentioned.split()})

    @cached_property
    def _rewrites(self) -> list[tuple[str, set[str], set[str]]]:
        """Each graph rewriter, the operators that it can put into a graph, and all that it names."""
        facts = FileFacts(
            self._checkout, "rewrites", self._settings.texts, tuple[list[str], list[str]], self._rewrite_in
        )
        paths = matching(self._checkout.code, self._settings.rewriters)
        return [(name_of(path), set(facts.of(path)[0]), set(facts.of(path)[1])) for path in paths]

    @cached_property
    def _by_operator(self) -> dict[str, list[TestCase]]:
        found: dict[str, list[TestCase]] = {}
        for usage, cases in self._usages.items():
            for operator in usage.runs:
                found.setdefault(operator, []).extend(cases)
        return found

    def tests_of(self, operator: str) -> list[TestCase]:
        return self._by_operator.get(operator, [])

    def tests_naming(self, operator: str, is_fused: bool) -> list[TestCase]:
        others = self.other_tests_of(operator, is_fused, with_unknown=False)
        return [*self.tests_of(operator), *(case for cases, _ in others for case in cases)]

    def other_tests_of(
        self, operator: str, is_fused: bool, *, with_unknown: bool = True
    ) -> Iterator[tuple[list[TestCase], str]]:
        """Those that may run it although it is not among their operators, with why."""
        rewrites = self._rewrites if is_fused else []
        makers = [(name, named - {operator}) for name, made, named in rewrites if operator in made]
        for usage, cases in self._usages.items():
            if operator in usage.may_run:
                yield cases, f"{operator}, which the test may also run"
            elif with_unknown and ANY_OPERATOR in usage.may_run:
                yield cases, f"{operator}; the source doesn't show all that the test runs"
            else:
                graph = {*usage.runs, *usage.may_run}
                if maker := next((name for name, named in makers if len(named & graph) > 1), None):
                    yield cases, f"{operator}, which {maker} may put into the test's graph"
