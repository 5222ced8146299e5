"""CMake's regular expressions, which know no classes, counts or lazy repeats."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, pairwise

_PIECE = re.compile(r"\\(.)|\[(\^?)(\]?[^\]]*)\]|(.)", re.S)
_LEADING_ANYTHING = re.compile(r"\(?\.\*(?!\)[*+?])")
_ALPHABET = "".join(map(chr, range(129)))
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


def _letters(atom: str) -> set[str]:
    return set(_compiled(atom).findall(_ALPHABET))


def _divides_one_way(group: list[str]) -> bool:
    """Whether a text can be cut into repeats of this group in one way only, as with `(;[0-9]+)+`."""
    if "(" in group or "^" in group or "$" in group:
        return False
    if "|" in group:
        firsts = [group[0], *[after for before, after in pairwise(group) if before == "|"]]
        if group[-1] == "|" or "|" in firsts or {"*", "+", "?"} & set(group):
            return False
        return len(set().union(*map(_letters, firsts))) == sum(len(_letters(first)) for first in firsts)
    atoms = [(atom, after in "*+?") for atom, after in pairwise([*group, " "]) if atom not in ("*", "+", "?")]
    repeated = [_letters(atom) for atom, repeats in atoms if repeats]
    anywhere = set().union(*repeated)
    has_divider = any(anywhere.isdisjoint(_letters(atom)) for atom, repeats in atoms if not repeats)
    is_ambiguous = any(first & other for first, other in combinations(repeated, 2))
    return not repeated or (has_divider and not is_ambiguous)


@lru_cache(maxsize=512)
def _is_costly(pattern: str) -> bool:
    pieces = [match[0] for match in _PIECE.finditer(pattern)]
    opened = []
    for index, (piece, after) in enumerate(pairwise(pieces)):
        if piece == "(":
            opened.append(index + 1)
        elif piece == ")" and opened:
            group = pieces[opened.pop() : index]
            if after in ("*", "+") and not _divides_one_way(group):
                return True
    return pattern.count(".*") > 5


def regex_for(pattern: str, subject: str) -> re.Pattern[str]:
    compiled = _compiled(pattern)
    if len(subject) > _SAFE_LENGTH and _is_costly(pattern):
        raise TooCostly
    return compiled


def all_matches(pattern: str, subject: str) -> Iterator[re.Match[str]]:
    compiled = regex_for(pattern, subject)
    if "|" in pattern or not _LEADING_ANYTHING.match(pattern):
        return compiled.finditer(subject)
    # Such a pattern matches at the start or nowhere. Trying each place would take quadratic time.
    match = compiled.match(subject)
    return iter([match] if match else [])


def first_match(pattern: str, subject: str) -> re.Match[str] | None:
    return next(all_matches(pattern, subject), None)
