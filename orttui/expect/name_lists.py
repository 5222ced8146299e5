"""A rules file's `[[names]]`: lists that are read from the checkout, for use in signatures."""

from collections.abc import Iterable
from pathlib import Path

import regex

from orttui.model.errors import OrttuiError
from orttui.system.files import read_text
from orttui.system.toml_file import Table, Texts, TomlFile, texts

SEARCH_SECONDS = 1


class _NamesTable(Table):
    name: str
    pattern: str
    found_in: Texts
    not_in: Texts = ()
    fallback: Texts = ()


def _names_in(root: Path | None, files: Iterable[str], pattern: regex.Pattern[str]) -> str:
    """As a regular expression. It is empty if one of the files is not there or has none."""
    names: set[str] = set()
    for file in files:
        try:
            found = pattern.findall(read_text(root / file), timeout=SEARCH_SECONDS) if root else []
        except (OrttuiError, TimeoutError):
            return ""
        if not found:
            return ""
        names.update(found)
    return "|".join(map(regex.escape, sorted(names)))


def _expression(table: _NamesTable, pattern: regex.Pattern[str], root: Path | None) -> str:
    choices = list(texts(table.fallback))
    excluded = _names_in(root, texts(table.not_in), pattern)
    # Without the names to leave out, those that were found would be too many.
    if (excluded or not table.not_in) and (found := _names_in(root, texts(table.found_in), pattern)):
        choices.append(found)
    guard = rf"(?!(?:{excluded})\b)" if excluded else ""
    return rf"{guard}(?:{'|'.join(choices) or '(?!)'})\b"


def name_lists(file: TomlFile, root: Path | None) -> dict[str, str]:
    """For each `${name}`, an expression that matches one name of that list."""
    expressions = {}
    for table, line in file.tables("names", _NamesTable):
        try:
            pattern = regex.compile(table.pattern)
        except (regex.error, RecursionError, OverflowError) as error:
            raise file.error(file.line_of("pattern", line), f"pattern is not a regular expression: {error}") from error
        if pattern.groups != 1:
            raise file.error(file.line_of("pattern", line), "pattern needs exactly one group, for the name")
        expressions[table.name] = _expression(table, pattern, root)
    return expressions
