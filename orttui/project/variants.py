"""Which variants there are, and what follows from a build's: its history, a baseline left behind, the flags to show."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from orttui.detect.build import Build
from orttui.detect.cmake_cache import CACHE_NAME
from orttui.detect.profile import SHIPPED_LAYER, Profile
from orttui.detect.sanitizers import SANITIZER_FLAGS
from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter
from orttui.model.flags import Flags, is_false_constant, is_on, is_true_constant
from orttui.model.machine import Problem
from orttui.project.project import Project
from orttui.report.history import History
from orttui.system.files import modified_ns, read_text
from orttui.system.folders import digest, state_folder


def offered_variants(project: Project) -> list[str]:
    """The variants that this checkout can be built as, the plainest first. `flags_of` accepts each."""
    profile = project.profile
    options = profile.facts.options
    names = list(profile.common_variants)
    for part in (*reversed(profile.variants), *profile.features):
        # With no options to go by, a shipped name that is not common may be of a provider that is long gone.
        may_be_gone = profile.common_variants and not options and part.layer <= SHIPPED_LAYER
        if not may_be_gone and part.name not in SANITIZER_FLAGS:
            names.append(part.name)
    offered = []
    for name in dict.fromkeys(names):
        try:
            profile.flags_of(name)
        except OrttuiError:
            continue  # such as a feature that needs another
        needed = {flag for part in profile.parts_of(name) if part.layer <= SHIPPED_LAYER for flag in part.flags}
        if not options or needed <= options.keys():
            offered.append(name)
    return offered or [profile.variant_of(profile.defaults)]


def _plainer_variants(profile: Profile, flags: Flags, variant: str) -> list[str]:
    # A lone program's variant is unknown, whatever the profile's defaults would be called.
    return profile.plainer_variants(flags) if variant == profile.variant_of(flags) else []


def _stored_history(place: str, variant: str) -> Path:
    return state_folder() / "builds" / digest(place, "variant", variant)


def _earlier_histories(place: str, variant: str, plainer: list[str], configured_ns: int) -> Iterator[Path]:
    """Those that may hold this build's runs under another name."""
    for name in (variant, *plainer):
        # Migration: the first release kept one history for all variants with the same base. The second noted its owner.
        shared = state_folder() / "builds" / digest(place, name)
        owner = read_text(shared / "variant") if (shared / "variant").exists() else variant
        if owner == variant or (owner in plainer and _has_run_since(shared, configured_ns)):
            yield shared
        # A run that began after the flags last changed was made with these flags, whatever they were called then.
        if name != variant and _has_run_since(_stored_history(place, name), configured_ns):
            yield _stored_history(place, name)


def _has_run_since(folder: Path, time_ns: int) -> bool:
    if not (time_ns and folder.exists()):
        return False
    history = History(folder)
    try:
        return any(run.started * 1e9 > time_ns for run in history.runs(1))
    except OrttuiError:
        return False
    finally:
        history.database.close()


def history_folder(place: str, profile: Profile, flags: Flags, variant: str) -> Path:
    """Each variant that a folder is configured as has a history of its own. A build that is renamed keeps it."""
    own = _stored_history(place, variant)
    if own.exists():
        return own
    plainer = _plainer_variants(profile, flags, variant)
    configured_ns = modified_ns(Path(flags.get("CMAKE_CACHEFILE_DIR", place), CACHE_NAME))
    if earlier := next(filter(Path.exists, _earlier_histories(place, variant, plainer, configured_ns)), None):
        try:
            earlier.rename(own)
        except OSError:
            return own if own.exists() else earlier
    return own


def baseline_problems(project: Project, flags: Flags, variant: str) -> list[Problem]:
    """Tells a variant with features and no baseline that a plainer variant's baseline is not used."""
    own = project.baseline_path(variant)
    plainer = [] if own.exists() else _plainer_variants(project.profile, flags, variant)
    candidates = [(name, project.baseline_path(name)) for name in plainer]
    candidates += [(name, path) for name in plainer for path in project.reference(name).paths[:1]]
    for name, theirs in candidates:
        if theirs.exists():
            message = f"This build is the variant {variant}, so the {name} baseline, {theirs}, does not apply to it."
            hint = (
                f'To carry it over, copy it to {own} and set variant = "{variant}" in the copy. '
                "Or start afresh, with `orttui expect record` or an empty file there."
            )
            return [Problem("other-baseline", message, hint)]
    return []


def _matches(patterns: Sequence[str]) -> Filter:
    return Filter(":".join(patterns) or "-*")


def unusual_flags(profile: Profile, build: Build | None) -> dict[str, str]:
    """The build's switches that are not at their defaults, those turned off first."""
    if build is None:
        return {}
    on, off, quiet = (
        _matches(patterns).matches for patterns in (profile.usually_on, profile.usually_off, profile.quiet_flags)
    )
    turned_off, turned_on = [], []
    for name in sorted(build.options):
        value = build.flags[name]
        if quiet(name) or not (on(name) or off(name)):
            continue
        if profile.facts.options.get(name, on(name)):
            if value and is_false_constant(value):
                turned_off.append(name)
        elif is_true_constant(value):
            turned_on.append(name)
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
