"""Asks onnxruntime for the graph that a session partitions."""

import re
from dataclasses import replace

from orttui.model.errors import OrttuiError
from orttui.stats.graph.graph import read_graph
from orttui.stats.graph.model import Model
from orttui.stats.graph.model_file import open_model
from orttui.stats.partition.operators import table_version
from orttui.stats.runtime.interpreter import BUNDLED
from orttui.stats.runtime.saved_graph import restore
from orttui.stats.runtime.worker import Runtime, scratch_folder

_CASTS_CHANGED = re.compile(r"(?:CastFloat16|RemoveDuplicateCast)Transformer modified: 1")


def optimise(raw: Model, level: str, runtime: Runtime) -> Model:
    raw.require_weights()
    with scratch_folder() as folder:
        reply = runtime.run(folder, "optimise", raw.path, level=level)
        # The graph is saved before kernels are made, so a model that the CPU can't run still has one.
        if not (folder / "graph.onnx").exists() or (reply.failure and "error" not in reply.values):
            raise OrttuiError(f"{raw.path}: {reply.description} cannot optimise it: {reply.failure}")
        proto = open_model(folder / "graph.onnx")
    model = Model(raw.path, proto, read_graph(proto.graph), runtime=reply.description)
    model.external_files = raw.external_files
    if _CASTS_CHANGED.search(reply.log):
        if reply.origin != BUNDLED.origin:
            model = optimise(raw, level, replace(runtime, interpreters=[BUNDLED]))
            model.guesses.append(
                f"onnxruntime {reply.version} saves this graph only with the CPU's casts, so the bundled one made it"
            )
            return model
        model.guesses.append("onnxruntime saved this graph with the CPU's casts, which change keys")
    if reply.version.split(".")[:2] != table_version().split(".")[:2]:
        model.guesses.append(f"the graph is onnxruntime {reply.version}'s, but the kernels are {table_version()}'s")
    restore(model, raw)
    return model
