"""A variable's value: a list whose items remember the condition that put them there.

An item from a branch not taken stays in the list as absent, which is how absent tests get listed.
Text that only configuring could tell is opaque: it holds a mark that survives concatenation.
Opaque text may still be known to be one of a few choices.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import product
from math import prod

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of

Item = tuple[str, Guard | None]
Items = tuple[Item, ...]
MARK, END_MARK = "\ue000", "\ue001"
OPAQUE = f"{MARK}[^{END_MARK}]*{END_MARK}?"
_LIST_PIECE = re.compile(r"\\.|[\[\];]", re.S)
_MOST_CHOICES = 16
_LONG_TEXT = 2_000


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
    """A whole variable as one word, which keeps the items for a command that splits it again."""

    value: "Value"


class Undecided(str):
    """Opaque text that is one of `choices`."""

    choices: tuple[str, ...]
    doubt: Guard


def undecided(text: str, choices: Iterable[str], doubt: Guard) -> str:
    distinct = tuple(dict.fromkeys(choices))
    if len(distinct) == 1:
        return distinct[0]
    word = Undecided(text)
    word.choices, word.doubt = distinct, doubt
    return word


def bare(text: str) -> str:
    return text.value.text if isinstance(text, Joined) else text


def choices_of(text: str) -> tuple[str, ...]:
    """Every text that it can be; none if that is not known."""
    if MARK not in text:
        return (text,)
    text = bare(text)
    return text.choices if isinstance(text, Undecided) else ()


def computed(function: Callable[..., str], words: Sequence[str], unknown: str) -> str:
    """The function's result for each choice of the words, or `unknown` if they cannot be gone through."""
    counts = [len(choices_of(word)) for word in words]
    if prod(counts) == 1:
        return function(*words)
    if not 0 < prod(counts) <= max(_MOST_CHOICES, *counts) or sum(map(len, words)) > _LONG_TEXT:
        return unknown
    doubt = next(word.doubt for word in map(bare, words) if isinstance(word, Undecided))
    return undecided(unknown, [function(*chosen) for chosen in product(*map(choices_of, words))], doubt)


def flatten(words: Iterable[Item]) -> Items:
    items: list[Item] = []
    for word in words:
        text, guard = word
        if isinstance(text, Joined):
            items += guarded(text.value.items, guard) or [("", guard)]
        elif ";" in text:
            items += [(part, guard) for part in split_list(text)]
        else:
            items.append(word)
    return tuple(items)


def guarded(items: Items, guard: Guard | None) -> Items:
    if guard is None:
        return items
    if guard.state == PRESENT:
        return tuple([item if item[1] else (item[0], guard) for item in items])
    return tuple([item if item[1] and item[1].state < guard.state else (item[0], guard) for item in items])


def spread(items: Iterable[Item]) -> list[Item]:
    """Puts its choices in the place of each undecided item."""
    found: list[Item] = []
    for item in items:
        if MARK in item[0] and isinstance(text := bare(item[0]), Undecided):
            found += guarded(of_choices(text).items, item[1])
        else:
            found.append(item)
    return found


def texts(words: Iterable[Item]) -> list[str]:
    """What CMake itself would see. A run of undecided words reads as one opaque word."""
    found: list[str] = []
    in_doubt = False
    for text, guard in words:
        if guard is None or guard.state > UNKNOWN:
            found.append(text)
            in_doubt = False
        elif guard.state == UNKNOWN and not in_doubt:
            found.append(opaque(text))
            in_doubt = True
    return found


class Value:
    """Compared by identity: two reads of one Value are the same under any flags."""

    __slots__ = ("_text", "defined", "if_defined", "items", "varies")
    is_long_text = False

    def __init__(self, items: Items, varies: bool = False, defined: bool | None = True) -> None:
        self.items = items
        self.varies = varies
        """Whether other flags could give another value."""
        self.defined = defined
        self.if_defined: Value | None = None
        """Where it is undecided whether the variable is set: its value if it is."""
        self._text: str | None = None

    @property
    def text(self) -> str:
        if self._text is None:
            items = self.items
            if len(items) == 1 and items[0][1] is None and type(items[0][0]) is str:
                return items[0][0]
            seen = texts(items)
            self._text = bare(seen[0]) if len(seen) == 1 else ";".join(seen)
        return self._text

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes."""
        items = self.items
        return len(items) * 50 + len(items[0][0]) + len(items[-1][0]) if items else 0

    @property
    def has_choices(self) -> bool:
        return isinstance(self._text, Undecided)

    def reading_as(self, text: str) -> "Value":
        self._text = text
        return self

    def copied(self, varies: bool) -> "Value":
        copy = Value(self.items, varies, self.defined)
        copy.if_defined, copy._text = self.if_defined, self._text
        return copy


class _LongText(Value):
    """A file's text, say. It is rarely used as a list, so it is split only then."""

    is_long_text = True

    def __init__(self, text: str, varies: bool) -> None:
        self._text, self.varies, self.defined, self.if_defined = text, varies, True, None

    @cached_property
    def items(self) -> Items:  # type: ignore[override]
        return tuple([(part, None) for part in split_list(self.text)])

    @property
    def size(self) -> int:
        return len(self.text)

    def copied(self, varies: bool) -> Value:
        return _LongText(self.text, varies)


UNSET = Value((), defined=False)


def of_text(text: str, varies: bool = False) -> Value:
    if isinstance(text, Joined):
        value = text.value
        return value.copied(varies) if value.defined else Value(value.items, varies).reading_as(value.text)
    if len(text) > _LONG_TEXT and "\n" in text:
        return _LongText(text, varies)
    return Value(flatten([(text, None)]) if ";" in text else ((text, None),) if text else (), varies)


def unknowable(name: str, defined: bool | None = None) -> Value:
    return Value(((opaque(name), None),), True, defined)


def extends(new: Items, old: Items) -> bool:
    return new is old or new[: len(old)] == old


def _either_items(outcomes: list[tuple[Guard, Value]], old: Items) -> Items:
    shared = old if all(extends(value.items, old) for _, value in outcomes) else ()
    rests = [(guard, value.items[len(shared) :]) for guard, value in outcomes]
    sure = set.intersection(*({text for text, own in rest if state_of(own) == PRESENT} for _, rest in rests))
    items: list[Item] = []
    seen: set[Item | str] = set()
    for guard, rest in rests:
        fresh = [(text, own if text in sure else both(guard, own)) for text, own in rest if text not in seen]
        items += [item for item in fresh if item not in seen]
        seen.update(item if state_of(item[1]) == ABSENT else item[0] for item in fresh)
    return (*shared, *items)


def either(outcomes: list[tuple[Guard, Value]], old: Items = ()) -> Value:
    """The value that is one of these, each under its undecided guard. `old` is what they may all start with."""
    defined = {value.defined for _, value in outcomes}
    result = Value(_either_items(outcomes, old), True, defined.pop() if len(defined) == 1 else None)
    if result.defined is None:
        known = [(guard, value.if_defined or value) for guard, value in outcomes if value.defined is not False]
        if all(value.defined for _, value in known):
            result.if_defined = known[0][1] if len(known) == 1 else either(known)
    if len(result.items) <= max(_MOST_CHOICES, len(outcomes)) and MARK in result.text:
        each = [choices_of(value.text) for _, value in outcomes]
        if all(each) and sum(map(len, each)) <= max(2 * _MOST_CHOICES, len(outcomes)):
            result.reading_as(undecided(result.text, [text for choice in each for text in choice], outcomes[0][0]))
    return result


def of_choices(text: Undecided) -> Value:
    return either([(text.doubt, of_text(choice)) for choice in text.choices])
