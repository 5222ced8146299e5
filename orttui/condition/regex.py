"""CMake's regular expressions, which know no classes, counts or lazy repeats."""

import re
from functools import lru_cache

_PIECE = re.compile(r"\\(.)|\[(\^?)(\]?[^\]]*)\]|(.)", re.S)
_NESTED_REPEAT = re.compile(r"[*+|][^(]*\)[*+]")
_SAFE_LENGTH = 22


class TooCostly(Exception):
    """Matching could take exponential time."""


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces: list[str] = []
    for match in _PIECE.finditer(pattern):
        escaped, negated, members, plain = match.groups()
        if members is not None:
            pieces.append(f"[{negated}{re.escape(members)}]".replace("\\-", "-"))
        elif plain is None or plain in "{}":
            pieces.append(re.escape(escaped or plain))
        elif plain in "*+?" and pieces[-1:] in (["*"], ["+"], ["?"], ["("]):
            raise ValueError(f"the regular expression {pattern} repeats nothing")
        else:
            pieces.append(r"\Z" if plain == "$" else plain)
    try:
        return re.compile("".join(pieces), re.S)
    except re.error as error:
        raise ValueError(f"the regular expression {pattern} is not valid: {error.msg}") from error


def regex_for(pattern: str, subject: str) -> re.Pattern[str]:
    if len(subject) > _SAFE_LENGTH and (_NESTED_REPEAT.search(pattern) or pattern.count(".*") > 5):
        raise TooCostly
    return _compiled(pattern)
