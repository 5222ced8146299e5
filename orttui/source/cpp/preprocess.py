"""Walks one source file as the preprocessor would, and the branches that it would skip too."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, judged, passed_over, state_of
from orttui.source.arithmetic import TOKEN, value_of
from orttui.source.cpp.headers import Headers, wrappers_among
from orttui.source.cpp.macros import Expander, Macro, arguments_at, definition
from orttui.source.cpp.predefined import is_standard_header
from orttui.source.cpp.scan import INSTANTIATIONS, TEST_MACROS, Event, Outline

_SIMPLE_CALL = re.compile(r"(\w+)\((\w+),(\w+)\)")
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "true": "1", "false": "0"}
_UNKNOWN_NUMBER = "unknown"


class Known(NamedTuple):
    """What is known of a name. A macro may be surely defined and still have an unknown body."""

    defined: bool | None
    macro: Macro | None = None


class Declaration(NamedTuple):
    """A test macro's call, with the conditions around it."""

    macro: str
    first: str
    second: str
    file: str
    line: int
    guard: Guard | None


Outside = Callable[[str, bool], Known]
"""Tells of a name that no file has defined, given whether every header so far could be read."""


@lru_cache(maxsize=4096)
def _tokens(text: str) -> list[str]:
    return TOKEN.findall(text)


def _has_guarded_calls(outline: Outline) -> bool:
    depth = 0
    for kind, _, _ in outline.events:
        depth += kind.startswith("if") - (kind == "endif")
        if depth and kind in ("call", "define", "undef"):
            return True
    return False


def _is_include_guard(events: list[Event], index: int) -> bool:
    following = events[index + 1] if index + 1 < len(events) else ("", 0, "")
    return index == 0 and events[0][0] == "ifndef" and following[0] == "define" and following[2] == events[0][2]


class Preprocessor:
    """Follows the conditions and includes of one source, with some macros undecided."""

    def __init__(self, headers: Headers, outside: Outside, folders: tuple[str, ...] | None) -> None:
        """With no `folders`, headers are not read."""
        self._headers, self._outside = headers, outside
        self._search = None if folders is None else headers.search(folders)
        self._macros: dict[str, Known] = {}
        self._others: dict[str, list[tuple[Macro, Guard]]] = {}
        """Definitions in branches that are not surely taken."""
        self._wrappers: frozenset[str] = frozenset()
        self._entered: dict[str, int] = {}
        self._read_all = folders is not None
        self._follows = False
        self.declarations: list[Declaration] = []
        self.warnings: list[str] = []

    def read(self, source: str) -> None:
        if self._search and source in self._search.without_tests:
            return
        own = self._headers.outline(source)
        headers = self._search.reachable(own) if self._search else set()
        self._wrappers = wrappers_among([own, *headers])
        has_others = bool(self._wrappers) or any(header.has_calls for header in headers)
        if has_others or own.has_calls:
            self._follows = bool(self._search) and (has_others or self._depends_on(own, headers))
            self._walk(source, None)
        elif self._search:
            self._search.without_tests.add(source)

    def _depends_on(self, source: Outline, headers: set[Outline]) -> bool:
        """Whether the headers can change which tests the source file declares."""
        called = {word for kind, _, text in source.events if kind == "call" for word in _tokens(text)}
        tested = set()
        if _has_guarded_calls(source):
            conditions = [text for kind, _, text in source.events if "if" in kind]
            tested = {word for text in conditions for word in _tokens(text) if word.isidentifier()} - {"defined"}
        for name in tested:
            known = self._outside(name, True)
            is_alias = known.macro and any(word.isidentifier() for word in known.macro.body)
            if is_alias or name in source.defines or known != self._outside(name, False):
                return True
        names = called | tested
        return any(not header.defines.keys().isdisjoint(names) for header in headers if header.defines)

    def _known(self, name: str) -> Known:
        return self._macros.get(name) or self._outside(name, self._read_all)

    def _truth(self, kind: str, text: str) -> bool | None:
        tokens = _tokens(text)
        if kind.endswith("def"):
            defined = self._known(tokens[0]).defined if tokens else None
            return None if defined is None else defined != kind.endswith("ndef")
        try:
            tokens = Expander(lambda name: self._known(name).macro).expand(tokens)
        except (ValueError, RecursionError):
            return None
        plain: list[str] = []
        index = 0
        while index < len(tokens):
            token = _WORDS.get(tokens[index], tokens[index])
            index += 1
            if token.isidentifier():
                named, is_call = tokens[index : index + 1], tokens[index : index + 1] == ["("]
                if is_call:
                    arguments, index = arguments_at(tokens, index)
                    named = arguments[0]
                if token == "defined" and named:
                    index += not is_call
                    defined = self._known(named[0]).defined
                    token = _UNKNOWN_NUMBER if defined is None else str(int(defined))
                elif not is_call and (self._known(token).defined is False or self._known(token).macro):
                    token = "0"
            plain.append(token)
        value = value_of(plain)
        return None if value is None else value != 0

    def _define(self, kind: str, text: str, guard: Guard | None) -> None:
        name, macro = definition(text)
        if guard is None or guard.state == PRESENT:
            self._macros[name] = Known(True, macro) if kind == "define" else Known(False)
            return
        if kind == "define":
            self._others.setdefault(name, []).append((macro, guard))
        if guard.state == UNKNOWN:
            wanted = kind == "define"
            self._macros[name] = Known(wanted if self._known(name).defined == wanted else None)

    def _expansions(self, tokens: list[str]) -> Iterator[tuple[list[str], Guard | None]]:
        """The call as it expands here, and as it would with each definition not surely in force."""
        used: dict[str, None] = {}
        chosen: dict[str, Macro] = {}

        def find(name: str) -> Macro | None:
            used[name] = None
            known = None if name in TEST_MACROS else self._macros.get(name)
            return chosen.get(name) or (known.macro if known else None)

        expanded = Expander(find).expand(tokens)
        others = [(name, *other) for name in used for other in self._others.get(name, [])]
        yield expanded, next((guard for _, _, guard in others if guard.state == UNKNOWN), None)
        for name, macro, guard in others:
            chosen = {name: macro}
            yield Expander(find).expand(tokens), guard

    def _call(self, text: str, path: str, line: int, guard: Guard | None) -> None:
        simple = _SIMPLE_CALL.fullmatch(text)
        if simple and not any(word in self._macros or word in self._others for word in simple.groups()):
            if simple[1] not in self._wrappers:
                self.declarations.append(Declaration(simple[1], simple[2], simple[3], path, line, guard))
            return
        try:
            expansions = list(self._expansions(TOKEN.findall(text)))
        except (ValueError, RecursionError):
            self.warnings.append(f"{path}:{line}: these macros expand without bound; their tests are not listed")
            return
        for tokens, own in expansions:
            for index, token in enumerate(tokens):
                if (token in TEST_MACROS or token in INSTANTIATIONS) and tokens[index + 1 : index + 2] == ["("]:
                    names = ["".join(argument) for argument in arguments_at(tokens, index + 1)[0][:2]]
                    if len(names) == 2 and all(re.fullmatch(r"\w*", name) for name in names):
                        self.declarations.append(Declaration(token, names[0], names[1], path, line, both(guard, own)))
                    elif state_of(both(guard, own)) != ABSENT:
                        self.warnings.append(f"{path}:{line}: cannot tell this test's name, so it is not listed")

    def _include(self, written: str, includer: str, guard: Guard | None) -> None:
        path = self._search.find(written, includer) if self._search else None
        state = state_of(guard)
        if path is None:
            self._read_all &= state == ABSENT or is_standard_header(written[1:-1])
        elif state > self._entered.get(path, -1):
            self._walk(path, guard)

    def _walk(self, path: str, outer: Guard | None) -> None:
        self._entered[path] = state_of(outer)
        events = self._headers.outline(path, self._wrappers).events
        guard = outer
        # For each open #if: the guard around it, that of its later branches, and its line.
        opened: list[tuple[Guard | None, Guard | None, int]] = []
        for index, (kind, line, text) in enumerate(events):
            if kind == "call":
                self._call(text, path, line, guard)
            elif kind == "include":
                if self._follows:
                    self._include(text, path, guard)
            elif kind in ("define", "undef"):
                self._define(kind, text, guard)
            elif not opened and not kind.startswith("if"):
                self.warnings.append(f"{path}:{line}: #{kind} has no #if")
                guard = both(guard, Guard(UNKNOWN, f"#{kind} has no #if", path, line))
            elif kind == "endif":
                guard = opened.pop()[0]
            elif kind == "else":
                guard = both(*opened[-1][:2])
            else:
                around, before, start = (guard, None, line) if kind.startswith("if") else opened.pop()
                truth = self._truth(kind, text)
                if _is_include_guard(events, index) and events[-1][0] == "endif" and truth is not False:
                    opened.append((around, judged(f"#{kind} {text}", False, path, line), start))
                    continue
                own = judged(f"#{kind} {text}", truth, path, line)
                guard = both(around, both(before, own))
                opened.append((around, both(before, passed_over(own)), start))
        if opened:
            self.warnings.append(f"{path}:{opened[-1][2]}: this #if has no #endif")
