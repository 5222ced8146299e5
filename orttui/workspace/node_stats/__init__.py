"""Node stats for both front ends. Importing this loads neither onnx nor onnxruntime."""

from orttui.workspace.node_stats.context import StatsContext

__all__ = ["StatsContext"]
