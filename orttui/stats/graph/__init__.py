"""A model's graphs as ONNX Runtime sees them."""
