"""A build's name: the first variant that it matches, then each feature that it has besides, joined by `+`."""

from collections.abc import Sequence
from typing import NamedTuple

from orttui.model.flags import Flags, is_on

JOINER = "+"


def flags_match(wanted: Flags, flags: Flags) -> bool:
    return all(
        is_on(flags.get(name)) == (value == "ON") if value in ("ON", "OFF") else flags.get(name) == value
        for name, value in wanted.items()
    )


class Variant(NamedTuple):
    """A variant or a feature of a profile."""

    name: str
    flags: Flags
    """What a build must have set to get this name."""
    also: Flags
    """What the project or its build script sets with them."""
    layer: int
    """Which of the profile's folders brought the name in."""
    instead_of: str = ""
    """An earlier word of the name that this feature takes the place of."""


def joined_name(base: Variant, features: Sequence[Variant], flags: Flags) -> str:
    names = [base.name] if base.flags else []
    said = {**base.also, **base.flags}
    for feature in features:
        # Whoever adds a variant to a profile names those builds whole, whatever features the profile had.
        if feature.layer >= base.layer and flags_match(feature.flags, flags) and not flags_match(feature.flags, said):
            if feature.instead_of in names:
                names[names.index(feature.instead_of)] = feature.name
            else:
                names.append(feature.name)
            said |= {**feature.also, **feature.flags}
    return JOINER.join(names) or base.name
