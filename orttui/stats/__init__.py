"""Node stats: keys, stats files, the prediction of CUDA partitioning, and the onnxruntime worker."""
