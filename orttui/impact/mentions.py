"""Finds the files that name a data file, a program or a header in their text."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from orttui.build.paths import name_of
from orttui.impact.checkout import Checkout, FileFacts
from orttui.impact.outline import without_comments

_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')
_INCLUDE = re.compile(r"#[ \t]*include.*")
_CMAKE_COMMENT = re.compile(r"^[ \t]*#.*", re.M)
_LISTS_FOLDER = re.compile(r"directory_iterator|opendir\s*\(|glob\s*\(|FindFirstFile|LoopDir\s*\(")
_LISTING = "<lists a folder>"
# A header that reaches sources with no #include in them: forced, precompiled, or named by a macro.
_FORCED = re.compile(
    r"""(?:-include|-imacros|[-/]FI|\w=)[\s"';\\<]*([^\s"';)>\\]+)|precompile_headers\s*\(([^)]*)""", re.I
)
_LARGEST_SEARCHED = 2 << 20


def is_cmake(path: str) -> bool:
    name = name_of(path).removesuffix(".in")
    return name.endswith(".cmake") or name in ("CMakeLists.txt", "CMakePresets.json", "CMakeUserPresets.json")


def _word(name: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(name)}(?<![\w.-]{re.escape(name)})(?![\w-])")


class Mentions:
    """Finds the code and the CMake files that name a file."""

    def __init__(self, checkout: Checkout, flags: Iterable[str]) -> None:
        self._checkout, self._flags = checkout, flags
        self._strings = FileFacts(checkout, "strings", None, str, self._strings_in)

    def _strings_in(self, path: str) -> str:
        if (self._checkout.stamp(path) or [0, 0])[1] > _LARGEST_SEARCHED:
            return ""
        code = _INCLUDE.sub("", without_comments(self._checkout.text(path)))
        found = {text for text in _STRING.findall(code) if "://" not in text}
        return "\n".join(sorted(found | {_LISTING} if _LISTS_FOLDER.search(code) else found))

    def _strings_of(self, path: str) -> str:
        self._checkout.check_cancel()
        return str(self._strings.of(path))

    @cached_property
    def _lists(self) -> dict[str, str]:
        paths = filter(is_cmake, self._checkout.files)
        return {path: _CMAKE_COMMENT.sub("", self._checkout.text(path)) for path in paths}

    def in_code(self, name: str, among: Iterable[str]) -> list[str]:
        """The files with the name in a string."""
        word = _word(name)
        return [path for path in among if name in (strings := self._strings_of(path)) and word.search(strings)]

    def may_load(self, library: str, among: Iterable[str]) -> list[str]:
        """The files with a string that is the library's name, with or without its folder, prefix and suffix."""
        name = f"(?:lib)?{re.escape(library)}"
        pattern = re.compile(rf'["/\\]{name}\.(?:so|dylib|dll)[.\d]*"|"{name}"')
        return [path for path in among if library in (strings := self._strings_of(path)) and pattern.search(strings)]

    def may_open(self, data: str, among: Iterable[str]) -> list[str]:
        """The files that could put its path together, or come on it in a folder."""
        stem, suffix = posixpath.splitext(name_of(data))
        folder = re.escape(name_of(posixpath.dirname(data)))
        parts = [_LISTING, rf'["/]{re.escape(stem)}"', rf'(?:"|%\w|\}}){re.escape(suffix)}"' if suffix else ""]
        parts.append(rf'["/\\]{folder}[/\\]*"' if folder else "")
        pattern = re.compile("|".join(filter(None, parts)))
        return [path for path in among if pattern.search(self._strings_of(path))]

    def in_cmake(self, name: str, before: str = "") -> str | None:
        """The first CMake file that holds the name, after text that matches `before`."""
        pattern = re.compile(before + _word(name).pattern)
        return next((path for path, text in self._lists.items() if name in text and pattern.search(text)), None)

    @cached_property
    def forced_headers(self) -> set[str]:
        """By file name."""
        found = (" ".join(groups) for text in (*self._lists.values(), *self._flags) for groups in _FORCED.findall(text))
        return {name for text in found for name in re.findall(r"[\w.+-]+", text)}
