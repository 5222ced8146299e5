"""What a profile's source.toml files say that the source itself does not."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from orttui.condition.plain import holds
from orttui.detect.profile import Profile
from orttui.system.toml_file import Kinds, TomlFile

_KEYS: Kinds = {
    "follow_includes": bool,
    "skip": list,
    "skip_if_off": list,
    "undecided": list,
    "ignore_commands": list,
    "assume": dict,
    "defines": dict,
    "macro": list,
    "leave_out": list,
}


class Condition(NamedTuple):
    text: str
    file: str
    line: int


class TestMacro(NamedTuple):
    needs: tuple[Condition, ...]
    sources: str
    """The keyword before its source files."""
    keywords: tuple[str, ...]
    builds: bool
    registers: bool


@dataclass
class SourceSettings:
    follow_includes: bool = True
    skip: list[str] = field(default_factory=list)
    skip_if_off: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    ignore_commands: list[str] = field(default_factory=list)
    assume: dict[str, str] = field(default_factory=dict)
    defines: dict[str, Condition] = field(default_factory=dict)
    macros: dict[str, TestMacro] = field(default_factory=dict)
    leave_out: list[tuple[tuple[str, ...], Condition]] = field(default_factory=list)


def _flag(file: TomlFile, table: dict[str, Any], name: str, start: int) -> str:
    value = table[name]
    file.check({name: value}, {name: (str, bool, int)}, start)
    return ("ON" if value else "OFF") if isinstance(value, bool) else str(value)


def _condition(file: TomlFile, text: str, line: int) -> Condition:
    try:
        holds(text, {})
    except ValueError as error:
        raise file.error(line, f"not a CMake condition: {error}") from error
    return Condition(text, str(file.path), line)


def _extend(settings: SourceSettings, file: TomlFile) -> None:
    data = file.data
    file.check(data, _KEYS)
    settings.follow_includes = data.get("follow_includes", settings.follow_includes)
    settings.skip += file.strings(data, "skip")
    settings.skip_if_off += file.strings(data, "skip_if_off")
    settings.undecided += file.strings(data, "undecided")
    settings.ignore_commands += [name.lower() for name in file.strings(data, "ignore_commands")]
    for name in data.get("assume", {}):
        settings.assume[name] = _flag(file, data["assume"], name, file.line_of("assume"))
    for name in data.get("defines", {}):
        line = file.line_of(name, file.line_of("defines"))
        settings.defines[name] = _condition(file, _flag(file, data["defines"], name, line), line)
    for table, line in file.tables("macro"):
        kinds: Kinds = {
            "name": (str, list),
            "needs": (str, list),
            "sources": str,
            "keywords": list,
            "builds": bool,
            "registers": bool,
        }
        file.check(table, kinds, line, required=("name",))
        at = file.line_of("needs", line)
        macro = TestMacro(
            tuple(_condition(file, text, at) for text in file.strings(table, "needs", line)),
            table.get("sources", "SRCS"),
            file.strings(table, "keywords", line) or ("DEPS", "ARGS"),
            table.get("builds", True),
            table.get("registers", True),
        )
        settings.macros |= dict.fromkeys(map(str.lower, file.strings(table, "name", line)), macro)
    for table, line in file.tables("leave_out"):
        file.check(table, {"paths": (str, list), "when": str}, line, required=("paths", "when"))
        when = _condition(file, table["when"], file.line_of("when", line))
        settings.leave_out.append((file.strings(table, "paths", line), when))


def load_settings(profile: Profile) -> SourceSettings:
    settings = SourceSettings()
    for path in profile.files("source.toml"):
        _extend(settings, TomlFile(path))
    return settings
