"""Turns CTest's registrations, or the programs in a folder, into test binaries."""

import re
from dataclasses import replace
from pathlib import Path

from orttui.catalog.ctest import Registration, registrations
from orttui.catalog.executables import find_gtest_programs, links_gtest
from orttui.detect.build import Build
from orttui.model.binary import Binary, Launch
from orttui.model.errors import OrttuiError
from orttui.system.programs import head_of, is_executable, program_stamps

# orttui decides these itself.
_OWN_FLAGS = re.compile(
    r"--?gtest_(filter|output|color|brief|repeat|print_time|fail_fast|also_run_disabled_tests|random_seed)(=|$)"
)
# What gtest_discover_tests and gtest_add_tests register: one case, or one case with its parameters.
_ONE_CASE = re.compile(r"(\*/)?[^*?:.\-]+(/\*)?\.[^*?:\-]+(/\*)?")
_NOT_BUILT = re.compile(r"_NOT_BUILT(-\w+)?$")


def _split_filter(launch: Launch) -> tuple[Launch, str]:
    given = [word.partition("=")[2] for word in launch.command if word.startswith("--gtest_filter=")]
    text = given[-1] if given else dict(launch.environment).get("GTEST_FILTER") or ""
    command = tuple(word for word in launch.command if not _OWN_FLAGS.match(word))
    # gtest_discover_tests adds this pattern to see skips, which orttui reads itself.
    return replace(launch, command=command, skip_patterns=()), text


def _judged_by_ctest(launch: Launch) -> bool:
    return launch.disabled or launch.will_fail or bool(launch.pass_patterns)


def _unique(name: str, taken: dict[str, Binary]) -> str:
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}#{number}"
    return candidate


def _from_registrations(entries: list[Registration]) -> list[Binary]:
    binaries: dict[str, Binary] = {}
    by_command: dict[tuple[str, ...], list[Binary]] = {}
    is_gtest: dict[str, bool] = {}
    shared: dict[Launch, Launch] = {}
    cases = []

    def add(name: str, launch: Launch, *, gtest: bool, text: str = "") -> Binary:
        binary = Binary(_unique(name, binaries), launch, text, is_gtest=gtest)
        binaries[binary.name] = binary
        return binary

    for name, registered in entries:
        path = registered.command[0]
        if path not in is_gtest:
            is_gtest[path] = not is_executable(Path(path)) or links_gtest(Path(path))
        launch, text = _split_filter(registered)
        if not is_gtest[path]:
            add(name, registered, gtest=False)
        elif _ONE_CASE.fullmatch(text) and ("." in name or "/" in name):
            cases.append((text, shared.setdefault(launch, launch)))
        elif _judged_by_ctest(launch):
            add(name, registered, gtest=False)
        else:
            add(_NOT_BUILT.sub("", name), launch, gtest=True, text=text)

    whole = {(one.launch.command, one.launch.environment): one for one in binaries.values() if not one.filter}
    for text, launch in cases:
        group = by_command.setdefault(launch.command, [])
        # A case registered twice, say with another environment, runs twice.
        home = whole.get((launch.command, launch.environment)) or next(
            (one for one in group if text not in one.case_launches), None
        )
        if home is None:
            plain = Launch(launch.command, launch.folder, launch.environment, launch.timeout)
            home = add(Path(launch.command[0]).name.removesuffix(".exe"), plain, gtest=True)
            group.append(home)
        home.case_launches[text] = launch
    return list(binaries.values())


def _unregistered(path: Path, taken: dict[str, Binary]) -> Binary:
    name = _unique(path.name.removesuffix(".exe"), taken)
    taken[name] = Binary(name, Launch((str(path),), str(path.parent)), is_gtest=True)
    return taken[name]


def _stamped(binaries: list[Binary]) -> list[Binary]:
    stamps = program_stamps(binary.path for binary in binaries)
    for binary in binaries:
        binary.stamps = stamps[binary.path]
        binary.built = bool(binary.stamps[0])
        binary.names, binary.places = [binary.name], [("", 0)]
    return binaries


def find_binaries(build: Build) -> tuple[list[Binary], str]:
    """The build's test binaries, not yet listed, and why CTest failed if it did."""
    try:
        entries, failure = registrations(build), ""
    except OrttuiError as error:
        entries, failure = [], str(error)
    if entries:
        return _stamped(_from_registrations(entries)), ""
    others = frozenset(build.flags.get("CMAKE_CONFIGURATION_TYPES", "").split(";")) - {build.config}
    taken: dict[str, Binary] = {}
    return _stamped([_unregistered(path, taken) for path in find_gtest_programs(build.folder, others)]), failure


def lone_binary(path: Path, build: Build | None) -> Binary:
    """One executable, with its CTest properties if its build registers it."""
    for binary in find_binaries(build)[0] if build else []:
        if binary.is_gtest and not binary.filter and Path(binary.path).resolve() == path.resolve():
            return binary
    # A wrapper script can't be recognised, but the user asked for it by name.
    if path.exists() and not links_gtest(path) and not head_of(path).startswith(b"#!"):
        raise OrttuiError(f"{path}: this program does not link GoogleTest.")
    return _stamped([_unregistered(path, {})])[0]
