"""Lets the real CUDA provider of onnxruntime-gpu partition graphs on a machine with no GPU."""

import importlib.util
import re
import shutil
import subprocess
from pathlib import Path

RUNTIME = Path(__file__).with_name("runtime.c")
CUDNN = "libcudnn.so.9"
CUDNN_SOURCE = """
long cudnnCreate(void **handle) { *handle = handle; return 0; }
long cudnnDropoutGetStatesSize(void *handle, long *size) { *size = 1; return 0; }
long cudnnGetVersion() { return 91000; }
long cudnnGetTensorNdDescriptor(void *tensor, int most, int *type, int *rank, int *sizes, int *strides) {
  *rank = 3;
  sizes[0] = sizes[1] = sizes[2] = strides[0] = 0;
  return 0;
}
"""


def provider_library(package: Path | None = None) -> Path | None:
    """None when this machine lacks the library, or the tools that build the stand-in."""
    package = package or Path(importlib.util.find_spec("onnxruntime").origin).parent
    library = package / "capi" / "libonnxruntime_providers_cuda.so"
    return library if library.exists() and all(map(shutil.which, ["gcc", "nm", "readelf"])) else None


def build(folder: Path, package: Path | None = None) -> dict[str, str]:
    """Builds the libraries that the providers link, and returns the environment that selects them."""
    library = provider_library(package)
    # Listing kernels loads every provider of the package, so TensorRT needs its stand-ins too.
    providers = sorted(library.parent.glob("libonnxruntime_providers_[ct]*.so"))
    needed = re.findall(r"\[(lib(?:cu|nv)[\w.]+)\]", _output("readelf", "-d", *providers))
    undefined = _output("nm", "-D", "--undefined-only", *providers)
    symbols = set(re.findall(r"U (_*cu\w+|\w+_INTERNAL|get(?:Infer|Plugin|Builder|Nv)\w+)(?:@(\S+))?", undefined))
    # Newer releases look cuDNN's functions up by name while they run.
    symbols |= {(name.decode(), CUDNN) for name in re.findall(rb"(cudnn[A-Z]\w+)\0", library.read_bytes())}
    folder.mkdir(parents=True, exist_ok=True)
    for name in {*needed, CUDNN}:
        source = RUNTIME.read_text() if name.startswith("libcudart") else CUDNN_SOURCE if name == CUDNN else ""
        own = {symbol for symbol, home in symbols if home in (name, "") and f"{symbol}(" not in source}
        source += "".join(f"long {symbol}() {{ return 0; }}\n" for symbol in own)
        (folder / "stub.c").write_text(source)
        (folder / "stub.map").write_text(f"{name} {{ global: *; }};")
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{name}", f"-Wl,--version-script={folder / 'stub.map'}"]
        _output("gcc", *flags, "-o", folder / name, folder / "stub.c")
    return {"LD_LIBRARY_PATH": str(folder)}


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
