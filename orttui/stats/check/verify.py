"""Opens a real CUDA session with the setting, and holds what it did against the prediction."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.text import count
from orttui.stats.check.check import Check
from orttui.stats.generate.measured import write_feeds
from orttui.stats.partition.placement import Placement
from orttui.stats.partition.plan import Support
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
    """One node, weighed against the limit. The log tells no op type, and a name only for a miss."""

    name: str | None
    op_type: str | None
    cost: int
    would_consume: int
    taken: bool
    position: int
    """Predicted: its place in the plan. Logged: onnxruntime's index of it."""

    @property
    def label(self) -> str:
        return self.name or self.op_type or f"node {self.position}"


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
            steps.append(Step(None, None, cost, would_consume, would_consume < limit, index))
        elif (match := _HALT.match(line)) and steps:
            steps[-1] = steps[-1]._replace(name=match[1])
    on_cuda = [node for node in assigned or () if node[2] == _CUDA]
    if len(on_cuda) == len(taken := [place for place, step in enumerate(steps) if step.taken]):
        for place, (name, op_type, _) in zip(taken, on_cuda, strict=True):
            steps[place] = steps[place]._replace(name=name, op_type=op_type)
    return ProviderLog(lines, steps, len(_COPY.findall(text)), sum(map(int, _ALLOCATION.findall(text))))


def predicted_steps(placement: Placement) -> Iterator[Step]:
    ledger, misses, consumed = placement.ledger, set(placement.misses), 0
    for index, (node, cost) in enumerate(zip(ledger.plan.nodes, ledger.costs, strict=True)):
        if ledger.plan.setup.budgeted and (placement.on_cuda[index] or index in misses):
            yield Step(node.name, node.op_type, cost, consumed + cost, index not in misses, index)
            consumed += 0 if index in misses else cost


class StepPair(NamedTuple):
    predicted: Step | None
    logged: Step | None
    in_order: bool = True

    @property
    def agrees(self) -> bool:
        """What is consumed so far is left out: after one difference it would differ at every later node."""
        ours, real = self.predicted, self.logged
        return bool(ours and real and self.in_order and (ours.cost, ours.taken) == (real.cost, real.taken))


def pair_steps(predicted: Sequence[Step], logged: Sequence[Step]) -> list[StepPair]:
    """By node, in the provider's order. Among nodes of one name, or of none, those of equal cost pair first."""
    partners: dict[int, int] = {}
    keys: tuple[tuple[Callable[[Step], bool], Callable[[Step], Hashable]], ...] = (
        (lambda step: step.op_type is not None, lambda step: (step.name, step.op_type, step.cost)),
        (lambda step: step.op_type is not None, lambda step: (step.name, step.op_type)),
        (lambda step: step.op_type is None and step.name is not None, lambda step: (step.name, step.cost)),
        (lambda step: step.op_type is None and bool(step.name), lambda step: step.name),
        (lambda step: step.op_type is None and step.name is None, lambda step: step.cost),
    )
    for is_known_by, key in keys:
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        used = set(partners.values())
        for index, step in enumerate(predicted):
            if index not in used:
                free[key(step)].append(index)
        for place, step in enumerate(logged):
            if place not in partners and is_known_by(step) and free[key(step)]:
                partners[place] = free[key(step)].popleft()
    unpaired = deque(sorted(set(range(len(predicted))) - set(partners.values())))
    due = iter(sorted(partners.values()))
    pairs = []
    for place, step in enumerate(logged):
        if place not in partners:
            pairs.append(StepPair(None, step))
            continue
        index = partners[place]
        while unpaired and unpaired[0] < index:
            pairs.append(StepPair(predicted[unpaired.popleft()], None))
        pairs.append(StepPair(predicted[index], step, index == next(due)))
    return pairs + [StepPair(predicted[index], None) for index in unpaired]


def _describe(pair: StepPair, placement: Placement) -> str:
    ours, real, _ = pair
    if ours is None:
        assert real
        planned = (node for node in placement.ledger.plan.nodes if real.name and node.name == real.name)
        support = next((node.support for node in planned), Support.CUDA)
        why = "" if support is Support.CUDA else f" ({support})"
        return f"{real.label}: the provider weighed it at {real.cost:,} bytes, but it was predicted on the CPU{why}"
    if real is None:
        return f"{ours.label}: predicted at {ours.cost:,} bytes, but the provider never weighed it"
    if ours.cost != real.cost:
        return f"{ours.label}: the provider charged {real.cost:,} bytes, against {ours.cost:,} predicted"
    if ours.taken != real.taken:
        return f"{ours.label}: the provider {'took' if real.taken else 'stopped at'} it, which was not predicted"
    return f"{ours.label}: the provider came to it in another order"


class MeasuredPeak(NamedTuple):
    """The allocator's own figures over two runs."""

    bytes: int | None = None
    held_bytes: int | None = None
    """What it took from the device, with its spare room."""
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
    def pairs(self) -> list[StepPair]:
        return pair_steps(list(predicted_steps(self.placement)), self.log.steps)

    @cached_property
    def difference(self) -> str:
        """The first way in which the provider departs from the prediction; empty when there is none."""
        placement = self.placement
        if self.assigned is None and not self.log.steps:
            return "The provider logged no decision and gave no assignment, so there is nothing to compare."
        took = f"CUDA took {count(self.cuda_nodes or 0, 'node')}, against {placement.cuda_nodes:,} predicted."
        if pair := next((pair for pair in self.pairs if not pair.agrees), None):
            return f"The first difference is at {_describe(pair, placement)}. {took}"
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
    """In a session of its own, with the optimisation and the arena that the user's has."""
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
    return MeasuredPeak(reply.values["peak"], reply.values["held"], reply.provider)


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
