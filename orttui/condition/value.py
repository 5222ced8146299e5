"""A variable's value: a list whose items remember the condition that put them there.

An item from a branch not taken stays in the list as absent, which is how absent tests get listed.
Text that only configuring could tell is opaque: it holds a mark that survives concatenation.
"""

import re
from collections.abc import Iterable

from orttui.condition.guard import UNKNOWN, Guard, both

Item = tuple[str, Guard | None]
MARK, END_MARK = "\ue000", "\ue001"
_LIST_PIECE = re.compile(r"\\.|[\[\];]", re.S)


def opaque(name: str) -> str:
    return f"{MARK}{shown(name)}{END_MARK}"


def shown(text: str) -> str:
    return text.replace(MARK, "${").replace(END_MARK, "}")


def split_list(text: str) -> list[str]:
    """Splits at each `;` that is neither escaped nor inside square brackets."""
    if "[" not in text and "\\" not in text:
        return text.split(";") if text else []
    pieces, start, depth = [], 0, 0
    for match in _LIST_PIECE.finditer(text):
        depth += (match[0] == "[") - (match[0] == "]")
        if match[0] == ";" and depth == 0:
            pieces.append(text[start : match.start()])
            start = match.end()
    return [*pieces, text[start:]]


class Joined(str):
    """The text of `"${list}"`, which keeps the items for a command that splits it again."""

    items: tuple[Item, ...]


def flatten(words: Iterable[Item]) -> tuple[Item, ...]:
    items: list[Item] = []
    for word in words:
        text, guard = word
        if isinstance(text, Joined):
            items += [(part, both(guard, inner)) for part, inner in text.items]
        elif ";" in text:
            items += [(part, guard) for part in split_list(text)]
        else:
            items.append(word)
    return tuple(items)


def texts(words: Iterable[Item]) -> list[str]:
    """What CMake itself would see. A run of undecided words reads as one opaque word."""
    found: list[str] = []
    undecided = False
    for text, guard in words:
        if guard is None or guard.state > UNKNOWN:
            found.append(text)
            undecided = False
        elif guard.state == UNKNOWN and not undecided:
            found.append(opaque(text))
            undecided = True
    return found


class Value:
    """Compared by identity: two reads of one Value are the same under any flags."""

    __slots__ = ("_text", "defined", "items", "varies")

    def __init__(self, items: tuple[Item, ...], varies: bool = False, defined: bool | None = True) -> None:
        self.items = items
        self.varies = varies
        """Whether other flags could give another value."""
        self.defined = defined
        self._text: str | None = None

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = ";".join(texts(self.items))
        return self._text


UNSET = Value((), defined=False)


def of_text(text: str, varies: bool = False) -> Value:
    return Value(flatten([(text, None)]) if text else (), varies)


def unknowable(name: str, defined: bool | None = None) -> Value:
    return Value(((opaque(name), None),), True, defined)
