"""Reads users' TOML files, with errors that name the file, the line and the cause."""

import re
import tomllib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import inspect

from orttui.model.errors import OrttuiError, near_matches
from orttui.system.files import read_text

FORMAT_VERSION = 1
Texts = str | tuple[str, ...]
"""One string, or a list of them."""
Tables = list[Any] | dict[str, Any]
"""A key whose `[[tables]]` are read one by one, with `TomlFile.tables`."""
_TYPE_NAMES: dict[type, str] = {
    inspect.StrType: "text in quotes",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.ListType: "a list",
    inspect.VarTupleType: "a list of text in quotes",
}


class Table(msgspec.Struct, forbid_unknown_fields=True):
    """The keys that a table may have. Any other is refused, since a typo must not pass silently."""


T = TypeVar("T", bound=Table)


def texts(value: Texts) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def _described(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.UnionType):
        return " or ".join(_described(part) for part in kind.types if not isinstance(part, inspect.NoneType))
    if isinstance(kind, inspect.LiteralType):
        return f"one of {', '.join(map(str, kind.values))}"
    if isinstance(kind, inspect.IntType | inspect.FloatType) and (kind.gt is not None or kind.ge is not None):
        bound = f"more than {kind.gt}" if kind.ge is None else f"{kind.ge} or more"
        return f"{bound}, as {_TYPE_NAMES[type(kind)]}"
    return _TYPE_NAMES.get(type(kind), "a table")


class TomlFile:
    """One parsed file, which knows the line of each key."""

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
        self._check("version", version, int, 1)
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

    def tables(self, name: str, shape: type[T]) -> list[tuple[T, int]]:
        """Each `[[name]]` table with its line."""
        tables = self.data.get(name, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise self.error(self.line_of(name), f"write each {name} as a [[{name}]] table")
        lines = [number for header, number in self._headers if header == name]
        if len(lines) != len(tables):
            lines = [self.line_of(name)] * len(tables)
        return [(self.read(shape, table, line), line) for table, line in zip(tables, lines, strict=True)]

    def read(self, shape: type[T], table: Mapping[str, Any] | None = None, line: int = 1) -> T:
        """By default the whole file. `line` is where the table starts."""
        table = self.data if table is None else table
        try:
            return msgspec.convert(table, shape)
        except msgspec.ValidationError as error:
            # msgspec names neither the line nor a key of a dict, so the keys are tried one by one.
            fields = {field.name: field for field in msgspec.structs.fields(shape)}
            for key, value in table.items():
                if key not in fields:
                    raise self.error(
                        self.line_of(key, line), f"unknown key {key!r}.{near_matches(key, fields)}"
                    ) from error
                self._check(key, value, fields[key].type, line)
            missing = next(name for name, field in fields.items() if field.required and name not in table)
            raise self.error(line, f"{missing} is missing") from error

    def _check(self, key: str, value: object, kind: Any, start: int) -> None:
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            line = self.line_of(key, start)
            if isinstance(value, dict) and get_origin(kind) is dict:
                for name, inner in value.items():
                    self._check(name, inner, get_args(kind)[1], line)
            elif isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Table):
                self.read(kind, value, line)
            raise self.error(line, f"{key} must be {_described(inspect.type_info(kind))}") from error
