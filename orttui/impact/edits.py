"""What an edit touches within a file."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from orttui.impact.call_graph import BARE_ARGUMENT, WORD
from orttui.impact.outline import Construct, definitions_in, without_comments

Versions = Callable[[str], Sequence[tuple[str, str]]]
"""Gives a changed file's text before and after, where the change is known by more than its files' names."""
# A larger file is generated.
_LARGEST_FILE = 1 << 20


class Edit(NamedTuple):
    """The names that tell where in a file a change lies."""

    definitions: set[str]
    """Those of the functions and classes whose text differs, and the arguments of such macro calls."""
    words: set[str]
    """Those of the new lines."""


def edit_of(versions: Sequence[tuple[str, str]]) -> Edit:
    edit = Edit(set(), set())
    for texts in versions:
        old, new = (without_comments(text[:_LARGEST_FILE]) for text in texts)
        for definition in definitions_in(new):
            if definition.text in old:
                continue
            edit.definitions.update(filter(None, (definition.name, definition.owner)))
            if definition.form is Construct.CALL:
                edit.definitions.update(BARE_ARGUMENT.findall(definition.text))
        edit.words.update(WORD.findall(" ".join(set(new.split("\n")) - set(old.split("\n")))))
    return edit
