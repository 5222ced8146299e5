"""Lengths of, and indexes into, a list that has absent or undecided items.

Such a number remembers the item that it stands for. So a loop by index can go over the items
themselves, each under its own guard, and doubt about one does not spread to those after it.
"""

from functools import lru_cache

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, state_of
from orttui.condition.value import END_MARK, MARK, Item, Value, choices_of, opaque

_MANY = 1 << 30


def _count(text: str) -> tuple[int, int]:
    """The fewest and the most elements that an item's text can be."""
    choices = choices_of(text)
    if choices and all(choice and ";" not in choice for choice in choices):
        return 1, 1
    return int(not (text.startswith(MARK) and text.endswith(END_MARK))), _MANY


class Slots:
    """A list's items, taken or not, with the number of real elements before each."""

    def __init__(self, value: Value) -> None:
        self.items = value.items
        self.states = [state_of(guard) for _, guard in self.items]
        self.live: list[Item] = []
        self.absent: list[Item] = []
        self.ordinals: list[int] = []
        self.fewest, self.most = [0], [0]
        for item, state in zip(self.items, self.states, strict=True):
            kind = self.live if state else self.absent
            self.ordinals.append(len(kind))
            kind.append(item)
            fewest, most = _count(item[0]) if MARK in item[0] else (1, 1)
            self.fewest.append(self.fewest[-1] + (fewest if state == PRESENT else 0))
            self.most.append(self.most[-1] + (most if state else 0))
        self.doubts = [guard if state_of(guard) == UNKNOWN else None for _, guard in self.live]
        self.is_sure = self.fewest[-1] == self.most[-1]

    def index_of(self, slot: int) -> str:
        return str(slot) if self.is_sure and not self.absent else position(self, slot, 0)

    def length(self) -> str:
        return self.index_of(len(self.items))

    def twin(self, other: "Slots", slot: int) -> Item | None:
        """The item of a list that was filled in step with this one."""
        if self.states[slot] == ABSENT:
            return other.absent[self.ordinals[slot]] if len(other.absent) == len(self.absent) else None
        return other.live[self.ordinals[slot]] if other is self or other.doubts == self.doubts else None

    def candidates(self, lowest: int, highest: int) -> list[int]:
        """The slots that an index between these two can mean. A negative one counts from the end."""
        places = [slot for slot, state in enumerate(self.states) if state]
        fewest, most = self.fewest, self.most
        if highest < 0:
            return [
                index
                for index in places
                if most[index] - most[-1] <= highest and fewest[index + 1] - fewest[-1] > lowest
            ]
        return [index for index in places if lowest < 0 or (fewest[index] <= highest and most[index + 1] > lowest)]


@lru_cache(maxsize=16)
def slots_of(value: Value) -> Slots:
    return Slots(value)


class Position(str):
    """The number of real elements before the slot `anchor`, plus `offset`."""

    slots: Slots
    anchor: int
    offset: int

    @property
    def bounds(self) -> tuple[int, int]:
        return self.slots.fewest[self.anchor] + self.offset, self.slots.most[self.anchor] + self.offset

    @property
    def is_from_end(self) -> bool:
        return self.anchor == len(self.slots.items)

    def plus(self, number: int) -> "Position":
        return position(self.slots, self.anchor, self.offset + number)

    def slot(self) -> int | None:
        """The slot that it is the index of, given that the anchor's item is there."""
        items, states, slot = self.slots.items, self.slots.states, self.anchor + self.offset
        if not 0 <= slot < len(items):
            return None
        passed = range(slot, self.anchor) if self.offset < 0 else range(self.anchor + 1, slot + 1)
        if not self.is_from_end and states[self.anchor] != PRESENT:
            passed_too = [index for index in passed if items[index][1] != items[self.anchor][1]]
            return slot if all(states[index] == PRESENT for index in passed_too) else None
        return slot if all(states[index] == PRESENT for index in passed) else None


def position(slots: Slots, anchor: int, offset: int) -> Position:
    is_sure = slots.fewest[anchor] == slots.most[anchor]
    found = Position(slots.fewest[anchor] + offset if is_sure else opaque("index"))
    found.slots, found.anchor, found.offset = slots, anchor, offset
    return found
