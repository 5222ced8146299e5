"""Parses JSON as gtest writes it."""

import json
import re
from typing import Any

_ESCAPED_BYTES = re.compile(r"\\\\|(?:\\u00[89A-F][0-9A-F])+")


def _as_text(match: re.Match[str]) -> str:
    if match[0] == "\\\\":
        return match[0]
    return bytes.fromhex(match[0].replace("\\u00", "")).decode(errors="replace")


def load_gtest_json(text: str) -> Any:
    """gtest escapes each byte of a UTF-8 character on its own, which JSON would read as Latin-1."""
    return json.loads(_ESCAPED_BYTES.sub(_as_text, text) if "\\u00" in text else text, strict=False)
