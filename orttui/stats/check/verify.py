"""Opens a real CUDA session with the setting, and holds what it did against the prediction."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import starmap, zip_longest
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.text import count
from orttui.stats.check.check import Check
from orttui.stats.generate.measured import write_feeds
from orttui.stats.partition.placement import Placement
from orttui.stats.runtime.worker import Reply, Runtime, plain_cause, scratch_folder
from orttui.stats.session import KIB, setting_value

_CUDA = "CUDAExecutionProvider"
_NO_CUDA = re.compile(r"Failed to load library.*|CUDA failure \d+.*|Failed to create CUDAExecutionProvider.*")
_STEP = re.compile(r"CUDA_EP Node: (\d+) Memory usage : (\d+) would be consumed (\d+) threshold: (\d+)")
_HALT = re.compile(r"CUDA_EP Halting assignment due to capacity threshold at node: (.*) index: \d+")
_ABOUT_PARTITIONING = re.compile(
    r"(?:CUDA_EP |CUDA kernel not |ORT optimization- Force fallback|Resource estimation |Dropping the ).*"
)
_ALLOCATION = re.compile(r"BFCArena for Cuda(?: size: |\. bin_num.*rounded_bytes:)(\d+)")
_COPY = re.compile(r"\] Add Memcpy(?:From|To)Host ")
Assignment = Sequence[Sequence[str]]
"""Name, op type and provider of each node, in the order in which the providers took them."""


class Status(StrEnum):
    VERIFIED = "verified"
    DIFFERS = "differs"
    FAILED = "failed"
    """The session did not open."""
    UNAVAILABLE = "unavailable"


class Step(NamedTuple):
    """One node, weighed against the limit. The log itself tells a name only for a miss."""

    name: str | None
    cost: int
    taken: bool
    label: str


class ProviderLog(NamedTuple):
    lines: Sequence[str] = ()
    steps: Sequence[Step] = ()
    copies: int = 0
    allocated: int = 0
    """What the GPU's allocator was asked for while the session opened."""


def read_log(text: str, assigned: Assignment | None = None) -> ProviderLog:
    lines = [line.rstrip() for line in _ABOUT_PARTITIONING.findall(text)]
    steps: list[Step] = []
    for line in lines:
        if match := _STEP.match(line):
            index, cost, would_consume, limit = map(int, match.groups())
            steps.append(Step(None, cost, would_consume < limit, f"node {index}"))
        elif (match := _HALT.match(line)) and steps:
            steps[-1] = steps[-1]._replace(name=match[1], label=match[1] or steps[-1].label)
    on_cuda = [node for node in assigned or () if node[2] == _CUDA]
    if len(on_cuda) == len(taken := [place for place, step in enumerate(steps) if step.taken]):
        for place, (name, op_type, _) in zip(taken, on_cuda, strict=True):
            steps[place] = steps[place]._replace(name=name, label=name or op_type)
    return ProviderLog(lines, steps, len(_COPY.findall(text)), sum(map(int, _ALLOCATION.findall(text))))


def predicted_steps(placement: Placement) -> Iterator[Step]:
    ledger, misses = placement.ledger, set(placement.misses)
    for index, (node, cost) in enumerate(zip(ledger.plan.nodes, ledger.costs, strict=True)):
        if ledger.plan.setup.budgeted and (placement.on_cuda[index] or index in misses):
            yield Step(node.name, cost, index not in misses, node.label)


def _describe(ours: Step | None, real: Step | None) -> str:
    """Empty where they agree. What is consumed so far follows from the costs."""
    if ours is None or real is None:
        only = ours or real
        assert only
        return f"{only.label}: the provider {'never' if ours else 'unexpectedly'} weighed it"
    if real.name is not None and real.name != ours.name:
        return f"{ours.label}: the provider weighed {real.label} in its place"
    if ours.cost != real.cost:
        return f"{ours.label}: the provider charged {real.cost:,} bytes, against {ours.cost:,} predicted"
    if ours.taken != real.taken:
        return f"{ours.label}: the provider {'took' if real.taken else 'stopped at'} it, which was not predicted"
    return ""


class MeasuredPeak(NamedTuple):
    """The allocator's own figures over two runs."""

    bytes: int | None = None
    """What it took from the device."""
    in_use_bytes: int | None = None
    """The most of that which weights, tensors and workspace used at once."""
    provider: str = ""
    unknown: str = ""


@dataclass(frozen=True, eq=False)
class Verification:
    check: Check
    placement: Placement
    runtime: str
    log: ProviderLog = field(default_factory=ProviderLog)
    assigned: Assignment | None = None
    """None where this onnxruntime does not tell."""
    unavailable: str = ""
    failure: str = ""
    measured: MeasuredPeak = field(default_factory=MeasuredPeak)

    @property
    def cuda_nodes(self) -> int | None:
        if self.assigned is not None:
            return sum(provider == _CUDA for *_, provider in self.assigned)
        return sum(step.taken for step in self.log.steps) if self.log.steps else None

    @cached_property
    def difference(self) -> str:
        """The first way in which the provider departs from the prediction; empty when there is none."""
        placement = self.placement
        if self.assigned is None and not self.log.steps:
            return "The provider logged no decision and gave no assignment, so there is nothing to compare."
        took = f"CUDA took {count(self.cuda_nodes or 0, 'node')}, against {placement.cuda_nodes:,} predicted."
        for cause in filter(None, starmap(_describe, zip_longest(predicted_steps(placement), self.log.steps))):
            return f"The first difference is at {cause}. {took}"
        if self.assigned is not None:
            real = Counter((name, op_type) for name, op_type, provider in self.assigned if provider == _CUDA)
            nodes = zip(placement.ledger.plan.nodes, placement.on_cuda, strict=True)
            expected = Counter((node.name, node.op_type) for node, on_cuda in nodes if on_cuda)
            for name, op_type in [*(real - expected), *(expected - real)][:1]:
                return f"The first difference is at {name or op_type}. {took}"
        return ""

    @property
    def status(self) -> Status:
        if self.unavailable or self.failure:
            return Status.UNAVAILABLE if self.unavailable else Status.FAILED
        return Status.DIFFERS if self.difference else Status.VERIFIED

    @property
    def reason(self) -> str:
        costs = ", at the predicted costs" if self.log.steps else ""
        agreed = f"The CUDA provider took the {count(self.placement.cuda_nodes, 'node')} predicted{costs}."
        return self.unavailable or self.failure or self.difference or agreed


def _why_no_cuda(reply: Reply) -> str:
    if _CUDA not in reply.values.get("available", [_CUDA]):
        return "This onnxruntime was built without the CUDA provider."
    cause = _NO_CUDA.search(f"{reply.log}\n{reply.failure}")
    detail = re.sub(r"\S*[/\\](\S+ with error)", r"\1", plain_cause(cause[0])) if cause else ""
    if reply.provider and reply.provider != _CUDA:
        return f"The CUDA provider did not start, and onnxruntime fell back to the CPU. {detail}".strip()
    if detail and not reply.provider and "CUDA_EP " not in reply.log:
        return f"The CUDA provider did not start. {detail}"
    return ""


def _measure_peak(check: Check, runtime: Runtime, folder: Path, setting: str, *, cuda: bool) -> MeasuredPeak:
    """In a session of its own, opened as a snippet opens it."""
    plan, maker = check.plan, check.lifetimes.inputs
    if maker is None:
        return MeasuredPeak(unknown=check.lifetimes.unknown)
    try:
        write_feeds(plan.model, feeds := maker.feeds(), folder)
    except OrttuiError as error:
        return MeasuredPeak(unknown=str(error).rstrip("."))
    level, names = "raw" if plan.level == "raw" else "all", list(map(list, feeds))
    reply = runtime.run(folder, "measure_peak", plan.model, level=level, setting=setting, feeds=names, cuda=cuda)
    if reply.failure:
        return MeasuredPeak(unknown=f"the model did not run: {reply.failure.rstrip('.')}")
    if "peak" not in reply.values:
        return MeasuredPeak(unknown=f"the profile of onnxruntime {reply.version} has no figures for memory")
    return MeasuredPeak(reply.values["peak"], reply.values["used"], reply.provider)


def verify(check: Check, limit_kb: int | None, runtime: Runtime, for_version: Callable[[str], Check]) -> Verification:
    """`for_version` gives the check for the release that really ran, which need not be the checkout's."""
    plan = check.plan
    with scratch_folder() as folder:
        # A copy, so that the provider reads the very bytes that were checked.
        (copy := folder / "stats.csv").write_bytes(check.file.data)
        setting = setting_value(limit_kb, None if check.file.is_absent else copy) if plan.setup.budgeted else ""
        reply = runtime.run(folder, "verify", plan.model, level=plan.level, setting=setting)
        measured = MeasuredPeak(unknown="the session did not open")
        if (unavailable := _why_no_cuda(reply)) or not reply.failure:
            measured = _measure_peak(check, runtime, folder, setting, cuda=not unavailable)
    if not unavailable:
        check = for_version(reply.version)
    placement = check.ledger.place(None if limit_kb is None else limit_kb * KIB)
    if unavailable:
        return Verification(check, placement, reply.description, unavailable=unavailable, measured=measured)
    failure = reply.failure and f"The session did not open: {reply.failure}".replace(str(copy), check.file.path.name)
    assigned = reply.values.get("assigned")
    log = read_log(reply.log, assigned)
    return Verification(check, placement, reply.description, log, assigned, failure=failure, measured=measured)
