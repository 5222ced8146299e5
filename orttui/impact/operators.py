"""Which operators each test runs, read from the source."""

import re
import threading
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from orttui.detect.profile import Profile
from orttui.impact.call_graph import CallGraph, CodeFile, read_code
from orttui.impact.checkout import Checkout, FileFacts
from orttui.impact.outline import Construct
from orttui.impact.settings import ANY_OPERATOR, ImpactSettings, load_settings, matching
from orttui.model.names import declared_names
from orttui.model.suffixes import SOURCES
from orttui.model.tests import TestCase, TestId
from orttui.system import cache

_TEST = re.compile(r"\nTEST(?:_F|_P)?\(")
# A name after its length: as a node's op_type in a protobuf, or as any string in a flatbuffer.
_IN_PROTOBUF = re.compile(rb'"([\x02-\x40])([A-Z]\w+)')
_IN_FLATBUFFER = re.compile(rb"\0\0\0(?<=([\x02-\x40])...)([A-Z]\w+)\0")


class Usage(NamedTuple):
    """The operators that one test runs."""

    runs: tuple[str, ...]
    may_run: tuple[str, ...]
    """More that it could run: those that it only mentions or implies. `*` stands for any."""
    needs_session: bool = False
    """It gives an operator to a tester, and does not expect the model to be refused."""


UNKNOWN = Usage((), (ANY_OPERATOR,))


class _Role(IntEnum):
    """How a test comes to name an operator, the surest way first."""

    TESTED = 0
    BUILT = 1
    QUOTED = 2
    POSSIBLE = 3
    REFUSED = 4


_Clue = tuple[_Role, str]


class _Declared(NamedTuple):
    """A test, or a macro call that may declare tests."""

    names: list[str]
    first: int
    last: int
    words: list[str]
    usage: int


class _Table(NamedTuple):
    """The result of the analysis, as it is cached."""

    usages: list[Usage]
    files: dict[str, list[_Declared]]
    possible: dict[str, list[str]]
    known: list[str]
    model_stamps: dict[str, list[int]]


def _names_in_table(text: str, settings: ImpactSettings) -> list[str]:
    return sorted({name for pattern in settings.table_entries for name in pattern.names_in(text)})


def _names_in_model(checkout: Checkout, path: str) -> list[str]:
    checkout.check_cancel()
    try:
        data = (checkout.root / path).read_bytes() if checkout.is_readable(path) else b""
    except OSError:
        return []
    found = _IN_FLATBUFFER.findall(data) if data[4:8] == b"ORTM" else _IN_PROTOBUF.findall(data)
    return sorted({name[: size[0]].decode() for size, name in found})


class _Analysis:
    """Works out the operators of every test in some files."""

    def __init__(self, checkout: Checkout, settings: ImpactSettings, paths: list[str]) -> None:
        self._checkout = checkout
        self._models = FileFacts(checkout, "models", None, list[str], lambda path: _names_in_model(checkout, path))
        self.models_read: set[str] = set()
        self._no_session = settings.no_session
        code = FileFacts(
            checkout, "code", settings.texts, CodeFile, lambda path: read_code(checkout.text(path), settings)
        )
        files = {}
        for path in paths:
            checkout.check_cancel()
            files[path] = code.of(path)
        self._graph = graph = CallGraph(checkout, files)
        self.known = {
            *settings.operators,
            *(name for piece in graph.pieces for name in f"{piece.tested} {piece.built}".split()),
        }
        self.known.discard(ANY_OPERATOR)
        tables = FileFacts(
            checkout, "tables", settings.texts, list[str], lambda path: _names_in_table(checkout.text(path), settings)
        )
        for path in matching(checkout.files, settings.operator_tables):
            self.known.update(tables.of(path))
        self._test_files = {
            path for path, piece in zip(graph.paths, graph.pieces, strict=True) if piece.form == Construct.TEST
        }
        self._clues = {number: clues for number in range(len(graph.pieces)) if (clues := self._clues_in(number))}
        self._telling = graph.leading_to(self._clues)
        self._gathered: dict[int, set[_Clue]] = {}

    def _in_model(self, written: str) -> set[str]:
        paths = self._checkout.ending_in(written.replace("\\\\", "/").lstrip("/"))
        self.models_read.update(paths)
        return self.known.intersection(name for path in paths for name in self._models.of(path))

    def _clues_in(self, number: int) -> set[_Clue]:
        self._checkout.check_cancel()
        piece, known = self._graph.pieces[number], self.known
        built = {*piece.built.split(), *(name for model in piece.models for name in self._in_model(model))}
        quoted = known.intersection(piece.quoted.split())
        if (bare := known.intersection(piece.arguments.split())) and any(
            self._graph.pieces[macro].is_implicit for macro in self._graph.macros_used_by(number)
        ):
            quoted |= bare
        possible = known.intersection(piece.mentioned.split())
        # Shared helpers handle every type and case, so what they imply says nothing of one test.
        refused = []
        if self._graph.paths[number] in self._test_files:
            possible.update(piece.implied.split())
            refused = [word for word in self._no_session if word in piece.words]
        found = zip(_Role, (piece.tested.split(), built, quoted, possible, refused), strict=True)
        return {(role, name) for role, names in found for name in names}

    def _clues_from(self, helper: int) -> set[_Clue]:
        if helper not in self._gathered:
            reached, seen = [helper], {helper}
            for number in reached:
                fresh = self._telling.intersection(self._graph.used_by(number)) - seen
                seen |= fresh
                reached += fresh
            self._gathered[helper] = set().union(*(self._clues.get(number, ()) for number in reached))
        return self._gathered[helper]

    def _usage(self, test: int) -> Usage:
        self._checkout.check_cancel()
        helpers = self._telling.intersection(self._graph.used_by(test))
        clues = self._clues.get(test, set()).union(*map(self._clues_from, helpers))
        tested, built, quoted, possible, refused = (
            {name for role, name in clues if role is wanted} for wanted in _Role
        )
        # A test is about the operator that it gives to a tester, and not a loop's body or a reference model.
        named = (tested | quoted if ANY_OPERATOR in tested else tested) - {ANY_OPERATOR}
        runs = named or (built | quoted if ANY_OPERATOR in built else built) - {ANY_OPERATOR}
        others = (built | quoted) - runs - {ANY_OPERATOR}
        if (tested or built) and not runs:
            others.add(ANY_OPERATOR)
        return Usage(tuple(sorted(runs)), tuple(sorted((others | possible) - runs)), bool(tested and not refused))

    def _possible_by_file(self) -> dict[str, list[str]]:
        """All that a test could run if only its file is known. Its body may be in any file that includes that."""
        graph = self._graph
        own: dict[str, set[str]] = {path: set() for path in graph.paths}
        for number, (path, piece) in enumerate(zip(graph.paths, graph.pieces, strict=True)):
            if number in self._telling and piece.form != Construct.TEST:  # a plain test is found by its name
                own[path].update(*self._usage(number)[:2])
        found = {path: set(names) for path, names in own.items()}
        for path in filter(own.get, own):
            for included in graph.included_by(path):
                found.setdefault(included, set()).update(own[path])
        return {path: sorted(names) for path, names in found.items() if names}

    def table(self) -> _Table:
        usages: dict[Usage, int] = {}
        files: dict[str, list[_Declared]] = {}
        for number, (path, piece) in enumerate(zip(self._graph.paths, self._graph.pieces, strict=True)):
            if piece.form in (Construct.TEST, Construct.CALL) or "RegisterTest" in piece.words:
                usage = usages.setdefault(self._usage(number), len(usages))
                names = piece.name.split() if piece.form == Construct.TEST else []
                words = [] if names else piece.words.split()
                files.setdefault(path, []).append(_Declared(names, piece.first, piece.last, words, usage))
        possible = self._possible_by_file()
        models = {path: self._checkout.stamp(path) for path in self.models_read}
        return _Table(list(usages), files, possible, sorted(self.known), models)


class Operators:
    """The operators of the tests in one checkout."""

    def __init__(self, checkout: Checkout, settings: ImpactSettings, cases: Sequence[TestCase]) -> None:
        self._checkout = checkout
        self._places = {file: checkout.listed(file) for file in {case.file for case in cases} if file}
        listed = sorted({path for found in self._places.values() for path in found})
        others = sorted(set(matching(checkout.code, settings.test_files or ("*",))).difference(listed))
        inputs = [*listed, *others, *matching(checkout.files, settings.operator_tables)]
        models = [path for path in checkout.files if path.endswith(settings.model_suffixes)]
        subject = (str(checkout.root), listed)
        key = (subject, (settings.texts, [(path, checkout.stamp(path)) for path in inputs], models))
        table = cache.load("impact-usages", *key, _Table)
        if not table or any(checkout.stamp(path) != was for path, was in table.model_stamps.items()):
            # A source with tests that are not listed is in none of these programs, so it is no helper of theirs.
            has_tests = FileFacts(
                checkout, "has-tests", None, bool, lambda path: bool(_TEST.search(checkout.text(path)))
            )
            helpers = [path for path in others if not (path.endswith(SOURCES) and has_tests.of(path))]
            table = _Analysis(checkout, settings, listed + helpers).table()
            cache.store("impact-usages", *key, table)
        self.known = frozenset(table.known)
        self._usages = table.usages
        self._declared = table.files
        self._possible = table.possible
        self._found: dict[tuple[str, int, str], Usage] = {}
        self._by_name: dict[tuple[str, str], list[_Declared]] = {}
        for path, found in self._declared.items():
            for declaration in found:
                for name in declaration.names:
                    self._by_name.setdefault((path, name), []).append(declaration)

    def _usages_in(self, path: str, line: int, name: str) -> list[Usage]:
        """By name where the source spells it out, since lines move after a program is built."""
        test, declared = name.partition(".")[2], self._declared.get(path, [])
        # A macro may make the suite's name, or the whole test from its arguments.
        fitting = self._by_name.get((path, name)) or [
            declaration
            for declaration in declared
            if test in declaration.words or any(full.endswith(f".{test}") for full in declaration.names)
        ]
        here = [declaration for declaration in fitting or declared if declaration.first <= line <= declaration.last]
        usages = [self._usages[declaration.usage] for declaration in here or fitting]
        return usages if fitting else [*usages, Usage((), tuple(self._possible.get(path, ())))]

    def usage(self, case: TestCase) -> Usage:
        self._checkout.check_cancel()
        place = (case.file, case.line, declared_names(case.name)[0])
        if place not in self._found:
            usages = [usage for path in self._places.get(case.file, ()) for usage in self._usages_in(path, *place[1:])]
            runs = sorted({name for usage in usages for name in usage.runs})
            may_run = sorted({name for usage in usages for name in usage.may_run})
            needs_session = any(usage.needs_session for usage in usages)
            self._found[place] = Usage(tuple(runs), tuple(may_run), needs_session) if usages else UNKNOWN
        return self._found[place]


def read_operators(
    root: Path, profile: Profile, cases: Sequence[TestCase], cancel: threading.Event | None = None
) -> Operators | None:
    """None for a project that has no operators."""
    settings = load_settings(profile)
    if not settings.knows_operators or not cases:
        return None
    checkout = Checkout(root, cancel)
    try:
        return Operators(checkout, settings, cases)
    finally:
        checkout.save_facts()


def operators_of(
    root: Path, profile: Profile, cases: Sequence[TestCase], cancel: threading.Event | None = None
) -> dict[TestId, tuple[str, ...]]:
    """Sorted operator names, for the tests that have some."""
    operators = read_operators(root, profile, cases, cancel)
    return {case.id: runs for case in cases if operators and (runs := operators.usage(case).runs)}
