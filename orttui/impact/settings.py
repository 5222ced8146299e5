"""What a profile's impact.toml files say about a project's operators and layout."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, cast

import msgspec
import regex

from orttui.detect.profile import SHIPPED, Profile
from orttui.model.errors import OrttuiError
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts

ANY_OPERATOR = "*"
_SEARCH_SECONDS = 3
_GLOBS = ("test_files", "follow", "reach_all", "ignore", "operator_tables", "rewriters", "fused_kernels")
_NAMES = ("testers", "no_session", "operators", "model_suffixes")
# Each list of patterns, and the fewest and most groups that one of them may have.
_PATTERNS = {
    "runs": (0, 1),
    "operator_texts": (1, 1),
    "not_operators": (0, 0),
    "table_entries": (1, 1),
    "table_statements": (1, 1),
    "registers": (1, 1),
    "provider_folders": (1, 1),
}
_ImpactFile = msgspec.defstruct(
    "_ImpactFile",
    [
        *((key, tuple[str, ...], ()) for key in (*_GLOBS, *_PATTERNS, *_NAMES)),
        ("implied", Tables, []),
        ("serves", Tables, []),
    ],
    bases=(Table,),
)


class _ImpliedTable(Table):
    pattern: str
    operators: Texts


class _ServesTable(Table):
    paths: Texts
    operators: Texts = ()
    tests: str = ""


class CodePattern(NamedTuple):
    """A user's pattern is refused once a search takes too long. Shipped ones use `re`, which is quicker."""

    compiled: "re.Pattern[str] | regex.Pattern[str]"
    place: str = ""

    def matches_in(self, code: str) -> "Sequence[re.Match[str] | regex.Match[str]]":
        if isinstance(self.compiled, re.Pattern):
            return list(self.compiled.finditer(code))
        try:
            return list(self.compiled.finditer(code, timeout=_SEARCH_SECONDS))
        except (TimeoutError, MemoryError) as error:
            cause = f"took more than {_SEARCH_SECONDS} s on one file. Remove nested repeats such as (a+)+"
            raise OrttuiError(f"{self.place}: {self.compiled.pattern!r} {cause}") from error

    def names_in(self, code: str) -> list[str]:
        return [match[1] for match in self.matches_in(code) if match[1]]

    def without_matches(self, code: str) -> str:
        edges = [0, *(edge for match in self.matches_in(code) for edge in match.span()), len(code)]
        return " ".join(code[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


class Implied(NamedTuple):
    """Operators that a test runs without naming them."""

    pattern: CodePattern
    operators: tuple[str, ...]


class Serves(NamedTuple):
    """Files that run only for these operators or tests."""

    paths: tuple[str, ...]
    operators: tuple[str, ...]
    tests: str


@dataclass
class ImpactSettings:
    """The impact.toml files of a profile, taken together."""

    test_files: tuple[str, ...] = ()
    follow: tuple[str, ...] = ()
    reach_all: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    operator_tables: tuple[str, ...] = ()
    rewriters: tuple[str, ...] = ()
    fused_kernels: tuple[str, ...] = ()
    testers: tuple[str, ...] = ()
    no_session: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    model_suffixes: tuple[str, ...] = ()
    runs: tuple[CodePattern, ...] = ()
    operator_texts: tuple[CodePattern, ...] = ()
    not_operators: tuple[CodePattern, ...] = ()
    table_entries: tuple[CodePattern, ...] = ()
    table_statements: tuple[CodePattern, ...] = ()
    registers: tuple[CodePattern, ...] = ()
    provider_folders: tuple[CodePattern, ...] = ()
    implied: list[Implied] = field(default_factory=list)
    serves: list[Serves] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    """Of the files that were read: what is cached depends on them."""

    @property
    def knows_operators(self) -> bool:
        return bool(self.testers or self.runs)


@lru_cache(maxsize=64)
def _any_glob(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(glob) for glob in globs) or "(?!)")


def matches(path: str, globs: tuple[str, ...]) -> bool:
    """`*` also matches `/`."""
    return _any_glob(globs).match(path) is not None


def matching(paths: Iterable[str], globs: tuple[str, ...]) -> list[str]:
    return list(filter(_any_glob(globs).match, paths))


def _pattern(file: TomlFile, text: str, line: int, groups: tuple[int, int]) -> CodePattern:
    try:
        pattern = re.compile(text) if file.path.is_relative_to(SHIPPED) else regex.compile(text)
    except (regex.error, RecursionError, OverflowError) as error:
        raise file.error(line, f"{text!r} is not a regular expression: {error}") from error
    if not groups[0] <= pattern.groups <= groups[1]:
        wanted = {(0, 0): "no group", (0, 1): "at most one group", (1, 1): "one group, around the name"}[groups]
        raise file.error(line, f"{text!r} must have {wanted}. Write other groups as (?:...)")
    if pattern.match(""):
        raise file.error(line, f"{text!r} matches empty text, and so everywhere")
    return CodePattern(pattern, f"{file.path}:{line}")


def _globs(written: Iterable[str]) -> tuple[str, ...]:
    """A folder stands for all that it holds."""
    globs = [text.replace("\\", "/").removeprefix("./").rstrip("/") for text in written]
    return tuple(form for glob in globs for form in (glob, f"{glob}/*"))


def _extend(settings: ImpactSettings, file: TomlFile) -> None:
    data = msgspec.structs.asdict(file.read(cast("type[Table]", _ImpactFile)))
    settings.texts.append(file.text)
    for key in _NAMES:
        setattr(settings, key, getattr(settings, key) + tuple(filter(None, data[key])))
    for key in _GLOBS:
        setattr(settings, key, getattr(settings, key) + _globs(data[key]))
    for key, groups in _PATTERNS.items():
        added = tuple(_pattern(file, text, file.line_of(key), groups) for text in data[key])
        setattr(settings, key, getattr(settings, key) + added)
    for implied, line in file.tables("implied", _ImpliedTable):
        pattern = _pattern(file, implied.pattern, file.line_of("pattern", line), (0, 0))
        settings.implied.append(Implied(pattern, texts(implied.operators)))
    for serves, _ in file.tables("serves", _ServesTable):
        settings.serves.append(Serves(_globs(texts(serves.paths)), texts(serves.operators), serves.tests))


def load_settings(profile: Profile) -> ImpactSettings:
    settings = ImpactSettings()
    for path in profile.files("impact.toml"):
        _extend(settings, TomlFile(path))
    return settings
