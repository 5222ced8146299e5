"""Commands that declare targets and say how they are compiled."""

import re
from collections.abc import Callable

from orttui.condition.value import Item, flatten, spread, texts
from orttui.source.cmake.commands.variables import positional
from orttui.source.cmake.found import Target
from orttui.source.cmake.generator import resolved
from orttui.source.cmake.state import CMakeState

Handler = Callable[[CMakeState, list[Item]], None]
_KINDS = frozenset({"STATIC", "SHARED", "MODULE", "OBJECT", "INTERFACE", "UNKNOWN", "ALIAS"})
_NOISE = frozenset({"WIN32", "MACOSX_BUNDLE", "EXCLUDE_FROM_ALL", "IMPORTED", "GLOBAL", "SYSTEM", "BEFORE", "AFTER"})
_SCOPES = {"PRIVATE": ("",), "PUBLIC": ("", "INTERFACE_"), "INTERFACE": ("INTERFACE_",)}
_MACRO_NAME = re.compile(r"(?:^|[\s:,;])(?:[-/]D)?([A-Za-z_]\w*)")


def prepared(cmake: CMakeState, name: str, words: list[Item], target: str = "") -> list[Item]:
    """A property's items as they are stored: generator expressions resolved, and paths absolute."""
    items = resolved(cmake, tuple(spread(flatten(words))) if name.endswith("SOURCES") else flatten(words))
    if name.endswith("COMPILE_DEFINITIONS"):
        cmake.found.macro_names.update(found for text, _ in words for found in _MACRO_NAME.findall(text))
        return [(re.sub(r"^[-/]D", "", text), guard) for text, guard in items]
    if name.endswith(("SOURCES", "INCLUDE_DIRECTORIES")):
        paths = [(text if text.startswith("$<") else cmake.path(text), guard) for text, guard in items]
        if name.endswith("SOURCES") and target in cmake.found.targets:
            cmake.found.targets[target].written |= {path[0]: item[0] for path, item in zip(paths, items, strict=True)}
        return paths
    return items


def declare(cmake: CMakeState, name: str, kind: str, sources: list[Item]) -> None:
    if name not in cmake.found.targets or not cmake.in_untaken_branch:
        written = cmake.found.targets[name].written if name in cmake.found.targets else {}
        cmake.found.targets[name] = Target(cmake.folder, kind, cmake.site, written)
    cmake.set_property(("TARGET", name), [(name, None)])
    if kind == "ALIAS":
        cmake.set_property(("TARGET", name, "INTERFACE_LINK_LIBRARIES"), sources)
        return
    cmake.set_property(("TARGET", name, "SOURCES"), prepared(cmake, "SOURCES", sources, name))
    options = cmake.get_property("DIRECTORY", cmake.folder, "COMPILE_OPTIONS").items
    cmake.set_property(("TARGET", name, "COMPILE_OPTIONS"), options)


def _add_target(default: str) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        (name,), rest = positional(words, 1)
        kind = next((text for text in texts(rest[:3]) if text in _KINDS), default)
        sources = [word for word in rest if word[0] not in _KINDS and word[0] not in _NOISE]
        declare(cmake, name, kind, [] if default == "CUSTOM" else sources)

    return handle


def _target_property(name: str) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        (target,), rest = positional(words, 1)
        prefixes = _SCOPES["PUBLIC"]
        by_prefix: dict[str, list[Item]] = {}
        for word in flatten(rest):
            if word[0] in _SCOPES:
                prefixes = _SCOPES[word[0]]
            elif word[0] not in _NOISE and (name != "COMPILE_OPTIONS" or "D" in word[0]):
                for prefix in prefixes:
                    by_prefix.setdefault(prefix, []).append(word)
        for prefix, found in by_prefix.items():
            if items := prepared(cmake, name, found, target):
                cmake.set_property(("TARGET", target, prefix + name), items, append=True)

    return handle


def _add_dependencies(cmake: CMakeState, words: list[Item]) -> None:
    (target,), rest = positional(words, 1)
    cmake.set_property(("TARGET", target, "MANUALLY_ADDED_DEPENDENCIES"), rest, append=True)


def _folder_property(name: str) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        items = prepared(cmake, name, [word for word in words if word[0] not in _NOISE])
        cmake.set_property(("DIRECTORY", cmake.folder, name), items, append=True)

    return handle


def _defines_among(words: list[Item]) -> list[Item]:
    return [
        (part, guard)
        for text, guard in flatten(words)
        for part in re.split(r"\s+(?=[-/])", text.strip())
        if part[:1] not in "-/" or part[1:2] == "D"
    ]


def _add_definitions(cmake: CMakeState, words: list[Item]) -> None:
    _folder_property("COMPILE_DEFINITIONS")(cmake, _defines_among(words))


def _remove_definitions(cmake: CMakeState, words: list[Item]) -> None:
    key = ("DIRECTORY", cmake.folder, "COMPILE_DEFINITIONS")
    gone = texts(prepared(cmake, key[2], _defines_among(words)))
    cmake.set_property(key, [item for item in cmake.get_property(*key).items if item[0] not in gone])


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("add_executable", "cuda_add_executable", "hip_add_executable"), _add_target("EXECUTABLE")),
    **dict.fromkeys(("add_library", "cuda_add_library", "hip_add_library"), _add_target("STATIC")),
    "add_custom_target": _add_target("CUSTOM"),
    "target_sources": _target_property("SOURCES"),
    "target_compile_definitions": _target_property("COMPILE_DEFINITIONS"),
    "target_compile_options": _target_property("COMPILE_OPTIONS"),
    "target_include_directories": _target_property("INCLUDE_DIRECTORIES"),
    "target_link_libraries": _target_property("LINK_LIBRARIES"),
    "add_dependencies": _add_dependencies,
    "add_compile_definitions": _folder_property("COMPILE_DEFINITIONS"),
    "add_compile_options": _folder_property("COMPILE_OPTIONS"),
    "include_directories": _folder_property("INCLUDE_DIRECTORIES"),
    "add_definitions": _add_definitions,
    "remove_definitions": _remove_definitions,
}
