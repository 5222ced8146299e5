"""config.toml: the user's, then the project's."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from orttui.detect.profile import PROJECT_FOLDER
from orttui.model.options import RunOptions
from orttui.system.folders import config_folder
from orttui.system.programs import split_command
from orttui.system.toml_file import Table, Texts, TomlFile

_Count = Annotated[int, msgspec.Meta(gt=0)]


class _Config(Table):
    """A key that a file leaves out keeps its earlier value."""

    build: bool | None = None
    jobs: _Count | None = None
    timeout: Annotated[float, msgspec.Meta(ge=0)] | None = None
    retries: Annotated[int, msgspec.Meta(ge=0)] | None = None
    launcher: Texts | None = None
    arguments: Texts | None = None
    environment: dict[str, str | int] = {}
    preset: str | None = None
    labels: tuple[str, ...] | None = None
    batch: bool | None = None
    split_suites: bool | None = None
    splittable: tuple[str, ...] | None = None
    allow_xpass: bool | None = None
    fail_flaky: bool | None = None
    require_provider: tuple[str, ...] | None = None
    test_output_mb: _Count | None = None
    run_output_mb: _Count | None = None
    list_timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None
    keep_runs: _Count | None = None
    keep_output_mb: _Count | None = None
    build_on_save: bool | None = None
    theme: str | None = None
    profile: str | None = None
    python: str | None = None
    debugger: Texts | None = None
    editor: Texts | None = None
    keys: dict[str, str | int] = {}


class Settings(NamedTuple):
    """The settings in force."""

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


def _command(file: TomlFile, key: str, value: Texts) -> tuple[str, ...]:
    if "\0" in "".join(value):
        raise file.error(file.line_of(key), f"{key} holds a NUL character, which no program can be given")
    try:
        return tuple(split_command(value)) if isinstance(value, str) else value
    except ValueError as error:
        raise file.error(file.line_of(key), f"{key} is not a command: {error}") from error


def _named_texts(file: TomlFile, key: str, table: Mapping[str, str | int]) -> dict[str, str]:
    for name, text in table.items():
        if not name or "=" in name or "\0" in f"{name}{text}":
            raise file.error(file.line_of(name, file.line_of(key)), f"{name!r} is not a valid name")
    return {name: str(text) for name, text in table.items()}


def _extend(settings: Settings, file: TomlFile) -> Settings:
    config = file.read(_Config)
    values: dict[str, Any] = {key: getattr(config, key) for key in file.data}
    for key in values.keys() & {"launcher", "arguments", "debugger", "editor"}:
        values[key] = _command(file, key, values[key])
    places = {key: f"{file.path}:{file.line_of(key)}" for key in (*values, *config.keys)}
    values["places"] = {**settings.places, **places}
    values["keys"] = {**settings.keys, **_named_texts(file, "keys", config.keys)}
    values["environment"] = {**settings.run.environment, **_named_texts(file, "environment", config.environment)}
    run = {key: values.pop(key) for key in values.keys() & set(RunOptions._fields)}
    return settings._replace(run=settings.run._replace(**run), **values)


def load_settings(root: Path | None) -> Settings:
    settings = Settings()
    for folder in (config_folder(), *([root / PROJECT_FOLDER] if root else [])):
        if (folder / "config.toml").exists():
            settings = _extend(settings, TomlFile(folder / "config.toml"))
    return settings
