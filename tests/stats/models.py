"""Small models for the tests."""

import numpy
from onnx import TensorProto, helper, numpy_helper

from orttui.stats.context import StatsContext
from orttui.stats.open_model import OpenModel
from orttui.stats.session import SessionSetup

FLOAT, HALF, BOOL, LONG = TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL, TensorProto.INT64
CONTRIB = "com.microsoft"


def node(op_type, inputs, outputs, name="", **attributes):
    return helper.make_node(op_type, inputs.split(), outputs.split(), name, **attributes)


def value(name, kind=FLOAT, shape=(2, 4)):
    return helper.make_tensor_value_info(name, kind, shape)


def weight(name, *shape, dtype="float32"):
    """No two are equal, so that the optimiser merges none."""
    dice = numpy.random.default_rng(list(name.encode()))
    return numpy_helper.from_array((dice.random(shape) * (255 if dtype == "uint8" else 0.1)).astype(dtype), name)


def numbers(name, values):
    return numpy_helper.from_array(numpy.array(values, "int64"), name)


def subgraph(*nodes, initializers=()):
    return helper.make_graph(nodes, "branch", [], [value(nodes[-1].output[0], shape=None)], initializers)


def save(path, nodes, inputs=None, outputs=None, initializers=(), opset=17, declared=()):
    outputs = outputs or [helper.make_empty_tensor_value_info(nodes[-1].output[0])]
    graph = helper.make_graph(nodes, "test", inputs or [value("x")], outputs, initializers, value_info=declared)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
    return path


def chain(path, names=("a", "b", "c", "d")):
    values = ["x", *(f"v{index}" for index in range(len(names)))]
    return save(path, [node("Neg", values[index], values[index + 1], name) for index, name in enumerate(names)])


def matmuls(path, width=256, layers=3):
    nodes = [node("MatMul", f"x{i} w{i}", f"x{i + 1}", f"/layers.{i}/MatMul") for i in range(layers)]
    weights = [weight(f"w{i}", width, width) for i in range(layers)]
    return save(path, nodes, [value("x0", shape=["batch", width])], initializers=weights)


def encoder(path):
    """As PyTorch exports one: shapes are computed, and the optimiser fuses. The last node reuses the embedding."""
    nodes = [node("Gather", "table ids", "h0", "/embed/Gather"), node("Shape", "ids", "size", "/embed/Shape")]
    weights = [weight("table", 100, 64), numbers("heads", [4, 16]), numbers("width", [64])]
    for i in range(3):
        name = f"/encoder/layer.{i}/"
        weights += [weight(f"w{i}", 64, 64), weight(f"b{i}", 64)]
        nodes += [
            node("MatMul", f"h{i} w{i}", f"m{i}", name + "dense/MatMul"),
            node("Add", f"m{i} b{i}", f"a{i}", name + "dense/Add"),
            node("Identity", f"a{i}", f"d{i}", name + "dropout/Identity"),
            node("Concat", "size heads", f"split{i}", name + "Concat", axis=0),
            node("Reshape", f"d{i} split{i}", f"r{i}", name + "Reshape"),
            node("Softmax", f"r{i}", f"s{i}", name + "Softmax"),
            node("Concat", "size width", f"join{i}", name + "Concat_1", axis=0),
            node("Reshape", f"s{i} join{i}", f"j{i}", name + "Reshape_1"),
            node("Add", f"j{i} h{i}", f"h{i + 1}", name + "Add"),
        ]
    nodes += [node("Transpose", "table", "turned", "/head/Transpose"), node("MatMul", "h3 turned", "y", "/head/MatMul")]
    return save(path, nodes, [value("ids", LONG, ["batch", "sequence"])], initializers=weights)


def decoder(path):
    """As onnxruntime-genai builds one for CUDA in int4, with a cache whose last dimension has only a name."""
    tokens, cache = ["batch_size", "sequence_length"], ["batch_size", 1, "past_sequence_length", "kv_cache_dim"]
    inputs = [value("input_ids", LONG, tokens), value("attention_mask", LONG, ["batch_size", "total_sequence_length"])]
    weights = [weight("table", 96, 64, dtype="float16"), numbers("axes", [1]), numbers("one", 1)]
    nodes = [
        node("ReduceSum", "attention_mask axes", "sum", "/model/mask/ReduceSum", keepdims=0),
        node("Sub", "sum axes", "last", "/model/mask/Sub"),
        node("Cast", "last", "lengths", "/model/mask/Sub/Cast", to=TensorProto.INT32),
        node("Shape", "attention_mask", "size", "/model/mask/Shape"),
        node("Gather", "size one", "width", "/model/mask/Gather"),
        node("Cast", "width", "total", "/model/mask/Gather/Cast", to=TensorProto.INT32),
        node("Gather", "table input_ids", "h0", "/model/embed_tokens/Gather"),
    ]
    outputs, declared = [value("logits", HALF, [*tokens, 96])], []

    def quantized(name, source, result, rows):
        weights.extend(
            [weight(f"{result}_q", rows, 2, 16, dtype="uint8"), weight(f"{result}_s", rows * 2, dtype="float16")]
        )
        declared.append(value(result, HALF, [*tokens, rows]))
        sizes = {"K": 64, "N": rows, "bits": 4, "block_size": 32}
        nodes.append(node("MatMulNBits", f"{source} {result}_q {result}_s", result, name, domain=CONTRIB, **sizes))

    for i in range(3):
        name, past = f"/model/layers.{i}/", [f"past_key_values.{i}.key", f"past_key_values.{i}.value"]
        present = [f"present.{i}.key", f"present.{i}.value"]
        inputs += [value(one, HALF, cache) for one in past]
        outputs += [value(one, HALF, [*cache[:2], "total_sequence_length", cache[3]]) for one in present]
        quantized(name + "attn/qkv_proj/MatMul_Q4", f"h{i}", f"qkv{i}", 128)
        arguments = [f"qkv{i}", "", "", *past, "lengths", "total"], [f"attended{i}", *present]
        heads = {"domain": CONTRIB, "num_heads": 2, "kv_num_heads": 1}
        nodes.append(helper.make_node("GroupQueryAttention", *arguments, name + "attn/GroupQueryAttention", **heads))
        declared.append(value(f"attended{i}", HALF, [*tokens, 64]))
        quantized(name + "attn/o_proj/MatMul_Q4", f"attended{i}", f"o{i}", 64)
        nodes.append(node("Add", f"o{i} h{i}", f"h{i + 1}", name + "Add"))
    nodes.append(node("Tanh", "h3", "normed", "/model/layers.3/final_norm/Tanh"))
    quantized("/lm_head/MatMul_Q4", "normed", "logits", 96)
    return save(path, nodes, inputs, outputs, weights, declared=declared[:-1])


def branches(path):
    """Nested subgraphs that read an outer weight, and that each have one of their own under one name."""

    def branch(name, *more):
        steps = [node("MatMul", "a own", f"{name}1", f"{name}_own"), node("MatMul", f"{name}1 outer", f"{name}2", name)]
        return subgraph(*steps, *more, initializers=[weight("own", 32, 32)])

    inner = {f"{side}_branch": subgraph(node(op, "left2", op)) for side, op in (("then", "Neg"), ("else", "Abs"))}
    sides = {"then_branch": branch("left", node("If", "c", "left3", "inner", **inner)), "else_branch": branch("right")}
    nodes = [node("Relu", "x", "a", "first"), node("If", "c", "b", "choose", **sides), node("Exp", "b", "y")]
    return save(path, nodes, [value("x", shape=[2, 32]), value("c", BOOL, [])], initializers=[weight("outer", 32, 32)])


def recurrent(path):
    """CUDA keeps an LSTM's weights twice, declines this GRU for its attributes, and has no kernel for Det."""
    nodes = [
        node("LSTM", "x lw lr", "l", "lstm", hidden_size=16),
        node("Squeeze", "l axis", "s", "squeeze"),
        node("GRU", "s gw gr", "g", "gru", hidden_size=16),
        node("Tanh", "g", "t", "tanh"),
        node("Det", "t", "d", "det"),
        node("Mul", "d scale", "y", "mul"),
    ]
    shapes = {"lw": (1, 64, 8), "lr": (1, 64, 16), "gw": (1, 48, 16), "gr": (1, 48, 16), "scale": (5, 1)}
    weights = [numbers("axis", [1]), *(weight(name, *shape) for name, shape in shapes.items())]
    return save(path, nodes, [value("x", shape=[5, 16, 8])], initializers=weights)


def opened(path, level="raw", **context):
    return OpenModel(StatsContext(**context), path, SessionSetup(level))


FIXED_TEST = """
TEST(SessionStateTest, TestResourceAwarePartitioning_{name}) {{
  auto model = ORT_TSTR("testdata/nets/{model}");  // once "1,old.txt"
  const char* setting = "{limit},net_stats.txt";
  Partition(model, kOrtSessionOptionsResourceCudaPartitioningSettings, setting, [](auto& graph) {{ Check(graph); }});
}}
"""
OWN_STATS_TEST = """
TEST(SessionStateTest, TestResourceAwarePartitioning_{name}) {{
  constexpr size_t cost_per_node = 2048;
  size_t total_cost = 0;
  WriteStats(ORT_TSTR("testdata/nets/{model}"), total_cost, cost_per_node);
  size_t limit_kb = {limit};
  Partition(kOrtSessionOptionsResourceCudaPartitioningSettings, limit_kb);
}}
"""


def checkout(root, version, test=FIXED_TEST, limits=(10000, 5000), model="net.onnx"):
    """A source tree with two partitioning tests. Returns the folder of their model."""
    (folder := root / "onnxruntime" / "test" / "testdata" / "nets").mkdir(parents=True)
    (source := folder.parents[1] / "framework" / "session_state_test.cc").parent.mkdir()
    pairs = zip(("LargeLimit", "CPUOffloaded"), limits, strict=False)
    source.write_text("".join(test.format(name=name, limit=limit, model=model) for name, limit in pairs))
    (root / "VERSION_NUMBER").write_text(f"{version}\n")
    return folder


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
