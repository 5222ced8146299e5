"""Opens a real CUDA session with the setting, and holds what it did against the prediction."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple

from orttui.model.text import count
from orttui.stats.check import Check
from orttui.stats.partition.placement import KIB, Placement
from orttui.stats.partition.plan import PlannedNode
from orttui.stats.runtime.provider_log import ProviderLog, Step, read_log
from orttui.stats.runtime.worker import Reply, Runtime, plain_cause, scratch_folder
from orttui.stats.setting import setting_value

_CUDA = "CUDAExecutionProvider"
_NO_CUDA = re.compile(r"Failed to load library.*|CUDA failure \d+.*|Failed to create CUDAExecutionProvider.*")


class Status(StrEnum):
    VERIFIED = "verified"
    DIFFERS = "differs"
    FAILED = "failed"
    """The session did not open."""
    UNAVAILABLE = "unavailable"


class PredictedStep(NamedTuple):
    node: PlannedNode
    cost: int
    would_consume: int
    taken: bool


@dataclass(frozen=True, eq=False)
class Verification:
    status: Status
    reason: str
    runtime: str
    placement: Placement
    log: ProviderLog = field(default_factory=lambda: ProviderLog([], []))
    assigned: Sequence[Sequence[str]] | None = None
    """Name, op type and provider of each node, where this onnxruntime tells."""

    @property
    def cuda_nodes(self) -> int | None:
        if self.assigned is not None:
            return sum(provider == _CUDA for *_, provider in self.assigned)
        return sum(step.taken for step in self.log.steps) if self.log.steps else None

    def side_by_side(self) -> Iterator[tuple[PredictedStep | None, Step | None, bool]]:
        """Each step as predicted and as logged, and whether the two agree."""
        return _side_by_side(self.placement, self.log)


def predicted_steps(placement: Placement) -> Iterator[PredictedStep]:
    ledger, misses, consumed = placement.ledger, {cut.start for cut in placement.cuts}, 0
    for index, (node, cost) in enumerate(zip(ledger.plan.nodes, ledger.costs, strict=True)):
        if placement.on_cuda[index] or index in misses:
            yield PredictedStep(node, cost, consumed + cost, index not in misses)
            consumed += 0 if index in misses else cost


def _side_by_side(placement: Placement, log: ProviderLog) -> Iterator[tuple[PredictedStep | None, Step | None, bool]]:
    for predicted, real in zip_longest(predicted_steps(placement), log.steps):
        yield predicted, real, bool(predicted and real and predicted[1:] == (*real[1:3], real.taken))


def difference(placement: Placement, log: ProviderLog, assigned: Sequence[Sequence[str]] | None) -> str:
    """The first way in which the provider departs from the prediction; empty when there is none."""
    if assigned is not None:
        real = Counter((name, op_type) for name, op_type, provider in assigned if provider == _CUDA)
        nodes = zip(placement.ledger.plan.nodes, placement.on_cuda, strict=True)
        expected = Counter((node.name, node.op_type) for node, on_cuda in nodes if on_cuda)
        for name, op_type in [*(real - expected), *(expected - real)][:1]:
            took = f"CUDA took {count(real.total(), 'node')}, against {expected.total():,} predicted"
            return f"{took}; the first to differ is {name or op_type}."
    for number, (predicted, step, agree) in enumerate(_side_by_side(placement, log), 1):
        if not agree:
            ours = f"{predicted.node.label} at {predicted.cost:,} bytes" if predicted else "no further node"
            theirs = f"node {step.node_index} at {step.cost:,} bytes" if step else "no further node"
            return f"At step {number:,} the provider logged {theirs}, where {ours} was predicted."
    if assigned is None and not log.steps:
        return "The provider logged no decision and gave no assignment, so there is nothing to compare."
    return ""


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


def verify(check: Check, limit_kb: int, runtime: Runtime) -> Verification:
    plan, placement = check.plan, check.ledger.place(limit_kb * KIB)
    with scratch_folder() as folder:
        # A copy, so that the provider reads the very bytes that were checked.
        (folder / "stats.csv").write_bytes(check.file.data)
        setting = setting_value(limit_kb, folder / "stats.csv")
        reply = runtime.run(folder, "verify", plan.model, level=plan.level, setting=setting)
    if reason := _why_no_cuda(reply):
        return Verification(Status.UNAVAILABLE, reason, reply.description, placement)
    log = read_log(reply.log)
    if reply.failure:
        reason = f"The session did not open: {reply.failure}".replace(str(folder / "stats.csv"), check.file.path.name)
        return Verification(Status.FAILED, reason, reply.description, placement, log)
    assigned = reply.values.get("assigned")
    if reason := difference(placement, log, assigned):
        return Verification(Status.DIFFERS, reason, reply.description, placement, log, assigned)
    reason = f"The CUDA provider took the {count(placement.cuda_nodes, 'node')} predicted, at the predicted costs."
    return Verification(Status.VERIFIED, reason, reply.description, placement, log, assigned)
