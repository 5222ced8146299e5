"""What a baseline keeps of a failure, and whether another failure is the same one."""

import math
import zlib
from collections.abc import Container, Iterable
from typing import NamedTuple

from orttui.expect.crash import before_death
from orttui.expect.noise import steady_message, steady_value
from orttui.expect.place import NO_SOURCES, CheckPlace, Sources
from orttui.model.assertion import Form, assertion_of, names_provider, providers_of, traced_providers, without_numbers
from orttui.model.tests import Failure, Outcome, Result
from orttui.model.text import count, one_line

MISS_FACTOR = 10
_KEPT_START, _KEPT_END = 400, 150
_SHOWN_WIDTH, _SHOWN_BEFORE_CHANGE = 90, 30
_ORT_SEED_TRACE = "ORT test random seed"


class Signature(NamedTuple):
    """A failure without what changes from run to run, such as paths and addresses."""

    check: str = ""
    values: str = ""
    """Empty for a tolerance check, whose values follow from random inputs."""
    message: str = ""
    provider: str = ""
    traces: tuple[str, ...] = ()
    times: int = 1
    miss: float = 0.0
    """The largest of a tolerance check."""
    place: CheckPlace = CheckPlace()

    @property
    def identity(self) -> tuple[object, ...]:
        """What it says, wherever it is."""
        unbounded = "" if math.isfinite(self.miss) else str(self.miss)
        return self.check, self.values, self.message, self.provider, self.traces, unbounded

    def __str__(self) -> str:
        compared = f"{self.check} ({self.values})" if self.values else self.check
        return one_line(": ".join(filter(None, (compared, self.message))), 300)


def shortened(text: str) -> str:
    if len(text) <= _KEPT_START + _KEPT_END:
        return text
    # The checksum keeps the part left out from changing unnoticed.
    return f"{text[:_KEPT_START]} … {text[-_KEPT_END:]} #{zlib.crc32(text.encode(errors='replace')):08x}"


def signature_of(failure: Failure, outcome: Outcome, sources: Sources) -> Signature:
    if outcome is Outcome.CRASH:
        failure = failure._replace(text=before_death(failure.text).strip(), rest=before_death(failure.rest).strip())
    found = assertion_of(failure)
    message = steady_message(found.message)
    if found.form is Form.TOLERANCE:
        values, message = "", without_numbers(message)
    elif found.form is Form.BOOLEAN:
        values = steady_message(found.operands[0].value)  # a predicate explains itself in words
    else:
        values = " vs ".join(steady_value(operand.value) for operand in found.operands)
    check = " ".join(found.check.split())
    if found.form is Form.MATCHER:
        check += f": {steady_value(found.wanted)}"
    providers = traced_providers("\n".join(trace.text for trace in failure.traces)) or providers_of(failure)
    traces = tuple(
        shortened(steady_message(trace.text))
        for trace in failure.traces
        if not (names_provider(trace) or trace.text.startswith(_ORT_SEED_TRACE))
    )
    return Signature(
        shortened(check),
        shortened(values),
        shortened(message),
        ", ".join(providers),
        traces,
        failure.times,
        float(f"{found.miss:.3g}"),
        sources.place_of(failure),
    )


def combined(signatures: Iterable[Signature], *, one_run: bool) -> tuple[Signature, ...]:
    """Failures of one run add up. Of several runs, the highest count is kept."""
    by_key: dict[object, Signature] = {}
    for signature in signatures:
        key = signature.identity, signature.place.identity
        if known := by_key.get(key):
            times = known.times + signature.times if one_run else max(known.times, signature.times)
            place = signature.place
            if not place.statement and place != known.place:
                place = place._replace(line=0)  # no one line stands for both
            signature = known._replace(times=times, miss=max(known.miss, signature.miss), place=place)
        by_key[key] = signature
    return tuple(by_key.values())


def signatures_of(result: Result, sources: Sources = NO_SOURCES) -> tuple[Signature, ...]:
    outcome = result.flaked or result.outcome
    return combined((signature_of(failure, outcome, sources) for failure in result.failures), one_run=True)


def by_identity(signatures: Iterable[Signature]) -> dict[object, list[Signature]]:
    groups: dict[object, list[Signature]] = {}
    for signature in signatures:
        groups.setdefault(signature.identity, []).append(signature)
    return groups


def old_beside_new(old: str, new: str) -> str:
    """Long texts are shown from just before their first difference."""
    differing = (index for index, (before, now) in enumerate(zip(old, new, strict=False)) if before != now)
    start = next(differing, min(len(old), len(new))) - _SHOWN_BEFORE_CHANGE
    if start > 0 and max(len(old), len(new)) > _SHOWN_WIDTH:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"recorded {one_line(old, _SHOWN_WIDTH) or '(none)'}, now {one_line(new, _SHOWN_WIDTH) or '(none)'}"


def _changed_parts(old: Signature, new: Signature) -> list[str]:
    parts = [
        ("check", old.check, new.check),
        ("values", old.values, new.values),
        ("message", old.message, new.message),
        ("provider", old.provider, new.provider),
        ("traces", "; ".join(old.traces), "; ".join(new.traces)),
    ]
    return [f"{name}: {old_beside_new(before, now)}" for name, before, now in parts if before != now]


def _other_miss(old: float, now: Signature) -> str:
    return f"recorded with a miss of {old:g}, now {now.miss:g}: {now}"


def _what_is_new(now: Signature, known: tuple[Signature, ...], seen: Container[object]) -> str:
    """Compares it with the most similar recorded failure, preferably one that no longer occurs."""
    if not known:
        return f"recorded with no message, now {now}"
    old = min(known, key=lambda old: (old.identity in seen, old.check != now.check, len(_changed_parts(old, now))))
    if not (parts := _changed_parts(old, now)):
        return _other_miss(old.miss, now)
    if old.check != now.check:
        change = old_beside_new(str(old), str(now))
    else:
        change = "; ".join(parts) + (f", in {one_line(now.check, _SHOWN_WIDTH)}" if now.check else "")
    return f"one more failure; {change}" if old.identity in seen else change


def _elsewhere(old: CheckPlace, now: Signature) -> str:
    change = f"the same failure in another place: recorded at {old}, now at {now.place}"
    if old.statement and now.place.statement:
        for name, before, after in (
            ("function", old.function, now.place.function),
            ("statement", old.statement, now.place.statement),
            ("line before", old.after, now.place.after),
        ):
            if before != after:
                return f"{change}; {name}: {old_beside_new(before, after)}"
    return change


def _excess(recorded: list[Signature], found: list[Signature]) -> str:
    worst, allowed_miss = max(found, key=lambda now: now.miss), max(old.miss for old in recorded)
    if worst.miss > allowed_miss * MISS_FACTOR:
        return _other_miss(allowed_miss, worst)
    times, allowed = sum(now.times for now in found), sum(old.times for old in recorded)
    return f"recorded {count(allowed, 'time')}, now {times:,}: {worst}" if times > allowed else ""


def first_difference(known: tuple[Signature, ...], result: Result, sources: Sources = NO_SOURCES) -> str:
    """Empty if each of its failures is known in its place, and is no more frequent and not much larger."""
    found = [signature_of(failure, result.flaked or result.outcome, sources) for failure in result.failures]
    recorded, seen = by_identity(known), by_identity(found)
    claims: dict[tuple[Signature, ...], list[Signature]] = {}
    for failure, now in zip(result.failures, found, strict=True):
        if not (alike := recorded.get(now.identity)):
            return _what_is_new(now, known, seen)
        here = tuple(old for old in alike if sources.may_be_at(old.place, failure, result))
        if not here:
            return _elsewhere(alike[0].place, now)
        claims.setdefault(here, []).append(now)
    groups = [(list(here), group) for here, group in claims.items()]
    for allowed, group in (*groups, *((recorded[identity], group) for identity, group in seen.items())):
        if excess := _excess(allowed, group):
            return excess
    return f"recorded {known[0]}, now no message" if known and not found else ""
