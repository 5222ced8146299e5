"""Real onnxruntime, in a worker process that may crash or be cancelled."""
