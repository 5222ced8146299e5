"""foreach() and while(). A round that handles an absent or undecided item runs under that item's guard."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import zip_longest

from orttui.condition.guard import PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.position import Position, position, slots_of
from orttui.condition.value import (
    MARK,
    UNSET,
    Item,
    Value,
    bare,
    extends,
    guarded,
    of_text,
    opaque,
    shown,
    spread,
    texts,
    unknowable,
)
from orttui.source.cmake.flow import Exit, Flow, wider
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.syntax import Command, every_command

Round = tuple[list[str], Guard | None]
"""The values of the loop's variables, and the guard that they stand under."""

_MOST_ROUNDS = 20_000
_MOST_UNTAKEN_ROUNDS = 3_000
_NUMBER = re.compile(r"[-+]?\d{1,18}")
_DECORATION = re.compile(r'[${}"()]')
_COUNTING = {
    re.compile(r"(?P<counter>\w+) LESS (?P<end>\w+)"): -1,
    re.compile(r"(?P<end>\w+) GREATER (?P<counter>\w+)"): -1,
    re.compile(r"NOT (?P<counter>\w+) (EQUAL|GREATER_EQUAL) (?P<end>\w+)"): -1,
    re.compile(r"(?P<counter>\w+) LESS_EQUAL (?P<end>\w+)"): 0,
    re.compile(r"NOT (?P<counter>\w+) GREATER (?P<end>\w+)"): 0,
}
_TAKING = re.compile(r"(POP_FRONT|POP_BACK) (\w+)( \w+)?|REMOVE_AT (\w+) 0")


@lru_cache(maxsize=1024)
def _outline(command: Command) -> str:
    """Its arguments as bare words, so that `${i}` and `i` read alike."""
    return " ".join(_DECORATION.sub(" ", command.text).split())


def _over_slots(first: int, last: str, stride: int) -> list[Round] | None:
    """A round for each item of the list whose length gave `last`; None if the range is not one over its items."""
    if not isinstance(last, Position) or not last.is_from_end or stride < 1:
        return None
    slots = last.slots
    # RANGE 1 ${length} counts the same items as RANGE 0 ${last}.
    shift = last.offset + 1 if stride == 1 else 0
    start = first - shift
    if shift < 0 or start < 0 or not -stride <= last.offset - shift < 0:
        return None
    groups = [slots.states[index : index + stride] for index in range(start, len(slots.items), stride)]
    is_even = all(group == group[:1] * stride for group in groups) and slots.fewest[:start] == slots.most[:start]
    if not is_even or slots.states[:start] != [PRESENT] * start:
        return None
    return [
        ([position(slots, index, shift)], slots.items[index][1]) for index in range(start, len(slots.items), stride)
    ]


def _counted(cmake: CMakeState, name: str, words: list[Item]) -> Iterable[Round]:
    bounds = [bare(text) for text in texts(words)]
    first, last, stride, *_ = ["0", *bounds, "0"] if len(bounds) == 1 else [*bounds, "0"]
    start, end, step = (int(text) if _NUMBER.fullmatch(text) else 0 for text in (first, last, stride))
    if MARK not in first + stride and (rounds := _over_slots(start, last, step or 1)):
        return rounds
    if MARK in first + last + stride:
        return [([opaque(name)], cmake.doubt("how many rounds it has"))]
    step = step or (1 if start <= end else -1)
    return (([str(number)], None) for number in range(start, end + (1 if step > 0 else -1), step))


def _zipped(cmake: CMakeState, names: list[str]) -> Iterable[Round]:
    lists = [slots_of(cmake.read(name)) for name in names]
    leader = lists[0]
    rows = [[leader.twin(other, slot) for other in lists] for slot in range(len(leader.items))]
    if all(other.doubts == leader.doubts for other in lists):
        return [([item[0] for item in row if item], row[0] and row[0][1]) for row in rows if all(row)]
    if all(values.is_sure for values in lists):
        return (([*row], None) for row in zip_longest(*[texts(values.live) for values in lists], fillvalue=""))
    # The lists were not filled in step, so any item of one may meet any of another.
    doubt = cmake.doubt("which items it pairs")
    return [
        ([text if other is values else opaque(name) for other, name in zip(lists, names, strict=True)], doubt)
        for values in lists
        for text, _ in values.live
    ]


def _listed(cmake: CMakeState, words: list[Item]) -> Iterator[Round]:
    command, items = cmake.command, words
    if words and words[0][0] == "IN":
        items, reading_lists = [], False
        for word in words[1:]:
            if word[0] in ("LISTS", "ITEMS"):
                reading_lists = word[0] == "LISTS"
            else:
                items += guarded(cmake.read(word[0]).items, word[1]) if reading_lists else [word]

    def round_of(item: Item) -> Round:
        text, guard = item
        if text.startswith(MARK):
            unread = f"{command.shown} goes over {shown(text)}, which only configuring tells"
            guard = both(guard, Guard(UNKNOWN, unread, command.file, command.line))
        return [text], guard

    return map(round_of, spread(items))


def _rounds(cmake: CMakeState, command: Command) -> tuple[list[str], Iterable[Round]]:
    words = cmake.words(command.arguments)
    plain = [text for text, _ in words]
    if plain[1:2] == ["RANGE"]:
        return plain[:1], _counted(cmake, plain[0], words[2:])
    if "ZIP_LISTS" in plain and plain[plain.index("ZIP_LISTS") - 1] == "IN":
        index = plain.index("ZIP_LISTS")
        lists = plain[index + 1 :]
        names = plain[: index - 1] if index > 2 else [f"{plain[0]}_{number}" for number in range(len(lists))]
        return names, _zipped(cmake, lists)
    return [plain[0]], _listed(cmake, words[1:])


def _round(flow: Flow, command: Command) -> Exit | None:
    flow.cmake.spend(1)
    leaving = flow.run(command.body)
    return None if leaving and leaving.kind == "continue" else leaving


def _cut_short(flow: Flow, command: Command, count: int) -> Guard | None:
    """The guard of the rounds that are left, if they are too many to follow."""
    cmake = flow.cmake
    if count < _MOST_ROUNDS and not (cmake.budget.is_exhausted and count):
        return None
    cause = f"{command.shown} has too many rounds to follow"
    if not cmake.budget.is_exhausted:
        cmake.command = command
        cmake.warn(f"stopped following this loop after {_MOST_ROUNDS:,} rounds, so the rest of it is unknown")
    return Guard(UNKNOWN, cause, command.file, command.line)


def _undecided(flow: Flow, command: Command, guard: Guard) -> Exit | None:
    """Stands for any number of further rounds: what a round changes becomes unknown."""
    cmake = flow.cmake
    leaving = None
    # The second time round, the body sees the values that any later round could see.
    for _ in range(1 if cmake.budget.is_exhausted else 2):
        before = dict(cmake.store.levels[-1])
        leaving = wider(leaving, flow.under(guard, partial(_round, flow, command)))
        for name, value in list(cmake.store.levels[-1].items()):
            old = before.get(name, UNSET)
            if old is not value and (value.text != old.text or MARK in old.text):
                kept = value.items if extends(value.items, old.items) else guarded(value.items, guard)
                cmake.assign(str(name), Value((*kept, *unknowable(str(name)).items), True, None))
    return leaving


def _repeat(flow: Flow, command: Command, rounds: Iterable[Round], bind: Callable[[list[str]], None]) -> Exit | None:
    def one(values: list[str]) -> Exit | None:
        bind(values)
        return _round(flow, command)

    leaving: Exit | None = None
    for count, (values, own) in enumerate(rounds):
        guard = both(leaving.rest if leaving else None, own)
        action = flow.worthwhile(command, guard, partial(one, values))
        if guard and not action:
            continue
        if cut := _cut_short(flow, command, count):
            bind([opaque(_outline(command).partition(" ")[0])] * len(values))
            return wider(leaving, _undecided(flow, command, both(guard, cut) or cut))
        leaving = wider(leaving, flow.under(guard, action or partial(one, values)))
        if leaving and not leaving.rest:
            break
    return leaving


def run_foreach(flow: Flow, command: Command) -> Exit | None:
    cmake = flow.cmake
    names, rounds = _rounds(cmake, command)
    scope = cmake.store.levels[-1]
    saved = [scope.get(name, UNSET) for name in names]

    def bind(values: list[str]) -> None:
        # Written past the journal: a loop variable never outlives its loop.
        scope.update(zip(names, map(of_text, values), strict=False))

    with cmake.looping(varies=cmake.varies):
        for name, value in zip(names, saved, strict=True):
            cmake.store.put(len(cmake.store.levels) - 1, name, value)  # an open branch must restore this
        leaving = _repeat(flow, command, rounds, bind)
    scope.update(zip(names, saved, strict=True))
    return leaving if leaving and leaving.kind == "return" else None


def _stride(command: Command, counter: str) -> int:
    """What each round adds to the counter; 0 unless one plain math() does so."""
    changes = [
        inner
        for inner in every_command(command.body)
        if inner.name in ("math", "set") and counter in inner.text.split()[: 2 if inner.name == "math" else 1]
    ]
    if len(changes) != 1 or changes[0] not in command.body:
        return 0
    added = re.fullmatch(rf"EXPR {counter} {counter} ?\+ ?(\d{{1,3}})", _outline(changes[0]))
    return int(added[1]) if added else 0


def _count_through(flow: Flow, command: Command) -> tuple[bool, Exit | None]:
    """Runs `while(index LESS length)` as a loop over the list's items, if it is one."""
    cmake = flow.cmake
    for form, back in _COUNTING.items():
        match = form.fullmatch(_outline(command))
        end = cmake.variable(match["end"]).text if match else ""
        if not match or not isinstance(end, Position):
            continue
        counter = match["counter"]
        first, stride = cmake.variable(counter).text, _stride(command, counter)
        if first.isdigit() and (rounds := _over_slots(int(first), end.plus(back), stride)):
            leaving = _repeat(flow, command, rounds, lambda values: cmake.set_text(counter, values[0]))  # noqa: B023
            if leaving is None:
                cmake.assign(counter, of_text(end.plus(back + 1) if stride == 1 else end.slots.length(), True))
            elif state_of(leaving.rest) == UNKNOWN:
                cmake.set_unknown(counter)
            return True, leaving
    return False, None


class _Queue:
    """A list from which each round of a while() takes one item, until it is empty."""

    def __init__(self, flow: Flow, command: Command, name: str, lengths: list[str], *, from_end: bool) -> None:
        self._flow, self._command, self._name, self._lengths = flow, command, name, lengths
        self._end = -1 if from_end else 0

    @staticmethod
    def of(flow: Flow, command: Command) -> "_Queue | None":
        calls = [_outline(inner) for inner in command.body if inner.name == "list"]
        takings = [match for match in map(_TAKING.fullmatch, calls) if match]
        if len(takings) != 1:
            return None
        name = takings[0][2] or takings[0][4]
        lengths = [call.split()[-1] for call in calls if call.startswith(f"LENGTH {name} ")]
        if {name, *lengths}.isdisjoint(_outline(command).split()):
            return None
        return _Queue(flow, command, name, lengths, from_end=takings[0][1] == "POP_BACK")

    def _hold(self, items: Iterable[Item]) -> None:
        cmake, value = self._flow.cmake, Value(tuple(items), True)
        cmake.assign(self._name, value)
        for name in self._lengths:
            cmake.assign(name, of_text(slots_of(value).length(), True))

    def doubtful_round(self) -> tuple[bool, Exit | None]:
        """Runs the round of an absent or undecided item, after which the item is gone either way."""
        flow, cmake = self._flow, self._flow.cmake
        items = list(cmake.variable(self._name).items)
        if not items or state_of(items[self._end][1]) == PRESENT:
            return False, None
        text, guard = items.pop(self._end)
        left: list[Value] = []

        def one() -> Exit | None:
            self._hold([*items, (text, None)] if self._end else [(text, None), *items])
            if not flow.ask(self._command).truth:
                return None
            leaving = _round(flow, self._command)
            left.append(cmake.variable(self._name))
            return leaving

        leaving = flow.under(guard, one)
        is_plain = bool(left) and left[0].items == tuple(items)
        if is_plain or not state_of(guard):
            self._hold(items)
        return (is_plain or not state_of(guard)) and not leaving, leaving


def _while_true(flow: Flow, command: Command) -> Exit | None:
    cmake, queue = flow.cmake, _Queue.of(flow, command)
    for count in range(_MOST_UNTAKEN_ROUNDS if cmake.in_untaken_branch else _MOST_ROUNDS + 1):
        cut = _cut_short(flow, command, count)
        leaving = None
        if queue and not cut:
            is_taken, leaving = queue.doubtful_round()
            if is_taken:
                continue
        if not leaving:
            truth = flow.ask(command).truth
            if truth is False:
                break
            if cut or truth is None:
                return _undecided(flow, command, cut or flow.guard_of(command, None))
            leaving = _round(flow, command)
        if leaving:
            if leaving.rest and leaving.rest.state == UNKNOWN:
                return wider(leaving, _undecided(flow, command, leaving.rest))
            return leaving
        if cmake.in_untaken_branch and not cmake.may_explore():
            break
    return None


def run_while(flow: Flow, command: Command) -> Exit | None:
    with flow.cmake.looping(varies=True):
        is_done, leaving = _count_through(flow, command)
        if not is_done:
            leaving = _while_true(flow, command)
    return leaving if leaving and leaving.kind == "return" else None
