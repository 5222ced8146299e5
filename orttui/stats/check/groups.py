"""Cost by layer and by operator, and the ways to put the first layers on the GPU."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.stats.partition.placement import Ledger, Placement
from orttui.stats.partition.plan import Plan
from orttui.stats.session import MAX_VALUE_LENGTH

# The first numbered part of a name: /model/layers.7/attn, else block7_up.
_NUMBERED = (re.compile(r"(.*?[^\W\d][._/])\d+[/.]"), re.compile(r"(.*?[^\W\d_]_?)\d+[/._](?!token_)"))
_NOT_IN_A_PATTERN = re.compile(r"[(),;]|^[\s=]|\s$")


class CostGroup(NamedTuple):
    name: str
    members: Sequence[int]
    """Indexes into the plan's nodes."""
    cost: int
    weights: int
    """Both are of the members that CUDA would take."""
    running: int
    """The cost of this group and of those listed before it."""
    limit_kb: int | None = None
    """The smallest limit that puts it on the GPU."""
    layer: int | None = None
    """Counted from 1; None for nodes outside the layers."""

    def cuda_nodes(self, placement: Placement) -> int:
        return sum(map(placement.on_cuda.__getitem__, self.members))


def _layers(plan: Plan) -> dict[int, tuple[str, str]]:
    """The stack and the layer of each node whose name has one. A stack has at least two layers."""
    for pattern in _NUMBERED:
        stacks: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, node in enumerate(plan.nodes):
            if match := pattern.match(node.name):
                stacks[match[1]][match[0]].append(index)
        for layers in stacks.values():
            # onnxruntime-genai numbers the final normalisation as one more layer.
            *others, last = sorted(layers, key=lambda name: layers[name][-1])
            if len(layers[last]) == 1 and others[1:] and all(len(layers[name]) > 3 for name in others):
                del layers[last]
        found = {
            index: (stack, name)
            for stack, layers in stacks.items()
            for name, members in (layers.items() if len(layers) > 1 else ())
            for index in members
        }
        # A few names that happen to hold a number are no layers.
        if found and (pattern is _NUMBERED[0] or len(found) * 3 >= len(plan.nodes)):
            return found
    return {}


def _groups(ledger: Ledger, members: Iterable[tuple[str, list[int]]]) -> list[CostGroup]:
    groups, running = [], 0
    spent, brought = ledger.spent_before, ledger.plan.weights.brought
    for name, indexes in members:
        cost = sum(spent[index + 1] - spent[index] for index in indexes)
        running += cost
        groups.append(CostGroup(name, indexes, cost, sum(map(brought.__getitem__, indexes)), running))
    return groups


def by_layer(ledger: Ledger) -> list[CostGroup]:
    """In the order in which a rising limit completes them. A node between two layers of a stack joins the next."""
    layers = _layers(ledger.plan)
    members: dict[str, list[int]] = defaultdict(list)
    waiting: list[int] = []
    previous = None
    for index in range(len(ledger.plan.nodes)):
        if index not in layers:
            waiting.append(index)
            continue
        stack, name = layers[index]
        if waiting:
            outside = "before the layers" if previous is None else f"before {name}"
            members[name if stack == previous else outside] += waiting
        members[name].append(index)
        waiting, previous = [], stack
    if waiting:
        members["after the layers" if layers else "no layers in the names"] = waiting
    groups: list[CostGroup] = []
    names, number, limit_kb = {name for _, name in layers.values()}, 0, 0
    for group in _groups(ledger, sorted(members.items(), key=lambda item: item[1][-1])):
        number += group.name in names
        last = max((index for index in group.members if ledger.supported[index]), default=group.members[0])
        limit_kb = max(limit_kb, ledger.limit_kb_through(last))
        groups.append(group._replace(limit_kb=limit_kb, layer=number if group.name in names else None))
    return groups


def by_operator(ledger: Ledger) -> list[CostGroup]:
    """The costliest first."""
    members = defaultdict(list)
    for index, node in enumerate(ledger.plan.nodes):
        members[node.op_type].append(index)
    order = sorted(_groups(ledger, members.items()), key=lambda group: (-group.cost, group.name))
    return _groups(ledger, ((group.name, members[group.name]) for group in order))


def count_layers(groups: Sequence[CostGroup]) -> int:
    return max((group.layer or 0 for group in groups), default=0)


def layers_within(groups: Sequence[CostGroup], limit_kb: int | None) -> int:
    """How many of the first layers this limit puts on the GPU."""
    return count_layers([group for group in groups if limit_kb is None or (group.limit_kb or 0) <= limit_kb])


def limit_for_layers(groups: Sequence[CostGroup], layers: int) -> int:
    """In KiB. For no layer, the limit that takes what comes before the first."""
    if not (total := count_layers(groups)):
        raise OrttuiError("The names of this model's nodes show no layers, such as /model/layers.0/.")
    if not 0 <= layers <= total:
        raise OrttuiError(f"This model has {total:,} layers, so give a number from 0 to {total:,}.")
    return next((group.limit_kb or 0 for group in reversed(groups[: _end_of(groups, layers)])), 0)


def _end_of(groups: Sequence[CostGroup], layers: int) -> int:
    """How many groups it takes to hold the first layers."""
    index = next(index for index, group in enumerate(groups) if group.layer == max(1, layers))
    return index + 1 if layers else index


def assignment_for_layers(plan: Plan, groups: Sequence[CostGroup], layers: int, also: Iterable[str] = ()) -> str:
    """Names the first layers for the GPU; all after them, and `also`, for the CPU. Empty when that is too long."""
    end = _end_of(groups, layers)
    on_gpu = [group.name for group in groups[:end] if group.layer]
    if sum(map(len, on_gpu)) > MAX_VALUE_LENGTH:
        return ""
    stacks = dict.fromkeys(re.sub(r"\d+\D$", "", group.name) for group in groups[end:] if group.layer)
    on_cpu = list(stacks)
    # A pattern for the nodes outside the layers must not catch one that stays on the GPU.
    kept = "\n".join(plan.nodes[index].name for group in groups[:end] for index in group.members)
    for group in groups[end:]:
        for name in (plan.nodes[index].name for index in group.members):
            if name and not any(pattern in name for pattern in on_cpu):
                folders = (name[: slash.end()] for slash in re.finditer(r"(?<=.)/", name))
                on_cpu += [pattern for pattern in (*folders, name) if pattern not in kept][:1]
            if len(on_cpu) > MAX_VALUE_LENGTH // 8:
                return ""
    sides = (("gpu", on_gpu), ("cpu", list(dict.fromkeys([*on_cpu, *filter(None, also)]))))
    lists = (
        (device, [pattern for pattern in patterns if not _NOT_IN_A_PATTERN.search(pattern)])
        for device, patterns in sides
    )
    value = "; ".join(f"{device}({', '.join(patterns)})" for device, patterns in lists if patterns)
    return value if len(value) <= MAX_VALUE_LENGTH else ""
