"""The build folders that CMake presets name."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from orttui.model.errors import OrttuiError
from orttui.system.files import read_text

Presets = dict[str, dict[str, Any]]


def _collect(path: Path, presets: Presets, seen: set[Path]) -> None:
    if path in seen or not path.is_file():
        return
    seen.add(path)
    document = json.loads(read_text(path))
    for included in document.get("include", []):
        _collect((path.parent / included).resolve(), presets, seen)
    for preset in document.get("configurePresets", []):
        presets[preset["name"]] = {**preset, "fileDir": str(path.parent)}


def _lineage(name: str, presets: Presets, below: tuple[str, ...] = ()) -> list[dict[str, Any]]:
    if name in below or name not in presets:
        return []
    parents = presets[name].get("inherits", [])
    parents = [parents] if isinstance(parents, str) else parents
    return [presets[name], *(one for parent in parents for one in _lineage(parent, presets, (*below, name)))]


def _folder_of(name: str, presets: Presets, source: Path) -> Path | None:
    import platform

    fields: dict[str, Any] = {}
    environment = dict(os.environ)
    for preset in reversed(_lineage(name, presets)):
        fields |= preset
        environment |= preset.get("environment", {})
    macros = {
        "sourceDir": str(source),
        "sourceParentDir": str(source.parent),
        "sourceDirName": source.name,
        "presetName": name,
        "generator": fields.get("generator", ""),
        "hostSystemName": platform.system(),
        "fileDir": fields["fileDir"],
        "dollar": "$",
    }
    tables = {"": macros, "env": environment, "penv": dict(os.environ)}
    text = fields.get("binaryDir", "")
    for _ in range(4):  # a variable's value may hold macros too
        text = re.sub(r"\$(env|penv|)\{(\w+)\}", lambda found: tables[found[1]].get(found[2]) or "", text)
    return (source / text).resolve() if text else None


def preset_folders(source: Path) -> list[Path]:
    presets: Presets = {}
    folders = []
    # Presets are only one way to find builds, and CMake itself reports a broken file.
    with contextlib.suppress(OrttuiError, ValueError, TypeError, KeyError, AttributeError):
        for name in ("CMakePresets.json", "CMakeUserPresets.json"):
            _collect(source / name, presets, set())
    for name in presets:
        with contextlib.suppress(ValueError, TypeError):
            folders.append(_folder_of(name, presets, source))
    return [folder for folder in folders if folder]
