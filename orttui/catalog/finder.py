"""Finds a build's test binaries, without running any of them."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from orttui.build.targets import BuildTargets
from orttui.catalog.binaries import from_program, from_registrations, not_registered
from orttui.catalog.catalog import Catalog
from orttui.catalog.ctest import Answer, Registration, ask_ctest, dependency_cycle, registrations
from orttui.catalog.environment import native
from orttui.catalog.executables import find_gtest_programs
from orttui.catalog.launchers import Launchers
from orttui.catalog.python_files import PythonFiles, files_of_build, python_binaries
from orttui.catalog.stamps import stamps_of
from orttui.detect.build import Build
from orttui.detect.locate import Location
from orttui.detect.presets import TestPreset, presets_of
from orttui.detect.profile import Profile
from orttui.model.binary import Binary, Launch
from orttui.model.errors import OrttuiError
from orttui.model.machine import Problem
from orttui.model.options import RunOptions
from orttui.model.text import some_names
from orttui.system.programs import split_command


class Sources(NamedTuple):
    """All that the binaries follow from, but for the programs' own bytes."""

    preset: TestPreset | None
    base: dict[str, str]
    """What the profile and the preset add to the environment."""
    answer: Answer | None
    chosen: Answer | None
    """The answer under the preset's filter."""
    failure: str
    programs: list[Path]
    python: PythonFiles | None
    problems: tuple[Problem, ...]


def preset_named(location: Location, name: str) -> TestPreset | None:
    if name and not location.root:
        raise OrttuiError(f"The test preset {name!r} cannot be read: the source tree was not found.")
    return presets_of(location.root).test_preset(name) if name and location.root else None


def _preset_problems(location: Location, preset: TestPreset | None) -> tuple[Problem, ...]:
    if preset and preset.not_followed:
        return (Problem("preset", f"Of the test preset {preset.name}, {some_names(preset.not_followed)} is ignored."),)
    if preset or not (location.root and location.build):
        return ()
    try:
        presets = presets_of(location.root).test_presets_of(location.build.folder)
    except OrttuiError as error:
        return (Problem("preset", str(error), "Its builds and test presets cannot be used."),)
    if names := [
        test_preset.name
        for test_preset in presets
        if test_preset.environment or test_preset.ctest_filter or test_preset.arguments
    ]:
        message = f"This build's test presets ({some_names(names)}) set variables or filters, which are not applied."
        return (Problem("preset", message, f"Use --preset {names[0]}, or `preset` in config.toml."),)
    return ()


def read_sources(location: Location, profile: Profile, options: RunOptions, earlier: Sources | None) -> Sources:
    build, preset = location.build, preset_named(location, options.preset)
    base = dict(preset.environment) if preset else {}
    answer, chosen, failure, programs, python = None, None, "", [], None
    if build:
        base |= profile.test_environment(build.flags, build.binary_folder, {**os.environ, **base})
        try:
            answer = chosen = ask_ctest(build, (), base, earlier.answer if earlier else None)
            if preset and preset.ctest_filter:
                chosen = ask_ctest(build, preset.ctest_filter, base)
        except OrttuiError as error:
            answer, chosen, failure = None, None, str(error)
    if build and not location.executable:
        programs = find_gtest_programs(build.folder, frozenset(build.other_configs))
        python = files_of_build(location.root, profile, build)
    return Sources(preset, base, answer, chosen, failure, programs, python, _preset_problems(location, preset))


def _entries(answer: Answer | None, build: Build, sources: Sources, launchers: Launchers) -> list[Registration]:
    timeout = sources.preset.timeout if sources.preset else None
    entries = registrations(answer, build, sources.base, timeout) if answer else []
    return [Registration(name, launchers.seen_through(launch)) for name, launch in entries]


def _lone_binary(path: Path, entries: list[Registration], base: dict[str, str]) -> Binary:
    """One executable, with its CTest properties if its build registers it."""
    target = path.resolve()
    same = {name for name in {entry.launch.path for entry in entries} if Path(name).resolve() == target}
    for binary in from_registrations(entry for entry in entries if entry.launch.path in same):
        if binary.is_gtest and not (binary.filter or binary.shard):
            return replace(binary, by_case=False, registrations={binary.name: binary.launch})
    return from_program(path, base)


def _custom_commands(sources: Sources, build: Build, key: str) -> tuple[Launch, ...]:
    try:
        commands = [tuple(map(native, split_command(text))) for text in (sources.answer or {}).get(key, ())]
    except ValueError as error:
        raise OrttuiError(
            f"{build.folder / 'CTestCustom.cmake'}: one of its commands cannot be read: {error}"
        ) from error
    return tuple(Launch(words, str(build.folder), tuple(sources.base.items())) for words in commands if words)


def _other_configuration(build: Build, binary: Binary) -> str:
    """By default gtest_discover_tests points each configuration at the program that was linked last."""
    path = Path(binary.path)
    folders = path.relative_to(build.folder).parts[:-1] if path.is_relative_to(build.folder) else ()
    if build.config in folders:
        return ""
    return next((name for name in build.other_configs if name in folders), "")


def _completed(binaries: list[Binary], location: Location, targets: BuildTargets | None) -> list[Binary]:
    """Adds what the disk says of each program."""
    if targets and (build := location.build):
        for binary in binaries:
            binary.libraries += (*targets.files_used_by(binary), *binary.launch.launcher_files)
            if not location.executable and (other := _other_configuration(build, binary)):
                binary.error = (
                    f"CTest runs its {other} program, although {build.config} was asked for. Link it again "
                    f"in {build.config}, or give gtest_discover_tests the option DISCOVERY_MODE PRE_TEST"
                )
    stamps = stamps_of(binaries)
    for binary in binaries:
        binary.stamps = stamps[binary.name]
        binary.built = bool(binary.stamps[0])
        if not binary.package:
            binary.names, binary.places = [binary.name], [("", 0)]
    return binaries


def find_binaries(location: Location, profile: Profile, sources: Sources) -> Catalog:
    """Each program still has just one row."""
    build = location.build
    if build is None:
        lone = [from_program(location.executable, sources.base)] if location.executable else []
        return Catalog(_completed(lone, location, None))
    targets = BuildTargets(build, location.root, profile.not_loaded)
    launchers = Launchers(build, sources.programs, targets.makes)
    entries = _entries(sources.answer, build, sources, launchers)
    if location.executable:
        return Catalog(_completed([_lone_binary(location.executable, entries, sources.base)], location, targets))
    chosen = entries if sources.chosen is sources.answer else _entries(sources.chosen, build, sources, launchers)
    binaries = {binary.name: binary for binary in from_registrations(chosen)}
    uses_ctest = bool(entries or (sources.answer and sources.answer["ignored"]))
    # Outside the folders that use CTest, every gtest program is a test.
    folders = sources.answer["folders"] if sources.answer and uses_ctest else []
    for path in not_registered(sources.programs, entries):
        binary = replace(
            from_program(path, sources.base, binaries), registered=not any(map(path.is_relative_to, folders))
        )
        binaries[binary.name] = binary
    python = python_binaries(sources.python, build, sources.base, binaries) if sources.python else []
    return Catalog(
        _completed([*binaries.values(), *python], location, targets),
        sources.failure or dependency_cycle(chosen),
        _custom_commands(sources, build, "before"),
        _custom_commands(sources, build, "after"),
        sources.problems,
        sources.preset.name if sources.preset and len(chosen) < len(entries) else "",
    )
