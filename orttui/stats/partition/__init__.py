"""Which nodes the CUDA provider takes, and in what order."""
