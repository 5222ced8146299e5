"""Commands that set and get properties of targets, tests, sources, folders and the project."""

from collections.abc import Callable

from orttui.condition.guard import Guard, both
from orttui.condition.value import Item, Value, opaque, spread, texts, unknowable
from orttui.source.cmake.commands.targets import prepared
from orttui.source.cmake.commands.variables import positional, sections
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.store import CACHE

Handler = Callable[[CMakeState, list[Item]], None]
CASES_OF = "the cases of"
_BUILT_IN = ("CMAKE_", "GENERATOR_", "ENABLED_", "IN_TRY_", "PACKAGES_", "TARGET_SUPPORTS_")


def _key(cmake: CMakeState, kind: str, owner: str, name: str) -> tuple[str, ...]:
    if kind == "TEST":
        return kind, owner.removeprefix(opaque(CASES_OF)), cmake.folder, name
    return kind, cmake.path(owner) if kind in ("SOURCE", "DIRECTORY") else owner, name


def _put(cmake: CMakeState, kind: str, owners: list[Item], name: str, values: list[Item], how: str = "") -> None:
    for owner, guard in spread(owners) or [("", None)]:
        if guard is None or guard.state:
            _put_one(cmake, _key(cmake, kind, owner, name), guard, values, how)


def _put_one(cmake: CMakeState, key: tuple[str, ...], guard: Guard | None, values: list[Item], how: str) -> None:
    items = [(text, both(guard, own)) for text, own in values]
    if key[0] == "CACHE":
        if key[-1] == "VALUE":
            cmake.assign(key[1], Value(tuple(items), True), CACHE)
        return
    if key[0] in ("TARGET", "SOURCE", "DIRECTORY"):
        items = prepared(cmake, key[-1], items, key[1])
    if how == "APPEND_STRING":
        items = [(cmake.get_property(*key).text + "".join(texts(items)), None)]
    cmake.set_property(key, items, append=how == "APPEND")


def _set_property(cmake: CMakeState, words: list[Item]) -> None:
    (kind,), rest = positional(words, 1)
    found = sections(rest, {"APPEND", "APPEND_STRING", "PROPERTY"})
    (name,), values = positional(found.get("PROPERTY", []), 1)
    how = next((word for word in ("APPEND", "APPEND_STRING") if word in found), "")
    _put(cmake, kind, found[""], name, values, how)


def _set_properties(kind: str) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        found = sections(words, {"PROPERTIES"})
        pairs = [word for word in found.get("PROPERTIES", []) if word[1] is None or word[1].state]
        for (name, _), value in zip(pairs[::2], pairs[1::2], strict=False):
            _put(cmake, kind, found[""], name, [value])

    return handle


def _get(cmake: CMakeState, output: str, kind: str, owner: str, name: str) -> None:
    value = cmake.get_property(*_key(cmake, kind, owner, name))
    if value.defined is False and (kind != "GLOBAL" or name.startswith(_BUILT_IN)):
        # CMake fills in many properties by itself.
        value = Value((*value.items, *unknowable(output).items), True, None)
    cmake.assign(output, value.copied(True))


def _get_property(cmake: CMakeState, words: list[Item]) -> None:
    output, kind, *rest = texts(words)
    index = rest.index("PROPERTY")
    if rest[index + 2 :]:
        cmake.set_unknown(output)
    else:
        _get(cmake, output, kind, rest[0] if index else "", rest[index + 1])


def _get_of(kind: str) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        output, *owner, name = texts(words)
        _get(cmake, output, kind, owner[-1] if owner else "", name)

    return handle


def _get_test_property(cmake: CMakeState, words: list[Item]) -> None:
    test, name, *_, output = texts(words)
    _get(cmake, output, "TEST", test, name)


HANDLERS: dict[str, Handler] = {
    "set_property": _set_property,
    "set_target_properties": _set_properties("TARGET"),
    "set_tests_properties": _set_properties("TEST"),
    "set_source_files_properties": _set_properties("SOURCE"),
    "set_directory_properties": _set_properties("DIRECTORY"),
    "get_property": _get_property,
    "get_target_property": _get_of("TARGET"),
    "get_source_file_property": _get_of("SOURCE"),
    "get_directory_property": _get_of("DIRECTORY"),
    "get_test_property": _get_test_property,
}
