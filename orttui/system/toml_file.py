"""Reads users' TOML files, with errors that name the file, the line and the cause."""

import re
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from orttui.model.errors import OrttuiError, near_matches
from orttui.system.files import read_text

FORMAT_VERSION = 1
Kinds = Mapping[str, type | tuple[type, ...]]
_KIND_NAMES: dict[type, str] = {
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}


class TomlFile:
    def __init__(self, path: Path, newest: int = FORMAT_VERSION) -> None:
        self.path = path
        self.text = read_text(path, errors="strict").replace("\r\n", "\n")
        self._lines = self.text.split("\n")
        try:
            self.data: dict[str, Any] = tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            place = re.search(r" \(at (?:line (\d+), column \d+|end of document)\)", str(error))
            line = int(place[1]) if place and place[1] else len(self.text.rstrip().split("\n"))
            cause = str(error)[: place.start()] if place else "nested too deeply"
            raise self.error(line, f"not valid TOML: {cause}") from error
        version = self.data.pop("version", FORMAT_VERSION)
        self.check({"version": version}, {"version": int})
        if not 1 <= version <= newest:
            readable = "1" if newest == 1 else f"1 to {newest}"
            cause = f"format version {version!r}, but this orttui reads {readable}. Upgrade orttui."
            raise self.error(self.line_of("version"), cause)

    def error(self, line: int, cause: str) -> OrttuiError:
        return OrttuiError(f"{self.path}:{line}: {cause}")

    def line_of(self, key: str, start: int = 1) -> int:
        """The first line from `start` on that sets the key or opens its table; else `start`."""
        pattern = re.compile(rf"""(?:^|[\s\[{{,.])["']?{re.escape(key)}["']?\s*[=\].]""")
        for number in range(start, len(self._lines) + 1):
            line = self._lines[number - 1]
            if key in line and not line.lstrip().startswith("#") and pattern.search(line):
                return number
        return start

    @cached_property
    def _headers(self) -> list[tuple[str, int]]:
        found = (re.match(r"\s*\[\[\s*([\w.-]+)\s*\]\]", line) for line in self._lines)
        return [(match[1], number) for number, match in enumerate(found, 1) if match]

    def tables(self, name: str) -> list[tuple[dict[str, Any], int]]:
        """Each `[[name]]` table with its line."""
        tables = self.data.get(name, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise self.error(self.line_of(name), f"write each {name} as a [[{name}]] table")
        lines = [number for header, number in self._headers if header == name]
        if len(lines) != len(tables):
            lines = [self.line_of(name)] * len(tables)
        return list(zip(tables, lines, strict=True))

    def check(self, table: Mapping[str, Any], kinds: Kinds, line: int = 1, required: tuple[str, ...] = ()) -> None:
        """Refuses unknown keys, wrong types and missing keys, since a typo must not pass silently."""
        for key, value in table.items():
            if key not in kinds:
                raise self.error(self.line_of(key, line), f"unknown key {key!r}.{near_matches(key, kinds)}")
            kind = kinds[key]
            allowed = kind if isinstance(kind, tuple) else (kind,)
            if type(value) not in allowed:
                wanted = " or ".join(_KIND_NAMES[one] for one in allowed)
                raise self.error(self.line_of(key, line), f"{key} must be {wanted}")
        for key in required:
            if key not in table:
                raise self.error(line, f"{key} is missing")

    def strings(self, table: Mapping[str, Any], key: str, line: int = 1) -> tuple[str, ...]:
        """A value that is one string or a list of them."""
        value = table.get(key, [])
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in values):
            raise self.error(self.line_of(key, line), f"{key} must hold only text in quotes")
        return tuple(values)
