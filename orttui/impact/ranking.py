"""Orders tests by how likely they are to show a fault in some changed files."""

import math
import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from orttui.build.paths import name_of, stem_of
from orttui.impact.checkout import Checkout, FileFacts
from orttui.impact.edits import Edit, Versions, edit_of
from orttui.impact.kernels import Kernels
from orttui.impact.links import Links
from orttui.impact.outline import Construct, definitions_in, without_comments
from orttui.model.names import fixture_of
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.model.tests import TestCase, TestId

# Words are compared by their first letters, so that "quant" meets "quantize".
_WORD_LENGTH = 5
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_IDENTIFIER = re.compile(r"\b[A-Z]\w*[a-z]\w*")
_QUOTED = re.compile(r'"([A-Z]\w*)"')
_MOST_FILES = 300
_MOST_FILES_COMPARED = 20
_FEW_WORDS = 10
_FILLERS = frozenset({"test", "tests", "op", "ops", "impl", "cc", "h"})

# How much each kind of evidence counts, for each unit of its rarity among the tests.
_NAME_WORD = 0.45
_FILE_WORD = 0.2
_FOLDER = 0.5
_WHOLE_NAME = 0.3
_INCLUDE = 0.5
_USED_NAME = 0.5
_OPERATOR = 1.0
_NAMED_OPERATOR = 0.3
_EDITED_OPERATOR = 0.9
_EDITED_NAME = 0.25
_EDITED_NAME_WORD = 0.2
_EDITED_WORD = 0.27


class Likelihood(NamedTuple):
    """How near a test is to a change, and the strongest reason for that."""

    score: float
    why: str


class _Evidence(NamedTuple):
    """Something that a changed file and some tests have in common."""

    weight: float
    tests: Collection[int]
    why: str


@cache
def _words(text: str) -> frozenset[str]:
    words = (word.lower() for word in _WORD.findall(text))
    return frozenset(word.removesuffix("s")[:_WORD_LENGTH] for word in words if word not in _FILLERS)


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _names_by_line(text: str) -> list[tuple[int, str]]:
    """Each test's first line, and the names of classes and functions in it."""
    tests = (found for found in definitions_in(without_comments(text)) if found.form is Construct.TEST)
    return [(test.first, " ".join(set(_IDENTIFIER.findall(test.text)))) for test in tests]


def _add(index: dict[str, list[int]], keys: Collection[str], number: int) -> None:
    for key in keys:
        index.setdefault(key, []).append(number)


class Ranking:
    """Finds the tests that are near a changed file. The instances of a parameterised test count as one."""

    def __init__(self, checkout: Checkout, links: Links, kernels: Kernels, cases: Sequence[TestCase]) -> None:
        self._checkout, self._links, self._kernels = checkout, links, kernels
        declared: dict[object, list[TestCase]] = {}
        for case in cases:
            declared.setdefault((case.file, case.line, fixture_of(case.name)) if case.file else case.id, []).append(
                case
            )
        self._tests = list(declared.values())
        self._number_of = {case.id: number for number, instances in enumerate(self._tests) for case in instances}
        self._by_file: dict[str, list[int]] = {}
        self._by_name_word: dict[str, list[int]] = {}
        places = {file: checkout.listed(file) for file in {case.file for case in cases}}
        for number, (case, *_) in enumerate(self._tests):
            _add(self._by_file, places[case.file], number)
            suite, _, name = case.name.partition(".")
            _add(self._by_name_word, _words(suite) | _words(name.partition("/")[0]), number)

    @cached_property
    def _letters_of(self) -> list[str]:
        return [_letters(case.name) + " " + _letters(stem_of(case.file)) for case, *_ in self._tests]

    @cached_property
    def _by_used_name(self) -> dict[str, list[int]]:
        facts = FileFacts(
            self._checkout,
            "test-names",
            None,
            list[tuple[int, str]],
            lambda path: _names_by_line(self._checkout.text(path)),
        )
        index: dict[str, list[int]] = {}
        for path, numbers in self._by_file.items():
            self._checkout.check_cancel()
            bodies = facts.of(path)
            for number in numbers:
                if after := bisect_right(bodies, self._tests[number][0].line, key=lambda body: body[0]):
                    _add(index, bodies[after - 1][1].split(), number)
        return index

    def _in_files(self, paths: Iterator[str]) -> list[int]:
        return [number for path in paths for number in self._by_file.get(path, ())]

    def _by_path(self, path: str) -> Iterator[_Evidence]:
        name, stem = name_of(path), stem_of(path)
        for word in _words(stem):
            yield _Evidence(_NAME_WORD, self._by_name_word.get(word, ()), f"its name is like {name}")
            alike = (file for file in self._by_file if word in _words(stem_of(file)))
            yield _Evidence(_FILE_WORD, self._in_files(alike), f"its file's name is like {name}")
        if len(letters := _letters(stem)) > 2:
            named = [number for number, text in enumerate(self._letters_of) if letters in text]
            yield _Evidence(_WHOLE_NAME, named, f"it is named after {name}")
        for word in _words(posixpath.dirname(path)):
            near = (file for file in self._by_file if word in _words(posixpath.dirname(file)))
            yield _Evidence(_FOLDER, self._in_files(near), f"its folder is like that of {name}")

    def _by_code(self, path: str) -> Iterator[_Evidence]:
        name, links = name_of(path), self._links
        headers = [path] if path.endswith(HEADERS) else links.own_headers(path)
        includers = {includer for header in headers for includer in links.includers.get(header, ())}
        yield _Evidence(_INCLUDE, self._in_files(iter(includers)), f"its file includes the header of {name}")
        symbols = links.symbols(path)
        names = {defined.rpartition(":")[2] for defined in (*symbols.defines, *symbols.declares)}
        users = {number for defined in names for number in self._by_used_name.get(defined, ())}
        yield _Evidence(_USED_NAME, users, f"it uses what {name} defines")
        kernels = self._kernels
        files = kernels.files_served_by(path, links)
        operators = (operator for file in files for operator in kernels.registered_in(links.symbols(file)))
        yield _Evidence(_OPERATOR, self._running(operators), f"it runs an operator of {name}")
        quoted = kernels.known_among(_QUOTED.findall(self._checkout.text(path)))
        yield _Evidence(_NAMED_OPERATOR, self._running(quoted), f"it runs an operator that {name} names")

    def _running(self, operators: Iterable[str]) -> set[int]:
        return {self._number_of[case.id] for operator in operators for case in self._kernels.tests_of(operator)}

    def _by_edit(self, name: str, edit: Edit) -> Iterator[_Evidence]:
        operators = self._kernels.known_among(edit.definitions | edit.words)
        yield _Evidence(_EDITED_OPERATOR, self._running(operators), f"it runs an operator in the edits to {name}")
        users = {number for defined in edit.definitions for number in self._by_used_name.get(defined, ())}
        yield _Evidence(_EDITED_NAME, users, f"it uses what was edited in {name}")
        for weight, names in ((_EDITED_NAME_WORD, edit.definitions), (_EDITED_WORD, edit.words)):
            words = set().union(*map(_words, names)) & self._by_name_word.keys()
            # Among many words, each says less.
            share = weight / max(1, len(words) / _FEW_WORDS) ** 0.5
            for word in words:
                yield _Evidence(share, self._by_name_word[word], f"its name is like the edits to {name}")

    def _near(self, path: str, edit: Edit) -> Mapping[int, Likelihood]:
        """The scores add up to less than one, and to more the surer they are."""
        evidence = [*self._by_path(path), *(self._by_code(path) if path.endswith(SOURCES + HEADERS) else ())]
        evidence += self._by_edit(name_of(path), edit)
        points: defaultdict[int, float] = defaultdict(float)
        reasons: dict[int, str] = {}
        total = len(self._tests)
        weighed = sorted(
            (weight * math.log(total / len(tests)), why, sorted(tests)) for weight, tests, why in evidence if tests
        )
        for gain, why, tests in weighed:
            for number in tests:
                points[number] += gain
            reasons |= dict.fromkeys(tests if gain else (), why)
        odds = {number: math.expm1(points[number]) for number in reasons}
        scale = sum(odds.values()) + total
        return {number: Likelihood(odds[number] / scale, why) for number, why in reasons.items()}

    def likelihoods(self, changed: Sequence[str], versions: Versions = lambda path: []) -> dict[TestId, Likelihood]:
        """Tests that have nothing in common with the change are left out."""
        scores: dict[int, float] = {}
        nearest: dict[int, Likelihood] = {}
        code_first = sorted(changed, key=lambda path: not path.endswith(SOURCES + HEADERS))
        for index, path in enumerate(code_first[:_MOST_FILES]):
            self._checkout.check_cancel()
            is_compared = index < _MOST_FILES_COMPARED and path.endswith(SOURCES + HEADERS)
            for number, near in self._near(path, edit_of(versions(path) if is_compared else [])).items():
                scores[number] = scores.get(number, 0) + near.score
                nearest[number] = max(nearest.get(number, near), near)
        found = {}
        for number, score in scores.items():
            instances = self._tests[number]
            # Each instance of a parameterised test adds less to what the others show.
            for order, case in enumerate(instances, 1):
                found[case.id] = Likelihood(score / math.sqrt(order), nearest[number].why)
        return found
