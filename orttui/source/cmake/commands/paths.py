"""Commands that take paths apart and put them together."""

import posixpath
from collections.abc import Callable

from orttui.condition.evaluate import is_absolute
from orttui.condition.value import MARK, Item, opaque, texts
from orttui.source.cmake.state import CMakeState
from orttui.source.inputs import is_inside, normal


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _extension(path: str, *, last: bool = False) -> str:
    name = _name(path)
    index = name.rfind(".") if last else name.find(".")
    return name[index:] if index >= 0 else ""


_PARTS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("DIRECTORY", "PATH", "PARENT_PATH"), posixpath.dirname),
    **dict.fromkeys(("NAME", "FILENAME"), _name),
    **dict.fromkeys(("EXT", "EXTENSION"), _extension),
    **dict.fromkeys(("NAME_WE", "STEM"), lambda path: _name(path).removesuffix(_extension(path))),
    **dict.fromkeys(("LAST_EXT", "EXTENSION LAST_ONLY"), lambda path: _extension(path, last=True)),
    **dict.fromkeys(("NAME_WLE", "STEM LAST_ONLY"), lambda path: _name(path).removesuffix(_extension(path, last=True))),
}


def _after(words: list[str], keyword: str, default: str) -> str:
    return words[words.index(keyword) + 1] if keyword in words else default


def _set_part(cmake: CMakeState, output: str, path: str, part: str) -> None:
    cmake.set_text(output, _PARTS[part](path) if part in _PARTS and MARK not in path else opaque(output))


def _filename_component(cmake: CMakeState, words: list[Item]) -> None:
    output, path, part, *rest = texts(words)
    if part in ("ABSOLUTE", "REALPATH") and MARK not in path:
        cmake.set_text(output, normal(path, _after(rest, "BASE_DIR", cmake.folder)))
    else:
        _set_part(cmake, output, path, part)


def _cmake_path(cmake: CMakeState, words: list[Item]) -> None:
    action, name, *rest = texts(words)
    path = cmake.read(name).text
    output = _after(rest, "OUTPUT_VARIABLE", name)
    if action == "GET":
        _set_part(cmake, rest[-1], path, " ".join(rest[:-1]))
    elif action == "SET":
        cmake.set_text(name, posixpath.normpath(rest[-1]) if "NORMALIZE" in rest else rest[-1])
    elif action == "IS_PREFIX" and MARK not in path + rest[0]:
        clean = posixpath.normpath if "NORMALIZE" in rest else str
        cmake.set_text(rest[-1], "ON" if is_inside(clean(rest[0]), clean(path)) else "OFF")
    elif action == "IS_ABSOLUTE" and MARK not in path:
        cmake.set_text(rest[-1], "ON" if is_absolute(path) else "OFF")
    elif action.startswith(("IS_", "HAS_")) or action in ("COMPARE", "HASH", "NATIVE_PATH", "CONVERT"):
        cmake.set_unknown([word for word in rest if word != "NORMALIZE"][-1])
    elif action == "APPEND":
        cmake.set_text(output, posixpath.join(path, *(rest[:-2] if "OUTPUT_VARIABLE" in rest else rest)))
    elif MARK in path:
        cmake.set_unknown(output)
    elif action == "ABSOLUTE_PATH":
        joined = path if is_absolute(path) else f"{_after(rest, 'BASE_DIRECTORY', cmake.folder)}/{path}"
        cmake.set_text(output, normal(joined) if "NORMALIZE" in rest else joined)
    elif action == "RELATIVE_PATH" and is_absolute(path):
        cmake.set_text(output, posixpath.relpath(path, _after(rest, "BASE_DIRECTORY", cmake.folder)))
    elif action == "NORMAL_PATH":
        cmake.set_text(output, posixpath.normpath(path))
    elif action == "REMOVE_EXTENSION":
        cmake.set_text(output, path.removesuffix(_extension(path, last="LAST_ONLY" in rest)))
    else:
        cmake.set_unknown(output)


HANDLERS = {"get_filename_component": _filename_component, "cmake_path": _cmake_path}
