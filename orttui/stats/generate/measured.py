"""Costs from a real run, under the keys that the partitioner will look up."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy
import psutil

from orttui.model.errors import OrttuiError
from orttui.model.text import count, one_line
from orttui.stats.file.rows import Rows, Sizes
from orttui.stats.generate.estimate import with_all_weights
from orttui.stats.generate.feeds import HOW_TO_GIVE, FeedMaker, describe_inputs
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.input_files import Feed
from orttui.stats.generate.recipe import Recipe
from orttui.stats.graph.graph import Node, read_graph
from orttui.stats.graph.model import Model, read_proto
from orttui.stats.partition.plan import Plan
from orttui.stats.runtime.worker import Runtime, scratch_folder

_ROW = re.compile(r"(?!#name,input_sizes)(.*),(\d+),(\d+),(\d+),(\d+)\r?$", re.MULTILINE)
_ADDED_AFTER_PARTITIONING = re.compile(r"^InsertedPrecisionFreeCast_|_CUDAExecutionProvider(?:_token_\d+)?$")


def write_feeds(model: Path, feeds: list[Feed], folder: Path) -> None:
    for number, feed in enumerate(feeds):
        if (size := sum(array.nbytes for array in feed.values())) > psutil.virtual_memory().available:
            raise OrttuiError(f"{model}: its inputs would take {size:,} bytes, more than the free memory.")
        arrays = [array.astype(str) if array.dtype.kind == "O" else array for array in feed.values()]
        numpy.savez(folder / f"feed{number}.npz", *arrays)


def _identity(node: Node) -> tuple[str, ...]:
    return node.op_type, node.name or _ADDED_AFTER_PARTITIONING.sub("", "".join(node.outputs[:1]))


def _under_partitioner_keys(recorded: Rows, ran: list[Node], model: Model) -> dict[str, Sizes]:
    """The casts and copies that a session adds after partitioning rename their neighbours' values."""
    nodes = list(model.graph.all_nodes())
    rows = {node.key: recorded[node.key] for node in nodes if node.key in recorded}
    renamed = defaultdict(list)
    for node in ran:
        if node.key in recorded and node.key not in rows:
            renamed[_identity(node)].append(recorded[node.key])
    for node in nodes:
        if node.key not in rows and (found := renamed.get(_identity(node))):
            rows[node.key] = max(found, key=sum)
    return rows


def measure(raw: Model, model: Model, plan: Plan, recipe: Recipe, runtime: Runtime, *, cuda: bool) -> Generated:
    raw.require_weights()
    maker = FeedMaker(raw, recipe.inputs, plan.setup.free_dims)
    feeds = maker.feeds()
    with scratch_folder() as folder:
        write_feeds(raw.path, feeds, folder)
        run = partial(runtime.run, folder, "measure", raw.path, level=plan.level, feeds=list(map(list, feeds)))
        reply, failed_on_cuda = run(cuda=cuda), ""
        if reply.failure and cuda and not reply.provider.startswith("CPU"):
            failed_on_cuda = f"On CUDA it failed: {reply.failure}"
            reply = run(cuda=False)
        if reply.failure:
            message = f"{raw.path}: {reply.description} cannot run it: {one_line(reply.failure, 300)}"
            if reply.values.get("running"):
                made_up = f" Made up: {', '.join(maker.made_up)}." if maker.made_up else ""
                message += f"\nIt needs the inputs {describe_inputs(maker.required)}.{made_up} {HOW_TO_GIVE}"
            raise OrttuiError(f"{message}\n{failed_on_cuda}".strip())
        if not (folder / "stats.csv").exists():
            raise OrttuiError(
                f"{raw.path}: {reply.description} wrote no node stats. That takes a full build of 1.21 or later."
            )
        written = (folder / "stats.csv").read_bytes().decode("utf-8", "surrogateescape")
        ran = list(read_graph(read_proto(folder / "ran.onnx").graph).all_nodes())
    matches = filter(None, map(_ROW.match, written.split("\n")))
    recorded = {match[1]: tuple(map(int, match.groups()[1:])) for match in matches}
    rows = _under_partitioner_keys(recorded, ran, model)
    notes = tuple(filter(None, [failed_on_cuda, *_notes(maker, recorded, rows, plan, reply.provider)]))
    return Generated(
        plan, recipe, with_all_weights(rows, plan), reply.description, notes, tuple(maker.made_up), reply.version
    )


def _notes(maker: FeedMaker, recorded: Rows, rows: Rows, plan: Plan, provider: str) -> Iterator[str]:
    yield from maker.notes()
    if not provider.startswith("CUDA"):
        yield "Measured on the CPU: the weights are those of CUDA, but its kernels use other workspace."
    if moved := len(rows.keys() - recorded.keys()):
        yield (f"{count(moved, 'row')} moved to the partitioner's key: casts or copies added later had changed it.")
    if (dropped := len(recorded) - len(rows)) > 0:
        yield f"{count(dropped, 'row')} left out, for nodes that exist only after partitioning."
    if idle := sum(node.key not in rows for node in plan.nodes):
        yield f"{count(idle, 'node')} did not run (a branch not taken, say) and got no measured row."
