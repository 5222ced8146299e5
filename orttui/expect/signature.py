"""What a baseline keeps of a failure, and whether another failure is the same one."""

import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from orttui.expect.crash import before_death
from orttui.expect.noise import steady_message, steady_value
from orttui.model.assertion import Form, assertion_of, names_provider, providers_of, traced_providers, without_numbers
from orttui.model.tests import Failure, Outcome, Result
from orttui.model.text import count, one_line

MISS_FACTOR = 10
_KEPT_START, _KEPT_END = 400, 150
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

    @property
    def identity(self) -> tuple[object, ...]:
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


def signature_of(failure: Failure, outcome: Outcome) -> Signature:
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
    )


def combined(signatures: Iterable[Signature], *, one_run: bool) -> tuple[Signature, ...]:
    """Failures of one run add up. Of several runs, the highest count is kept."""
    by_identity: dict[object, Signature] = {}
    for signature in signatures:
        if known := by_identity.get(signature.identity):
            times = known.times + signature.times if one_run else max(known.times, signature.times)
            by_identity[signature.identity] = known._replace(times=times, miss=max(known.miss, signature.miss))
        else:
            by_identity[signature.identity] = signature
    return tuple(by_identity.values())


def signatures_of(result: Result) -> tuple[Signature, ...]:
    outcome = result.flaked or result.outcome
    return combined((signature_of(failure, outcome) for failure in result.failures), one_run=True)


def _what_is_new(now: Signature, known: Iterable[Signature]) -> str:
    for recorded in known:
        if (recorded.check, recorded.values, recorded.message) != (now.check, now.values, now.message):
            continue
        if recorded.provider != now.provider:
            return f"recorded on {recorded.provider or 'no named provider'}, now on {now.provider or 'none'}: {now}"
        if recorded.traces != now.traces:
            return f"new failure, under the trace {one_line('; '.join(now.traces), 200) or '(none)'}: {now}"
        return f"recorded with a miss of {recorded.miss:g}, now {now.miss:g}: {now}"
    return f"new failure: {now}"


def first_difference(known: tuple[Signature, ...], result: Result) -> str:
    """Empty if each of its failures is known, and is no more frequent and not much larger."""
    by_identity = {recorded.identity: recorded for recorded in known}
    for now in signatures_of(result):
        recorded = by_identity.get(now.identity)
        if recorded is None:
            return _what_is_new(now, known)
        if now.miss > recorded.miss * MISS_FACTOR:
            return f"recorded with a miss of {recorded.miss:g}, now {now.miss:g}: {now}"
        if now.times > recorded.times:
            return f"recorded {count(recorded.times, 'time')}, now {now.times:,}: {now}"
    return "its recorded message is gone" if known and not result.failures else ""
