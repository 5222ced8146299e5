"""What a profile's sessions.toml files say about the log that shows a test's sessions."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from orttui.detect.profile import Profile
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts

Patterns = tuple[re.Pattern[bytes], ...]
_WITH_A_NAME = ("placed", "asked", "operators", "optimisers")
_WITHOUT_A_NAME = ("extra", "own_level", "not_of_a_session", "opened", "started", "hidden")


class Continued(NamedTuple):
    """A message whose further lines have no header of their own."""

    message: re.Pattern[bytes]
    lines: re.Pattern[bytes]


class SessionPatterns(NamedTuple):
    """How to turn the log on, which lines it adds, and what they mean."""

    variable: str = ""
    value: str = ""
    confirmation: str = ""
    extra: Patterns = ()
    own_level: Patterns = ()
    not_of_a_session: Patterns = ()
    opened: Patterns = ()
    started: Patterns = ()
    hidden: Patterns = ()
    placed: Patterns = ()
    asked: Patterns = ()
    operators: Patterns = ()
    optimisers: Patterns = ()
    providers: Mapping[str, str] = {}
    continued: tuple[Continued, ...] = ()

    def confirms(self, lines: bytes) -> bool:
        return bool(self.confirmation) and self.confirmation.encode() in lines


class _ContinuedTable(Table):
    message: str
    lines: str


class _SessionsFile(Table):
    variable: str = ""
    value: str = ""
    confirmation: str = ""
    extra: Texts = ()
    own_level: Texts = ()
    not_of_a_session: Texts = ()
    opened: Texts = ()
    started: Texts = ()
    hidden: Texts = ()
    placed: Texts = ()
    asked: Texts = ()
    operators: Texts = ()
    optimisers: Texts = ()
    providers: dict[str, str] = {}
    continued: Tables = []


def _pattern(file: TomlFile, text: str, line: int, groups: int = 0) -> re.Pattern[bytes]:
    try:
        pattern = re.compile(text.encode())
    except (re.error, RecursionError, OverflowError) as error:
        raise file.error(line, f"{text!r} is not a regular expression: {error}") from error
    if pattern.groups != groups:
        wanted = "one group, around the name" if groups else "no group"
        raise file.error(line, f"{text!r} must have {wanted}. Write other groups as (?:...)")
    if pattern.match(b""):
        raise file.error(line, f"{text!r} matches empty text, and so everywhere")
    return pattern


def _extended(earlier: SessionPatterns, file: TomlFile) -> SessionPatterns:
    """A text replaces that of an earlier file, and a pattern adds to them."""
    given = msgspec.structs.asdict(file.read(_SessionsFile))
    if "=" in given["variable"] or "\0" in given["variable"] + given["value"]:
        raise file.error(file.line_of("variable"), "a variable needs a name without =, and may hold no NUL")
    values: dict[str, Any] = {key: given[key] for key in ("variable", "value", "confirmation") if key in file.data}
    for key in (*_WITH_A_NAME, *_WITHOUT_A_NAME):
        added = (_pattern(file, text, file.line_of(key), int(key in _WITH_A_NAME)) for text in texts(given[key]))
        values[key] = (*getattr(earlier, key), *added)
    continued = (
        Continued(_pattern(file, table.message, line), _pattern(file, table.lines, line))
        for table, line in file.tables("continued", _ContinuedTable)
    )
    values["continued"] = (*earlier.continued, *continued)
    values["providers"] = {**earlier.providers, **given["providers"]}
    return earlier._replace(**values)


def load_session_patterns(profile: Profile) -> SessionPatterns | None:
    """None for a project that has no such log."""
    patterns = SessionPatterns()
    for path in profile.files("sessions.toml"):
        patterns = _extended(patterns, TomlFile(path))
    return patterns if patterns.extra else None
