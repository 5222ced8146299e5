"""Variables, cache and properties, with branches that run apart and are then joined."""

from collections.abc import Hashable

from orttui.condition.guard import ABSENT, PRESENT, Guard, both, state_of
from orttui.condition.value import UNSET, Item, Value

CACHE, PROPERTIES, TOP_SCOPE = 0, 1, 2
Changes = dict[tuple[int, Hashable], Value | None]


class Store:
    def __init__(self) -> None:
        self.levels: list[dict[Hashable, Value]] = [{}, {}, {}]
        self._journals: list[tuple[int, Changes]] = []

    def put(self, level: int, key: Hashable, value: Value) -> None:
        if self._journals:
            depth, journal = self._journals[-1]
            if level < depth:
                journal.setdefault((level, key), self.levels[level].get(key))
        self.levels[level][key] = value

    def begin(self) -> None:
        self._journals.append((len(self.levels), {}))

    def roll_back(self) -> Changes:
        """Undoes all since `begin`, and returns the values that were undone."""
        changes = self._journals.pop()[1]
        for (level, key), old in changes.items():
            changes[level, key] = self.levels[level].pop(key)
            if old is not None:
                self.levels[level][key] = old
        return changes

    def join(self, branches: list[tuple[Guard, Changes]]) -> None:
        """Applies the changes of branches, of which exactly one is really taken."""
        for place in {place for _, changes in branches for place in changes}:
            old = self.levels[place[0]].get(place[1], UNSET)
            self.put(*place, _joined(old, [(guard, changes.get(place) or old) for guard, changes in branches]))


def _under(guard: Guard, items: tuple[Item, ...]) -> tuple[Item, ...]:
    return tuple([(text, guard if inner is None else both(guard, inner)) for text, inner in items])


def _extends(new: tuple[Item, ...], old: tuple[Item, ...]) -> bool:
    return new is old or new[: len(old)] == old


def _taken(old: tuple[Item, ...], guard: Guard, new: tuple[Item, ...]) -> tuple[Item, ...]:
    if _extends(new, old):
        return old + _under(guard, new[len(old) :])
    before, after = set(old), {text for text, _ in new}
    dropped = Guard(ABSENT, f"left out because {guard.reason}", guard.file, guard.line)
    return (
        *[item if item in before else (item[0], both(guard, item[1])) for item in new],
        *[(text, both(inner, dropped)) for text, inner in old if text not in after],
    )


def _undecided(old: tuple[Item, ...], live: list[tuple[Guard, Value]]) -> tuple[Item, ...]:
    shared = old if all(_extends(value.items, old) for _, value in live) else ()
    rests = [(guard, value.items[len(shared) :]) for guard, value in live]
    sure = set.intersection(*({text for text, own in rest if state_of(own) == PRESENT} for _, rest in rests))
    items: list[Item] = []
    seen: set[str] = set()
    for guard, rest in rests:
        items += [(text, own if text in sure else both(guard, own)) for text, own in rest if text not in seen]
        seen.update(text for text, own in rest if state_of(own) != ABSENT)
    return (*shared, *dict.fromkeys(items))


def _joined(old: Value, outcomes: list[tuple[Guard, Value]]) -> Value:
    live = [outcome for outcome in outcomes if outcome[0].state != ABSENT]
    if len(live) > 1:
        items = _undecided(old.items, live)
    elif live and live[0][1] is not old:
        items = _taken(old.items, live[0][0], live[0][1].items)
    else:
        items = old.items
    for guard, value in outcomes:
        if guard.state == ABSENT and value is not old:
            if _extends(value.items, old.items):
                items += _under(guard, value.items[len(old.items) :])
            else:
                known = {text for text, _ in items}
                items += _under(guard, tuple([item for item in value.items if item[0] not in known]))
    defined = {value.defined for _, value in live} or {old.defined}
    return Value(items, True, defined.pop() if len(defined) == 1 else None)
