"""Recognises a lone CMakeLists.txt by the test macros that it calls."""

import re
from collections.abc import Mapping
from pathlib import Path

from orttui.detect.profile import Profile
from orttui.source.settings import load_settings
from orttui.system.files import read_text

_CALL = re.compile(r"^[ \t]*(\w+)[ \t]*\(\s*(\w*)", re.M)


def guess_profile_name(cmakelists: Path, profiles: Mapping[str, Profile]) -> str | None:
    """The profile that explains the most calls. A macro that the file defines itself is no clue."""
    calls = _CALL.findall(read_text(cmakelists).lower())
    own = {first for name, first in calls if name in ("function", "macro")}
    if any(name == "project" for name, _ in calls) and any(name == "include" for name, _ in calls):
        return None  # a whole project brings its own definitions
    scores = {}
    for profile in profiles.values():
        macros = load_settings(profile).macros
        scores[profile.name] = sum(name in macros and name not in own for name, _ in calls)
    return max((name for name in scores if scores[name]), key=scores.__getitem__, default=None)
