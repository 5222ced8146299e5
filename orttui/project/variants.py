"""What follows from a build's variant: its history, a baseline that it left behind, and the flags to show."""

from collections.abc import Sequence
from pathlib import Path

from orttui.detect.build import Build
from orttui.detect.profile import PROJECT_FOLDER, Profile
from orttui.model.filter import Filter
from orttui.model.flags import Flags, is_false_constant, is_on, is_true_constant
from orttui.model.machine import Problem
from orttui.project.project import Project
from orttui.system.files import read_text
from orttui.system.folders import digest, state_folder


def _base_variant(profile: Profile, flags: Flags, variant: str) -> str:
    # A lone program's variant is unknown, whatever the profile's defaults would be called.
    return profile.base_variant_of(flags) if variant == profile.variant_of(flags) else variant


def history_folder(place: str, profile: Profile, flags: Flags, variant: str) -> Path:
    """Each variant that a folder is configured as has a history of its own."""
    builds = state_folder() / "builds"
    own = builds / digest(place, "variant", variant)
    # Migration: the first release kept one history for all variants with the same base. The second noted its owner.
    shared = builds / digest(place, _base_variant(profile, flags, variant))
    owner = shared / "variant"
    if not own.exists() and shared.exists() and (not owner.exists() or read_text(owner) == variant):
        try:
            shared.rename(own)
        except OSError:
            return own if own.exists() else shared
    return own


def baseline_problems(project: Project, flags: Flags, variant: str) -> list[Problem]:
    """Tells a variant with features and no baseline that its base's baseline is not used."""
    base = _base_variant(project.profile, flags, variant)
    folder = project.home / PROJECT_FOLDER / "baselines"
    own = folder / f"{variant}.toml"
    if base == variant or own.exists():
        return []
    candidates = [folder / f"{base}.toml", *reversed(project.profile.files(f"{base}.baseline.toml"))]
    if not (theirs := next(filter(Path.exists, candidates), None)):
        return []
    message = f"This build is the variant {variant}, so the {base} baseline, {theirs}, does not apply to it."
    hint = (
        f'To carry it over, copy it to {own} and set variant = "{variant}" in the copy. '
        "Or start afresh, with `orttui expect record` or an empty file there."
    )
    return [Problem("other-baseline", message, hint)]


def _matches(patterns: Sequence[str]) -> Filter:
    return Filter(":".join(patterns) or "-*")


def unusual_flags(profile: Profile, build: Build | None) -> dict[str, str]:
    """The build's switches that are not as the profile says they usually are, those turned off first."""
    if build is None:
        return {}
    on, off, quiet = (
        _matches(patterns).matches for patterns in (profile.usually_on, profile.usually_off, profile.quiet_flags)
    )
    values = {name: build.flags[name] for name in sorted(build.options) if not quiet(name)}
    turned_off = [name for name, value in values.items() if is_false_constant(value) and value and on(name)]
    turned_on = [name for name, value in values.items() if is_true_constant(value) and off(name) and not on(name)]
    return {name: build.flags[name] for name in turned_off + turned_on}


def shown_flags(profile: Profile, flags: Flags, build: Build | None) -> list[str]:
    """Unusual flags, then key flags that are set: a narrow header cuts the end."""
    names = [name for name in unusual_flags(profile, build) if name not in profile.key_flags or not is_on(flags[name])]
    names += [name for name in profile.key_flags if is_on(flags.get(name))]
    return [
        name.removeprefix(profile.flag_prefix).removeprefix("CMAKE_")
        + ("" if is_true_constant(flags[name]) else f"={flags[name]}")
        for name in names
    ]
