"""Finds the changed code that a build does not compile, and so cannot test."""

import re
from functools import cache

from orttui.build.paths import name_of
from orttui.detect.profile import Profile
from orttui.impact.checkout import Checkout
from orttui.impact.links import Links
from orttui.impact.mentions import Mentions
from orttui.impact.targets import Targets
from orttui.model.errors import OrttuiError
from orttui.model.graphs import reachable
from orttui.model.machine import Problem
from orttui.model.suffixes import SOURCES
from orttui.source.tree import SourceTree

# Each takes a reading of the CMake files.
_MOST_VARIANTS_TRIED = 2


def _likely_variants(profile: Profile, sources: list[str]) -> list[str]:
    """Those whose name is in the file's path come first, then those whose flag is, as `dml` is for `USE_DML`."""
    words = {word for source in sources for word in re.findall(r"[^/._]+", source)}
    known = (*profile.variants, *profile.features)
    named = sorted((variant.name for variant in known if words.issuperset(variant.name.split("-"))), key=len)
    flagged = [
        variant.name
        for variant in known
        if any(flag.lower().partition("use_")[2] in words for flag in (*variant.flags, *variant.also))
    ]
    others = [variant.name for variant in profile.variants]
    return list(dict.fromkeys(named + flagged + others))[:_MOST_VARIANTS_TRIED] if len(others) > 1 else []


def untested_code(
    code: list[str], checkout: Checkout, profile: Profile, targets: Targets, links: Links, mentions: Mentions
) -> list[Problem]:
    @cache
    def compiled_in(variant: str) -> set[str]:
        try:
            found = SourceTree(checkout.root, profile).targets(profile.flags_of(variant), checkout.cancel)
        except OrttuiError:
            checkout.check_cancel()
            return set()
        return {checkout.path_of(source) for target in found.targets.values() for source in target.compiled}

    problems = []
    for path in filter(targets.leaves_out, code):
        holders = reachable([path], lambda held: links.includers.get(held, ()))
        sources = [holder for holder in holders if holder.endswith(SOURCES)]
        # A header with no known includer may come from a compiler's option, and a test may compile a file by itself.
        if not sources or not all(map(targets.leaves_out, holders)) or name_of(path) in mentions.forced_headers:
            continue
        if mentions.in_cmake(name_of(path), r"add_test\s*\([^)]*"):
            continue
        testing = (name for name in _likely_variants(profile, sources) if compiled_in(name).intersection(sources))
        hint = f"The variant {variant} compiles it." if (variant := next(testing, "")) else ""
        problems.append(Problem("untested", f"This build does not compile {path}, so it was not tested.", hint, path))
    return problems
