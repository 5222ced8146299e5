"""Reads options, providers, their libraries and the exact architectures from a checkout's CMake files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orttui.condition.plain import holds, variables_in
from orttui.detect.profile import Profile
from orttui.detect.source_facts import Library, SourceFacts
from orttui.model.errors import OrttuiError
from orttui.model.flags import is_on
from orttui.source.cmake.syntax import Command, flat_commands, nested
from orttui.system import cache
from orttui.system.files import read_text, stamp

_FORMAT = 1
_LINKING = ("target_link_libraries", "add_dependencies")


class _Call(NamedTuple):
    """A command, with the conditions of the if() blocks around it."""

    command: Command
    conditions: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        """Its arguments. One that holds a variable is empty."""
        arguments = self.command.arguments
        return [";".join(text for text, _ in argument.constant or ()) for argument in arguments]

    def starts(self, name: str, *words: str) -> bool:
        """Splitting arguments is slow, so the text is searched first."""
        may_fit = self.command.name == name and all(word and word in self.command.text for word in words)
        return may_fit and tuple(self.words[: len(words)]) == words


def _calls(commands: list[Command], conditions: tuple[str, ...] = ()) -> Iterator[_Call]:
    for command in commands:
        if command.name != "if":
            yield _Call(command, conditions)
            yield from _calls(command.body, conditions)
            continue
        untaken = conditions
        for branch in (command, *command.alternatives):
            own = () if branch.name == "else" else (branch.text,)
            yield from _calls(branch.body, untaken + own)
            untaken += (f"NOT ({branch.text}\n)",)  # the text may end in a comment


def _read_calls(files: list[Path]) -> list[_Call]:
    """A file that one other file includes gets the conditions of that include()."""
    calls = [call for file in files for call in _calls(nested(flat_commands(read_text(file), file.name), file.name))]
    including: dict[str, list[_Call]] = {}
    for call in calls:
        if call.command.name == "include" and call.words:
            including.setdefault(Path(call.words[0]).stem, []).append(call)
    outer = {stem: found[0].conditions for stem, found in including.items() if len(found) == 1}
    return [_Call(command, outer.get(Path(command.file).stem, ()) + conditions) for command, conditions in calls]


def _options(calls: list[_Call]) -> dict[str, bool]:
    """A default that depends on a variable or a condition counts as on if it can be."""
    options: dict[str, bool] = {}
    for call in calls:
        if call.command.name in ("option", "cmake_dependent_option") and call.words:
            name, _, default = [*call.words, "OFF", "OFF"][:3]
            options[name] = options.get(name, False) or not default or is_on(default)
    return options


def _switch_behind(conditions: tuple[str, ...], options: dict[str, bool]) -> str:
    """The first option that has to be turned on to get there."""
    for condition in conditions:
        names = [name for name in re.findall(r"\w+", condition) if name in options and not options[name]]
        if names and not holds(condition, {}) and not re.search(rf"\bNOT\s+{names[0]}\b", condition):
            return str(names[0])
    return ""


def _providers(calls: list[_Call], options: dict[str, bool], profile: Profile) -> dict[str, str]:
    sources, providers = profile.fact_sources, dict[str, str]()
    for call in calls:
        name = ""
        if call.starts("list", "APPEND", sources.provider_list):
            name = call.words[-1]
        elif call.command.name == "include" and sources.provider_prefix and call.words:
            name = Path(call.words[0]).stem.partition(sources.provider_prefix)[2]
        if name and (flag := _switch_behind(call.conditions, options)):
            providers.setdefault(flag, name)
    return providers


def _libraries(calls: list[_Call], options: dict[str, bool], profile: Profile) -> Iterator[Library]:
    prefix = profile.fact_sources.provider_prefix
    made = [call for call in calls if "add_shared_library" in call.command.name and call.words]
    made = [call for call in made if prefix and call.words[0].startswith(prefix)]
    stems = {call.words[0]: call.words[0] for call in made}
    for call in calls:
        if call.command.name == "set_target_properties" and "OUTPUT_NAME" in (words := call.words)[:-1]:
            stems[words[0]] = words[words.index("OUTPUT_NAME") + 1]
    common = [call.words[0] for call in made if not _switch_behind(call.conditions, options)]
    for call in made:
        flag = _switch_behind(call.conditions, options)
        # A cache does not show other variables, and a library that is only perhaps needed is not asked for.
        if not flag or any(variables_in(condition) - options.keys() for condition in call.conditions):
            continue
        linking = [other.command for other in calls if other.command.name in _LINKING]
        linked = " ".join(command.text for command in linking if command.file == call.command.file).lower()
        for target in (*(name for name in common if name.lower() in linked), call.words[0]):
            if stems[target]:
                yield Library(target, stems[target], flag, call.conditions)


def _exact_architectures(calls: list[_Call], variable: str) -> tuple[str, ...] | None:
    for call in calls:
        if call.starts("set", variable):
            return tuple(re.findall(r"\d+", " ".join(call.words[1:])))
    return None


def _read(files: list[Path], profile: Profile) -> SourceFacts:
    try:
        calls = _read_calls(files)
        options = _options(calls)
        return SourceFacts(
            options,
            _providers(calls, options, profile),
            tuple(_libraries(calls, options, profile)),
            _exact_architectures(calls, profile.fact_sources.exact_architectures),
        )
    except (OrttuiError, ValueError, RecursionError):
        return SourceFacts()  # CMake refuses such a file too, and says where


def facts_of(root: Path, profile: Profile) -> SourceFacts:
    """Cached until one of the files changes."""
    folder = root / profile.cmake_folder
    if not (folder / "CMakeLists.txt").is_file():
        folder = root
    files = [file for pattern in profile.fact_sources.files for file in sorted(folder.glob(pattern))]
    if not files:
        return SourceFacts()
    freshness = (_FORMAT, repr(profile.fact_sources), [(file.name, stamp(file)) for file in files])
    facts = cache.load("facts", str(folder), freshness, SourceFacts)
    if facts is None:
        facts = _read(files, profile)
        cache.store("facts", str(folder), freshness, facts)
    return facts
