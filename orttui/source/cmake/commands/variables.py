"""Commands that set variables and cache entries."""

import re

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, state_of
from orttui.condition.plain import arguments_of
from orttui.condition.value import (
    MARK,
    UNSET,
    Item,
    Value,
    computed,
    either,
    flatten,
    of_text,
    opaque,
    split_list,
    texts,
)
from orttui.model.flags import is_true_constant
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.store import CACHE, TOP_SCOPE


def positional(words: list[Item], count: int) -> tuple[list[str], list[Item]]:
    """The first arguments that CMake would see, and the words after them."""
    first: list[str] = []
    index = 0
    while len(first) < count:
        first += texts(words[index : index + 1] or [words[index]])
        index += 1
    return first, words[index:]


def sections(words: list[Item], keywords: set[str]) -> dict[str, list[Item]]:
    """The words after each keyword; those before the first are under the empty name."""
    found: dict[str, list[Item]] = {"": []}
    current, skipped = found[""], None
    for word in words:
        if word[0] not in keywords:
            # A keyword from a branch not taken brings its own values.
            (skipped if skipped is not None and state_of(word[1]) == ABSENT else current).append(word)
        elif state_of(word[1]) == ABSENT:
            skipped = found.get(word[0], [])
        else:
            current, skipped = found.setdefault(word[0], []), None
    return found


def _value(cmake: CMakeState, words: list[Item]) -> Value:
    if len(words) == 1 and words[0][1] is None:
        return of_text(words[0][0], cmake.varies)
    items = flatten(words)
    defined = True if any(state_of(guard) == PRESENT for _, guard in words) else None if texts(words) else False
    return Value(() if items == (("", None),) else items, cmake.varies, defined)


def _cache(cmake: CMakeState, name: str, value: Value, *, force: bool, policy: str) -> None:
    old = cmake.store.levels[CACHE].get(name, UNSET)
    if force or old.defined is False:
        cmake.assign(name, Value(value.items, True).reading_as(value.text), CACHE)
    elif old.defined is None and old.if_defined:
        doubt = cmake.doubt()
        cmake.assign(name, either([(doubt, old.if_defined), (doubt, Value(value.items))]), CACHE)
    else:
        cmake.uncertainty.new_version()  # without that entry, this would have set it
    if policy in cmake.old_policies and (force or old.defined is False or name in cmake.flags):
        cmake.assign(name, UNSET)


def _set(cmake: CMakeState, words: list[Item]) -> None:
    (name,), rest = positional(words, 1)
    tail = [text for text, _ in rest[-4:]]
    if tail[-1:] == ["PARENT_SCOPE"]:
        if len(cmake.store.levels) > TOP_SCOPE + 1:
            cmake.assign(name, _value(cmake, rest[:-1]), -2)
    elif "CACHE" in tail[:-2]:
        index = len(rest) - len(tail) + tail.index("CACHE")
        is_internal = rest[index + 1][0] == "INTERNAL"
        force = is_internal or tail[-1] == "FORCE"
        _cache(cmake, name, _value(cmake, rest[:index]), force=force, policy="CMP0126")
    else:
        cmake.assign(name, _value(cmake, rest))


def _unset(cmake: CMakeState, words: list[Item]) -> None:
    name, *where = texts(words)
    if where != ["PARENT_SCOPE"] or len(cmake.store.levels) > TOP_SCOPE + 1:
        cmake.assign(name, UNSET, CACHE if where == ["CACHE"] else -2 if where else -1)


def _declare_option(cmake: CMakeState, name: str, default: str) -> None:
    is_shadowed = cmake.store.levels[-1].get(name, UNSET).defined
    if not is_shadowed or "CMP0077" in cmake.old_policies:
        value = of_text(computed(lambda text: "ON" if is_true_constant(text) else "OFF", [default], opaque(name)))
        _cache(cmake, name, value, force=False, policy="CMP0077")


def _option(cmake: CMakeState, words: list[Item]) -> None:
    name, *rest = texts(words)
    _declare_option(cmake, name, rest[1] if len(rest) > 1 else "OFF")


def _dependent_option(cmake: CMakeState, words: list[Item]) -> None:
    name, _, default, conditions, otherwise = texts(words)
    truths = [cmake.condition(arguments_of(text)).truth for text in split_list(conditions)]
    cmake.uncertainty.new_version()
    if False in truths:
        cmake.assign(name, of_text(otherwise, True))
    elif None in truths:
        given = cmake.variable(name)
        wanted = given if given.defined is not False else of_text("ON" if is_true_constant(default) else "OFF")
        doubt = cmake.doubt()
        cmake.assign(name, either([(doubt, wanted), (doubt, of_text(otherwise))]))
    else:
        _declare_option(cmake, name, default)


def _parse_arguments(cmake: CMakeState, words: list[Item]) -> None:
    if words[0][0] == "PARSE_ARGV":
        (_, start, prefix, *kinds), _ = positional(words, 6)
        rest = positional(list(cmake.read("ARGV").items), int(start))[1]
    else:
        (prefix, *kinds), rest = positional(words, 4)
        rest = [item for item in flatten(rest) if item[0]]
    options, single, several = ([name for name in split_list(kind) if name] for kind in kinds)
    found = sections(rest, {*options, *single, *several})
    given: dict[str, Guard | None] = {text: guard for text, guard in rest if text in found and state_of(guard)}
    unparsed = found[""]
    for name in options:
        cmake.set_text(f"{prefix}_{name}", "TRUE" if name in found else "FALSE")
        if name in found and state_of(given[name]) == UNKNOWN:
            cmake.set_unknown(f"{prefix}_{name}")
        unparsed += found.get(name, [])
    for name in single + several:
        values = [(text, both(given.get(name), guard)) for text, guard in found.get(name, [])]
        if name in single and len(texts(values)) > 1:
            extra = positional(values, 1)[1]
            values, unparsed = values[: len(values) - len(extra)], unparsed + extra
        cmake.assign(f"{prefix}_{name}", _value(cmake, values))
    cmake.assign(f"{prefix}_UNPARSED_ARGUMENTS", _value(cmake, unparsed))


def _project(cmake: CMakeState, words: list[Item]) -> None:
    name, *rest = texts(words)
    is_top = cmake.folder == cmake.variable("CMAKE_SOURCE_DIR").text
    values = {
        "SOURCE_DIR": cmake.folder,
        "BINARY_DIR": cmake.variable("CMAKE_CURRENT_BINARY_DIR").text,
        "IS_TOP_LEVEL": "ON" if is_top else "OFF",
    }
    if "VERSION" in rest[:-1]:
        values["VERSION"] = version = rest[rest.index("VERSION") + 1]
        parts = [version] * 3 if MARK in version else version.split(".")
        values |= zip(("VERSION_MAJOR", "VERSION_MINOR", "VERSION_PATCH"), parts, strict=False)
    for key, text in values.items():
        cmake.set_text(f"PROJECT_{key}", text)
        cmake.assign(f"{name}_{key}", of_text(text), CACHE)
    cmake.set_text("PROJECT_NAME", name)
    if is_top:
        cmake.set_text("CMAKE_PROJECT_NAME", name)


def _version(cmake: CMakeState, words: list[Item]) -> None:
    kind, *rest = texts(words)
    if kind == "VERSION":
        newest = rest[0].rpartition("...")[2]
        cmake.require_version(tuple(map(int, re.findall(r"\d+", newest)[:2])) or (99,))
    elif kind == "SET" and not cmake.in_untaken_branch:
        (cmake.old_policies.add if rest[1] == "OLD" else cmake.old_policies.discard)(rest[0])
    elif kind == "GET":
        cmake.set_unknown(rest[1])


def _message(cmake: CMakeState, words: list[Item]) -> None:
    if words and words[0][0] == "FATAL_ERROR" and state_of(cmake.guard) == PRESENT:
        cmake.warn(f"CMake would stop here with these flags: {''.join(texts(words[1:]))}")


HANDLERS = {
    "set": _set,
    "unset": _unset,
    "option": _option,
    "cmake_dependent_option": _dependent_option,
    "cmake_parse_arguments": _parse_arguments,
    "project": _project,
    "cmake_minimum_required": _version,
    "cmake_policy": _version,
    "message": _message,
}
