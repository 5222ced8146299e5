"""One CMake if() condition, given as text, over plain variables."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from orttui.condition.arguments import Argument, expand, parse_arguments, referenced
from orttui.condition.evaluate import BINARY, FILE_TESTS, LOGICAL, UNARY, Evaluator, Word
from orttui.condition.truth import constant
from orttui.condition.value import UNSET, Value, of_text

_KEYWORDS = UNARY | BINARY | LOGICAL | {"NOT", "(", ")"}
_BEFORE_TEXT = (UNARY - {"DEFINED"}) | {"MATCHES"}


class _Plain(Evaluator):
    """Evaluates a condition against a plain table of variables."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables

    def variable(self, name: str) -> Value:
        return of_text(self._variables[name]) if name in self._variables else UNSET

    def has(self, keyword: str, name: str) -> bool | None:
        if keyword not in FILE_TESTS or not name:
            return False
        test = {"IS_DIRECTORY": Path.is_dir, "IS_SYMLINK": Path.is_symlink}.get(keyword, Path.exists)
        try:
            return test(Path(name))
        except OSError:
            return False


@lru_cache(maxsize=1024)
def arguments_of(expression: str) -> list[Argument]:
    return list(parse_arguments(expression))


def holds(expression: str, variables: Mapping[str, str]) -> bool:
    """Undefined variables are false. Raises ValueError with the cause for a malformed condition."""
    evaluator = _Plain(variables)
    words = [
        Word(text, argument.quoted)
        for argument in arguments_of(expression)
        for text, _ in expand(argument, evaluator.variable)
    ]
    truth = evaluator.evaluate(words).truth
    if truth is None:
        raise ValueError("it cannot be decided: avoid IS_NEWER_THAN, and nested repeats after MATCHES")
    return truth


def variables_in(expression: str) -> set[str]:
    """The variables that a condition reads. A bare word after a string comparison counts as text."""
    names: set[str] = set()
    previous = ""
    for argument in arguments_of(expression):
        names.update(referenced(argument.parts))
        word = argument.constant[0][0] if argument.constant and not argument.quoted else ""
        is_text = previous in _BEFORE_TEXT or (previous in BINARY and previous.startswith(("STR", "PATH")))
        is_name = word.replace("-", "_").replace(".", "_").isidentifier() and word not in _KEYWORDS
        if is_name and not is_text and constant(word) is None:
            names.add(word)
        previous = word
    return names
