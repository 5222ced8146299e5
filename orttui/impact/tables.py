"""Tells whether a provider's table of kernels has changed only in its entries."""

from collections import Counter

from orttui.impact.outline import without_comments
from orttui.impact.settings import ImpactSettings


def _taken_apart(text: str, settings: ImpactSettings) -> tuple[list[str], Counter[tuple[str, str, int]]]:
    """The lines around the entries. And each entry with its operator, and the number of such lines before it."""
    code = without_comments(text)
    matches = (match for pattern in settings.table_statements for match in pattern.matches_in(code))
    around: list[str] = []
    entries = Counter[tuple[str, str, int]]()
    position = 0
    for match in (*sorted(matches, key=lambda match: match.start()), None):
        lines = code[position : match.start() if match else None].split("\n")
        around += filter(None, (" ".join(line.split()) for line in lines))
        if match:
            entries[match[1], "".join(match[0].split()), len(around)] += 1
            position = match.end()
    return around, entries


def operators_registered_anew(old: str, new: str, settings: ImpactSettings) -> set[str] | None:
    """Those with an entry that was added, dropped, edited or moved past other code. None if more has changed."""
    (old_code, old_entries), (new_code, new_entries) = _taken_apart(old, settings), _taken_apart(new, settings)
    operators = {operator for operator, _, _ in (old_entries - new_entries) + (new_entries - old_entries)}
    return operators if operators and old_code == new_code else None
