"""Which sanitizers a build has, from its compiler flags or the project's own switches."""

import re

from orttui.model.flags import Flags, is_true_constant

SANITIZER_FLAGS = {
    "asan": "SANITIZE_ADDRESS",
    "hwasan": "SANITIZE_HWADDRESS",
    "lsan": "SANITIZE_LEAK",
    "msan": "SANITIZE_MEMORY",
    "tsan": "SANITIZE_THREAD",
    "ubsan": "SANITIZE_UNDEFINED",
}
"""Each one's word in a variant's name, and the flag that stands for it however it was turned on."""

_BY_KIND = {flag.removeprefix("SANITIZE_"): flag for flag in SANITIZER_FLAGS.values()}
_BY_WORD = _BY_KIND | {word.upper(): flag for word, flag in SANITIZER_FLAGS.items()}
_COMPILER_FLAGS = ("CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS", "CMAKE_EXE_LINKER_FLAGS")
_COMPILER_OPTION = re.compile(r"[-/]f(no-)?sanitize=([\w,-]+)")
# The name of a check's result, such as HAVE_ASAN, has none of these verbs.
_SWITCH = re.compile(r"(?:^|_)(?:ENABLE|USE|WITH|SANITIZE|SANITIZER)_([A-Z]+)(?:_BEHAVIOU?R)?(_SANITIZER)?$")
_CHOICE = re.compile(r"(?:^|_)SANITIZE(?:RS?)?(?:_TYPE)?$")
_CHECK = re.compile(r"(?:^|_)(?:HAS|HAVE|SUPPORTS?)_")


def _from_compiler(options: str) -> set[str]:
    kinds: set[str] = set()
    for negated, listed in _COMPILER_OPTION.findall(options):
        named = set(listed.upper().split(","))
        if not negated:
            kinds |= named
        elif "ALL" in named:
            kinds.clear()
        else:
            kinds -= named
    return {_BY_KIND[kind] for kind in kinds & _BY_KIND.keys()}


def _from_switch(name: str, value: str) -> set[str]:
    words = []
    if is_true_constant(value):
        if (switch := _SWITCH.search(name)) and not _CHECK.search(name):
            words = [switch[1]]
    elif _CHOICE.search(name):
        words = re.findall(r"[A-Z]+", value.upper())
    # USE_MEMORY alone is not about a sanitizer.
    return {_BY_WORD[word] for word in words if word in _BY_WORD and ("SANITIZE" in name or word not in _BY_KIND)}


def sanitizer_flags(flags: Flags, config: str = "") -> dict[str, str]:
    """The flags of `SANITIZER_FLAGS` that follow from these. `config` stands in for the build type."""
    config = (config or flags.get("CMAKE_BUILD_TYPE", "")).upper()
    found: set[str] = set()
    for name in _COMPILER_FLAGS:
        found |= _from_compiler(f"{flags.get(name, '')} {flags.get(f'{name}_{config}', '')}")
    for name, value in flags.items():
        if "SAN" in name:
            found |= _from_switch(name, value)
    return dict.fromkeys(sorted(found), "ON")
