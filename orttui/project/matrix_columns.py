"""Which variants the matrix shows: those on offer, the first ones, and the user's kept choice."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from orttui.detect.variant_names import JOINER
from orttui.model.errors import OrttuiError
from orttui.project.variant_view import builds_by_variant
from orttui.project.variants import offered_variants
from orttui.project.workspace import Workspace
from orttui.system.files import read_text, write_atomic
from orttui.system.folders import digest, state_folder

_FIRST_COLUMNS = 5


class Column(NamedTuple):
    """A variant, perhaps with more flags, to show in the matrix."""

    variant: str
    defines: tuple[tuple[str, str], ...] = ()

    def flags_text(self, prefix: str = "") -> str:
        return " ".join(f"{name.removeprefix(prefix)}={value}" for name, value in self.defines)


def _has_baseline(workspace: Workspace, variant: str) -> bool:
    try:
        return bool(workspace.project.baseline(variant).entries or workspace.project.reference(variant).entries)
    except OrttuiError:
        return True  # its column says what is wrong with the file


def columns_on_offer(workspace: Workspace) -> dict[Column, str]:
    """This build's variant, other built ones, then the profile's. Each has a note if more than its source is known."""
    built = builds_by_variant(workspace)
    notes = dict.fromkeys([workspace.variant, *built, *offered_variants(workspace.project)], "")
    notes |= {variant: "has a baseline" for variant in notes if _has_baseline(workspace, variant)}
    notes |= dict.fromkeys(built, "built")
    if workspace.can_run:
        notes[workspace.variant] = "this build"
    return {Column(variant): note for variant, note in notes.items()}


def is_on_offer(variant: str, offer: Iterable[Column]) -> bool:
    """So is a name that joins offered ones, such as cuda+webgpu."""
    return {word for column in offer for word in column.variant.split(JOINER)}.issuperset(variant.split(JOINER))


def _kept_path(workspace: Workspace) -> Path:
    return state_folder() / "matrix" / digest(str(workspace.project.home), workspace.profile.name)


def keep_columns(workspace: Workspace, columns: list[Column]) -> None:
    write_atomic(_kept_path(workspace), json.dumps(columns), durable=False)


def _kept_columns(workspace: Workspace) -> list[Column]:
    with contextlib.suppress(OrttuiError, ValueError):
        return msgspec.convert(json.loads(read_text(_kept_path(workspace))), list[Column])
    return []


def first_columns(workspace: Workspace) -> list[Column]:
    """The kept choice, less what this checkout no longer has. Without one, the variants of which the most is known."""
    offer = columns_on_offer(workspace)
    columns = [column for column in _kept_columns(workspace) if is_on_offer(column.variant, offer)]
    own = Column(workspace.variant)
    if not columns:
        known = {own, *filter(offer.get, offer)}
        others = [column for column in offer if column not in known][: max(0, _FIRST_COLUMNS - len(known))]
        return [column for column in offer if column in known or column in others]
    if workspace.can_run:
        columns.insert(0, own)
    return list(dict.fromkeys(columns))
