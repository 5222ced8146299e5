"""A test's own source, highlighted."""

import re
from functools import lru_cache
from pathlib import Path

from pygments.lexers.c_cpp import CppLexer
from pygments.token import Comment, Keyword, Number, String

from orttui.model.tests import TestCase
from orttui.project.workspace import Workspace
from orttui.run.external import find_source_file
from orttui.system.files import Stamp, read_text, stamp
from orttui.ui.looks import Piece

_MOST_LINES = 300
_TONES = ((Comment, "dim"), (Keyword, "note"), (String, "warn"), (Number, "warn"))
_MACRO = re.compile(r"(?:TYPED_)?TEST(?:_[FP])?|(?:EXPECT|ASSERT)_\w+")


@lru_cache(maxsize=4)
def _lines(path: Path, version: Stamp) -> list[str]:
    return read_text(path).replace("\r\n", "\n").split("\n")


def test_source(workspace: Workspace, case: TestCase) -> list[Piece]:
    """From the comment above its line to the brace that closes what begins on it."""
    if (path := find_source_file(workspace, case.file)) is None:
        return [(f"{case.file} is not on this machine.", "dim")]
    lines = _lines(path, stamp(path))
    start = first = min(max(case.line, 1), len(lines)) - 1
    while start and lines[start - 1].lstrip().startswith("//"):
        start -= 1
    code = "\n".join(lines[start : first + _MOST_LINES]).expandtabs(4)
    pieces: list[Piece] = []
    depth = 0
    for _, kind, text in CppLexer().get_tokens_unprocessed(f"{code}\n"):
        tone = next((tone for family, tone in _TONES if kind in family), "strong" if _MACRO.fullmatch(text) else "")
        if pieces and pieces[-1][1] == tone:
            pieces[-1] = (pieces[-1][0] + text, tone)
        else:
            pieces.append((text, tone))
        if not tone and text in ("{", "}", "(", ")", ";"):
            depth += {"{": 1, "(": 1, ";": 0}.get(text, -1)
            if depth <= 0 and text in ("}", ";"):
                break
    return pieces
