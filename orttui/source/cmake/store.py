"""Variables, cache and properties, with branches that run apart and are then joined."""

from collections.abc import Hashable
from operator import itemgetter

from orttui.condition.guard import ABSENT, UNKNOWN, Guard, both, state_of
from orttui.condition.value import UNSET, Items, Value, either, extends, guarded

CACHE, PROPERTIES, TOP_SCOPE = 0, 1, 2
_MOST_FORMER_VALUES = 8
_TEXT = itemgetter(0)
Changes = dict[tuple[int, Hashable], Value | None]


class Store:
    """CMake's scopes of variables, with changes that a branch can take back."""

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

    def depth(self) -> tuple[int, int]:
        return len(self.levels), len(self._journals)

    def unwind(self, depth: tuple[int, int]) -> None:
        """Drops the scopes and the branches that were opened since `depth()`."""
        while len(self._journals) > depth[1]:
            del self.levels[self._journals[-1][0] :]
            self.roll_back()
        del self.levels[depth[0] :]

    def join(self, branches: list[tuple[Guard, Changes]]) -> None:
        """Applies the changes of branches, of which exactly one is really taken."""
        changed = [changes for _, changes in branches if changes]
        sole = next(guard for guard, changes in branches if changes)
        for place in changed[0] if len(changed) == 1 else {place: None for changes in changed for place in changes}:
            old = self.levels[place[0]].get(place[1], UNSET)
            new = changed[0][place] if old is UNSET and len(changed) == 1 and sole.state != UNKNOWN else None
            if new and new.defined and not (new.has_choices or new.is_long_text):
                # By far the most common: one decided branch sets something new.
                self.put(*place, Value(guarded(new.items, sole), True, sole.state != ABSENT))
            else:
                self.put(*place, _joined(old, [(guard, changes.get(place) or old) for guard, changes in branches]))


def _is_overwritten(old: Items, new: Items) -> bool:
    return set(map(_TEXT, new)).isdisjoint(map(_TEXT, old))


def _taken(old: Items, guard: Guard, new: Items, others: list[Value]) -> Items:
    """What the taken branch removes stays as absent, unless the other branches would replace it too."""
    if extends(new, old):
        return old + guarded(new[len(old) :], guard)
    after = set(map(_TEXT, new))
    if after.isdisjoint(map(_TEXT, old)):
        if all(_is_overwritten(old, other.items) for other in others if not other.is_long_text):
            return guarded(new, guard)
        old = _recent(old)
    before = set(map(_TEXT, old))
    dropped = Guard(ABSENT, f"left out because {guard.reason}", guard.file, guard.line)
    kept = new if after <= before else [item if item[1] or item[0] in before else (item[0], guard) for item in new]
    gone = before - after
    return (*kept, *[(text, both(inner, dropped)) for text, inner in (old if gone else ()) if text in gone])


def _recent(items: Items) -> Items:
    """A variable that is set anew for each test would otherwise drag all its former values along."""
    absent = [index for index, (_, guard) in enumerate(items) if state_of(guard) == ABSENT]
    stale = set(absent[:-_MOST_FORMER_VALUES]) if len(items) - len(absent) <= 1 else ()
    return tuple(item for index, item in enumerate(items) if index not in stale) if stale else items


def _joined(old: Value, outcomes: list[tuple[Guard, Value]]) -> Value:
    live = [outcome for outcome in outcomes if outcome[0].state != ABSENT]
    real = either(live, old.items) if len(live) > 1 else live[0][1] if live else old
    if real.is_long_text:
        return real.copied(True)
    former = () if old.is_long_text else old.items
    absent = [outcome for outcome in outcomes if outcome[0].state == ABSENT]
    items = real.items
    if len(live) == 1 and real is not old:
        items = _taken(former, live[0][0], items, [value for _, value in absent])
    added: Items = ()
    for guard, value in absent:
        if value is old or value.is_long_text:
            continue
        if extends(value.items, former):
            added += guarded(value.items[len(former) :], guard)
        else:
            items = _recent(items) if _is_overwritten(former, value.items) else items
            known = set(map(_TEXT, items + added))
            added += guarded(tuple([item for item in value.items if item[0] not in known]), guard)
    joined = Value(items + added, True, real.defined)
    joined.if_defined = real.if_defined
    return joined.reading_as(real.text) if real.has_choices else joined
