"""Small models for the tests."""

from onnx import TensorProto, helper

from orttui.stats.context import StatsContext
from orttui.stats.open_model import OpenModel

FLOAT, HALF, BOOL = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL


def node(op_type, inputs, outputs, name="", **attributes):
    return helper.make_node(op_type, inputs.split(), outputs.split(), name, **attributes)


def value(name, kind=FLOAT, shape=(2, 4)):
    return helper.make_tensor_value_info(name, kind, shape)


def subgraph(*nodes):
    return helper.make_graph(nodes, "branch", [], [value(nodes[-1].output[0], shape=None)])


def save(path, nodes, inputs=None, outputs=None, initializers=(), opset=17):
    outputs = outputs or [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    graph = helper.make_graph(nodes, "test", inputs or [value("x")], outputs, initializers)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
    return path


def chain(path, names=("a", "b", "c", "d")):
    values = ["x", *(f"v{index}" for index in range(len(names)))]
    return save(path, [node("Neg", values[index], values[index + 1], name) for index, name in enumerate(names)])


def opened(path, level="raw", **context):
    return OpenModel(StatsContext(**context), path, level)


def fake_onnxruntime(folder, source):
    """A build folder whose Python package is this source."""
    (folder / "onnxruntime" / "capi").mkdir(parents=True)
    (folder / "onnxruntime" / "capi" / "onnxruntime_pybind11_state.so").touch()
    (folder / "onnxruntime" / "__init__.py").write_text(source)
    return folder


HANGS = """
import os, pathlib, time
marker = pathlib.Path(__file__).parents[1] / "pid"
marker.with_suffix(".new").write_text(str(os.getpid()))
marker.with_suffix(".new").replace(marker)
time.sleep(600)
"""
