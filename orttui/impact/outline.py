"""Cuts C++ text into its definitions. No `#if` is decided, so all branches count."""

import re
from enum import StrEnum
from typing import NamedTuple

from orttui.source.cpp.scan import COMMENT, INSTANTIATIONS, STRING, TEST_MACROS


class Construct(StrEnum):
    """The kinds of thing that stand at the top level of a C++ file."""

    TEST = "test"
    INSTANTIATION = "instantiation"
    CALL = "call"
    """A macro used outside any function, which may declare tests or register a kernel."""
    MACRO = "macro"
    CLASS = "class"
    FUNCTION = "function"
    PROTOTYPE = "prototype"
    VARIABLE = "variable"


class Definition(NamedTuple):
    """One thing at the top level of a C++ file, with its text."""

    form: Construct
    name: str
    owner: str
    """The class that it is a member of, or whatever qualifies its name."""
    namespace: str
    """The innermost."""
    is_shared: bool
    """Whether other files can link to it."""
    first: int
    last: int
    text: str
    """Without comments. For a class, only what comes before its members."""


_NOISE = re.compile(
    rf"""(?:[^"'/]++|(?<!R)(?=")(?:{STRING})|(?=')(?:{STRING})|'|/(?![/*]))*+"""
    rf"""(?:({COMMENT})|("([^\s()\\"]{{0,16}})\(.*?(?:\)\3"|\Z))|{STRING})""",
    re.S,
)
_DIRECTIVE = r"#(?:[^\n\\]++|\\.)*+"
_STOP = re.compile(rf"""(?:[^"'{{}}();#]++|{STRING}|')*+(?:([{{}}();])|({_DIRECTIVE}))""", re.S)
_BRACKETS = {
    pair[0]: re.compile(rf"""(?:[^"'{pair}#]++|{STRING}|')*+(?:([{pair}])|({_DIRECTIVE}))""", re.S)
    for pair in ("{}", "()")
}
_KEYWORD = re.compile(r"#\s*(\w*)\s*(\w*)")
_SPACE = re.compile(r"(?:\s++|(?:public|protected|private)\s*:)*+")
_MACRO_NAME = re.compile(r"([A-Z][A-Z\d_]*)\s*")
_ANGLES = re.compile(r"<[^<>]*>|\[\[.*?\]\]|\b(?:__\w+|alignas|decltype)\s*\((?:[^()]|\([^()]*\))*\)", re.S)
_OPENS_SCOPE = re.compile(r'(?:^|\s)(?:namespace\b\s*([\w:]*)|extern\s*"C(?:\+\+)?")\s*$')
_CLASS = re.compile(r"\b(?:class|struct|union)\s+(?:\w++[\s:]++)*?(\w+)\s*(?:final\s*)?(?::[^:][^(=]*)?$")
_NAME = re.compile(r"(?<![\w~])(?:(\w+)\s*::\s*)?(operator\b[^(]*|~?\w+)\s*(?:(\()|[=\[;{]|$)")
_LOCAL = re.compile(r"\b(?:static|using|typedef|constexpr)\b")
_EXPLICIT_INSTANCE = re.compile(r"template\s+\w")
_TEST = re.compile(rf"\b(?:{'|'.join(TEST_MACROS)})\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_SUITE = re.compile(r"\w+\s*\([^,]*,\s*(\w+)")
_LONGEST_HEAD = 1000
_DEEPEST = 50


def without_comments(text: str) -> str:
    """Lines keep their numbers, and a raw string becomes a plain one."""
    pieces, kept, index = [], 0, 0
    while match := _NOISE.match(text, index):
        index = match.end()
        if noise := match[1] or match[2]:
            plain = " " if match[1] else '"' + re.sub(r'["\\\n]', " ", noise) + '"'
            pieces += [text[kept : index - len(noise)], plain, "\n" * noise.count("\n")]
            kept = index
    return "".join([*pieces, text[kept:]])


def tests_in(text: str) -> list[str]:
    """A body can have several heads, one in each branch of an `#if`."""
    return [f"{suite}.{name}" for suite, name in _TEST.findall(text)]


def _plain_head(head: str) -> str:
    head, count = head[:_LONGEST_HEAD], 1
    while count:
        head, count = _ANGLES.subn(" ", head)
    return head


class _OutlineReader:
    """Splits a C++ file into its definitions."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = self._counted = 0
        self._line = 1
        self._namespace = ""
        self._found: list[Definition] = []

    def _line_at(self, position: int) -> int:
        low, high = sorted((self._counted, position))
        lines = self._text.count("\n", low, high)
        self._line += lines if position > self._counted else -lines
        self._counted = position
        return self._line

    def _add(self, form: Construct, name: str, owner: str, is_shared: bool, start: int, end: int) -> None:
        lines = self._line_at(start), self._line_at(end)
        self._found.append(Definition(form, name, owner, self._namespace, is_shared, *lines, self._text[start:end]))

    def _directive(self, match: re.Match[str]) -> str:
        words = _KEYWORD.match(match[2])
        assert words
        if words[1] == "define":
            self._add(Construct.MACRO, words[2], "", False, *match.span(2))
        return words[1]

    def _pass_brackets(self, opening: str) -> None:
        depth = 1
        depths_at_if = []
        while depth > 0:
            match = _BRACKETS[opening].match(self._text, self._at)
            if not match:
                self._at = len(self._text)
                return
            self._at = match.end()
            if match[1]:
                depth += 1 if match[1] == opening else -1
            elif (keyword := self._directive(match)).startswith("if"):
                depths_at_if.append(depth)
            elif keyword.startswith("el") and depths_at_if:
                depth = depths_at_if[-1]  # each branch may open the same block
            elif keyword.startswith("el"):
                self._pass_second_opening(opening)
            elif keyword == "endif":
                del depths_at_if[-1:]

    def _pass_second_opening(self, opening: str) -> None:
        """After the `#else` of an `#if` in which this block was opened."""
        branch = self._text[self._at : self._at + _LONGEST_HEAD].partition("#")[0]
        if branch.count(opening) > branch.count("}" if opening == "{" else ")"):
            self._at += branch.index(opening) + 1

    def _goes_on_with(self, *characters: str) -> bool:
        space = _SPACE.match(self._text, self._at)
        assert space
        return self._text.startswith(characters, space.end())

    def _add_statement(self, start: int, head_end: int, owner: str, is_shared: bool) -> None:
        head = self._text[start:head_end]
        has_body = self._text[head_end : head_end + 1] == "{"
        macro = _MACRO_NAME.match(head)
        if macro and head[macro.end() : macro.end() + 1] == "(" and macro[1] != owner:
            if macro[1] in INSTANTIATIONS and (suite := _SUITE.match(head)):
                self._add(Construct.INSTANTIATION, suite[1], "", True, start, self._at)
            else:
                self._add(
                    Construct.TEST if macro[1] in TEST_MACROS else Construct.CALL, "", owner, False, start, self._at
                )
        elif named := _NAME.search(plain := _plain_head(head)):
            before = plain[: named.start()]
            if _EXPLICIT_INSTANCE.match(head):
                form = Construct.FUNCTION
            elif named[3]:
                form = Construct.FUNCTION if has_body else Construct.PROTOTYPE
            else:
                form = Construct.PROTOTYPE if "extern" in before.split() else Construct.VARIABLE
            is_shared = is_shared and not owner and not _LOCAL.search(before)
            self._add(form, named[2], named[1] or owner, is_shared, start, self._at)

    def _read_statement(self, owner: str, is_shared: bool, depth: int) -> bool:
        """False at the end of the scope."""
        text = self._text
        space = _SPACE.match(text, self._at)
        assert space
        start = self._at = space.end()
        head_end = 0
        while match := _STOP.match(text, self._at):
            self._at, stop, here = match.end(), match[1], match.end() - 1
            if not stop:
                self._directive(match)
                if match.start(2) == start:
                    return True
            elif stop == "}":
                return False
            elif stop == ";":
                break
            elif stop == "(":
                self._pass_brackets(stop)
                macro = _MACRO_NAME.fullmatch(text, start, here)
                if macro and macro[1] not in TEST_MACROS and not self._goes_on_with(*"{:;"):
                    break
            elif stop == "{":
                if not head_end and depth < _DEEPEST and self._read_block(start, here, owner, is_shared, depth):
                    return True
                head_end = head_end or here
                self._pass_brackets(stop)
                if not self._goes_on_with(*",{;(."):
                    break
        else:
            self._at = len(text)
            return False
        self._add_statement(start, head_end or self._at, owner, is_shared)
        return True

    def _read_block(self, start: int, brace: int, owner: str, is_shared: bool, depth: int) -> bool:
        """Reads a namespace or a class, if the brace opens one."""
        head = self._text[start : min(brace, start + _LONGEST_HEAD)]
        outer = self._namespace
        if scope := _OPENS_SCOPE.search(head):
            self._namespace = (scope[1] or outer).rpartition(":")[2]
            is_shared = is_shared and scope[1] != ""
        elif ("class" in head or "struct" in head) and (named := _CLASS.search(_plain_head(head))):
            self._add(Construct.CLASS, named[1], owner, False, start, brace)
            owner = named[1]
        else:
            return False
        while self._read_statement(owner, is_shared, depth + 1):
            pass
        self._namespace = outer
        return True

    def read(self) -> list[Definition]:
        while self._at < len(self._text):
            self._read_statement("", True, 0)
        return self._found


def definitions_in(code: str) -> list[Definition]:
    """`code` is without comments."""
    return _OutlineReader(code).read()
