"""config.toml: the user's, then the project's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from orttui.detect.profile import PROJECT_FOLDER
from orttui.model.options import RunOptions
from orttui.system.folders import config_folder
from orttui.system.programs import split_command
from orttui.system.toml_file import Kinds, TomlFile

_SECONDS = (int, float)
_COMMAND = (str, list)
_KEYS: Kinds = {
    **dict.fromkeys(("jobs", "retries", "test_output_mb", "run_output_mb", "keep_runs", "keep_output_mb"), int),
    **dict.fromkeys(("split_suites", "allow_xpass", "fail_flaky", "build_on_save"), bool),
    **dict.fromkeys(("theme", "profile", "python", "preset"), str),
    **dict.fromkeys(("launcher", "arguments", "debugger", "editor"), _COMMAND),
    **dict.fromkeys(("environment", "keys"), dict),
    **dict.fromkeys(("labels", "splittable"), list),
    "timeout": _SECONDS,
    "list_timeout": _SECONDS,
}
_MAY_BE_ZERO = ("retries", "timeout")
_RUN_KEYS = set(RunOptions._fields)


class Settings(NamedTuple):
    run: RunOptions = RunOptions()
    list_timeout: float = 30
    keep_runs: int = 50
    keep_output_mb: int = 2048
    build_on_save: bool = False
    theme: str = ""
    profile: str = ""
    python: str = ""
    debugger: tuple[str, ...] = ()
    editor: tuple[str, ...] = ()
    keys: Mapping[str, str] = {}
    places: Mapping[str, str] = {}
    """`file:line` of each setting, for errors that only the screen can find."""


def _value(file: TomlFile, key: str) -> Any:
    value, line = file.data[key], file.line_of(key)
    if _KEYS[key] == _COMMAND:
        if "\0" in "".join(map(str, value)):
            raise file.error(line, f"{key} holds a NUL character, which no program can be given")
        try:
            return tuple(split_command(value)) if isinstance(value, str) else file.strings(file.data, key)
        except ValueError as error:
            raise file.error(line, f"{key} is not a command: {error}") from error
    if isinstance(value, list):
        return file.strings(file.data, key)
    if isinstance(value, dict):
        file.check(value, dict.fromkeys(value, (str, int)), line)
        for name, text in value.items():
            if not name or "=" in name or "\0" in f"{name}{text}":
                raise file.error(file.line_of(name, line), f"{name!r} is not a valid name")
        return {name: str(text) for name, text in value.items()}
    if type(value) in _SECONDS and not (value > 0 or (value == 0 and key in _MAY_BE_ZERO)):
        raise file.error(line, f"{key} must be {'0 or more' if key in _MAY_BE_ZERO else 'more than 0'}")
    return value


def _extend(settings: Settings, file: TomlFile) -> Settings:
    file.check(file.data, _KEYS)
    values = {key: _value(file, key) for key in file.data}
    named = [*values, *values.get("keys", {})]
    values["places"] = {**settings.places, **{key: f"{file.path}:{file.line_of(key)}" for key in named}}
    values["keys"] = {**settings.keys, **values.get("keys", {})}
    values["environment"] = {**settings.run.environment, **values.get("environment", {})}
    run = {key: values.pop(key) for key in _RUN_KEYS & values.keys()}
    return settings._replace(run=settings.run._replace(**run), **values)


def load_settings(root: Path | None) -> Settings:
    settings = Settings()
    for folder in (config_folder(), *([root / PROJECT_FOLDER] if root else [])):
        if (folder / "config.toml").exists():
            settings = _extend(settings, TomlFile(folder / "config.toml"))
    return settings
