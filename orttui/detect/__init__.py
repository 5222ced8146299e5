"""Build folders, flags, variants, GPUs and project profiles."""
