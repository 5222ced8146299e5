"""Where `guess_profile_name` used to be."""

from orttui.source.tree import guess_profile_name

__all__ = ["guess_profile_name"]
