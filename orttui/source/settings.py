"""What a profile's source.toml files say that the source itself does not."""

from dataclasses import dataclass, field
from typing import NamedTuple

from orttui.condition.plain import holds
from orttui.detect.profile import Profile
from orttui.model.flags import flag_values
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts


class _SourceFile(Table):
    follow_includes: bool | None = None
    skip: tuple[str, ...] = ()
    skip_if_off: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()
    ignore_commands: tuple[str, ...] = ()
    assume: dict[str, str | bool | int] = {}
    defines: dict[str, str | bool | int] = {}
    macro: Tables = []
    leave_out: Tables = []


class _MacroTable(Table):
    name: Texts
    needs: Texts = ()
    sources: str = "SRCS"
    keywords: tuple[str, ...] = ()
    builds: bool = True
    registers: bool = True


class _LeaveOutTable(Table):
    paths: Texts
    when: str


class Condition(NamedTuple):
    """A CMake condition, with the place where the profile states it."""

    text: str
    file: str
    line: int


class TestMacro(NamedTuple):
    """A project's own CMake command for tests, as its profile describes it."""

    needs: tuple[Condition, ...]
    sources: str
    """The keyword before its source files."""
    keywords: tuple[str, ...]
    builds: bool
    registers: bool


@dataclass
class SourceSettings:
    """The source.toml files of a profile, taken together."""

    follow_includes: bool = True
    skip: list[str] = field(default_factory=list)
    skip_if_off: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    ignore_commands: list[str] = field(default_factory=list)
    assume: dict[str, str] = field(default_factory=dict)
    defines: dict[str, Condition] = field(default_factory=dict)
    macros: dict[str, TestMacro] = field(default_factory=dict)
    leave_out: list[tuple[tuple[str, ...], Condition]] = field(default_factory=list)


def _condition(file: TomlFile, text: str, line: int) -> Condition:
    try:
        holds(text, {})
    except ValueError as error:
        raise file.error(line, f"not a CMake condition: {error}") from error
    return Condition(text, str(file.path), line)


def _extend(settings: SourceSettings, file: TomlFile) -> None:
    data = file.read(_SourceFile)
    if data.follow_includes is not None:
        settings.follow_includes = data.follow_includes
    settings.skip += data.skip
    settings.skip_if_off += data.skip_if_off
    settings.undecided += data.undecided
    settings.ignore_commands += map(str.lower, data.ignore_commands)
    settings.assume |= flag_values(data.assume)
    for name, text in flag_values(data.defines).items():
        settings.defines[name] = _condition(file, text, file.line_of(name, file.line_of("defines")))
    for table, line in file.tables("macro", _MacroTable):
        needs = tuple(_condition(file, text, file.line_of("needs", line)) for text in texts(table.needs))
        macro = TestMacro(needs, table.sources, table.keywords or ("DEPS", "ARGS"), table.builds, table.registers)
        settings.macros |= dict.fromkeys(map(str.lower, texts(table.name)), macro)
    for left_out, line in file.tables("leave_out", _LeaveOutTable):
        settings.leave_out.append((texts(left_out.paths), _condition(file, left_out.when, file.line_of("when", line))))


def load_settings(profile: Profile) -> SourceSettings:
    settings = SourceSettings()
    for path in profile.files("source.toml"):
        _extend(settings, TomlFile(path))
    return settings
