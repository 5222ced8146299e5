"""Stack frames as gdb, lldb, the sanitizers and Valgrind print them, and which of them are the user's own."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import NamedTuple

LIBRARY_FILES = {
    "GoogleTest": r"google(?:test|mock)[/\\](?:src|include)[/\\]|[/\\]include[/\\]g(?:test|mock)[/\\]"
    r"|libg(?:test|mock)|^g(?:test|mock)(?:-[a-z-]+|_main)?\.(?:cc|h)$",
    "the sanitizer": r"libsanitizer/|compiler-rt[/\\]|lib(?:[almt]|ub|hwa)san\.|libclang_rt|vg_replace_|vgpreload_",
    "the C++ library": r"/include/c\+\+/|libstdc\+\+|libc\+\+|libgcc|\\VC\\Tools\\",
    "libc": r"(?:^|/)(?:sysdeps|nptl|csu|glibc[-.\d]*)/|\blib(?:c|m|pthread)[-.\d]*\.so|libsystem_\w+\.dylib"
    r"|^\./(?:assert|debug|elf|libio|malloc|posix|signal|stdio-common|stdlib|string)/[\w-]+\.c$",
    "system headers": r"^/usr/include/",
}
"""A pattern for the source files and the shared objects of each."""
# Names that are reserved for the implementation, whatever their file.
RESERVED_FUNCTION = r"^(?:__|_start$|_Unwind_|_IO_)"
_SANITIZER_FUNCTION = re.compile(r"__(?:\w{1,3}san|sanitizer|interceptor)")
_NAMESPACE = re.compile(r"(?:\w+ )*(testing|std|__gnu_cxx)::")
_LIBRARIES = [(name, re.compile(pattern)) for name, pattern in LIBRARY_FILES.items()]
_LONGEST_LINE = 20_000

_START = re.compile(
    r" *(?:\* )?frame #(?P<lldb>\d{1,9}): 0x[0-9a-f]+ (?:(?P<module>[^`\s]+)`)?"
    r"| *#(?P<number>\d{1,9}) +(?:(?P<address>0x[0-9a-f]+) +(?:in )?)?"
    r"|==\d+== +(?:at|by) 0x[0-9A-F]+: "
)
_LINE = r":(?P<line>\d{1,9})(?::\d+)?"
_BUILD_ID = re.compile(r" \(BuildId: \w+\)$| \[(?:opt|inlined|artificial)\]$")
# What follows the function. The greedy start takes the last match, as arguments may hold any text.
_ENDS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<function>.*) at (?P<file>[^\"()]{{1,500}}?){_LINE}",
        r"(?P<function>.*\)) from (?P<module>[^\"()]{1,500})",
        rf"(?P<function>.*) \((?P<file>[^\s()]{{1,500}}?){_LINE}\)",
        rf"(?P<function>.*?) (?P<file>(?:[A-Za-z]:\\|/)[^():]{{1,500}}|[^\s():]{{1,500}}){_LINE}(?: \(\S+\+0x\w+\))?",
        r"(?P<function>.*?) ?\((?:in (?=/)|(?=[^()]{1,500}\+0x))(?P<module>[^()]{1,500}?)(?:\+0x[0-9a-f]+)?\)",
    )
]


class Frame(NamedTuple):
    """One call on a stack. What is not known is empty."""

    number: str
    function: str
    """With its arguments, where they are printed."""
    file: str = ""
    line: int = 0
    module: str = ""

    @property
    def library(self) -> str:
        """Empty unless it belongs to the test framework, a sanitizer or the system."""
        for name, pattern in _LIBRARIES:
            if pattern.search(self.file) or pattern.search(self.module):
                return name
        # lldb gives a file's name without its folder, so then only the function can tell.
        if (namespace := _NAMESPACE.match(self.function)) and not re.search(r"[/\\]", self.file):
            return "GoogleTest" if namespace[1] == "testing" else "the C++ library"
        if _SANITIZER_FUNCTION.match(self.function):
            return "the sanitizer"
        return "libc" if re.match(RESERVED_FUNCTION, self.function) else ""

    @property
    def file_name(self) -> str:
        return PureWindowsPath(self.file).name


def is_library_file(file: str) -> bool:
    return any(pattern.search(file) for _, pattern in _LIBRARIES)


def frame_of(line: str) -> Frame | None:
    if not (start := _START.match(line)) or len(line) > _LONGEST_LINE:
        return None
    number, rest = start["lldb"] or start["number"] or "", _BUILD_ID.sub("", line[start.end() :].rstrip())
    for pattern in _ENDS:
        if found := pattern.fullmatch(rest):
            parts = found.groupdict("")
            module = parts.get("module") or start["module"] or ""
            return Frame(number, parts["function"], parts.get("file", ""), int(parts.get("line", 0)), module)
    if start["number"] and not (start["address"] or rest.endswith((")", "handler called>"))):
        return None  # a numbered line of some other kind
    return Frame(number, rest, module=start["module"] or "")


def own_frames(text: str, *, last_stack: bool = False) -> list[Frame]:
    """Those that have a line in the user's code, the innermost first."""
    frames = list(filter(None, map(frame_of, text.split("\n"))))
    if last_stack:
        frames = frames[max((index for index, frame in enumerate(frames) if frame.number == "0"), default=0) :]
    return [frame for frame in frames if frame.file and not frame.library]


def frame_to_show(frames: Sequence[Frame], preferred_file: str = "") -> Frame | None:
    """The innermost one in that file, else the innermost of all."""
    name = PureWindowsPath(preferred_file).name
    return min(frames, key=lambda frame: frame.file_name != name, default=None)
