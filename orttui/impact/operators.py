"""Which operators each test runs, read from the source."""

import re
import threading
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from orttui.detect.profile import Profile
from orttui.impact.call_graph import CallGraph, CodeFile, Piece, read_code
from orttui.impact.checkout import Checkout, FileFacts
from orttui.impact.outline import Form
from orttui.impact.settings import ANY_OPERATOR, ImpactSettings, load_settings, matching
from orttui.model.names import declared_names
from orttui.model.tests import TestCase, TestId
from orttui.system import cache

# A name after its length: as a node's op_type in a protobuf, or as any string in a flatbuffer.
_IN_PROTOBUF = re.compile(rb'"([\x02-\x40])([A-Z]\w+)')
_IN_FLATBUFFER = re.compile(rb"\0\0\0(?<=([\x02-\x40])...)([A-Z]\w+)\0")


class Usage(NamedTuple):
    runs: tuple[str, ...]
    may_run: tuple[str, ...]
    """More that it could run: those that it only mentions or implies. `*` stands for any."""


UNKNOWN = Usage((), (ANY_OPERATOR,))


class _Role(IntEnum):
    TESTED = 0
    BUILT = 1
    QUOTED = 2
    POSSIBLE = 3


_Clue = tuple[_Role, str]


class _Declared(NamedTuple):
    """A test, or a macro call that may declare tests."""

    names: list[str]
    first: int
    last: int
    words: list[str]
    usage: int


class _Analysis:
    def __init__(self, checkout: Checkout, settings: ImpactSettings, paths: list[str]) -> None:
        self._checkout, self._settings = checkout, settings
        self._models = FileFacts(checkout, "models", None, self._names_in_model)
        self.models_read: set[str] = set()
        code = FileFacts(checkout, "code", settings.texts, lambda path: read_code(checkout.text(path), settings))
        files = {}
        for path in paths:
            checkout.check_cancel()
            includes, pieces = code.of(path)
            files[path] = CodeFile(includes, [Piece(*piece) for piece in pieces])
        self._graph = graph = CallGraph(checkout, files)
        self.known = {
            *settings.operators,
            *(name for piece in graph.pieces for name in f"{piece.tested} {piece.built}".split()),
        }
        self.known.discard(ANY_OPERATOR)
        tables = FileFacts(checkout, "tables", settings.texts, self._names_in_table)
        for path in matching(checkout.files, settings.operator_tables):
            self.known.update(tables.of(path))
        self._test_files = {
            path for path, piece in zip(graph.paths, graph.pieces, strict=True) if piece.form == Form.TEST
        }
        self._clues = {number: clues for number in range(len(graph.pieces)) if (clues := self._clues_in(number))}
        self._telling = graph.leading_to(self._clues)
        self._gathered: dict[int, set[_Clue]] = {}

    def _names_in_table(self, path: str) -> list[str]:
        text = self._checkout.text(path)
        return sorted({name for pattern in self._settings.table_entries for name in pattern.findall(text)})

    def _names_in_model(self, path: str) -> list[str]:
        self._checkout.check_cancel()
        try:
            data = (self._checkout.root / path).read_bytes() if self._checkout.is_readable(path) else b""
        except OSError:
            return []
        found = _IN_PROTOBUF.findall(data) if data.startswith(b"\x08") else _IN_FLATBUFFER.findall(data)
        return sorted({name[: size[0]].decode() for size, name in found})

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
        if self._graph.paths[number] in self._test_files:
            possible.update(piece.implied.split())
        found = zip(_Role, (piece.tested.split(), built, quoted, possible), strict=True)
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
        helpers = self._telling.intersection(self._graph.used_by(test))
        clues = self._clues.get(test, set()).union(*map(self._clues_from, helpers))
        tested, built, quoted, possible = ({name for role, name in clues if role is one} for one in _Role)
        # A test is about the operator that it gives to a tester, and not a loop's body or a reference model.
        named = (tested | quoted if ANY_OPERATOR in tested else tested) - {ANY_OPERATOR}
        runs = named or (built | quoted if ANY_OPERATOR in built else built) - {ANY_OPERATOR}
        others = (built | quoted) - runs - {ANY_OPERATOR}
        if (tested or built) and not runs:
            others.add(ANY_OPERATOR)
        return Usage(tuple(sorted(runs)), tuple(sorted((others | possible) - runs)))

    def table(self) -> dict[str, Any]:
        usages: dict[Usage, int] = {}
        files: dict[str, list[_Declared]] = {}
        for number, (path, piece) in enumerate(zip(self._graph.paths, self._graph.pieces, strict=True)):
            if piece.form in (Form.TEST, Form.CALL, Form.FUNCTION, Form.VARIABLE) and not piece.owner:
                self._checkout.check_cancel()
                if piece.form in (Form.TEST, Form.CALL) or "RegisterTest" in piece.words:
                    usage = usages.setdefault(self._usage(number), len(usages))
                    names = piece.name.split() if piece.form == Form.TEST else []
                    words = [] if names else piece.words.split()
                    files.setdefault(path, []).append(_Declared(names, piece.first, piece.last, words, usage))
        models = {path: self._checkout.stamp(path) for path in self.models_read}
        return {"usages": list(usages), "files": files, "known": sorted(self.known), "models": models}


class Operators:
    """The operators of the tests in one checkout."""

    def __init__(self, checkout: Checkout, settings: ImpactSettings, cases: Sequence[TestCase]) -> None:
        self._checkout = checkout
        self._places = {file: checkout.listed(file) for file in {case.file for case in cases} if file}
        paths = {*matching(checkout.code, settings.test_files or ("*",))}
        paths.update(path for found in self._places.values() for path in found)
        inputs = sorted({*paths, *matching(checkout.files, settings.operator_tables)})
        models = [path for path in checkout.files if path.endswith(settings.model_suffixes)]
        key = (str(checkout.root), (settings.texts, [(path, checkout.stamp(path)) for path in inputs], models))
        table = cache.load("impact-operators", *key)
        if not table or any(checkout.stamp(path) != was for path, was in table["models"].items()):
            table = _Analysis(checkout, settings, sorted(paths)).table()
            cache.store("impact-operators", *key, table)
        self.known = frozenset(table["known"])
        self._usages = [Usage(tuple(runs), tuple(may_run)) for runs, may_run in table["usages"]]
        self._declared = {path: [_Declared(*one) for one in found] for path, found in table["files"].items()}
        self._by_name: dict[tuple[str, str], list[_Declared]] = {}
        for path, found in self._declared.items():
            for one in found:
                for name in one.names:
                    self._by_name.setdefault((path, name), []).append(one)

    def _declarations(self, case: TestCase) -> Iterator[_Declared]:
        """By name where the source spells it out, since lines move after a program is built."""
        name = declared_names(case.name)[0]
        for path in self._places.get(case.file, ()):
            if named := self._by_name.get((path, name)):
                here = [one for one in named if one.first <= case.line <= one.last]
                yield from here or named
                continue
            test = name.partition(".")[2]
            declared = self._declared.get(path, [])
            if in_macro_suite := [one for one in declared if any(full.endswith(f".{test}") for full in one.names)]:
                yield from in_macro_suite
            calls = [one for one in declared if not one.names]
            # A macro makes the name from its arguments.
            fitting = [one for one in calls if any(word in name for word in one.words)] or calls
            exact = [one for one in fitting if test in one.words]
            yield from [one for one in exact or fitting if one.first <= case.line <= one.last] or exact or fitting

    def usage(self, case: TestCase) -> Usage:
        self._checkout.check_cancel()
        found = [self._usages[number] for number in {one.usage for one in self._declarations(case)}]
        if len(found) < 2:
            return found[0] if found else UNKNOWN
        return Usage(
            *(tuple(sorted({name for names in column for name in names})) for column in zip(*found, strict=True))
        )


def operators_of(
    root: Path, profile: Profile, cases: Sequence[TestCase], cancel: threading.Event | None = None
) -> dict[TestId, tuple[str, ...]]:
    """Sorted operator names, for the tests that have some."""
    settings = load_settings(profile)
    if not settings.knows_operators or not cases:
        return {}
    checkout = Checkout(root, cancel)
    try:
        operators = Operators(checkout, settings, cases)
    finally:
        checkout.save_facts()
    return {case.id: runs for case in cases if (runs := operators.usage(case).runs)}
