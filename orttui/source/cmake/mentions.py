"""The names that a CMake file mentions, whichever branches are taken."""

import re

from orttui.condition.plain import variables_in

_DEFINITIONS = re.compile(r"definitions\b([^)]*)", re.I)
_CONDITIONS = re.compile(r"^[ \t]*(?:else)?if[ \t]*\(((?:[^()]|\([^()]*\))*+)", re.I | re.M)
_OPTIONS = re.compile(r"option[ \t]*\(\s*(\w+)|\bset[ \t]*\(\s*(\w+)[^()]{0,300}?\sCACHE\s+(?!INTERNAL)", re.I)
_COMMENT = re.compile(r"^[ \t]*#.*", re.M)


def macro_mentions(text: str, path: str) -> list[str]:
    """Macros that the file may pass to the compiler."""
    text = _COMMENT.sub("", text)
    names = set(re.findall(r"-D(\w+)", text))
    for arguments in _DEFINITIONS.findall(text):
        names.update(re.findall(r"[\s(:;\"](?:/D)?([A-Za-z_]\w*)", arguments))
    return sorted(names)


def flag_mentions(text: str, path: str) -> list[str]:
    """Options, cache variables and variables that conditions test."""
    text = _COMMENT.sub("", text)
    names = {option or cached for option, cached in _OPTIONS.findall(text)}
    for condition in set(_CONDITIONS.findall(text)):
        try:
            names |= variables_in(condition)
        except ValueError:
            continue
    return sorted(names)
