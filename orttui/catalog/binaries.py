"""Turns CTest's registrations, or the programs in a folder, into test binaries."""

import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from orttui.catalog.ctest import Registration
from orttui.catalog.environment import is_replaced, steers_gtest
from orttui.catalog.executables import links_gtest
from orttui.catalog.gtest_flags import GtestFlags, read_flags
from orttui.model.binary import Binary, Launch
from orttui.model.names import is_disabled
from orttui.system.programs import is_executable

# What gtest_discover_tests and gtest_add_tests register: one case, or one case with its parameters.
_ONE_CASE = re.compile(r"(\*/)?[^*?:.\-]+(/\*)?\.[^*?:\-]+(/\*)?")
_NOT_BUILT = re.compile(r"_NOT_BUILT(-\w+)?$")
# Both add this pattern to see skips, which orttui reads itself.
_GTEST_SKIP = r"\[  SKIPPED \]"


def unique_name(name: str, taken: Container[str]) -> str:
    number, candidate = 1, name
    while candidate in taken:
        number += 1
        candidate = f"{name}#{number}"
    return candidate


def _program_name(path: str) -> str:
    return Path(path).name.removesuffix(".exe")


def _followed(registered: Launch, flags: GtestFlags) -> Launch:
    """The launch without what orttui does itself when it follows a program case by case."""
    command, seed = flags.others, flags.values.get("random_seed")
    if seed and "random_seed" not in read_flags(command).values:
        command += (f"--gtest_random_seed={seed}",)  # or the run's seed, which is a flag, would override the variable
    return registered._replace(
        command=command,
        environment=tuple(pair for pair in registered.environment if not is_replaced(pair[0])),
        skip_patterns=tuple(pattern for pattern in registered.skip_patterns if pattern != _GTEST_SKIP),
        run_disabled=flags.run_disabled,
        repeat=flags.repeat,
    )


def _shard(flags: GtestFlags) -> tuple[int, int] | None:
    index, total = (flags.values.get(name, "") for name in ("shard_index", "total_shards"))
    return (int(index), int(total)) if index.isdecimal() and total.isdecimal() and int(index) < int(total) else None


def matters_without_tests(launch: Launch) -> bool:
    """Whether CTest can make more of it than a pass even if it runs no case."""
    return launch.overrides_status or bool(launch.fail_patterns or launch.required_files or launch.refusal)


def _why_whole(launch: Launch, flags: GtestFlags, *, one_case: bool) -> str:
    sharded = "total_shards" in flags.values or "shard_index" in flags.values
    if flags.unfollowable:
        return f"it is registered with {flags.unfollowable}"
    if sharded and (one_case or launch.judges_process or not _shard(flags)):
        return "CTest judges it as a shard"
    if launch.judges_process and flags.shortens_output:
        return "its gtest flags cut short what CTest judges it by"
    if one_case and is_disabled(flags.values["filter"]) and not (launch.run_disabled or launch.disabled):
        return "CTest judges a process that runs no test" if matters_without_tests(launch) else ""
    if one_case:
        several = launch.judges_process and "*" in flags.values["filter"]
        return "CTest judges all its parameters together" if several else ""
    if launch.disabled:
        return "CTest has it as DISABLED"
    if launch.overrides_status:
        return f"CTest judges it by {'WILL_FAIL' if launch.will_fail else 'PASS_REGULAR_EXPRESSION'}"
    return ""


def _is_covered(case: Launch, text: str, whole: Launch) -> bool:
    """Whether the registration of the whole program runs this case in the same way."""
    if case.disabled and is_disabled(text):
        return True
    run_disabled = case.run_disabled if is_disabled(text) else whole.run_disabled
    same = case._replace(labels=whole.labels, timeout=whole.timeout, run_disabled=run_disabled) == whole
    return same and not whole.judges_process


class _Grouping:
    """One binary for each registration, but one for all that are single cases of the same command."""

    def __init__(self) -> None:
        self.binaries: dict[str, Binary] = {}
        self._is_gtest: dict[str, bool] = {}
        self._cases: list[tuple[Registration, str, Launch]] = []
        self._known_as: dict[str, str] = {}

    def _add(self, binary: Binary) -> Binary:
        binary.name = unique_name(binary.name, self.binaries)
        self.binaries[binary.name] = binary
        return binary

    def take(self, entry: Registration) -> None:
        name, registered = entry
        path = registered.path
        if path not in self._is_gtest:
            # A missing program may be a gtest, unless a fixture is to make it: then it can only run whole.
            built = is_executable(Path(path))
            self._is_gtest[path] = links_gtest(Path(path)) if built else not registered.requires
        if not self._is_gtest[path]:
            self._add(Binary(name, registered))
            return
        flags = read_flags(registered.command, dict(registered.environment))
        launch, text = _followed(registered, flags), flags.values.get("filter", "")
        one_case = bool(_ONE_CASE.fullmatch(text)) and ("." in name or "/" in name)
        if note := _why_whole(launch, flags, one_case=one_case):
            self._add(Binary(name, registered, note=note))
        elif one_case:
            if launch.judges_process:
                launch = launch._replace(case=text, skip_patterns=registered.skip_patterns)
            self._cases.append((entry, text, launch))
            self._known_as[name] = _program_name(path) if "*" in text else text
        else:
            binary = Binary(_NOT_BUILT.sub("", name), launch, text, _shard(flags), is_gtest=True)
            self._add(binary).registrations[name] = registered

    def _with_known_depends(self, launch: Launch) -> Launch:
        if not launch.depends:
            return launch
        return launch._replace(depends=frozenset(self._known_as.get(name, name) for name in launch.depends))

    def finish(self) -> list[Binary]:
        for binary in self.binaries.values():
            binary.launch = self._with_known_depends(binary.launch)
        whole = {
            binary.launch.command: binary
            for binary in self.binaries.values()
            if binary.is_gtest and not (binary.filter or binary.shard)
        }
        shared: dict[Launch, Launch] = {}
        by_command: dict[tuple[str, ...], list[Binary]] = {}
        for entry, text, given in self._cases:
            launch = self._with_known_depends(given)
            home = whole.get(launch.command)
            if home and _is_covered(launch, text, home.launch):
                if launch.disabled:
                    continue
                launch = launch._replace(labels=launch.labels | home.launch.labels)
            else:
                # A case registered twice, say with another environment, runs twice.
                group = by_command.setdefault(launch.command, [])
                home = next((binary for binary in group if text not in binary.case_launches), None)
                if home is None:
                    plain = Launch(launch.command, launch.folder, launch.environment, launch.timeout)
                    plain = plain._replace(program=launch.program, launcher_files=launch.launcher_files)
                    home = self._add(Binary(_program_name(launch.path), plain, by_case=True, is_gtest=True))
                    group.append(home)
                home.registrations[entry.name] = entry.launch
            home.case_launches[text] = shared.setdefault(launch, launch)
        return list(self.binaries.values())


def from_registrations(entries: Iterable[Registration]) -> list[Binary]:
    grouping = _Grouping()
    for entry in entries:
        grouping.take(entry)
    return grouping.finish()


def from_program(path: Path, base: Mapping[str, str], taken: Container[str] = ()) -> Binary:
    launch = Launch((str(path),), str(path.parent), tuple(pair for pair in base.items() if not steers_gtest(pair[0])))
    name = unique_name(_program_name(str(path)), taken)
    return Binary(name, launch, registrations={name: launch}, is_gtest=True)


def not_registered(programs: list[Path], entries: list[Registration]) -> list[Path]:
    """A program counts as registered also where a wrapper, an emulator or a shell is given its name."""
    direct = {entry.launch.path for entry in entries}
    programs = [path for path in programs if path.as_posix() not in direct]
    if not programs:
        return []
    targets = {Path(path).resolve() for path in direct}
    words = {word for entry in entries for word in entry.launch.command[1:] if "gtest_" not in word[:8]}
    named = {name for word in words for name in re.split(r"""[\s/\\=;'"]""", word)}
    return [path for path in programs if path.name not in named and path.resolve() not in targets]
