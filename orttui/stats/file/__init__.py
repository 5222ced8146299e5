"""Stats files: as ONNX Runtime reads them, as people save them, and as orttui writes them."""
