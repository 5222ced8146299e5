"""Picks the directives and the test macros out of C++ text, passing over comments and strings."""

import re
from functools import lru_cache

from orttui.source.arithmetic import TOKEN

Event = tuple[str, int, str]
"""A directive's name or "call", its line, and its text."""

TEST_MACROS = {
    **dict.fromkeys(("TEST", "TEST_F", "GTEST_TEST", "GTEST_TEST_F"), "plain"),
    "TEST_P": "param",
    "TYPED_TEST": "typed",
    "TYPED_TEST_P": "typed",
}
INSTANTIATIONS = frozenset(
    f"INSTANTIATE_{typed}TEST_{word}_P" for typed in ("", "TYPED_") for word in ("SUITE", "CASE")
)
_DIRECTIVES = frozenset(
    {"if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif", "define", "undef", "include"}
)
COMMENT = r"//(?:[^\n\\]++|\\.)*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]|\\.[^'\n]{0,8})'"""
_RAW_START = r'(?<=R)"[^\s()\\"]{0,16}\('
_BLANKED = re.compile(rf"({STRING})|{COMMENT}", re.S)
_ARGUMENT_PIECE = re.compile(rf"{STRING}|{COMMENT}|[()]", re.S)
_SIMPLE_ARGUMENTS = re.compile(r"\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_DIRECTIVE = re.compile(r"\s*(\w*)(.*)", re.S)
_LONGEST_CALL = 20_000


@lru_cache(maxsize=64)
def _pattern(wrappers: frozenset[str]) -> re.Pattern[str]:
    """Skips to the next thing of interest inside the regex engine, which is what keeps this fast."""
    call = "(?:" + "|".join([*sorted(wrappers), "TEST(?:_F|_P|_SUITE_P|_CASE_P)?"]) + r")(?=\s*\()"
    firsts = "".join({"T", *(name[0] for name in wrappers)})
    return re.compile(
        rf"""(?:[^"'/#{firsts}]++|(?!{call})[{firsts}]|(?!{_RAW_START})(?:{STRING})|{COMMENT}|[/'])*+"""
        rf"""(?:({call})|#((?:[^\n\\/"']++|\\.|{COMMENT}|{STRING}|[/'])*+)|({_RAW_START}))""",
        re.S,
    )


def _plain(text: str) -> str:
    text = text.replace("\\\n", "")
    return _BLANKED.sub(lambda match: match[1] or " ", text) if "/" in text else text


def _call(text: str, name: str, start: int) -> str | None:
    if simple := _SIMPLE_ARGUMENTS.match(text, start):
        return f"{name}({simple[1]},{simple[2]})"
    if name in INSTANTIATIONS:
        return name + ",".join(_plain(text[start : start + 400]).split(",")[:2]) + ")"
    depth = 0
    for piece in _ARGUMENT_PIECE.finditer(text, start, start + _LONGEST_CALL):
        depth += (piece[0] == "(") - (piece[0] == ")")
        if depth == 0:
            return name + _plain(text[start : piece.end()])
    return None


def scan(text: str, path: str = "", wrappers: frozenset[str] = frozenset()) -> list[Event]:
    """`wrappers` are the project's own macros that declare tests."""
    events: list[Event] = []
    pattern = _pattern(wrappers)
    position = counted = 0
    line = 1
    while match := pattern.match(text, position):
        position, start = match.end(), match.start(match.lastindex or 0)
        line += text.count("\n", counted, start)
        counted = start
        if match[1]:
            while start and (text[start - 1].isalnum() or text[start - 1] == "_"):
                start -= 1
            name = text[start:position]
            is_wanted = name in TEST_MACROS or name in INSTANTIATIONS or name in wrappers
            if is_wanted and (call := _call(text, name, position)):
                events.append(("call", line, call))
        elif match[3]:
            end = text.find(f'){match[3][1:-1]}"', position)
            position = len(text) if end < 0 else end + len(match[3])
        elif (directive := _DIRECTIVE.match(_plain(match[2]))) and directive[1] in _DIRECTIVES:
            events.append((directive[1], line, " ".join(directive[2].split())))
    return events


class Outline:
    """One file's events, with what it takes to decide whether they must be followed."""

    def __init__(self, events: list[Event], path: str) -> None:
        self.events, self.path = events, path
        self.includes = [text for kind, _, text in events if kind == "include"]
        self.has_calls = any(kind == "call" for kind, _, _ in events)
        self.defines: dict[str, set[str]] = {}
        """The words in each macro's body."""
        for kind, _, text in events:
            if kind in ("define", "undef") and (tokens := TOKEN.findall(text)):
                self.defines.setdefault(tokens[0], set()).update(tokens[1:])
        self.words: set[str] = set().union(*self.defines.values())
