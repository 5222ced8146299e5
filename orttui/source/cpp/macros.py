"""Macro definitions and their expansion."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from orttui.source.arithmetic import TOKEN

_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)", re.S)
_MOST_TOKENS = 50_000


class Macro(NamedTuple):
    """A preprocessor macro."""

    parameters: tuple[str, ...] | None
    body: tuple[str, ...]


@lru_cache(maxsize=8192)
def definition(text: str) -> tuple[str, Macro]:
    """The name and the macro of a `#define` line's text."""
    match = _DEFINITION.match(text)
    if not match:
        return "", Macro(None, ())
    names = None if match[2] is None else tuple(re.findall(r"\w+|\.\.\.", match[2]))
    parameters = names and tuple("__VA_ARGS__" if name == "..." else name for name in names)
    return match[1], Macro(parameters, tuple(TOKEN.findall(match[3])))


def arguments_at(tokens: list[str], start: int) -> tuple[list[list[str]], int]:
    """The arguments of the call whose `(` is at `start`, and the place after its `)`."""
    arguments: list[list[str]] = [[]]
    depth = 0
    for index in range(start, len(tokens)):
        token = tokens[index]
        depth += (token == "(") - (token == ")")
        if depth == 0:
            return arguments, index + 1
        if token == "," and depth == 1:
            arguments.append([])
        elif index > start:
            arguments[-1].append(token)
    return arguments, len(tokens)


class Expander:
    """Raises ValueError for macros that grow without bound."""

    def __init__(self, find: Callable[[str], Macro | None]) -> None:
        self._find = find
        self._budget = _MOST_TOKENS

    def _substituted(self, macro: Macro, given: list[list[str]], hidden: frozenset[str]) -> list[str]:
        names = macro.parameters or ()
        values = dict(zip(names, given + [[]] * len(names), strict=False))
        if names[-1:] == ("__VA_ARGS__",):
            values[names[-1]] = [token for rest in given[len(names) - 1 :] for token in (",", *rest)][1:]
        body = ("", *macro.body, "")
        result: list[str] = []
        for before, token, after in zip(body, body[1:], body[2:], strict=False):
            piece = values.get(token, [token])
            if before == "#" and token in values:
                result[-1] = '""'
            elif before == "##" and result:
                result[-1:] = [result[-1] + "".join(piece[:1]), *piece[1:]]
            elif after == "##":
                result += piece or [""]
            elif token != "##":
                result += self.expand(piece, hidden) if token in values else piece
        return [token for token in result if token]

    def expand(self, tokens: list[str], hidden: frozenset[str] = frozenset()) -> list[str]:
        self._budget -= len(tokens) + 1
        if self._budget < 0 or len(hidden) > 100:
            raise ValueError("its macros expand without bound")
        result: list[str] = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            index += 1
            if token == "defined":
                end = index + (3 if tokens[index : index + 1] == ["("] else 1)
                result += tokens[index - 1 : end]
                index = end
                continue
            macro = self._find(token) if token.isidentifier() and token not in hidden else None
            if macro is None or (macro.parameters is not None and tokens[index : index + 1] != ["("]):
                result.append(token)
                continue
            given: list[list[str]] = []
            if macro.parameters is not None:
                given, index = arguments_at(tokens, index)
            expanded = self.expand(self._substituted(macro, given, hidden), hidden | {token})
            # An alias such as `#define GPU_TEST OTHER_MACRO` takes its arguments from what follows.
            if expanded and expanded[-1] != token and tokens[index : index + 1] == ["("]:
                end = arguments_at(tokens, index)[1]
                expanded[-1:] = self.expand([expanded[-1], *tokens[index:end]], hidden | {token})
                index = end
            result += expanded
        return result
