"""Parses a CMake file into nested commands, and finds the names that it mentions.

tree-sitter finds the commands. Their arguments are split later and only when needed, by
`arguments`, which also knows the old forms that the grammar reads differently from CMake.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property

import tree_sitter_cmake
from tree_sitter import Language, Node, Parser

from orttui.condition.arguments import Argument
from orttui.condition.plain import arguments_of, variables_in
from orttui.model.errors import OrttuiError
from orttui.model.text import one_line

Flat = list[tuple[str, str, int]]
_OPENERS = frozenset({"if", "foreach", "while", "function", "macro", "block"})
_GROUPS = frozenset(
    {"ERROR", "body", "if_condition", "foreach_loop", "while_loop", "function_def", "macro_def", "block_def"}
)
# The grammar stumbles over some escapes and `$` forms that CMake takes. Neither shapes a command.
_ESCAPE = re.compile(rb"\\.", re.S)
_CONFUSING = bytes.maketrans(bytes([0, ord("$"), *range(0x80, 0x100)]), b"_" * 130)
_HEAD = re.compile(r"(\w+)\s*\(")
_DEFINITIONS = re.compile(r"definitions\b([^)]*)", re.I)
_CONDITIONS = re.compile(r"^[ \t]*(?:else)?if[ \t]*\(((?:[^()]|\([^()]*\))*+)", re.I | re.M)
_OPTIONS = re.compile(r"option[ \t]*\(\s*(\w+)|\bset[ \t]*\(\s*(\w+)[^()]{0,300}?\sCACHE\s+(?!INTERNAL)", re.I)
_ASSIGNED = re.compile(
    r"^[ \t]*(?:(?:set|option|find_(?:path|library|program|file))[ \t]*\(|list[ \t]*\(\s*APPEND\s)\s*(\w+)\s",
    re.I | re.M,
)
_COMMENT = re.compile(r"^[ \t]*#.*", re.M)


class Command:
    """One command of a CMake file, with the block that it opens."""

    def __init__(self, name: str, text: str, file: str, line: int) -> None:
        self.written_name = name
        self.name = name.lower()
        self.text = text
        self.file = file
        self.line = line
        self.body: list[Command] = []
        self.alternatives: list[Command] = []
        """An if()'s elseif() and else() commands."""

    @cached_property
    def arguments(self) -> list[Argument]:
        return arguments_of(self.text)

    @cached_property
    def shown(self) -> str:
        text = re.sub(r'("(?:[^"\\]|\\.)*")|#.*', lambda match: match[1] or "", self.text)
        return f"{self.name}({one_line(text, 300)})"


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cmake.language()))


def flat_commands(text: str, path: str) -> Flat:
    """Each command's name, argument text and line."""
    source = text.encode() + b"\n"
    plain = _ESCAPE.sub(b"__", source).translate(_CONFUSING)
    pending: list[Node] = _parser().parse(plain).root_node.children[::-1]
    commands: Flat = []
    line, position = 1, 0
    while pending:
        node = pending.pop()
        kind = node.type
        if kind.endswith("comment"):
            continue
        if kind in _GROUPS and (node.child_count or kind == "body"):
            pending += node.children[::-1]
            continue
        line += source.count(b"\n", position, node.start_byte)
        position = node.start_byte
        written = source[position : node.end_byte].decode(errors="replace")
        head = _HEAD.match(written)
        if not (head and kind.endswith("_command") and written.endswith(")")):
            found = one_line(source[position:].partition(b"\n")[0].decode(errors="replace"), 60)
            raise OrttuiError(f"{path}:{line}: not a whole CMake command (is a parenthesis or a quote open?): {found}")
        commands.append((head[1], written[head.end() : -1], line))
    return commands


def nested(commands: Flat, path: str) -> list[Command]:
    top: list[Command] = []
    opened: list[Command] = []
    for name, text, line in commands:
        command = Command(name, text, path, line)
        inner = opened[-1] if opened else None
        last = inner and (inner.alternatives[-1] if inner.alternatives else inner)
        closes = command.name[3:] if command.name.startswith("end") else ""
        if closes in _OPENERS or command.name in ("else", "elseif"):
            wanted = closes if closes in _OPENERS else "if"
            if inner is None or last is None or inner.name != wanted:
                still = f"; the {inner.name}() at line {inner.line} is still open" if inner else ""
                raise OrttuiError(f"{path}:{line}: {command.name}() has no {wanted}(){still}")
            if closes:
                opened.pop()
            elif last.name == "else":
                raise OrttuiError(f"{path}:{line}: {command.name}() follows the else() at line {last.line}")
            else:
                inner.alternatives.append(command)
            continue
        (last.body if last else top).append(command)
        if command.name in _OPENERS:
            opened.append(command)
    if opened:
        raise OrttuiError(f"{path}:{opened[-1].line}: {opened[-1].name}() has no end{opened[-1].name}()")
    return top


def every_command(commands: list[Command]) -> Iterator[Command]:
    """These commands and all those inside them."""
    pending = commands[::-1]
    while pending:
        command = pending.pop()
        yield command
        pending += [*command.body, *command.alternatives][::-1]


def assigned_names(text: str) -> set[str]:
    """The variables that a file plainly sets."""
    return set(_ASSIGNED.findall(text))


def macro_mentions(text: str, path: str) -> list[str]:
    """Macros that the file may pass to the compiler."""
    text = _COMMENT.sub("", text)
    names = set(re.findall(r"-D(\w+)", text))
    for arguments in _DEFINITIONS.findall(text):
        names.update(re.findall(r"[\s(:;\"](?:/D)?([A-Za-z_]\w*)", arguments))
    return sorted(names)


def flag_mentions(text: str, path: str) -> list[str]:
    """Options, cache variables and variables that conditions test."""
    text = _COMMENT.sub("", text)
    names = {option or cached for option, cached in _OPTIONS.findall(text)}
    for condition in set(_CONDITIONS.findall(text)):
        try:
            names |= variables_in(condition)
        except ValueError:
            continue
    return sorted(names)
