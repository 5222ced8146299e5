"""CMake presets: the build folders that they name, and what their test presets ask of CTest."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from orttui.condition.regex import regex_for
from orttui.model.errors import OrttuiError, near_matches
from orttui.system.files import read_text

Fields = dict[str, Any]

_FILES = ("CMakePresets.json", "CMakeUserPresets.json")
_MACRO = re.compile(r"\$(env|penv|)\{([^}]*)\}")
# Every other object is inherited whole.
_MERGED = ("environment", "filter", "include", "exclude", "execution")
_FILTER_FLAGS = {
    "include.name": "-R",
    "include.label": "-L",
    "exclude.name": "-E",
    "exclude.label": "-LE",
    "exclude.fixtures.any": "-FA",
    "exclude.fixtures.setup": "-FS",
    "exclude.fixtures.cleanup": "-FC",
}
_NOT_FOLLOWED = ("stopOnFailure", "enableFailover", "resourceSpecFile", "testLoad", "showOnly", "scheduleRandom")


class TestPreset(NamedTuple):
    """A CMake test preset, with all that it inherits."""

    name: str
    file: Path
    configure_preset: str
    folder: Path | None
    config: str = ""
    environment: Mapping[str, str] = {}
    ctest_filter: tuple[str, ...] = ()
    """Its filter, as flags of ctest."""
    arguments: tuple[str, ...] = ()
    jobs: int | None = None
    timeout: float | None = None
    retries: int = 0
    until_failure: int = 0
    not_followed: tuple[str, ...] = ()


@contextlib.contextmanager
def _blaming(what: object) -> Iterator[None]:
    """Any JSON can stand anywhere in a presets file, and each misfit is that file's fault."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise OrttuiError(f"{what}:{error.lineno}: this is not valid JSON: {error.msg}.") from error
    except KeyError as error:
        raise OrttuiError(f"{what}: {error} is missing.") from error
    except LookupError as error:
        raise OrttuiError(f"{what}: {error}.") from error
    except RecursionError as error:
        raise OrttuiError(f"{what}: it refers to itself, or is nested too deeply.") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise OrttuiError(f"{what}: it does not have the form that CMake asks for ({error}).") from error


def _overlaid(parent: Fields, child: Fields) -> Fields:
    both = [key for key in _MERGED if isinstance(parent.get(key), dict) and isinstance(child.get(key), dict)]
    return parent | child | {key: _overlaid(parent[key], child[key]) for key in both}


def _at(fields: Fields, path: str) -> Any:
    first, _, rest = path.partition(".")
    return _at(fields.get(first) or {}, rest) if rest else fields.get(first)


@dataclass
class _Macros:
    """Expands the macros of one preset."""

    source: Path
    file: Path
    preset: Fields = field(default_factory=dict)

    def expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        return _MACRO.sub(lambda found: self._value(found[1], found[2], within), text)

    def _value(self, kind: str, name: str, within: tuple[str, ...]) -> str:
        if kind:
            own = self.preset.get("environment", {}).get(name) if kind == "env" and name not in within else None
            return os.environ.get(name, "") if own is None else self.expand(own, (*within, name))
        values: dict[str, str] = {
            "sourceDir": self.source.as_posix(),
            "sourceParentDir": self.source.parent.as_posix(),
            "sourceDirName": self.source.name,
            "presetName": self.preset.get("name", ""),
            "generator": self.preset.get("generator", ""),
            "hostSystemName": os.uname().sysname if hasattr(os, "uname") else "Windows",
            "fileDir": self.file.parent.as_posix(),
            "dollar": "$",
            "pathListSep": os.pathsep,
        }
        if name not in values:
            raise ValueError(f"there is no macro ${{{name}}}")
        return values[name]

    def holds(self, condition: Any) -> bool:
        if not isinstance(condition, dict):
            return condition is not False
        kind = condition["type"]
        if kind in ("equals", "notEquals"):
            found = self.expand(condition["lhs"]) == self.expand(condition["rhs"])
        elif kind in ("inList", "notInList"):
            found = self.expand(condition["string"]) in map(self.expand, condition["list"])
        elif kind in ("matches", "notMatches"):
            found = bool(regex_for(self.expand(condition["regex"]), "").search(self.expand(condition["string"])))
        elif kind in ("anyOf", "allOf"):
            found = (any if kind == "anyOf" else all)(map(self.holds, condition["conditions"]))
        else:
            found = self.holds(condition["condition" if kind == "not" else "value"])
        return found != bool(kind.startswith("not"))


class Presets:
    """All that the presets files of one source folder hold. A broken file raises an error that names it."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self._presets: dict[str, dict[str, Fields]] = {"configurePresets": {}, "testPresets": {}}
        self._read: set[Path] = set()
        for path in (source / name for name in _FILES):
            if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises without permission
                self._collect(path)

    def _collect(self, path: Path) -> None:
        if path in self._read:
            return
        self._read.add(path)
        with _blaming(path):
            document = json.loads(read_text(path))
            for text in document.get("include", []):
                included = (path.parent / _Macros(self.source, path).expand(text)).resolve()
                if not included.is_file():
                    raise OrttuiError(f"{path}: it includes {included}, which does not exist.")
                self._collect(included)
            for kind, presets in self._presets.items():
                presets |= {str(preset["name"]): {**preset, "$file": path} for preset in document.get(kind, [])}

    def _inherited(self, kind: str, name: str, known: dict[str, Fields] | None = None) -> Fields:
        known = {} if known is None else known
        if name not in self._presets[kind]:
            raise LookupError(f"{kind} has no preset {name!r}")
        if name not in known:
            own = self._presets[kind][name]
            parents = own.get("inherits", [])
            fields: Fields = {}
            for parent in reversed([parents] if isinstance(parents, str) else parents):
                fields = _overlaid(fields, self._inherited(kind, parent, known))
            known[name] = _overlaid(fields, own)
        return known[name]

    def _folder(self, name: str) -> Path | None:
        fields = self._inherited("configurePresets", name)
        text = _Macros(self.source, fields["$file"], fields).expand(fields.get("binaryDir", ""))
        return (self.source / text).resolve() if text else None

    def _folders(self) -> dict[str, Path | None]:
        found = {}
        for name, own in self._presets["configurePresets"].items():
            with _blaming(f"{own['$file']}: the preset {name}"):
                found[name] = self._folder(name)
        return found

    def folders(self) -> list[Path]:
        return [folder for folder in self._folders().values() if folder]

    @property
    def test_names(self) -> list[str]:
        return [name for name, own in self._presets["testPresets"].items() if not own.get("hidden")]

    def test_preset(self, name: str) -> TestPreset:
        if name not in self.test_names:
            known = f"It has: {', '.join(self.test_names[:20])}." if self.test_names else "It has none."
            where = min(self._read, default=self.source)
            raise OrttuiError(f"{where} has no test preset {name!r}.{near_matches(name, self.test_names)} {known}")
        with _blaming(f"{self._presets['testPresets'][name]['$file']}: the test preset {name}"):
            return self._test_preset(self._inherited("testPresets", name))

    def _test_preset(self, fields: Fields) -> TestPreset:
        name, file = fields["name"], fields["$file"]
        configure = self._inherited("configurePresets", fields["configurePreset"])
        inherited = configure.get("environment", {}) if fields.get("inheritConfigureEnvironment", True) else {}
        variables = inherited | fields.get("environment", {})
        context = {"name": name, "environment": variables, "generator": configure.get("generator", "")}
        macros = _Macros(self.source, file, context)
        if not macros.holds(fields.get("condition")):
            raise OrttuiError(f"{file}: the condition of the test preset {name} does not hold on this machine.")
        environment = {key: macros.expand(text, (key,)) for key, text in variables.items() if text is not None}
        execution = fields.get("execution", {})
        mode, times = _at(execution, "repeat.mode"), int(_at(execution, "repeat.count") or 1)
        not_followed = [key for key in _NOT_FOLLOWED if execution.get(key)]
        if mode == "after-timeout":
            not_followed.append("repeat after-timeout")
        preset = TestPreset(
            name,
            file,
            fields["configurePreset"],
            self._folder(fields["configurePreset"]),
            str(fields.get("configuration", "")),
            environment,
            _ctest_filter(fields.get("filter", {}), macros),
            tuple(map(macros.expand, execution.get("testPassthroughArguments", ()))),
            jobs=max(0, int(execution.get("jobs") or 0)) or None,
            timeout=float(execution.get("timeout") or 0) or None,
            retries=times - 1 if mode == "until-pass" else 0,
            until_failure=times if mode == "until-fail" else 0,
            not_followed=tuple(not_followed),
        )
        words = (*environment, *environment.values(), *preset.ctest_filter, *preset.arguments)
        if "\0" in "".join(words) or any(not key or "=" in key for key in environment):
            raise ValueError("it holds a variable or an argument that no program can be given")
        return preset

    def test_presets_of(self, folder: Path) -> list[TestPreset]:
        """Those that can be used for this build folder."""
        here = {name for name, place in self._folders().items() if place == folder}
        found = []
        for name in self.test_names if here else ():
            with contextlib.suppress(OrttuiError):
                found.append(self.test_preset(name))
        return [preset for preset in found if preset.configure_preset in here]


def _ctest_filter(table: Fields, macros: _Macros) -> tuple[str, ...]:
    words = []
    for path, flag in _FILTER_FLAGS.items():
        if pattern := macros.expand(_at(table, path) or ""):
            regex_for(pattern, "")
            words += [flag, pattern]
    index = _at(table, "include.index")
    if isinstance(index, dict):
        numbers = [*(index.get(key, "") for key in ("start", "end", "stride")), *index.get("specificTests", ())]
        words += ["-I", ",".join(map(str, numbers))]
    elif index:
        words += ["-I", str(macros.source / macros.expand(index))]
    if _at(table, "include.useUnion"):
        words += ["-U", "ON"]
    return tuple(words)


def presets_of(root: Path) -> Presets:
    """ORT keeps its CMake files, these among them, in `cmake/`."""
    places = (folder for folder in (root, root / "cmake") for name in _FILES if os.path.isfile(folder / name))  # noqa: PTH113
    return Presets(next(places, root))


def preset_folders(source: Path) -> list[Path]:
    """Presets are only one way to find builds, so a broken file is left for `presets_trouble` to name."""
    try:
        return Presets(source).folders()
    except OrttuiError:
        return []


def presets_trouble(root: Path | None) -> str:
    try:
        if root:
            presets_of(root).folders()
    except OrttuiError as error:
        return str(error)
    return ""
