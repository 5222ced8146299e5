"""Follows each test through its helpers, fixtures and macros to the operators that they name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from orttui.impact.checkout import Checkout, includes_in
from orttui.impact.outline import Construct, definitions_in, tests_in, without_comments
from orttui.impact.settings import ANY_OPERATOR, CodePattern, ImpactSettings
from orttui.model.suffixes import SOURCES

# These start with the letter, and only then look back: the search can pass quickly over arrays of numbers.
WORD = re.compile(r"[A-Za-z_](?<!\w.)\w*")
BARE_ARGUMENT = re.compile(r"[A-Z](?:(?<=[(,].)|(?<=[(,\s]\s.))\w*(?=\s*[,)])")
_QUOTED_NAME = re.compile(r'"(?:[\w.]+[.:])?([A-Z]\w*)"')
_QUOTED = re.compile(r'"(\w+)"')
_QUOTES_ARGUMENT = re.compile(r"(?<=[^#])#\s*\w")
# gtest or the language calls these members, so no test names them.
_IMPLICIT = frozenset({"SetUp", "TearDown", "SetUpTestSuite", "SetUpTestCase", "TestBody", "operator"})
_OVERRIDES = re.compile(r"[^{;]*\b(?:override|virtual|final)\b")


class Piece(NamedTuple):
    """What one definition says by itself. Its lists of words are joined by spaces, which keeps the cache quick."""

    form: str
    name: str
    """For a test, each `Suite.Test` that heads it."""
    owner: str
    first: int
    last: int
    words: str
    is_implicit: bool
    """Whether using its class is enough to reach it; for a macro, whether it quotes an argument."""
    tested: str
    """The operators that it gives to a tester. `*` stands for one in a variable."""
    built: str
    """The same for the graphs that it builds or runs."""
    quoted: str
    """Names that may be passed on to such a place."""
    mentioned: str
    """Names in places that run nothing, such as comparisons."""
    arguments: str
    implied: str
    models: list[str]


def _joined(words: Iterable[str]) -> str:
    return " ".join(sorted(set(words)))


@lru_cache
def _construction(tester: str) -> CodePattern:
    """Its group is the first argument, where that is a name in quotes or a choice of two."""
    name = re.escape(tester)
    argument = r'"\w+"(?=\s*[,)}])|[^,;"?]*\?\s*"\w+"\s*:\s*"\w+"'
    variable = r"\s*(?:\s\w+\s*|>\s*)?[({]\s*"
    use = rf"{variable}(?:({argument})|(?=[^)}}]))|::{name}\b|>\s*\w+\s*;"
    return CodePattern(re.compile(rf"{name}(?<!\w{name})(?<!public {name})(?:{use})"))


def _operators_given(patterns: list[CodePattern], code: str) -> Iterator[str]:
    for pattern in patterns:
        for match in pattern.matches_in(code):
            yield from (match.lastindex and _QUOTED.findall(match[1])) or [ANY_OPERATOR]


def pieces_of(text: str, settings: ImpactSettings) -> Iterator[Piece]:
    suffixes = "|".join(map(re.escape, settings.model_suffixes)) or "(?!)"
    model = re.compile(rf'"([^"\n]*(?:{suffixes}))"')
    text = without_comments(text)
    # Most patterns occur in few files, and one search of a file is quicker than one in each definition.
    testers = [pattern for pattern in map(_construction, settings.testers) if pattern.matches_in(text)]
    runs = [pattern for pattern in settings.runs if pattern.matches_in(text)]
    texts = [pattern for pattern in settings.operator_texts if pattern.matches_in(text)]
    implied = [implication for implication in settings.implied if implication.pattern.matches_in(text)]
    for definition in definitions_in(text):
        if definition.name in settings.testers or definition.owner in settings.testers:
            continue
        code = rest = definition.text
        mentioned = _QUOTED_NAME.findall(code)
        for pattern in settings.not_operators if mentioned else ():
            rest = pattern.without_matches(rest)
        quoted = _QUOTED_NAME.findall(rest) if mentioned else []
        quoted += [name for pattern in texts for name in pattern.names_in(code)]
        if definition.form is Construct.MACRO:
            is_implicit = bool(_QUOTES_ARGUMENT.search(code))
        else:
            is_implicit = definition.name.lstrip("~") == definition.owner or definition.name.split("(")[0] in _IMPLICIT
            is_implicit |= (
                definition.form is Construct.VARIABLE
                or not definition.name.isidentifier()
                or bool(_OVERRIDES.match(code))
            )
        yield Piece(
            definition.form,
            " ".join(tests_in(code)) if definition.form is Construct.TEST else definition.name,
            definition.owner,
            definition.first,
            definition.last,
            _joined(WORD.findall(code)),
            is_implicit,
            _joined(_operators_given(testers, code)),
            _joined(_operators_given(runs, code)),
            _joined(quoted),
            _joined(mentioned),
            _joined(BARE_ARGUMENT.findall(code)),
            _joined(name for pattern, names in implied if pattern.matches_in(code) for name in names),
            model.findall(code) if any(suffix in code for suffix in settings.model_suffixes) else [],
        )


class CodeFile(NamedTuple):
    """The includes and the definitions of one file."""

    includes: list[str]
    pieces: list[Piece]


def read_code(text: str, settings: ImpactSettings) -> CodeFile:
    return CodeFile(includes_in(text), list(pieces_of(text, settings)))


class CallGraph:
    """Links definitions by name alone, among those that a file can see. Overloads count as one."""

    def __init__(self, checkout: Checkout, files: dict[str, CodeFile]) -> None:
        self._checkout, self._files = checkout, files
        self.pieces = [piece for file in files.values() for piece in file.pieces]
        self.paths = [path for path, file in files.items() for _ in file.pieces]
        self._named: dict[str, dict[str, list[int]]] = {path: {} for path in files}
        self._members: dict[tuple[str, str], list[int]] = {}
        self._bodies: dict[tuple[str, str], list[int]] = {}
        self._instantiations: dict[str, list[int]] = {}
        counts = {}
        for path, file in files.items():
            checkout.check_cancel()
            has_members = any(piece.owner for piece in file.pieces)
            counts[path] = Counter(" ".join(piece.words for piece in file.pieces if has_members).split())
        for number, (path, piece) in enumerate(zip(self.paths, self.pieces, strict=True)):
            if piece.form == Construct.INSTANTIATION:
                self._instantiations.setdefault(piece.name, []).append(number)
            elif piece.name and piece.form != Construct.TEST:
                self._named[path].setdefault(piece.name, []).append(number)
                # A member that its own source file never names is there for a template elsewhere.
                if piece.owner and (piece.is_implicit or (path.endswith(SOURCES) and counts[path][piece.name] < 2)):
                    self._members.setdefault((path, piece.owner), []).append(number)
                if piece.form in (Construct.FUNCTION, Construct.VARIABLE) and path.endswith(SOURCES):
                    self._bodies.setdefault((piece.owner, piece.name), []).append(number)
        self._visible: dict[str, dict[str, list[int]]] = {}
        self._classes: dict[str, set[str]] = {}
        self._expanded: dict[int, set[str]] = {}
        self._used: dict[int, list[int]] = {}

    def included_by(self, path: str) -> list[str]:
        """Directly or not, and the file itself."""
        found, seen = [path], {path}
        for includer in found:
            for include in self._files[includer].includes:
                fresh = [
                    included
                    for included in self._checkout.included(include, includer)
                    if included in self._files and included not in seen
                ]
                seen.update(fresh)
                found += fresh
        return found

    def _seen_from(self, path: str) -> dict[str, list[int]]:
        if path not in self._visible:
            self._checkout.check_cancel()
            visible: dict[str, list[int]] = {}
            for included in self.included_by(path):
                for name, numbers in self._named[included].items():
                    visible[name] = visible[name] + numbers if name in visible else numbers
            self._visible[path] = visible
        return self._visible[path]

    def _classes_in(self, path: str) -> set[str]:
        """The classes that a file names, with their bases: only their members can be meant."""
        if path not in self._classes:
            visible = self._seen_from(path)
            names = {word for piece in self._files[path].pieces for word in piece.words.split()} & visible.keys()
            pending = list(names)
            while pending:
                for number in visible[pending.pop()]:
                    if self.pieces[number].form != Construct.FUNCTION:
                        fresh = (set(self.pieces[number].words.split()) & visible.keys()) - names
                        names |= fresh
                        pending += fresh
            self._classes[path] = names
        return self._classes[path]

    def macros_used_by(self, number: int) -> list[int]:
        """Directly or through each other."""
        found = [number]
        for path in found:
            visible = self._seen_from(self.paths[path])
            named = {other for word in visible.keys() & self.pieces[path].words.split() for other in visible[word]}
            found += [other for other in named if self.pieces[other].form == Construct.MACRO and other not in found]
        return found[1:]

    def _words_behind(self, macro: int) -> set[str]:
        if macro not in self._expanded:
            macros = [macro, *self.macros_used_by(macro)]
            self._expanded[macro] = {word for macro in macros for word in self.pieces[macro].words.split()}
        return self._expanded[macro]

    def used_by(self, number: int) -> list[int]:
        if number not in self._used:
            pieces = self.pieces
            piece, path = pieces[number], self.paths[number]
            visible, classes, own = self._seen_from(path), self._classes_in(path), self._named[path]
            words = piece.words.split()
            named = [other for word in visible.keys() & words for other in visible[word]]
            # A header's macro can name what only its user defines.
            for macro in [
                index for index in named if pieces[index].form == Construct.MACRO and self.paths[index] != path
            ]:
                named += [other for word in self._words_behind(macro).intersection(own) for other in own[word]]
            used = [index for index in named if (owner := pieces[index].owner) in classes or owner not in visible]
            if piece.form == Construct.CLASS:
                used += self._members.get((path, piece.name), [])
            elif piece.form == Construct.PROTOTYPE:
                used += self._definitions_of(piece, path)
            elif piece.form in (Construct.TEST, Construct.CALL, Construct.MACRO):
                used += [
                    index for suite in self._instantiations.keys() & words for index in self._instantiations[suite]
                ]
            self._used[number] = used
        return self._used[number]

    def leading_to(self, goals: Iterable[int]) -> set[int]:
        """The goals, and every piece that uses one through any others."""
        users: dict[int, list[int]] = {}
        for number in range(len(self.pieces)):
            self._checkout.check_cancel()
            for used in self.used_by(number):
                users.setdefault(used, []).append(number)
        pending = list(goals)
        found = set(pending)
        while pending:
            fresh = set(users.get(pending.pop(), ())) - found
            found |= fresh
            pending += fresh
        return found

    def _definitions_of(self, prototype: Piece, path: str) -> list[int]:
        """The nearest: in its own file, else in sources that include it, else in any."""
        found = self._bodies.get((prototype.owner, prototype.name), [])
        own = self._named[path][prototype.name][0]
        near = [index for index in found if own in self._seen_from(self.paths[index]).get(prototype.name, ())]
        return near or found
